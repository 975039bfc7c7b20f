# Unit prices attributed to two papers, for comparing networks with each other
# Every figure here is assumed: none was checked against its paper, and real prices differ severalfold.
# The scale-out figures do reproduce the savings that the rail-only paper reports.
scale_out_port: {cost: 694, power: 18 W, bandwidth: 400 Gb/s, radix: 128}   # rail-only, arXiv:2307.12169v5
optical_link: {cost: 398, power: 18 W, bandwidth: 400 Gb/s}                 # same: two transceivers of $199 and 9 W
nic: {cost: 0, power: 0 W}                                                  # that paper counts a NIC with its server
scale_up_port: {cost: 388.89, power: 3.82 W, bandwidth: 50 GB/s, radix: 72} # InfiniteHBD, arXiv:2502.03885: $28,000, 275 W
copper_link: {cost: 142.4, power: 0.4 W, bandwidth: 50 GB/s}                # same: four NVL72 pairs of $35.60 and 0.1 W

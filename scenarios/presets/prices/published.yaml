# Unit prices attributed to two papers, for comparing networks with each other
# Every figure here is assumed: none was checked against its paper, and real prices differ severalfold.
# The scale-out figures do reproduce the savings that the rail-only paper reports.
scale_out_port: {cost: 694, power: 18 W, bandwidth: 400 Gb/s, radix: 128}   # rail-only, arXiv:2307.12169v5
optical_link: {cost: 398, power: 18 W, bandwidth: 400 Gb/s}                 # same: two transceivers of $199 and 9 W
nic: {cost: 0, power: 0 W}                                                  # that paper counts a NIC with its server
scale_up_port: {cost: 388.89, power: 3.82 W, bandwidth: 50 GB/s, radix: 72} # InfiniteHBD, arXiv:2502.03885: $28,000, 275 W
copper_link: {cost: 142.4, power: 0.4 W, bandwidth: 50 GB/s}                # same: four NVL72 pairs of $35.60 and 0.1 W
ocs_port: {cost: 625, power: 0.84 W, radix: 128}                            # same: a TPU v4 switch of $80,000 and 108 W
long_haul_link: {cost: 6000, power: 40 W, bandwidth: 400 Gb/s}              # from no paper: a coherent module at each end
long_haul_km: {cost: 30, power: 0.02 W, bandwidth: 400 Gb/s}                # likewise: one wavelength's fibre and amplifiers

# NVIDIA GB200 NVL72: racks of 72 GPUs on one layer of NVLink switches, joined by InfiniBand
# Vendor figures are as quoted in github.com/stas00/ml-engineering and github.com/DeepLink-org/superpod-whitepaper.
chip: gb200
library: nccl
cooling: gb200-nvl72
packaging:
  node: 4                     # NVIDIA Mission Control manual: 18 compute trays of 4 GPUs
  rack: 72                    # same
fabric:
  - kind: switch
    size: 72                  # same
    chip_bandwidth: 900 GB/s  # NVIDIA GB200 NVL72 data sheet: 18 NVLinks of 50 GB/s each way
    cables: 18                # same
    planes: 18                # NVIDIA Mission Control manual: 9 switch trays of 2 chips
    latency: 0.25 us          # assumed: the wire and the switch; the library adds its own part
    technology: nvlink5
    reduces: true
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 400 Gb/s       # assumed: ConnectX-7; with ConnectX-8, set nic_bandwidth to 800 Gb/s
    rails: 4                  # assumed: a rail for each GPU of a tray, and so 4 leaves for a rack
    radix: 64                 # assumed
    latency: 0.6 us           # assumed
    technology: infiniband    # set `reduces: true` here for SHARP
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

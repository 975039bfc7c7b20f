# NVIDIA DGX B200 nodes on rail-optimised InfiniBand
# Vendor figures are as quoted in github.com/stas00/ml-engineering and github.com/DeepLink-org/superpod-whitepaper.
chip: b200                    # NVIDIA DGX B200 data sheet
library: nccl
packaging:
  node: 8                     # NVIDIA DGX B200 data sheet
  rack: 32                    # assumed: 4 nodes
fabric:
  - kind: switch
    size: 8                   # NVIDIA DGX B200 data sheet
    chip_bandwidth: 900 GB/s  # same: 18 NVLinks of 50 GB/s each way
    cables: 18                # same
    planes: 2                 # assumed: two NVSwitch chips of 72 ports
    latency: 0.25 us          # assumed: the wire and the switch; the library adds its own part
    technology: nvlink5
    reduces: true
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 400 Gb/s       # NVIDIA DGX B200 data sheet: one NIC for each GPU
    rails: true               # assumed: as in the DGX H100 SuperPOD
    leaf: 32                  # same
    radix: 64                 # same
    latency: 0.6 us           # assumed: the wire and the switch; the library adds its own part
    technology: infiniband    # set `reduces: true` here for SHARP
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

# NVIDIA DGX H100 SuperPOD: 8-GPU nodes on rail-optimised InfiniBand
# Vendor figures are as quoted in github.com/stas00/ml-engineering and github.com/DeepLink-org/superpod-whitepaper.
chip: h100                    # NVIDIA DGX H100 data sheet
library: nccl
packaging:
  node: 8                     # NVIDIA DGX H100 data sheet
  rack: 32                    # NVIDIA DGX SuperPOD reference architecture: 4 nodes
fabric:
  - kind: switch
    size: 8                   # NVIDIA DGX H100 data sheet
    chip_bandwidth: 450 GB/s  # same: 18 NVLinks of 25 GB/s each way
    cables: 18                # same
    planes: 4                 # same: NVSwitch chips in a node
    latency: 0.25 us          # assumed: the wire and the switch; the library adds its own part
    technology: nvlink4
    reduces: true
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 400 Gb/s       # NVIDIA DGX SuperPOD reference architecture, RA-11333-001
    rails: true               # same
    leaf: 32                  # same
    radix: 64                 # same
    latency: 0.6 us           # assumed: the wire and the switch; the library adds its own part
    technology: infiniband    # set `reduces: true` here for SHARP
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

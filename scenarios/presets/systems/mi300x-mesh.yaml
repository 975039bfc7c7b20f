# AMD MI300X nodes: 8 GPUs in a full mesh with no switch, joined by rail-optimised RoCE
# Vendor figures are as quoted in github.com/stas00/ml-engineering and github.com/DeepLink-org/superpod-whitepaper.
chip: mi300x
library: rccl
packaging:
  node: 8                     # AMD MI300X platform data sheet
  rack: 32                    # assumed: 4 nodes
fabric:
  - kind: full-mesh
    size: 8                   # same data sheet
    bandwidth: 64 GB/s        # same: 7 Infinity Fabric links, one to each peer
    latency: 0.5 us           # assumed
    technology: xgmi
    virtual_channels: 4       # assumed: two for the usual routes, and two for ways round a fault
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 400 Gb/s       # assumed: one NIC for each GPU
    rails: true               # assumed
    leaf: 32                  # assumed
    radix: 64                 # assumed
    latency: 1 us             # assumed, from RoCE's 2 us more for two more links (arXiv:2505.09343, table 5)
    technology: roce
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

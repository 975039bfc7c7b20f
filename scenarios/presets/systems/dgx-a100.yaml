# NVIDIA DGX A100 nodes on rail-optimised InfiniBand
# Vendor figures are as quoted in github.com/stas00/ml-engineering and github.com/DeepLink-org/superpod-whitepaper.
chip: a100-80g                # NVIDIA DGX A100 data sheet
library: nccl
packaging:
  node: 8                     # NVIDIA DGX A100 data sheet
  rack: 32                    # assumed: 4 nodes
fabric:
  - kind: switch
    size: 8                   # NVIDIA DGX A100 data sheet
    chip_bandwidth: 300 GB/s  # same: 12 NVLinks of 25 GB/s each way
    cables: 12                # same
    planes: 6                 # same: NVSwitch chips in a node
    latency: 0.25 us          # assumed: the wire and the switch; the library adds its own part
    technology: nvlink3
    reduces: false
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 200 Gb/s       # NVIDIA DGX A100 data sheet: one NIC for each GPU
    rails: true               # assumed: units of 20 nodes on 40-port HDR switches
    leaf: 20                  # same
    radix: 40                 # same
    latency: 0.6 us           # assumed: the wire and the switch; the library adds its own part
    technology: infiniband    # set `reduces: true` here for SHARP
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

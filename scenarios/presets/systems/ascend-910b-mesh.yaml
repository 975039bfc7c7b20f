# Huawei Atlas 900 A2: nodes of 8 Ascend 910Bs in a full mesh with no switch, joined by RoCE
# Huawei publishes no data sheet. Unless marked, figures are from cloud.tencent.cn/developer/article/2473240.
chip: ascend-910b
library: hccl
packaging:
  node: 8
  rack: 64                    # assumed: 8 nodes
fabric:
  - kind: full-mesh
    size: 8
    bandwidth: 28 GB/s        # 7 HCCS links, one to each peer
    latency: 0.5 us           # assumed
    technology: hccs
    virtual_channels: 4       # assumed: two for the usual routes, and two for ways round a fault
  - kind: fat-tree            # it grows with `chips`, and gains levels as the radix requires
    bandwidth: 200 Gb/s       # assumed: each NPU has a port of its own
    rails: true               # assumed
    leaf: 32                  # assumed
    radix: 64                 # assumed
    latency: 1 us             # assumed
    technology: roce
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

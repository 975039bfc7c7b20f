# Huawei CloudMatrix384: 384 NPUs on two non-blocking layers of Unified Bus switches
# Unless marked, figures are from the CloudMatrix384 paper, arXiv:2506.12708.
chip: ascend-910c
library: hccl
cooling: cloudmatrix-384
packaging:
  node: 8
  rack: 32                    # Huawei Atlas 900 A3 specification: 12 compute racks
  racks_per_cdu: 12           # assumed: one loop for the supernode
fabric:
  - kind: fat-tree
    network: scale-up
    size: 384
    leaf: 8
    chip_bandwidth: 392 GB/s  # 14 links of 28 GB/s
    cables: 14
    planes: 7
    latency: 0.45 us          # assumed, from under 1 us more for the two further links between nodes
    technology: ub
  - kind: fat-tree            # RoCE between supernodes
    bandwidth: 400 Gb/s
    rails: 8                  # assumed
    radix: 128                # assumed
    latency: 1 us             # assumed
    technology: roce
    queueing_delay: 6 us      # the target of Ultra Ethernet's NSCC, as htsim's uec.cpp sets it

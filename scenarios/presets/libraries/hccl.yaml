# Huawei's HCCL, fitted to one report on one Atlas A3 node (Ascend 910C)
# A figure with no remark is fitted: docs/accuracy-collectives.md has the data. `podsim calibrate` fits your own machine.
rules: hccl
timeout: 1836 s               # HCCL_EXEC_TIMEOUT's default
retry_budget: 30 s            # assumed: as for NCCL
protocol: simple
direct_ranks: 16              # in a node, its AIV kernels read every peer's buffer at once

defaults:
  note: "hccl's costs were measured on one node of Ascend 910Cs; no measurement checks collectives across nodes, or on other chips"
  launch: 1.97 us
  overlap: 0.3                # assumed
  tree_efficiency: 0.9        # assumed
  connection_share: 0.9       # assumed
  chain_chunk: 128 KiB        # assumed
  tree_chunk: 128 KiB         # assumed
  switch_chunk: 1 MiB         # assumed
  host_bandwidth: 3 GB/s      # assumed: gloo over one TCP stream
  host_hop: 40 us             # assumed
  scale_up:
    efficiency: 0.959
    ll_hop: 3 us              # assumed: as simple_hop
    simple_hop: 3.03 us
    send_hop: 3 us            # assumed: likewise
    all_to_all_hop: 3 us      # assumed: likewise
    all_to_all_efficiency: 0.89   # one die moves 167 of 196 GB/s to another (arXiv:2506.12708)
    peer: 0.2 us              # assumed
    buffer: 32 MB
    fill: 0.104
    switch_efficiency: 0.6    # assumed
    switch_hop: 10 us         # assumed
  network:                    # all assumed, by analogy with NCCL
    efficiency: 0.92          # assumed
    ll_hop: 8 us              # assumed
    simple_hop: 8 us          # assumed
    send_hop: 8 us            # assumed
    all_to_all_hop: 8 us      # assumed
    peer: 1 us                # assumed
    switch_efficiency: 0.9    # assumed
    switch_hop: 8 us          # assumed
  dispatch:                   # DeepEP for Ascend
    merges: false
    launch: 90 us             # assumed: as in low-latency mode
    scale_up_efficiency: 0.5
    mesh_efficiency: 0.85     # assumed: a mesh's links are each too slow to strain the kernel
    network_efficiency: 0.86  # assumed: as DeepEP's
    network_hop: 30 us        # assumed: likewise
  low_latency_dispatch:
    launch: 80 us
    scale_up_efficiency: 0.95
    network_efficiency: 0.9   # assumed: as DeepEP's
    network_hop: 8 us         # assumed: likewise

chips:
  ascend-910b:
    scale_up:
      efficiency: 0.85        # assumed: as one die of a 910C sending to another
      all_to_all_efficiency: 1    # assumed

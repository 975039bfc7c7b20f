# Huawei's HCCL: UNCALIBRATED, for want of public Ascend measurements
# Every cost is assumed, mostly by analogy with NCCL. Fit your own with `podsim calibrate`.
rules: hccl
timeout: 1836 s               # HCCL_EXEC_TIMEOUT's default
retry_budget: 30 s            # assumed: as for NCCL
protocol: simple
defaults:
  note: "the costs in preset hccl are assumed and rest on no measurement; `podsim calibrate` fits them to your machine"
  launch: 15 us
  copy_bandwidth: 600 GB/s
  overlap: 0.3
  tree_efficiency: 0.9
  connection_share: 0.9
  chain_chunk: 128 KiB
  tree_chunk: 128 KiB
  switch_chunk: 1 MiB
  host_bandwidth: 3 GB/s
  host_hop: 40 us
  scale_up:
    efficiency: 0.85          # a die of a 910C moves 167 of 196 GB/s (arXiv:2506.12708)
    ll_hop: 3 us
    simple_hop: 3 us
    send_hop: 3 us
    all_to_all_hop: 3 us
    peer: 0.2 us
    switch_efficiency: 0.6
    switch_hop: 10 us
  network:
    efficiency: 0.92
    ll_hop: 8 us
    simple_hop: 8 us
    send_hop: 8 us
    all_to_all_hop: 8 us
    peer: 1 us
    switch_efficiency: 0.9
    switch_hop: 8 us

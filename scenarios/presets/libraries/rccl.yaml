# AMD's RCCL, fitted to published runs on MI300X, MI325X and MI350X
# A figure with no remark is fitted: docs/accuracy-collectives.md has the data and the method.
rules: nccl                   # RCCL derives from it
timeout: 600 s                # PyTorch's default for NCCL groups
retry_budget: 30.06 s         # as for NCCL
protocol: auto
pxn: false                    # RCCL's default

defaults:
  launch: 10.8 us
  ramp: 0.997 us
  overlap: 0.845
  tree_efficiency: 0.94       # NCCL's
  connection_share: 0.734     # NCCL's
  network_ll_bandwidth: 39 GB/s   # NCCL's
  chain_chunk: 67 KB          # NCCL's
  tree_chunk: 7.5 KB          # NCCL's
  host_bandwidth: 3 GB/s      # assumed: gloo over one TCP stream
  host_hop: 40 us             # assumed
  scale_up:
    efficiency: 0.715         # the tables give 0.707, and stas00/ml-engineering 0.745 on 2 GPUs
    ll_efficiency: 0.409
    ll128_efficiency: 0.733
    all_to_all_efficiency: 0.995
    ll_hop: 1 us
    ll128_hop: 5.13 us
    simple_hop: 26.7 us
    send_hop: 12 us           # assumed: as Simple
    all_to_all_hop: 19.3 us
    peer: 0.36 us             # NCCL's
    buffer: 21.8 MB
    fill: 0.0839
    all_to_all_fill: 0.349
  network:
    efficiency: 0.883
    ll_efficiency: 0.5        # half of each word is a flag
    ll128_efficiency: 0.9375  # 120 of 128 bytes are data
    all_to_all_efficiency: 0.95   # NCCL's
    ll_hop: 14 us             # gives 45 us for a small all-reduce on two nodes; one cluster took five times that
    ll128_hop: 14 us          # assumed: no less
    simple_hop: 14 us         # assumed: no less
    send_hop: 13 us           # NCCL's
    all_to_all_hop: 13 us     # NCCL's
    peer: 1 us                # NCCL's
    buffer: 4 MB              # NCCL's
    fill: 0.78                # NCCL's
    all_to_all_fill: 0.42     # NCCL's
  dispatch:                   # MoRI's kernels, and UCCL's
    launch: 30 us
    scale_up_efficiency: 0.62
    network_efficiency: 0.85
    network_hop: 30 us
  low_latency_dispatch:
    merges: true              # as MoRI does; UCCL does not
    launch: 22 us
    scale_up_efficiency: 0.75
    network_efficiency: 0.85
    network_hop: 40 us

chips:
  mi350x:                     # its runs have one process for all GPUs, or XLA's launch
    launch: 45.1 us
    scale_up:
      efficiency: 0.806
  mi355x:
    scale_up:
      efficiency: 0.806       # assumed: as mi350x

# Qwen3-30B-A3B on 64 H100s, joined in five ways, for 30 days of failures.
# Every chip has 500 GB/s each way in all, as in a DGX H100. The failure rates and recovery times are assumed.
#   podsim sweep scenarios/examples/five-fabrics.yaml -o study.db
version: 1
name: five-fabrics
system:
  chip: h100
  fabric:
    - {kind: switch, size: 64, chip_bandwidth: 500 GB/s, latency: 0.25 us}
runtime: {library: nccl}
workload:
  kind: training
  model: qwen3-30b-a3b
  seq_len: 4096
  global_batch: 512
  micro_batch: 2
  parallel: {ep: 32}
recovery:
  policy: [reroute, restart]
  detect: 1 min
  reroute: {after: 10 s}  # NCCL gives up after 30 s
  restart: 10 min
  checkpoint: {every: 30 min, cost: 10 s}
campaign:
  duration: 30 d
  replicas: 20
  failures:
    - {kind: chip-down, mtbf: 50000 h, repair: 2 h}
    - {kind: link-down, mtbf: 50000 h, repair: 2 h}
cases:
  - name: switch
  - name: servers
    set:
      system.fabric:
        - {kind: switch, size: 8, chip_bandwidth: 450 GB/s, latency: 0.25 us}
        - {kind: fat-tree, size: 8, leaf: 8, rails: true, bandwidth: 50 GB/s, latency: 0.6 us}
  - name: full-mesh
    set:
      system.fabric.0: {kind: full-mesh, dims: [8, 8], chip_bandwidth: 500 GB/s, latency: 0.25 us}
  - name: torus
    set:
      system.fabric.0: {kind: torus, dims: [4, 4, 4], chip_bandwidth: 500 GB/s, latency: 0.25 us}
  - name: ring
    set:
      system.fabric.0: {kind: ring, size: 64, chip_bandwidth: 500 GB/s, latency: 0.25 us}

# Two jobs on a lossless fabric with 4:1 uplinks. One's all-to-all fills them, and the other's pipeline sends wait
# behind it. `podsim analyze` traces the pauses to their root, and a priority class mends it; see docs/congestion.md.
name: noisy-neighbour
system:
  transport: {kind: lossless, pause: 256 KiB, resume: 192 KiB}
  fabric:
    - {kind: fat-tree, size: 32, leaf: 16, oversubscription: 4, bandwidth: 100 Gb/s, latency: 1 us}
workload:
  kind: jobs
  jobs:
    - name: pipeline
      placement: [0, 16, 1, 17]      # each stage is under the other leaf
      workload:
        kind: training
        model: {layers: 8, hidden: 2048, heads: 16, vocab: 8000}
        seq_len: 4096
        global_batch: 8
        parallel: {pp: 4}
        steps: 3
    - name: experts
      start: 20 ms
      placement: 4-15,20-31
      workload:
        kind: training
        model: {layers: 2, hidden: 2048, heads: 16, vocab: 8000, experts: 24, top_k: 4, expert_ffn_hidden: 512}
        seq_len: 4096
        global_batch: 24
        parallel: {ep: 24}
        steps: 2
cases:
  - name: one-class
    expect: {jobs.0.slowdown: {min: 1.05}}
  - name: priority
    set: {runtime.priorities: {pp: 1}}
    expect: {jobs.0.slowdown: {max: 1.005}}     # as if it were alone

system: {preset: dgx-h800, chips: 2048}
workload:
  kind: training
  model: deepseek-v3
  dtype: fp8
  seq_len: 4096
  global_batch: 15360
  parallel: {pp: 16, ep: 64}
cases:
  - name: skew
    set: {workload.routing.skew: 0.3}
  - name: muon
    set: {workload.optimizer.kind: muon}

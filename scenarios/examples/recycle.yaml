# ReCycle (SOSP 2024): one stage of one pipeline is dead, and its peers take its micro-batches.
# With D pipelines of 4 stages and 6 micro-batches, a healthy step takes (6 + 3) x 3 = 27 s, and a wounded one at least
# 6 x 3 x D / (D - 1). That is 27 s for three pipelines, and 36 s for two. Each case is to come within 10% of its bound.
version: 1
name: recycle
system: {fabric: [{kind: switch, size: 12, bandwidth: 100 GB/s, latency: 0}]}
workload:
  kind: training
  model: {layers: 4, hidden: 8, ffn_hidden: 8, heads: 1, vocab: 8}
  times: {layer_forward: 1 s, layer_backward: 2 s}
  seq_len: 1
  global_batch: 18
  micro_batch: 1
  sharding: none
  parallel: {pp: 4}
recovery: {policy: recycle, detect: 0}
campaign: {duration: 10 d}
faults: [{kind: chip-down, chip: 7}]
cases:
  - name: three-pipelines
    expect: {campaign: {goodput: {mean: {min: 0.909, max: 1}}}}
  - name: two-pipelines
    set: {workload.chips: 8, workload.global_batch: 12}
    expect: {campaign: {goodput: {mean: {min: 0.682, max: 0.75}}}}

# Oobleck (SOSP 2023): one of 16 nodes is dead, and the rest form new pipelines. The ceiling is 15/16 = 93.75%, where
# whole pipelines of four nodes keep 75%. Assumed: the model, whose 60 layers split evenly into 3, 4 or 5 stages.
version: 1
name: replan
system: {preset: dgx-h100, chips: 128}
workload:
  kind: training
  model: {layers: 60, hidden: 6144, ffn_hidden: 24576, heads: 48, vocab: 32000}
  seq_len: 4096
  global_batch: 240
  micro_batch: 1
  sharding: none
  parallel: {tp: 8, pp: 4}
recovery: {policy: replan, detect: 1 min, checkpoint: {every: 1 h, cost: 0}}
campaign: {duration: 10 d}
faults: [{at: 1 min, kind: node-down, node: 5}]
cases:
  - name: replan
    expect: {campaign: {goodput: {mean: {min: 0.9175, max: 0.9575}}}}
  - name: in-lua
    set: {recovery.policy: replan.lua}
    expect: {campaign: {goodput: {mean: {min: 0.9175, max: 0.9575}}}}
  - name: shrink
    set: {recovery.policy: shrink}
    expect: {campaign: {goodput: {mean: {min: 0.73, max: 0.77}}}}

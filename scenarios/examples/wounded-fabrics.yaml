# Llama 3 70B on 512 chips of NVL72 racks, a torus and UB-Mesh, under the same failures of chips.
#   podsim sweep scenarios/examples/wounded-fabrics.yaml -o wounded.db \
#     --vary recovery.policy=restart,rewire,backup-chip,recycle,replica-groups,nonuniform-tp,replan
# docs/wounded-study.md has the results.
version: 1
name: wounded-fabrics
system: {preset: gb200-nvl72, chips: 576}
workload:
  kind: training
  chips: 512
  model: llama3-70b
  seq_len: 4096
  global_batch: 256
  micro_batch: 1
  sharding: none                          # so that every policy has peers to take the state from
  parallel: {tp: 8, pp: 8}
recovery: {policy: spares, detect: 1 min, restart: 10 min, checkpoint: {every: optimal}}
campaign:
  duration: 30 d
  replicas: 20
  failures:                               # assumed: about Llama 3's rates, with repairs of three days
    - {kind: chip-down, mtbf: 60000 h, repair: 3 d}
    - {name: software, kind: chip-down, mtbf: 340000 h}
cases:
  - {name: nvl72}
  - {name: torus, set: {system: {preset: tpu-v5p-torus, chips: 768}}}
  - {name: ub-mesh, set: {system: {preset: ub-mesh, chips: 576}}}

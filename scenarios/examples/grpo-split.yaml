# Colocated or disaggregated, and with what split? Qwen3-30B-A3B on 32 chips of two fabrics; see docs/grpo.md.
#   podsim sweep scenarios/examples/grpo-split.yaml --vary system.preset=dgx-b200,gb200-nvl72 -o split.db
version: 1
name: grpo-split
system: {preset: dgx-b200, chips: 32}
workload:
  kind: grpo
  model: qwen3-30b-a3b
  prompts: 64
  group_size: 16
  prompt_length: 256
  lengths: {median: 2500, sigma: 0.7, max: 16384}
  micro_batch_tokens: 16384
  recompute: full
  parallel: {ep: 8}
  rollout: {tp: 2}
expect: {outcome: completed, fits_memory: true}
cases:
  - name: colocated
  - {name: 16-synchronous, set: {workload.rollout.chips: 16}}
  - {name: 8-generate, set: {workload.rollout.chips: 8, workload.max_staleness: 1}}
  - {name: 16-generate, set: {workload.rollout.chips: 16, workload.max_staleness: 1}}
  - {name: 24-generate, set: {workload.rollout.chips: 24, workload.max_staleness: 1}}

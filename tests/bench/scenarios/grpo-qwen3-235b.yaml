system: {preset: dgx-h100, chips: 512}
workload:
  kind: grpo
  model: qwen3-235b-a22b
  prompts: 512
  group_size: 16
  lengths: {distribution: lognormal, median: 4000, sigma: 0.9, max: 32768}
  prompt_length: 256
  micro_batch_tokens: 32768
  recompute: full
  parallel: {tp: 4, cp: 2, pp: 8, ep: 32}
  rollout: {tp: 16}

# torchtitan: PyTorch's FSDP2, with torch.compile
sharding: fsdp
gradient_dtype: fp32
cp_comm_type: all_gather
fp8_param_gather: true
recompute_keep: [context, alternate-matmuls]   # under `recompute: selective`
recompute_early_stop: true
routing: {dispatch: per-expert}
efficiency: framework-torchtitan
memory:
  logit_bytes: 12          # fitted, to its benchmarks of 2024
  fragmentation: 15%       # as nanotron's

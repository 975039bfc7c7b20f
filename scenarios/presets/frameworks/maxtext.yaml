# MaxText: a step is one program that XLA compiles
sharding: fsdp
gradient_dtype: bf16
cp_comm_type: all_gather
tp_overlap: true
dp_overlap: false           # slices add up their gradients after the backward pass
fp8_param_gather: true
recompute: full
recompute_keep: [matmuls]   # under `recompute: selective`: its policy `minimal`
recompute_early_stop: true
routing: {dispatch: per-expert}
efficiency: framework-maxtext
memory:
  logit_bytes: 1           # assumed: XLA fuses the loss, and recipes with many logits compute them in tiles
  fragmentation: 0         # the compiler lays out every buffer
  gather_by_matrix: true

# MaxText: a step is one program that XLA compiles
sharding: fsdp
gradient_dtype: bf16
cp_comm_type: all_gather
tp_overlap: true
fp8_param_gather: true
recompute: full
recompute_early_stop: true
routing: {dispatch: per-expert}
efficiency:
  host: 0

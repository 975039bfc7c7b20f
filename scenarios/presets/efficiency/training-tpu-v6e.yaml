# The chip model for tpu-v6e
# Written by `make fit-training`, from 9 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.719
fp8_matrix: 0.697
grouped_matrix: 0.656
group_rows: 92.5
attention: 0.388
mla_attention: 0.981
attention_ramp: 628
softmax_width: 103
memory: 0.62
wave_outputs: 879234
elementwise_traffic: 0.916
bias_traffic: 62.6
routing_traffic: 3.3
fsdp_traffic: 6.72
offload_bandwidth: 32 GB/s
host: 0 us
tp_exposed: 0.243
overlap_slowdown: 0.167

# The chip model for tpu-v5p
# Written by `make fit-training`, from 6 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.821
fp8_matrix: 0.737
grouped_matrix: 0.619
group_rows: 86.3
attention: 0.43
mla_attention: 0.981
attention_ramp: 570
softmax_width: 146
memory: 0.626
wave_outputs: 876588
elementwise_traffic: 0.917
bias_traffic: 62
routing_traffic: 3.27
fsdp_traffic: 6.59
offload_bandwidth: 15 GB/s
host: 0 us
tp_exposed: 0.232
overlap_slowdown: 0.166

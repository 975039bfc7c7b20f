# The chip model for tpu-v7
# Written by `make fit-training`, from 8 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.727
fp8_matrix: 0.665
grouped_matrix: 0.656
group_rows: 86.3
attention: 0.381
mla_attention: 0.977
attention_ramp: 580
softmax_width: 105
memory: 0.615
wave_outputs: 876588
elementwise_traffic: 0.917
bias_traffic: 62
routing_traffic: 3.3
fsdp_traffic: 6.59
offload_bandwidth: 32 GB/s
host: 0 us
tp_exposed: 0.241
overlap_slowdown: 0.167

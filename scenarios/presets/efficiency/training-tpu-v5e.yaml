# The chip model for tpu-v5e
# Written by `make fit-training`, from 5 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.854
fp8_matrix: 0.754
grouped_matrix: 0.618
group_rows: 92.5
attention: 0.444
mla_attention: 0.993
attention_ramp: 617
softmax_width: 143
memory: 0.631
wave_outputs: 879234
elementwise_traffic: 0.916
bias_traffic: 62.6
routing_traffic: 3.23
fsdp_traffic: 6.72
offload_bandwidth: 15 GB/s
host: 0 us
tp_exposed: 0.234
overlap_slowdown: 0.165

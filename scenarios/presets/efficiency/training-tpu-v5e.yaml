# The chip model for tpu-v5e
# Written by `make fit-training`, from 5 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.84
fp8_matrix: 0.755
grouped_matrix: 0.755
attention: 0.411
mla_attention: 0.949
attention_ramp: 508
softmax_width: 154
memory: 0.643
wave_outputs: 811499
elementwise_traffic: 0.896
bias_traffic: 67.3
routing_traffic: 5.66
fsdp_traffic: 3.79
offload_bandwidth: 15 GB/s
host: 0 us
overlap_slowdown: 0.448

# The chip model for b200
# Written by `make fit-training`, from 13 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.511
fp8_matrix: 0.638
grouped_matrix: 1
attention: 0.376
mla_attention: 1.36
attention_ramp: 480
softmax_width: 182
memory: 0.77
wave_outputs: 731452
bias_traffic: 57.5
routing_traffic: 1.42
offload_bandwidth: 50 GB/s
host: 132 us
dispatch_sync: 238 us
overlap_slowdown: 0.354

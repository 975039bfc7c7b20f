# The chip model for mi355x
# Written by `make fit-training`, from 8 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.514
fp8_matrix: 0.603
grouped_matrix: 1
attention: 0.445
mla_attention: 0.757
attention_ramp: 484
softmax_width: 162
memory: 0.769
wave_outputs: 800441
routing_traffic: 2.53
offload_bandwidth: 50 GB/s
host: 296 us
expert_operators: 0.21
dispatch_sync: 318 us
overlap_slowdown: 0.48

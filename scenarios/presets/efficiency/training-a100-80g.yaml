# The chip model for a100-80g
# Written by `make fit-training`, from 38 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.798
fp8_matrix: 0.72
grouped_matrix: 1
attention: 0.518
mla_attention: 1.27
attention_ramp: 414
softmax_width: 173
legacy_attention: 0.625
memory: 0.79
wave_outputs: 731452
bias_traffic: 57.5
routing_traffic: 2.68
host: 90 us
expert_operators: 0.149
dispatch_sync: 238 us
overlap_slowdown: 0.339

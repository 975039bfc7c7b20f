# The chip model for a100-80g
# Written by `make fit-training`, from 40 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.798
fp8_matrix: 0.726
grouped_matrix: 1.06
group_rows: 89.3
attention: 0.537
mla_attention: 1.09
attention_ramp: 538
softmax_width: 162
legacy_attention: 0.603
memory: 0.78
wave_outputs: 880760
bias_traffic: 54.7
routing_traffic: 1.53
host: 104 us
routing_operators: 7.07
expert_operators: 0.134
tp_exposed: 0.274
overlap_slowdown: 0.156

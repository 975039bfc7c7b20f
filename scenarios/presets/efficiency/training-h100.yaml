# The chip model for h100
# Written by `make fit-training`, from 47 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.702
fp8_matrix: 0.667
grouped_matrix: 1.07
group_rows: 89.3
attention: 0.501
mla_attention: 1.09
attention_ramp: 745
softmax_width: 159
dropout_attention: 0.72
legacy_attention: 0.357
memory: 0.751
wave_outputs: 880760
bias_traffic: 54.7
routing_traffic: 1.49
offload_bandwidth: 50 GB/s
host: 122 us
routing_operators: 7.83
tp_exposed: 0.26
overlap_slowdown: 0.147

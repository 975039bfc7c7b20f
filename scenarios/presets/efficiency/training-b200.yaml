# The chip model for b200
# Written by `make fit-training`, from 13 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.506
fp8_matrix: 0.649
grouped_matrix: 1.1
group_rows: 89.3
attention: 0.382
mla_attention: 1.25
attention_ramp: 775
softmax_width: 169
memory: 0.747
wave_outputs: 880760
bias_traffic: 54.7
routing_traffic: 1.29
offload_bandwidth: 50 GB/s
host: 150 us
routing_operators: 5.05
expert_operators: 0.142
tp_exposed: 0.285
overlap_slowdown: 0.158

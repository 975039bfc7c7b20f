# The chip model for ascend-910b
# Written by `make fit-training`, from 11 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.827
fp8_matrix: 0.758
grouped_matrix: 0.396
group_rows: 89.6
attention: 0.438
mla_attention: 0.659
attention_ramp: 538
softmax_width: 154
memory: 0.719
wave_outputs: 762570
routing_traffic: 4.85
host: 195 us
routing_operators: 9.97
expert_operators: 0.106
tp_exposed: 0.445
overlap_slowdown: 0.176

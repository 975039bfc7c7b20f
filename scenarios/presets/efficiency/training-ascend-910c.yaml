# The chip model for ascend-910c
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.696
fp8_matrix: 0.645
grouped_matrix: 0.396
group_rows: 89.6
attention: 0.379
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

# The chip model for ascend-910c
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.695
fp8_matrix: 0.643
grouped_matrix: 0.395
group_rows: 84.7
attention: 0.376
mla_attention: 0.679
attention_ramp: 503
softmax_width: 154
memory: 0.709
wave_outputs: 757526
routing_traffic: 5.34
host: 189 us
routing_operators: 7.37
expert_operators: 0.14
tp_exposed: 0.443
overlap_slowdown: 0.175

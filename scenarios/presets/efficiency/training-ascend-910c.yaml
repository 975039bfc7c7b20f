# The chip model for ascend-910c
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.682
fp8_matrix: 0.648
grouped_matrix: 0.483
attention: 0.339
mla_attention: 0.774
attention_ramp: 446
softmax_width: 162
memory: 0.723
wave_outputs: 715042
routing_traffic: 11.8
host: 177 us
expert_operators: 0.104
overlap_slowdown: 1.21

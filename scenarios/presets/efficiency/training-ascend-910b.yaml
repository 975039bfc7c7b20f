# The chip model for ascend-910b
# Written by `make fit-training`, from 11 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.811
fp8_matrix: 0.761
grouped_matrix: 0.483
attention: 0.388
mla_attention: 0.774
attention_ramp: 446
softmax_width: 162
memory: 0.723
wave_outputs: 715042
routing_traffic: 11.8
host: 177 us
expert_operators: 0.104
overlap_slowdown: 1.21

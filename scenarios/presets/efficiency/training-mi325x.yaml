# The chip model for mi325x
# Written by `make fit-training`, from 4 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.489
fp8_matrix: 0.517
grouped_matrix: 0.901
group_rows: 72.3
attention: 0.362
mla_attention: 0.811
attention_ramp: 607
softmax_width: 161
memory: 0.73
wave_outputs: 857664
routing_traffic: 1.87
offload_bandwidth: 50 GB/s
host: 278 us
routing_operators: 10.3
expert_operators: 0.186
overlap_slowdown: 0.163

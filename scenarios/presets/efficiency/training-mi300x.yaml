# The chip model for mi300x
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.425
fp8_matrix: 0.445
grouped_matrix: 0.936
group_rows: 88.1
attention: 0.3
mla_attention: 0.614
attention_ramp: 681
softmax_width: 154
memory: 0.752
wave_outputs: 860315
routing_traffic: 1.68
offload_bandwidth: 50 GB/s
host: 179 us
routing_operators: 19.5
expert_operators: 0.132
overlap_slowdown: 0.161

# The chip model for h100-hbm2e
# Written by `make fit-training`, from 9 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.587
fp8_matrix: 0.575
grouped_matrix: 1.06
group_rows: 80.9
attention: 0.411
mla_attention: 1.16
attention_ramp: 667
softmax_width: 164
dropout_attention: 0.714
legacy_attention: 0.359
memory: 0.748
wave_outputs: 882310
bias_traffic: 53.8
routing_traffic: 1.48
offload_bandwidth: 50 GB/s
host: 122 us
routing_operators: 6.71
expert_operators: 0.175
tp_exposed: 0.25
overlap_slowdown: 0.148

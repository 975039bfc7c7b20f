# The chip model for gb200
# Written by `make fit-training`, from 13 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.544
fp8_matrix: 0.591
grouped_matrix: 1.09
group_rows: 80.9
attention: 0.39
mla_attention: 1.21
attention_ramp: 678
softmax_width: 175
memory: 0.746
wave_outputs: 882310
bias_traffic: 53.8
routing_traffic: 1.21
offload_bandwidth: 200 GB/s
host: 154 us
routing_operators: 4.02
expert_operators: 0.187
tp_exposed: 0.272
overlap_slowdown: 0.158

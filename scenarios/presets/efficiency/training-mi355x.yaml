# The chip model for mi355x
# Written by `make fit-training`, from 8 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.521
fp8_matrix: 0.572
grouped_matrix: 0.953
group_rows: 72.3
attention: 0.426
mla_attention: 0.795
attention_ramp: 567
softmax_width: 159
memory: 0.741
wave_outputs: 857664
routing_traffic: 1.59
offload_bandwidth: 50 GB/s
host: 292 us
routing_operators: 8.52
expert_operators: 0.196
overlap_slowdown: 0.163

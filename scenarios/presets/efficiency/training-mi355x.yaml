# The chip model for mi355x
# Written by `make fit-training`, from 8 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.528
fp8_matrix: 0.583
grouped_matrix: 0.998
group_rows: 88.1
attention: 0.399
mla_attention: 0.487
attention_ramp: 647
softmax_width: 149
memory: 0.765
wave_outputs: 860315
routing_traffic: 1.39
offload_bandwidth: 50 GB/s
host: 184 us
routing_operators: 20.1
expert_operators: 0.133
overlap_slowdown: 0.161

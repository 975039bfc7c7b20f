# The chip model for a100-80g
# Written by `make fit-training`, from 40 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.798
fp8_matrix: 0.724
grouped_matrix: 1.05
group_rows: 80.9
attention: 0.536
mla_attention: 1.16
attention_ramp: 492
softmax_width: 167
legacy_attention: 0.603
memory: 0.776
wave_outputs: 882310
bias_traffic: 53.8
routing_traffic: 1.49
host: 101 us
routing_operators: 5.63
expert_operators: 0.179
tp_exposed: 0.264
overlap_slowdown: 0.156

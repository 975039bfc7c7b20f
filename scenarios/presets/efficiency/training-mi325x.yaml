# The chip model for mi325x
# Written by `make fit-training`, from 4 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.455
fp8_matrix: 0.532
grouped_matrix: 1
attention: 0.346
mla_attention: 0.78
attention_ramp: 519
softmax_width: 165
memory: 0.753
wave_outputs: 800441
routing_traffic: 3.58
offload_bandwidth: 50 GB/s
host: 273 us
expert_operators: 0.179
dispatch_sync: 318 us
overlap_slowdown: 0.527

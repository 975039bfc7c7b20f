# The chip model for mi300x
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.395
fp8_matrix: 0.454
grouped_matrix: 1
attention: 0.297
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

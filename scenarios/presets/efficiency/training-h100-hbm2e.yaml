# The chip model for h100-hbm2e
# Written by `make fit-training`, from 9 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.568
fp8_matrix: 0.57
grouped_matrix: 1
attention: 0.376
mla_attention: 1.27
attention_ramp: 461
softmax_width: 170
dropout_attention: 0.773
legacy_attention: 0.383
memory: 0.763
wave_outputs: 731452
bias_traffic: 57.5
routing_traffic: 4.61
offload_bandwidth: 50 GB/s
host: 103 us
expert_operators: 0.143
dispatch_sync: 238 us
overlap_slowdown: 0.274

# The chip model for tpu-v7
# Written by `make fit-training`, from 8 published runs on it and its like; see docs/accuracy-training.md.
matrix: 0.718
fp8_matrix: 0.666
grouped_matrix: 0.807
attention: 0.378
mla_attention: 0.935
attention_ramp: 515
softmax_width: 110
memory: 0.636
wave_outputs: 811499
elementwise_traffic: 0.896
bias_traffic: 67.3
routing_traffic: 4.31
fsdp_traffic: 3.79
offload_bandwidth: 32 GB/s
host: 0 us
overlap_slowdown: 0.455

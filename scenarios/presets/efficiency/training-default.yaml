# The chip model for a chip with no preset of its own
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.658
fp8_matrix: 0.66
grouped_matrix: 0.933
attention: 0.43
attention_kernel: 1
mla_attention: 0.908
attention_ramp: 483
softmax_width: 168
score_traffic: 1.51
dropout_attention: 0.722
legacy_attention: 0.494
memory: 0.728
wave_outputs: 787125
elementwise_traffic: 1
cast_traffic: 3.94
bias_traffic: 46.2
routing_traffic: 3.05
fsdp_traffic: 9.52
offload_bandwidth: 25 GB/s
launch: 5.43 us
host: 157 us
routing_operators: 6.26
expert_operators: 0.152
dispatch_sync: 287 us
overlap_slowdown: 0.39

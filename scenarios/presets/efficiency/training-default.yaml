# The chip model for a chip with no preset of its own
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.669
fp8_matrix: 0.655
grouped_matrix: 0.768
group_rows: 71.9
attention: 0.444
attention_kernel: 1
mla_attention: 0.899
attention_ramp: 552
softmax_width: 163
score_traffic: 1.53
dropout_attention: 0.704
legacy_attention: 0.481
memory: 0.713
wave_outputs: 858490
elementwise_traffic: 1
cast_traffic: 3.99
bias_traffic: 43.6
routing_traffic: 2.06
fsdp_traffic: 12.4
offload_bandwidth: 25 GB/s
launch: 5.03 us
host: 166 us
routing_operators: 7.25
expert_operators: 0.176
tp_exposed: 0.294
overlap_slowdown: 0.16

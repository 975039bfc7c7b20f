# The chip model for a chip with no preset of its own
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.672
fp8_matrix: 0.657
grouped_matrix: 0.777
group_rows: 75.8
attention: 0.441
attention_kernel: 1
mla_attention: 0.881
attention_ramp: 593
softmax_width: 160
score_traffic: 1.53
dropout_attention: 0.706
legacy_attention: 0.481
memory: 0.721
wave_outputs: 860582
elementwise_traffic: 1
cast_traffic: 4.04
bias_traffic: 44
routing_traffic: 2
fsdp_traffic: 12.6
offload_bandwidth: 25 GB/s
launch: 5.22 us
host: 156 us
routing_operators: 10.2
expert_operators: 0.13
tp_exposed: 0.297
overlap_slowdown: 0.16

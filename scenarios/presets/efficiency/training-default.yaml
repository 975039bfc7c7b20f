# The chip model for a chip with no preset of its own
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.621
fp8_matrix: 0.65
attention: 0.467
memory: 0.757
wave_outputs: 771006
attention_ramp: 590
score_traffic: 1.41
dropout_attention: 0.74
legacy_attention: 0.475
fsdp_traffic: 16.5
launch: 5.26 us
host: 102 us
routing_operators: 8.43
expert_operators: 0.202
overlap_slowdown: 0.129

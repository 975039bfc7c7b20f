# The chip model for MI300X
# Written by `make fit-training`, from runs on other chips: no run checks these figures.
matrix: 0.406
fp8_matrix: 0.425
attention: 0.305
memory: 0.757
dropout_attention: 0.74
legacy_attention: 0.475
host: 102 us
expert_operators: 0.202
overlap_slowdown: 0.129

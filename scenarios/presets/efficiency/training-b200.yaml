# The chip model for B200
# Written by `make fit-training`, from 9 published runs on it; see docs/accuracy-training.md.
matrix: 0.54
fp8_matrix: 0.667
attention: 0.373
memory: 0.751
dropout_attention: 0.74
legacy_attention: 0.475
host: 124 us
expert_operators: 0.123
overlap_slowdown: 0.132

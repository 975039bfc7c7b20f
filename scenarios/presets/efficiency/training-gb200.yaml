# The chip model for GB200
# Written by `make fit-training`, from 8 published runs on it; see docs/accuracy-training.md.
matrix: 0.551
fp8_matrix: 0.552
attention: 0.411
memory: 0.757
dropout_attention: 0.74
legacy_attention: 0.475
host: 106 us
expert_operators: 0.324
overlap_slowdown: 0.138

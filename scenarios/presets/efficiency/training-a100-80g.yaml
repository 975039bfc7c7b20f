# The chip model for A100
# Written by `make fit-training`, from 40 published runs on it; see docs/accuracy-training.md.
matrix: 0.777
fp8_matrix: 0.725
attention: 0.55
memory: 0.778
dropout_attention: 0.74
legacy_attention: 0.59
host: 83.2 us
expert_operators: 0.202
overlap_slowdown: 0.136

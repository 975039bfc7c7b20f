# The chip model for H100
# Written by `make fit-training`, from 46 published runs on it; see docs/accuracy-training.md.
matrix: 0.653
fp8_matrix: 0.665
attention: 0.514
memory: 0.744
dropout_attention: 0.838
legacy_attention: 0.348
host: 101 us
expert_operators: 0.145
overlap_slowdown: 0.106

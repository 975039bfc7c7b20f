# The figures that torchtitan has on any chip
# Written by `make fit-training`.
attention_kernel: 0.529
elementwise_traffic: 0.643
cast_traffic: 5.04
fsdp_traffic: 8.56
overlap_slowdown: 1.75

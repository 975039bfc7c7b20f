# The figures that torchtitan has on any chip
# Written by `make fit-training`.
attention_kernel: 0.48
elementwise_traffic: 0.75
cast_traffic: 5.19
fsdp_traffic: 13.7
tp_exposed: 0.787

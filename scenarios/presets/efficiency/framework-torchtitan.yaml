# The figures that torchtitan has on any chip
# Written by `make fit-training`.
attention_kernel: 0.482
elementwise_traffic: 0.755
cast_traffic: 5.15
fsdp_traffic: 13.6
tp_exposed: 0.782

# The figures that maxtext has on any chip
# Written by `make fit-training`.
elementwise_traffic: 0.916
fsdp_traffic: 6.72
host: 0 us

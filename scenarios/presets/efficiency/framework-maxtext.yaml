# The figures that maxtext has on any chip
# Written by `make fit-training`.
elementwise_traffic: 0.896
fsdp_traffic: 3.79
host: 0 us

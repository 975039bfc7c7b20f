# The figures that maxtext has on any chip
# Written by `make fit-training`.
elementwise_traffic: 0.917
fsdp_traffic: 6.59
host: 0 us

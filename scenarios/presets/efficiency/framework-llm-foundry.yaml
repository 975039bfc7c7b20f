# The figures that llm-foundry has on any chip
# Written by `make fit-training`.
elementwise_traffic: 1.2
fsdp_traffic: 26.9

# Megatron-LM, and what builds on it: NeMo, Megatron-Bridge and Primus
# These are also the defaults where no framework is named.
sharding: zero1
gradient_dtype: fp32
cp_comm_type: p2p

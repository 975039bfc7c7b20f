# DeepSeek-V3: latent attention, 8 of 256 experts and a shared one
# Shape: the config.json of deepseek-ai/DeepSeek-V3, without its multi-token prediction layer.
layers: 61
hidden: 7168
ffn_hidden: 18432
heads: 128
head_dim: 192
value_dim: 128
rope_dim: 64
q_rank: 1536
kv_rank: 512
vocab: 129280
gated_mlp: true
experts: 256
top_k: 8
expert_ffn_hidden: 2048
shared_ffn_hidden: 2048
dense_layers: 3
expert_groups: 8
top_groups: 4

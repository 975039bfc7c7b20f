# Qwen3.5-35B-A3B: three layers in four of Gated DeltaNet, and 8 of 256 experts with a shared one
# Shape: the defaults of Qwen3_5MoeTextConfig in transformers 5.17.0, without vision or multi-token prediction.
layers: 40
hidden: 2048
heads: 16
kv_heads: 2
head_dim: 256
attention_extra: 4096  # the output gate
full_attention_pattern: [0, 0, 0, 1]
linear_heads: 32
linear_key_heads: 16
linear_key_dim: 128
vocab: 248320
gated_mlp: true
experts: 256
top_k: 8
expert_ffn_hidden: 512
shared_ffn_hidden: 512

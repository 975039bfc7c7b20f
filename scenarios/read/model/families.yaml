# The model families whose config.json podsim reads, by `model_type`. A row gives what holds where the file is silent.
#
# Sizes have podsim's names, which hugging_face.c looks for under Hugging Face's; other keys are as in config.json. An MLP
# is gated unless the row says otherwise. Besides:
#   also             other names of the family, such as that of a multimodal model around it
#   names            where the family keeps a size under names of its own
#   shared_experts   how many, each as wide as a routed one; with `shared_mlp`, one as wide as the dense MLP
#   output_gate      full attention has a gate as wide as its output; `query_gate` is MLA's form of it
#   attention        a rule of hugging_face_attention.c, for layers that are not plain GQA or MLA
#   full_attention_interval  one layer in this many has full attention: the last, or with `full_attention_first` the first
#   mlp              `halved` if the width counts both gate and up; `lfm2` for that family's rounding
#   encoder          attention is not causal
#   refuse           what the family has that podsim cannot express

# The defaults of the configuration classes in transformers 5.17.0.
afmoe: {layers: 32, hidden: 2048, heads: 16, head_dim: 128, ffn_hidden: 6144, vocab: 200192, experts: 64, top_k: 6,
  expert_ffn_hidden: 1408, shared_experts: 2, dense_layers: 1, sliding_window: 1024, output_gate: true,
  full_attention_interval: 4}
apertus: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 14336, vocab: 131072, gated_mlp: false}
arcee: {layers: 32, hidden: 2560, heads: 32, ffn_hidden: 18432, vocab: 32000, gated_mlp: false}
aria_text: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 4096, vocab: 32000, experts: 8, top_k: 2,
  shared_experts: 2}
axk1: {layers: 61, hidden: 7168, heads: 64, ffn_hidden: 18432, vocab: 163840, experts: 192, top_k: 8,
  expert_ffn_hidden: 2048, shared_experts: 1, dense_layers: 1, expert_groups: 8, top_groups: 4, kv_rank: 512,
  q_rank: 1536, qk_nope_head_dim: 128, rope_dim: 64, value_dim: 128}
axk2: {layers: 48, hidden: 2048, heads: 32, ffn_hidden: 5120, vocab: 163840, experts: 128, top_k: 8,
  expert_ffn_hidden: 512, shared_experts: 1, kv_rank: 128, q_rank: 384, qk_nope_head_dim: 64, rope_dim: 32,
  value_dim: 64, index_n_heads: 16, index_head_dim: 128, dense_layers: 1, query_gate: true}
bert: {layers: 12, hidden: 768, heads: 12, ffn_hidden: 3072, vocab: 30522, positions: 512, gated_mlp: false,
  tied_embeddings: true, attention_dropout: 0.1, encoder: true, also: [camembert, data2vec-text, ernie, xlm-roberta]}
bert-generation: {layers: 24, hidden: 1024, heads: 16, ffn_hidden: 4096, vocab: 50358, positions: 512, gated_mlp: false,
  tied_embeddings: true, attention_dropout: 0.1, encoder: true}
biogpt: {layers: 24, hidden: 1024, heads: 16, ffn_hidden: 4096, vocab: 42384, positions: 1024, gated_mlp: false,
  tied_embeddings: true, attention_dropout: 0.1}
bitnet: {layers: 30, hidden: 2560, heads: 20, kv_heads: 5, ffn_hidden: 6912, vocab: 128256}
bloom: {layers: 2, hidden: 64, heads: 8, vocab: 250880, gated_mlp: false, tied_embeddings: true}
chameleon: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, ffn_hidden: 11008, vocab: 65536}
codegen: {layers: 28, hidden: 4096, heads: 16, vocab: 50400, gated_mlp: false}
cohere: {layers: 40, hidden: 8192, heads: 64, ffn_hidden: 22528, vocab: 256000, tied_embeddings: true}
cohere2: {layers: 40, hidden: 8192, heads: 64, ffn_hidden: 22528, vocab: 256000, tied_embeddings: true,
  sliding_window: 4096, full_attention_interval: 4}
cohere2_moe: {layers: 40, hidden: 8192, heads: 64, head_dim: 128, ffn_hidden: 22528, vocab: 256000, experts: 8,
  top_k: 2, tied_embeddings: true, sliding_window: 4096, names: {ffn_hidden: [prefix_dense_intermediate_size,
  intermediate_size], expert_ffn_hidden: [intermediate_size]}, expert_ffn_hidden: 22528, full_attention_interval: 4}
cohere_compass_text: {layers: 40, hidden: 8192, heads: 64, ffn_hidden: 22528, vocab: 256000, tied_embeddings: true,
  full_attention_interval: 1}
cosmos3_edge_text: {layers: 28, hidden: 2048, heads: 16, kv_heads: 8, head_dim: 128, ffn_hidden: 9216, vocab: 131072,
  gated_mlp: false}
ctrl: {layers: 48, hidden: 1280, heads: 16, ffn_hidden: 8192, vocab: 246534, gated_mlp: false, tied_embeddings: true}
cwm: {layers: 64, hidden: 6144, heads: 48, kv_heads: 8, head_dim: 128, ffn_hidden: 21504, vocab: 128256,
  sliding_window: 8192, full_attention_interval: 4, full_attention_first: true}
dbrx: {layers: 24, hidden: 2048, heads: 16, vocab: 32000, ffn_hidden: 3584, kv_heads: 1, experts: 4, top_k: 1,
  names: {kv_heads: [attn_config.kv_n_heads], ffn_hidden: [ffn_config.ffn_hidden_size],
  experts: [ffn_config.moe_num_experts], top_k: [ffn_config.moe_top_k]}}
deepseek_v2: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 102400, experts: 64,
  expert_ffn_hidden: 1407, shared_experts: 2, kv_rank: 512, q_rank: 1536, qk_nope_head_dim: 128, rope_dim: 64,
  value_dim: 128}
deepseek_v3: {layers: 61, hidden: 7168, heads: 128, ffn_hidden: 18432, vocab: 129280, experts: 256, top_k: 8,
  expert_ffn_hidden: 2048, shared_experts: 1, dense_layers: 3, expert_groups: 8, top_groups: 4, kv_rank: 512,
  q_rank: 1536, qk_nope_head_dim: 128, rope_dim: 64, value_dim: 128, also: [kimi_k2, kimi_vl]}
deepseek_v32: {layers: 61, hidden: 7168, heads: 128, ffn_hidden: 18432, vocab: 129280, experts: 256, top_k: 8,
  expert_ffn_hidden: 2048, shared_experts: 1, dense_layers: 3, expert_groups: 8, top_groups: 4, kv_rank: 512,
  q_rank: 1536, qk_nope_head_dim: 128, rope_dim: 64, value_dim: 128, index_n_heads: 64, index_head_dim: 128}
diffllama: {layers: 16, hidden: 2048, heads: 32, ffn_hidden: 8192, vocab: 32000}
dots1: {layers: 62, hidden: 4608, heads: 32, kv_heads: 32, ffn_hidden: 10944, vocab: 152064, expert_ffn_hidden: 1408}
emu3_text_model: {layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 14336, vocab: 184622,
  attention_dropout: 0.1, also: [emu3]}
ernie4_5: {layers: 18, hidden: 1024, heads: 16, kv_heads: 2, head_dim: 128, ffn_hidden: 3072, vocab: 103424,
  tied_embeddings: true}
ernie4_5_moe: {layers: 28, hidden: 2560, heads: 20, kv_heads: 4, ffn_hidden: 12288, vocab: 103424, experts: 64,
  top_k: 6, expert_ffn_hidden: 1536, shared_experts: 2, dense_layers: 1, tied_embeddings: true}
exaone4: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, ffn_hidden: 16384, vocab: 102400, sliding_window: 4096,
  full_attention_interval: 4}
exaone_moe: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, ffn_hidden: 16384, vocab: 102400, experts: 64, top_k: 8,
  expert_ffn_hidden: 1024, shared_experts: 1, dense_layers: 1, sliding_window: 4096, full_attention_interval: 4}
falcon: {layers: 32, hidden: 4544, heads: 71, vocab: 65024, gated_mlp: false, tied_embeddings: true, multi_query: true,
  names: {kv_heads: [num_kv_heads, n_head_kv]}, also: [RefinedWebModel]}
flex_olmo: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 100352, experts: 7, top_k: 5}
gemma: {layers: 28, hidden: 3072, heads: 16, kv_heads: 16, head_dim: 256, ffn_hidden: 24576, vocab: 256000,
  tied_embeddings: true, also: [paligemma]}
gemma2: {layers: 26, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn_hidden: 9216, vocab: 256000,
  tied_embeddings: true, sliding_window: 4096, full_attention_interval: 2}
gemma3_text: {layers: 26, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn_hidden: 9216, vocab: 262208,
  tied_embeddings: true, sliding_window: 4096, also: [gemma3], full_attention_interval: 6}
gemma4_text: {layers: 30, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn_hidden: 9216, vocab: 262144,
  tied_embeddings: true, sliding_window: 512, hidden_size_per_layer_input: 256, attention: global-heads,
  full_attention_interval: 6, shared_mlp: true, global_head_dim: 512, also: [gemma4]}
gemma4_unified_text: {layers: 30, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn_hidden: 9216, vocab: 262144,
  tied_embeddings: true, sliding_window: 1024, attention: global-heads, full_attention_interval: 6,
  global_head_dim: 512, also: [gemma4_unified]}
glm: {layers: 40, hidden: 4096, heads: 32, kv_heads: 2, head_dim: 128, ffn_hidden: 13696, vocab: 151552}
glm4: {layers: 40, hidden: 4096, heads: 32, kv_heads: 2, head_dim: 128, ffn_hidden: 13696, vocab: 151552}
glm4_moe: {layers: 46, hidden: 4096, heads: 96, kv_heads: 8, ffn_hidden: 10944, vocab: 151552, experts: 128, top_k: 8,
  expert_ffn_hidden: 1408, shared_experts: 1, dense_layers: 1}
glm4_moe_lite: {layers: 47, hidden: 2048, heads: 20, ffn_hidden: 10240, vocab: 154880, experts: 64, top_k: 4,
  expert_ffn_hidden: 1536, shared_experts: 1, kv_rank: 512, q_rank: 768, qk_nope_head_dim: 192, rope_dim: 64,
  value_dim: 256, dense_layers: 1}
glm4v_text: {layers: 40, hidden: 4096, heads: 32, kv_heads: 2, ffn_hidden: 13696, vocab: 151552, also: [glm4v]}
glm4v_moe_text: {layers: 46, hidden: 4096, heads: 96, kv_heads: 8, ffn_hidden: 10944, vocab: 151424, experts: 128,
  top_k: 8, expert_ffn_hidden: 1408, shared_experts: 1, dense_layers: 1, also: [glm4v_moe]}
glm_moe_dsa: {layers: 78, hidden: 6144, heads: 64, ffn_hidden: 12288, vocab: 154880, experts: 256, top_k: 8,
  expert_ffn_hidden: 2048, shared_experts: 1, dense_layers: 3, kv_rank: 512, q_rank: 2048, qk_nope_head_dim: 192,
  rope_dim: 64, value_dim: 256, index_n_heads: 32, index_head_dim: 128}
glm_ocr_text: {layers: 16, hidden: 1024, heads: 16, kv_heads: 8, ffn_hidden: 4096, vocab: 59392}
gpt2: {layers: 12, hidden: 768, heads: 12, vocab: 50257, positions: 1024, gated_mlp: false, tied_embeddings: true,
  attention_dropout: 0.1, also: [gpt-sw3]}
gpt_bigcode: {layers: 12, hidden: 768, heads: 12, vocab: 50257, positions: 1024, gated_mlp: false,
  tied_embeddings: true, attention_dropout: 0.1, multi_query: true}
gpt_neo: {layers: 24, hidden: 2048, heads: 16, vocab: 50257, positions: 2048, gated_mlp: false, tied_embeddings: true,
  sliding_window: 256, full_attention_interval: 2, full_attention_first: true}
gpt_neox: {layers: 44, hidden: 6144, heads: 64, ffn_hidden: 24576, vocab: 50432, gated_mlp: false}
gpt_neox_japanese: {layers: 32, hidden: 2560, heads: 32, vocab: 32000, gated_mlp: false, tied_embeddings: true,
  attention_dropout: 0.1, names: {ffn_ratio: [intermediate_multiple_size]}}
gpt_oss: {layers: 36, hidden: 2880, heads: 64, kv_heads: 8, head_dim: 64, ffn_hidden: 2880, vocab: 201088, experts: 128,
  top_k: 4, sliding_window: 128, full_attention_interval: 2, expert_bias: true}
gptj: {layers: 28, hidden: 4096, heads: 16, vocab: 50400, gated_mlp: false}
granite: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 32000}
granite_swa: {layers: 24, hidden: 2560, heads: 20, kv_heads: 4, ffn_hidden: 8192, vocab: 100352, tied_embeddings: true,
  sliding_window: 128, full_attention_interval: 4, full_attention_first: true}
granitemoe: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 32000, experts: 8, top_k: 2}
granitemoe_swa: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 32000, experts: 8, top_k: 2,
  sliding_window: 128, full_attention_interval: 4, full_attention_first: true}
granitemoeshared: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 32000, experts: 8, top_k: 2}
helium: {layers: 24, hidden: 2560, heads: 20, kv_heads: 20, head_dim: 128, ffn_hidden: 7040, vocab: 48000}
hunyuan_v1_dense: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 290943}
hunyuan_v1_moe: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 290943, experts: 1, top_k: 1,
  shared_mlp: true, also: [hunyuan]}
hunyuan_vl_text: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 290943, tied_embeddings: true}
hy_v3: {layers: 80, hidden: 4096, heads: 64, kv_heads: 8, head_dim: 128, ffn_hidden: 13312, vocab: 120832, experts: 192,
  top_k: 8, expert_ffn_hidden: 1536, shared_experts: 1, dense_layers: 1}
hy_v4: {layers: 34, hidden: 2816, heads: 32, ffn_hidden: 6912, vocab: 120832, experts: 256, top_k: 8,
  expert_ffn_hidden: 768, shared_experts: 1, kv_rank: 512, q_rank: 1536, qk_nope_head_dim: 192, rope_dim: 64,
  value_dim: 256, index_n_heads: 16, index_head_dim: 128, dense_layers: 1, output_gate: true, index_topk_freq: 4}
hyperclovax: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 32000}
inkling_text: {layers: 66, hidden: 6144, heads: 64, kv_heads: 8, head_dim: 128, ffn_hidden: 24576, vocab: 201024,
  experts: 256, top_k: 6, expert_ffn_hidden: 3072, shared_experts: 2, swa_head_dim: 128, swa_num_attention_heads: 64,
  swa_num_key_value_heads: 16, d_rel: 16, attention: windowed-heads, full_attention_interval: 6,
  also: [inkling_mm_model], sliding_window: 512}
jais2: {layers: 32, hidden: 3328, heads: 26, ffn_hidden: 26624, vocab: 150272, gated_mlp: false}
kimi_linear: {layers: 27, hidden: 2304, heads: 32, ffn_hidden: 9216, vocab: 163840, experts: 256, top_k: 8,
  expert_ffn_hidden: 1024, shared_experts: 1, kv_rank: 512, qk_nope_head_dim: 128, rope_dim: 64, value_dim: 128,
  linear_num_heads: 32, linear_head_dim: 128, dense_layers: 1, attention: kimi-delta, full_attention_interval: 4}
laguna: {layers: 40, hidden: 2048, heads: 48, kv_heads: 8, head_dim: 128, ffn_hidden: 8192, vocab: 100352, experts: 256,
  top_k: 8, expert_ffn_hidden: 512, shared_ffn_hidden: 512, dense_layers: 1, full_attention_interval: 1}
lfm2: {layers: 32, hidden: 2560, heads: 32, kv_heads: 8, ffn_hidden: 12288, vocab: 65536, tied_embeddings: true,
  block_auto_adjust_ff_dim: true, attention: convolution, mlp: lfm2, block_ffn_dim_multiplier: 1,
  block_multiple_of: 256}
lfm2_moe: {layers: 32, hidden: 2048, heads: 32, kv_heads: 8, ffn_hidden: 7168, vocab: 65536, experts: 32, top_k: 4,
  expert_ffn_hidden: 1792, dense_layers: 2, tied_embeddings: true, attention: convolution}
llama: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 32000, also: [llava, llava_llama, llava_next,
  idefics3, smolvlm]}
llama4_text: {layers: 48, hidden: 5120, heads: 40, kv_heads: 8, head_dim: 128, ffn_hidden: 16384, vocab: 202048,
  experts: 16, top_k: 1, expert_ffn_hidden: 8192, shared_experts: 1, sliding_window: 8192,
  names: {ffn_hidden: [intermediate_size_mlp], expert_ffn_hidden: [intermediate_size]}, also: [llama4],
  chunked_attention: true, full_attention_interval: 4}
megatron-bert: {layers: 24, hidden: 1024, heads: 16, ffn_hidden: 4096, vocab: 29056, positions: 512, gated_mlp: false,
  tied_embeddings: true, attention_dropout: 0.1, encoder: true}
mellum: {layers: 28, hidden: 2304, heads: 32, kv_heads: 4, head_dim: 128, ffn_hidden: 7168, vocab: 98304, experts: 64,
  top_k: 8, expert_ffn_hidden: 896, full_attention_interval: 1}
mimo_v2_flash: {layers: 48, hidden: 4096, heads: 64, kv_heads: 4, head_dim: 192, ffn_hidden: 16384, vocab: 152576,
  experts: 256, top_k: 8, expert_ffn_hidden: 2048, value_dim: 128, sliding_window: 128, dense_layers: 1,
  attention: windowed-heads, full_attention_interval: 6}
minicpm3: {layers: 62, hidden: 2560, heads: 40, ffn_hidden: 6400, vocab: 73448, kv_rank: 256, q_rank: 768,
  qk_nope_head_dim: 64, rope_dim: 32, tied_embeddings: true}
minimax: {layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 14336, vocab: 32000, experts: 8, top_k: 2,
  attention: lightning, full_attention_interval: 2, also: [minimax_text_01, minimax_m1], full_attention_first: true}
minimax_m2: {layers: 62, hidden: 3072, heads: 48, kv_heads: 8, head_dim: 128, ffn_hidden: 1536, vocab: 200064,
  experts: 256, top_k: 8}
minimax_m3_vl_text: {layers: 60, hidden: 6144, heads: 64, kv_heads: 4, head_dim: 128, ffn_hidden: 12288, vocab: 200064,
  experts: 128, top_k: 4, shared_ffn_hidden: 3072, expert_ffn_hidden: 3072,
  names: {ffn_hidden: [dense_intermediate_size], expert_ffn_hidden: [intermediate_size]}, also: [minimax_m3_vl]}
ministral: {layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 14336, vocab: 32000, sliding_window: 4096}
ministral3: {layers: 34, hidden: 4096, heads: 32, kv_heads: 8, head_dim: 128, ffn_hidden: 14336, vocab: 131072}
mistral: {layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 14336, vocab: 32000, sliding_window: 4096,
  also: [mistral3, idefics2]}
mistral4: {layers: 36, hidden: 4096, heads: 32, ffn_hidden: 12288, vocab: 131072, experts: 128, top_k: 4,
  expert_ffn_hidden: 2048, shared_experts: 1, kv_rank: 256, q_rank: 1024, qk_nope_head_dim: 64, rope_dim: 64,
  value_dim: 128}
mixtral: {layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 14336, vocab: 32000, experts: 8, top_k: 2}
mllama_text_model: {layers: 40, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 14336, vocab: 128256, also: [mllama]}
modernbert-decoder: {layers: 22, hidden: 768, heads: 12, ffn_hidden: 1152, vocab: 50368, tied_embeddings: true,
  sliding_window: 64, full_attention_interval: 3, full_attention_first: true}
mpt: {layers: 24, hidden: 2048, heads: 16, vocab: 50368, gated_mlp: false, tied_embeddings: true,
  names: {ffn_ratio: [expansion_ratio], attention_dropout: [attn_config.attn_pdrop]}}
nanochat: {layers: 12, hidden: 768, heads: 6, ffn_hidden: 8192, vocab: 50304, gated_mlp: false}
nemotron: {layers: 32, hidden: 6144, heads: 48, ffn_hidden: 24576, vocab: 256000, gated_mlp: false}
olmo: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 50304}
olmo2: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 50304}
olmo3: {layers: 32, hidden: 4096, heads: 32, ffn_hidden: 11008, vocab: 50304, sliding_window: 4096,
  full_attention_interval: 4}
olmo_hybrid: {layers: 32, hidden: 3840, heads: 30, ffn_hidden: 11008, vocab: 100352, attention: gated-delta,
  full_attention_interval: 4}
olmoe: {layers: 16, hidden: 2048, heads: 16, ffn_hidden: 2048, vocab: 50304, experts: 64, top_k: 8}
openai-gpt: {layers: 12, hidden: 768, heads: 12, vocab: 40478, positions: 512, gated_mlp: false, tied_embeddings: true,
  attention_dropout: 0.1}
opt: {layers: 12, hidden: 768, heads: 12, ffn_hidden: 3072, vocab: 50272, positions: 2048, gated_mlp: false,
  tied_embeddings: true}
paddleocr_vl_text: {layers: 18, hidden: 1024, heads: 16, kv_heads: 2, head_dim: 128, ffn_hidden: 3072, vocab: 103424,
  tied_embeddings: true, also: [paddleocr_vl]}
persimmon: {layers: 36, hidden: 4096, heads: 64, ffn_hidden: 16384, vocab: 262144, gated_mlp: false, also: [fuyu]}
phi: {layers: 24, hidden: 2048, heads: 32, ffn_hidden: 8192, vocab: 51200, gated_mlp: false}
phi3: {layers: 32, hidden: 3072, heads: 32, ffn_hidden: 8192, vocab: 32064, also: [phi3_v]}
phi4_multimodal: {layers: 32, hidden: 3072, heads: 32, kv_heads: 8, ffn_hidden: 8192, vocab: 200064}
phimoe: {layers: 32, hidden: 4096, heads: 32, kv_heads: 8, ffn_hidden: 6400, vocab: 32064, experts: 16, top_k: 2}
qwen2: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, ffn_hidden: 22016, vocab: 151936, also: [llava_onevision,
  llava_qwen2]}
qwen2_moe: {layers: 24, hidden: 2048, heads: 16, kv_heads: 16, ffn_hidden: 5632, vocab: 151936, experts: 60, top_k: 4,
  expert_ffn_hidden: 1408, shared_ffn_hidden: 5632}
qwen2_vl_text: {layers: 80, hidden: 8192, heads: 64, kv_heads: 8, ffn_hidden: 29568, vocab: 152064, also: [qwen2_vl]}
qwen2_5_vl_text: {layers: 80, hidden: 8192, heads: 64, kv_heads: 8, ffn_hidden: 29568, vocab: 152064,
  also: [qwen2_5_vl]}
qwen2_5_omni_text: {layers: 28, hidden: 3584, heads: 28, kv_heads: 4, ffn_hidden: 18944, vocab: 152064,
  tied_embeddings: true}
qwen3: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, head_dim: 128, ffn_hidden: 22016, vocab: 151936}
qwen3_5_text: {layers: 32, hidden: 4096, heads: 16, kv_heads: 4, head_dim: 256, ffn_hidden: 12288, vocab: 248320,
  linear_num_key_heads: 16, linear_num_value_heads: 32, linear_key_head_dim: 128, linear_value_head_dim: 128,
  output_gate: true, attention: gated-delta, full_attention_interval: 4, also: [qwen3_5]}
qwen3_5_moe_text: {layers: 40, hidden: 2048, heads: 16, kv_heads: 2, head_dim: 256, vocab: 248320, experts: 256,
  top_k: 8, expert_ffn_hidden: 512, shared_ffn_hidden: 512, linear_num_key_heads: 16, linear_num_value_heads: 32,
  linear_key_head_dim: 128, linear_value_head_dim: 128, output_gate: true, attention: gated-delta,
  full_attention_interval: 4, also: [qwen3_5_moe]}
qwen3_moe: {layers: 24, hidden: 2048, heads: 32, kv_heads: 4, ffn_hidden: 6144, vocab: 151936, experts: 128, top_k: 8,
  expert_ffn_hidden: 768}
qwen3_next: {layers: 48, hidden: 2048, heads: 16, kv_heads: 2, head_dim: 256, ffn_hidden: 5632, vocab: 151936,
  experts: 512, top_k: 10, expert_ffn_hidden: 512, shared_ffn_hidden: 512, linear_num_key_heads: 16,
  linear_num_value_heads: 32, linear_key_head_dim: 128, linear_value_head_dim: 128, output_gate: true,
  attention: gated-delta, full_attention_interval: 4}
qwen3_vl_text: {layers: 32, hidden: 4096, heads: 32, kv_heads: 32, head_dim: 128, ffn_hidden: 22016, vocab: 151936,
  also: [qwen3_vl]}
qwen3_vl_moe_text: {layers: 24, hidden: 2048, heads: 16, kv_heads: 16, ffn_hidden: 5632, vocab: 151936, experts: 60,
  top_k: 4, expert_ffn_hidden: 1408, tied_embeddings: true, also: [qwen3_vl_moe]}
qwen3_omni_moe_text: {layers: 28, hidden: 2048, heads: 28, kv_heads: 4, ffn_hidden: 18944, vocab: 3584, experts: 128,
  top_k: 8, expert_ffn_hidden: 768}
roberta: {layers: 12, hidden: 768, heads: 12, ffn_hidden: 3072, vocab: 50265, positions: 512, gated_mlp: false,
  tied_embeddings: true, attention_dropout: 0.1, encoder: true, also: [roberta-prelayernorm]}
roformer: {layers: 12, hidden: 768, heads: 12, ffn_hidden: 3072, vocab: 50000, gated_mlp: false, tied_embeddings: true,
  attention_dropout: 0.1, encoder: true}
seed_oss: {layers: 64, hidden: 4096, heads: 80, kv_heads: 8, head_dim: 128, ffn_hidden: 27648, vocab: 155136,
  attention_dropout: 0.1}
smollm3: {layers: 36, hidden: 2048, heads: 16, kv_heads: 4, ffn_hidden: 11008, vocab: 128256, tied_embeddings: true}
solar_open: {layers: 48, hidden: 4096, heads: 64, kv_heads: 8, head_dim: 128, vocab: 196608, experts: 128, top_k: 8,
  expert_ffn_hidden: 1280, shared_experts: 1}
stablelm: {layers: 32, hidden: 2560, heads: 32, kv_heads: 32, ffn_hidden: 6912, vocab: 50304, also: [stablelm_epoch]}
starcoder2: {layers: 30, hidden: 3072, heads: 24, kv_heads: 2, ffn_hidden: 12288, vocab: 49152, gated_mlp: false,
  tied_embeddings: true}
vaultgemma: {layers: 26, hidden: 2304, heads: 8, kv_heads: 4, head_dim: 256, ffn_hidden: 9216, vocab: 256000,
  tied_embeddings: true, sliding_window: 4096, full_attention_interval: 2}
xglm: {layers: 24, hidden: 1024, heads: 16, ffn_hidden: 4096, vocab: 256008, gated_mlp: false, tied_embeddings: true,
  attention_dropout: 0.1}
xlm-roberta-xl: {layers: 36, hidden: 2560, heads: 32, ffn_hidden: 10240, vocab: 250880, positions: 514,
  gated_mlp: false, tied_embeddings: true, attention_dropout: 0.1, encoder: true}
youtu: {layers: 32, hidden: 2048, heads: 16, ffn_hidden: 6144, vocab: 128256, kv_rank: 512, q_rank: 1536,
  qk_nope_head_dim: 128, rope_dim: 64, value_dim: 128, tied_embeddings: true}
zaya: {layers: 40, hidden: 2048, heads: 8, kv_heads: 2, head_dim: 128, vocab: 262272, experts: 16, top_k: 1,
  expert_ffn_hidden: 2048, tied_embeddings: true, names: {ffn_hidden: [moe_intermediate_size]}}

# Families that come with their own code. Their files give every size.
aquila: {}
baichuan: {}
bailing_moe: {}
chatglm: {names: {vocab: [padded_vocab_size], head_dim: [kv_channels], kv_heads: [multi_query_group_num]}}
deepseek: {}
exaone: {}
internlm: {also: [internlm2, internlm3]}
mimo: {}
minicpm: {tied_embeddings: true}
orion: {}
skywork: {}
qwen: {mlp: halved, names: {head_dim: [kv_channels]}}
xverse: {}
Yi: {}

jamba: {refuse: state-space layers, also: [bamba, falcon_h1, falcon_mamba, granitemoehybrid, mamba, mamba2, nemotron_h,
  zamba, zamba2]}
recurrent_gemma: {refuse: recurrent layers, also: [rwkv, xlstm]}
t5: {refuse: an encoder and a decoder, also: [bart, marian, mbart, mt5, pegasus, t5gemma, whisper]}
deepseek_v4: {refuse: compressed attention}
gemma3n: {refuse: embeddings for each layer, also: [gemma3n_text]}
jetmoe: {refuse: experts in its attention}
longcat_flash: {refuse: experts that span two layers}
nemotron-nas: {refuse: layers of differing shapes, also: [openelm]}

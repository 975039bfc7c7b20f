# vLLM's V1 engine. Its limits are its own defaults for offline use, as of September 2025.
preset: kernels
max_num_seqs: 1024
max_num_batched_tokens: 16384
gpu_memory_utilization: 0.9
sampler_bytes: 36             # assumed: nine copies of the logits in fp32, in its trial pass
reserved_tokens: 0
iteration_time: 1.03 ms       # fitted to decode.csv
sequence_time: 41.2 us        # fitted to decode.csv
eager_kernel_time: 20 us
chips:
  a100-40g: &smaller {max_num_seqs: 256, max_num_batched_tokens: 8192}
  a100-80g: *smaller
  ascend-910b: *smaller
  ascend-910c-die: *smaller

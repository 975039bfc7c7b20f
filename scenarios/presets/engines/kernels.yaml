# What inference kernels get out of each chip. The other engines rest on this; alone, it is one whose host takes no time.
# The shares and kernel_time are from build/fit-rollout, on decode.csv; see docs/accuracy-grpo.md.
max_num_seqs: 1024
max_num_batched_tokens: 16384
gpu_memory_utilization: 0.9
sampler_bytes: 4
prefix_caching: true
fp4_speedup: 1
gemm: 0.591
quantized_gemm: 0.882
expert_gemm: 0.593
attention: 0.466
weight_reads: 0.717
kv_reads: 0.825
kernel_time: 2.81 us
chips:                        # the first of a family was measured, and so were h200 and gb200
  h100: &hopper
    gemm: 0.695
    attention: 0.473
    weight_reads: 0.654
    kv_reads: 0.95
    kernel_time: 3.04 us
  h200: *hopper
  h800: *hopper
  h100-pcie: *hopper
  h100-hbm2e: *hopper
  b200: &blackwell
    gemm: 0.494
    attention: 0.45
    weight_reads: 0.7
    kv_reads: 0.739
    kernel_time: 2.71 us
    fp4_speedup: 2
  gb200: *blackwell
  b300: *blackwell
  gb300: *blackwell
  h20:
    gemm: 0.605
    attention: 0.489
    weight_reads: 0.715
    kv_reads: 0.815
    kernel_time: 1.95 us
  mi300x: &cdna3
    gemm: 0.396
    attention: 0.466
    weight_reads: 0.654
    kv_reads: 0.799
    kernel_time: 3.87 us
  mi325x: *cdna3
  a100-80g: &ampere
    gemm: 0.773
    attention: 0.476
    weight_reads: 0.746
    kv_reads: 0.833
    kernel_time: 2.76 us
  a100-40g: *ampere
  tpu-v6e: &tpu
    gemm: 0.609
    attention: 0.466
    weight_reads: 0.758
    kv_reads: 0.841
    kernel_time: 2.59 us
  tpu-v4: *tpu
  tpu-v5e: *tpu
  tpu-v5p: *tpu
  tpu-v7: *tpu
  tpu-v7-die: *tpu
  mi350x: &cdna4 {<<: *cdna3, fp4_speedup: 2}
  mi355x: *cdna4

# NeMo RL with Megatron and vLLM, as its performance recipes set it up (v0.4 to v0.6).
preset: ideal
colocated_memory_utilization: 0.6
offload: true
sleep_level: 1
bucket_size: 1.6 GB           # 2% of an H100
bucket_time: 0.75 ms          # as for verl
step_time: 2 s                # assumed, as is the next
token_time: 1 us
# The rest is from the first round of build/fit-rollout, on rl_steps.csv; see docs/accuracy-grpo.md.
trainer_efficiency: 0.928
trainer_host: 1.1
tensor_time: 279 us
host_bandwidth: 6.48e+09
engine:
  iteration_time: 1.18 ms
  multi_node_time: 12.5 ms
  sequence_time: 83.1 us
  expert_gemm: 0.337
  gpu_memory_utilization: 0.8 # not fitted
fitted: false
chips:
  h100: {fitted: true}
  gb200:
    fitted: true
    trainer_efficiency: 0.967
    trainer_host: 1.07
    engine: &grace
      iteration_time: 4 ms    # this and sequence_time are set by eye
      multi_node_time: 16.1 ms
      sequence_time: 45 us
      expert_gemm: 0.287
  gb300: {trainer_efficiency: 0.967, trainer_host: 1.07, engine: *grace} # as on GB200

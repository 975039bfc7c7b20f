# verl with vLLM, and its checkpoint engine for the refit. `bucket_size: 0` is its refit without that.
preset: ideal
colocated_memory_utilization: 0.5
round_robin: true
offload: false
sleep_level: 2
broadcast_from_host: true
bucket_size: 2 GiB
bucket_time: 0.75 ms          # this and the next are set by its four published refits
tensor_time: 0.1 ms
step_time: 2 s                # assumed, as is the next
token_time: 1 us
# The rest is from the first round of build/fit-rollout, on rl_steps.csv; see docs/accuracy-grpo.md.
trainer_efficiency: 0.603
engine:
  iteration_time: 27.9 ms
  gpu_memory_utilization: 0.8 # these three are not fitted
  max_num_seqs: 256
  max_num_batched_tokens: 8192
fitted: false
chips:
  ascend-910c-die:
    fitted: true
    trainer_efficiency: 0.366
    engine:
      iteration_time: 241 ms
  mi300x:
    fitted: true
    trainer_efficiency: 0.738
    engine:
      iteration_time: 13.9 ms

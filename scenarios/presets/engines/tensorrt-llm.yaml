# TensorRT-LLM, which by default admits a request only if it can finish, and so never preempts.
preset: kernels
max_num_seqs: 2048
max_num_batched_tokens: 8192
gpu_memory_utilization: 0.95
reserved_tokens: 134217728
iteration_time: 274 us        # fitted to decode.csv
sequence_time: 8.2 us         # fitted to decode.csv
eager_kernel_time: 10 us

# SGLang, whose scheduler runs beside the forward pass, and keeps room for part of each response.
preset: kernels
max_num_seqs: 2048
max_num_batched_tokens: 8192
gpu_memory_utilization: 0.9
reserved_tokens: 512
iteration_time: 266 us        # fitted to decode.csv
sequence_time: 3 us
eager_kernel_time: 20 us

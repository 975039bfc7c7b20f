# One die of a Google TPU v7, which is what JAX calls a device
flops: 1153.5 TFLOP/s         # half of each figure of tpu-v7
fp8_flops: 2307 TFLOP/s       # same
memory: 94.75 GiB             # same
memory_bandwidth: 3685 GB/s   # same
power: 500 W                  # same, and so assumed
library_memory: 0             # XLA's figure already leaves out its runtime

# Google TPU v6e (Trillium)
flops: 918 TFLOP/s            # docs.cloud.google.com/tpu/docs/v6e
fp8_flops: 1836 TFLOP/s       # same: INT8; FP8 is no faster than 16 bits
memory: 31.25 GiB             # as XLA's out-of-memory messages report it
memory_bandwidth: 1640 GB/s   # same documentation
power: 400 W                  # assumed: unpublished
library_memory: 0             # XLA's figure already leaves out its runtime

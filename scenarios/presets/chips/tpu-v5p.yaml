# Google TPU v5p, both cores: a slice named v5p-N has N/2 chips
flops: 459 TFLOP/s            # docs.cloud.google.com/tpu/docs/v5p
fp8_flops: 918 TFLOP/s        # INT8 (github.com/jax-ml/scaling-book); FP8 is no faster than 16 bits
memory: 95.74 GiB             # as XLA's out-of-memory messages report it
memory_bandwidth: 2765 GB/s   # same documentation
power: 450 W                  # assumed: unpublished
library_memory: 0             # XLA's figure already leaves out its runtime

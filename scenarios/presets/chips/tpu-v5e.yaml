# Google TPU v5e
flops: 197 TFLOP/s            # docs.cloud.google.com/tpu/docs/v5e
fp8_flops: 393 TFLOP/s        # same: INT8, its only 8-bit format
memory: 15.75 GiB             # as XLA's out-of-memory messages report it
memory_bandwidth: 819 GB/s    # same documentation
power: 200 W                  # assumed: unpublished, and taken as about a TPU v4's
library_memory: 0             # XLA's figure already leaves out its runtime

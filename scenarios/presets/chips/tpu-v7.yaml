# Google TPU v7 (Ironwood), both dies
flops: 2307 TFLOP/s           # docs.cloud.google.com/tpu/docs/tpu7x
fp8_flops: 4614 TFLOP/s       # same
memory: 189.5 GiB             # XLA reports 94.75 GiB for each die
memory_bandwidth: 7.37 TB/s   # as collected in github.com/stas00/ml-engineering (accelerator chapter)
power: 1000 W                 # assumed: unpublished
library_memory: 0             # XLA's figure already leaves out its runtime

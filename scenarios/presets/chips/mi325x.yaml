# AMD Instinct MI325X
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 1307 TFLOP/s           # AMD MI325X data sheet
fp8_flops: 2610 TFLOP/s       # same
memory: 255.98 GiB            # as PyTorch's out-of-memory messages report it
memory_bandwidth: 6 TB/s      # same data sheet
power: 1000 W                 # same
library_memory: 20 GB         # fitted to what the driver reports in use on MI325X and MI355X, in Megatron

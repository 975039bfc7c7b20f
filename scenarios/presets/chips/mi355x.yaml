# AMD Instinct MI355X
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 2500 TFLOP/s           # AMD MI355X data sheet
fp8_flops: 5000 TFLOP/s       # same
memory: 287.98 GiB            # as PyTorch's out-of-memory messages report it
memory_bandwidth: 8 TB/s      # same data sheet
power: 1400 W                 # same
library_memory: 20 GB         # fitted to what the driver reports in use on MI325X and MI355X, in Megatron

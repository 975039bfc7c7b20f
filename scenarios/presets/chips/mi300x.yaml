# AMD Instinct MI300X
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 1307 TFLOP/s           # AMD MI300X data sheet
fp8_flops: 2610 TFLOP/s       # same
memory_bandwidth: 5.3 TB/s    # same
power: 750 W                  # same
memory: 196592 MiB            # as amd-smi reports it
library_memory: 20 GB         # fitted to what the driver reports in use on MI325X and MI355X, in Megatron

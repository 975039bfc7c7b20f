# NVIDIA H100 SXM
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 989 TFLOP/s            # NVIDIA H100 data sheet
fp8_flops: 1979 TFLOP/s       # same
memory_bandwidth: 3.35 TB/s   # same
power: 700 W                  # same
memory: 81559 MiB             # as nvidia-smi reports it

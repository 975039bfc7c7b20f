# NVIDIA H200 SXM
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 989 TFLOP/s            # NVIDIA H200 data sheet
fp8_flops: 1979 TFLOP/s       # same
memory_bandwidth: 4.8 TB/s    # same
power: 700 W                  # same
memory: 143771 MiB            # as nvidia-smi reports it

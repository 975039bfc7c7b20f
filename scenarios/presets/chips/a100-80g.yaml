# NVIDIA A100 SXM with 80 GB
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 312 TFLOP/s            # NVIDIA A100 data sheet
memory_bandwidth: 2039 GB/s   # same
power: 400 W                  # same
memory: 81920 MiB             # as nvidia-smi reports it

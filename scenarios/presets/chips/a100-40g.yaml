# NVIDIA A100 SXM with 40 GB
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 312 TFLOP/s            # NVIDIA A100 data sheet
memory_bandwidth: 1555 GB/s   # same
power: 400 W                  # same
memory: 40960 MiB             # as nvidia-smi reports it

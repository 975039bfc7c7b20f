# NVIDIA H800 SXM: an H100 with less NVLink bandwidth
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 989 TFLOP/s            # NVIDIA H800 data sheet
fp8_flops: 1979 TFLOP/s       # same
memory_bandwidth: 3.35 TB/s   # assumed: the H100's
power: 700 W                  # assumed: the H100's
scale_up_bandwidth: 200 GB/s  # DeepSeek, ISCA 2025 (arXiv:2505.09343), section 4
memory: 81559 MiB             # assumed: what an H100 reports

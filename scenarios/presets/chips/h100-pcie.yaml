# NVIDIA H100 PCIe card
flops: 756 TFLOP/s            # assumed: commonly quoted, and not checked against the data sheet
fp8_flops: 1513 TFLOP/s       # assumed, likewise
memory_bandwidth: 2 TB/s      # assumed, likewise
power: 350 W                  # assumed, likewise
memory: 81559 MiB             # assumed: what an H100 SXM reports

# NVIDIA B300 on an HGX board
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 2250 TFLOP/s           # NVIDIA HGX B300 data sheet
fp8_flops: 4500 TFLOP/s       # same
memory: 268.6 GiB             # as the driver reports it (github.com/ai-dynamo/aiconfigurator, system files)
memory_bandwidth: 8 TB/s      # same data sheet
power: 1000 W                 # same collections

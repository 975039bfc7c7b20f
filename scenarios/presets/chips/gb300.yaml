# One GPU of an NVIDIA GB300 superchip
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 2500 TFLOP/s           # NVIDIA GB300 NVL72 data sheet
fp8_flops: 5000 TFLOP/s       # same
memory: 277.5 GiB             # as the driver reports it (github.com/ai-dynamo/aiconfigurator, system files)
memory_bandwidth: 8 TB/s      # assumed: a B300's
power: 1400 W                 # same collections

# NVIDIA B200 on an HGX board
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 2250 TFLOP/s           # NVIDIA HGX B200 data sheet
fp8_flops: 4500 TFLOP/s       # same
memory_bandwidth: 8 TB/s      # same
power: 1000 W                 # same
memory: 183359 MiB            # as nvidia-smi reports it

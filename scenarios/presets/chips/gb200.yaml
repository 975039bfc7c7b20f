# One GPU of an NVIDIA GB200 superchip
# Rates are dense. Data sheet figures are as collected in github.com/stas00/ml-engineering (accelerator chapter).
flops: 2500 TFLOP/s           # NVIDIA GB200 NVL72 data sheet
fp8_flops: 5000 TFLOP/s       # same
memory_bandwidth: 8 TB/s      # same
power: 1200 W                 # same
memory: 189471 MiB            # as nvidia-smi reports it

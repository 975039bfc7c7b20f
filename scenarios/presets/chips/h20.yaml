# NVIDIA H20 with 96 GB
# NVIDIA publishes no data sheet. The figures are from the trade press (willitrunai.com/es/gpus/h20-96gb).
flops: 148 TFLOP/s            # trade press
fp8_flops: 296 TFLOP/s        # same, for INT8; FP8 is assumed to be as fast
memory: 95 GiB                # the press gives 96 GB; assumed: the driver takes 1 GiB
memory_bandwidth: 4 TB/s      # trade press
power: 400 W                  # same

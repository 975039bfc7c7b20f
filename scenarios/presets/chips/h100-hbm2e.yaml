# NVIDIA H100 with HBM2e and a lower power limit, as in torchtitan's benchmarks (github.com/pytorch/torchtitan)
flops: 989 TFLOP/s            # assumed: an H100 SXM's. The source says only that the power limit makes it less
fp8_flops: 1979 TFLOP/s       # assumed, likewise
memory: 95 GiB                # the source gives 96 GB; assumed: the driver takes 1 GiB
memory_bandwidth: 2.4 TB/s    # same source
power: 500 W                  # same

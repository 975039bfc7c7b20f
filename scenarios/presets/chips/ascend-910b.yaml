# Huawei Ascend 910B
# Huawei publishes no data sheet. The ranges are from the trade press (cloud.tencent.cn/developer/article/2473240).
flops: 320 TFLOP/s            # assumed: reports give 256 to 376, by variant
memory_bandwidth: 1.6 TB/s    # assumed: reports give 1.2 to 1.6
power: 400 W                  # assumed
memory: 60.97 GiB             # of the 64 GiB that npu-smi reports, its driver takes 3

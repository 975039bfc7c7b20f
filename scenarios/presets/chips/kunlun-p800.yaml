# Baidu Kunlun P800
flops: 345 TFLOP/s            # FP16; kunlunxin.com and cloud.baidu.com
memory_bandwidth: 1.6 TB/s    # assumed: the lowest of the public estimates
power: 400 W                  # assumed: estimates give 350 to 400
memory: 98304 MiB             # as xpu-smi reports it

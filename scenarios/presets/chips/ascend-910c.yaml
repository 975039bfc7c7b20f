# Huawei Ascend 910C, both dies
flops: 752 TFLOP/s            # CloudMatrix384 paper, arXiv:2506.12708
memory_bandwidth: 3.2 TB/s    # same
power: 800 W                  # assumed: twice the figure assumed for a 910B
memory: 121.94 GiB            # twice a 910B's: npu-smi reports 64 GiB for each die

# One die of a Huawei Ascend 910C, which is what HCCL calls a rank
flops: 376 TFLOP/s            # CloudMatrix384 paper, arXiv:2506.12708
memory: 60.97 GiB             # assumed: what a 910B has left of the same 64 GiB
memory_bandwidth: 1.6 TB/s    # same paper
power: 400 W                  # assumed, as for a 910B

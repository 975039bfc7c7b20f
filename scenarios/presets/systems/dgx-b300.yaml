# NVIDIA DGX B300 nodes on rail-optimised InfiniBand
preset: dgx-b200              # assumed: the same NVLink, and the same layout
chip: b300
fabric:
  1: {bandwidth: 800 Gb/s}    # assumed: one ConnectX-8 for each GPU

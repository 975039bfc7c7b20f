# NVIDIA GB300 NVL72: racks of 72 GPUs on one layer of NVLink switches, joined by InfiniBand
preset: gb200-nvl72           # assumed: the same NVLink, rack and cooling
chip: gb300
fabric:
  1: {bandwidth: 800 Gb/s}    # assumed: one ConnectX-8 for each GPU

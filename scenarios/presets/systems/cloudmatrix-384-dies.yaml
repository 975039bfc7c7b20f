# Huawei CloudMatrix384 (Atlas 900 A3) as its software counts it: 768 dies, two to an NPU
# Each die has half of its NPU's links. The link between the two dies is left out, so they meet at their node's switch.
preset: cloudmatrix-384       # CloudMatrix384 paper, arXiv:2506.12708
chip: ascend-910c-die
packaging: {node: 16, rack: 64}
fabric:
  0: {size: 768, leaf: 16, chip_bandwidth: 196 GB/s, cables: 7}
  1: {bandwidth: 200 Gb/s, rails: 16}

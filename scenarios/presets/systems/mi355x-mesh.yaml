# AMD MI355X nodes: 8 GPUs in a full mesh with no switch, joined by rail-optimised RoCE
preset: mi300x-mesh           # assumed: all else is as there
chip: mi355x                  # or mi350x, on the same board
fabric:
  0: {bandwidth: 76.5 GB/s}   # github.com/stas00/ml-engineering, network chapter

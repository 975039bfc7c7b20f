# AMD MI325X nodes: 8 GPUs in a full mesh with no switch, joined by rail-optimised RoCE
preset: mi300x-mesh           # the same links (github.com/stas00/ml-engineering, network chapter)
chip: mi325x

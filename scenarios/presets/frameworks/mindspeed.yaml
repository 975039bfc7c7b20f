# MindSpeed: Megatron on Ascend
preset: megatron
routing: {dispatch: per-expert}

# The chip model for a100-40g: that of a100-80g
preset: training-a100-80g

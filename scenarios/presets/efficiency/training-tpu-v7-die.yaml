# The chip model for tpu-v7-die: that of tpu-v7
preset: training-tpu-v7

# The chip model for tpu-v4: that of tpu-v5p
preset: training-tpu-v5p

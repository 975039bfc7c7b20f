# The chip model for ascend-910c-die: that of ascend-910c
preset: training-ascend-910c

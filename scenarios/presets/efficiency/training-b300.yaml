# The chip model for b300: that of b200
preset: training-b200

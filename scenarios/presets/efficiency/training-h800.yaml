# The chip model for h800: that of h100
preset: training-h100

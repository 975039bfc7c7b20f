# The chip model for h200: that of h100
preset: training-h100

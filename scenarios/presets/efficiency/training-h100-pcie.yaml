# The chip model for h100-pcie: that of h100
preset: training-h100

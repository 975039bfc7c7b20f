# The chip model for mi350x: that of mi355x
preset: training-mi355x

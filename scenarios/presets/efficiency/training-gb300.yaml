# The chip model for gb300: that of gb200
preset: training-gb200

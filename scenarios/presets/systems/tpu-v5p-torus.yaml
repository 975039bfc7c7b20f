# Google TPU v5p: a slice of a pod of 8,960 chips, as a 3D torus, or several slices
preset: tpu-v4-torus          # the same cubes, optical switches and hosts; assumed: latency and cooling
chip: tpu-v5p
fabric:
  0:
    dims: [16, 16, 24]        # the largest slice (docs.cloud.google.com/tpu/docs/v5p)
    slices: [                 # assumed: of the shapes on offer, the nearest to a cube
      [2, 2, 1], [2, 2, 2], [2, 2, 4], [2, 4, 4], [4, 4, 4], [4, 4, 8], [4, 4, 12], [4, 8, 8], [4, 8, 12], [8, 8, 8],
      [8, 8, 12], [8, 8, 16], [8, 12, 16], [8, 16, 16], [12, 16, 16], [16, 16, 16]]
    bandwidth: 100 GB/s       # same documentation
  1: {bandwidth: 50 Gb/s}     # same

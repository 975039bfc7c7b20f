# Google TPU v7 (Ironwood): a slice of a pod of 9,216 chips, as a 3D torus, or several slices
preset: tpu-v4-torus          # the same cubes, optical switches and hosts; assumed: latency and cooling
chip: tpu-v7
fabric:
  0:
    dims: [16, 24, 24]        # assumed: the pod's 144 cubes (docs.cloud.google.com/tpu/docs/tpu7x) in one slice
    slices: [                 # assumed: of the shapes on offer, the nearest to a cube
      [2, 2, 1], [2, 2, 2], [2, 2, 4], [2, 4, 4], [4, 4, 4], [4, 4, 8], [4, 4, 12], [4, 8, 8], [4, 8, 12], [8, 8, 8],
      [8, 8, 12], [8, 8, 16], [8, 12, 16], [8, 16, 16], [12, 16, 16], [16, 16, 16], [16, 16, 24]]
    bandwidth: 100 GB/s       # as collected in github.com/stas00/ml-engineering (network chapter)
  1: {bandwidth: 100 Gb/s}    # assumed

# Google TPU v6e (Trillium): a slice of a 16 x 16 pod, or several pods
preset: tpu-v5e-torus         # the same pod and slices (docs.cloud.google.com/tpu/docs/v6e)
chip: tpu-v6e
fabric:
  0: {bandwidth: 100 GB/s}    # same documentation
  1: {bandwidth: 100 Gb/s}    # same: four NICs of 200 Gb/s for a host of 8

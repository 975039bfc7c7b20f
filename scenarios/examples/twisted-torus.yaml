# Twisting a torus shortens its routes, which speeds up an all-to-all. See docs/topology.md.
# On TPU v4, Google measured gains of 1.63 on 4x4x8 and 1.31 on 4x8x8 (arXiv:2304.01433).
#
# A chip sends 1/n of its buffer to each of n chips. A plain torus waits for its long axes, where a message goes 2 hops
# on average over a chip's 2 links. A twisted one spreads a mean of 3.4375 hops (or 4.3125) over all 6.
version: 1
name: twisted-torus
system:
  chip: tpu-v4
  fabric:
    - {kind: torus, dims: [4, 4, 8], bandwidth: 50 GB/s}
runtime: {library: ideal}
workload: {kind: collective, op: all_to_all, size: 1 GiB, algorithm: direct}
cases:
  - name: plain-4x4x8
    expect: {time_s: 0.02147483648}                # 1 GiB * 2 / 2 / 50 GB/s
  - name: twisted-4x4x8
    set: {system.fabric.0.twisted: true}
    expect: {time_s: {min: 0.012303, max: 0.013175}}   # from an even load, a gain of 1.745, to the measured gain
  - name: plain-4x8x8
    set: {system.fabric.0.dims: [4, 8, 8]}
    expect: {time_s: 0.02147483648}
  - name: twisted-4x8x8
    set: {system.fabric.0.dims: [4, 8, 8], system.fabric.0.twisted: true}
    expect: {time_s: {min: 0.015435, max: 0.016393}}   # from an even load, a gain of 1.391, to the measured gain

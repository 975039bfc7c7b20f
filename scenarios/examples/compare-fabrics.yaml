# Five ways to join 64 chips that each have 400 GB/s, under an all-to-all. See docs/topology.md.
#
#   podsim sweep scenarios/examples/compare-fabrics.yaml --vary workload.op=all_to_all,all_reduce -o fabrics.db
#   podsim topology scenarios/examples/compare-fabrics.yaml --case torus
#
# Each pair exchanges 1/64 GB. The least time is that of the busiest link's pairs, given beside each case.
version: 1
name: compare-fabrics
system:
  fabric:
    - {kind: switch, size: 64, chip_bandwidth: 400 GB/s, latency: 0.5 us}
runtime: {library: ideal}
workload: {kind: collective, op: all_to_all, size: 1 GB}
cases:
  - name: ring                                     # 512 pairs on 200 GB/s
    set:
      system.fabric.0: {kind: ring, size: 64, chip_bandwidth: 400 GB/s, latency: 0.5 us}
    expect: {time_s: {min: 0.04, max: 0.0404}}
  - name: mesh                                     # 64 pairs on 66.7 GB/s
    set:
      system.fabric.0: {kind: mesh, dims: [4, 4, 4], chip_bandwidth: 400 GB/s, latency: 0.5 us}
    expect: {time_s: {min: 0.015, max: 0.01515}}
  - name: torus                                    # 32 pairs on 66.7 GB/s
    set:
      system.fabric.0: {kind: torus, dims: [4, 4, 4], chip_bandwidth: 400 GB/s, latency: 0.5 us}
    expect: {time_s: {min: 0.0075, max: 0.007575}}
  - name: pcie-tree                                # 8 * 56 pairs on 400 GB/s
    set:
      system.fabric.0: {kind: pcie-tree, size: 64, leaf: 8, chip_bandwidth: 400 GB/s, latency: 0.5 us}
    expect: {time_s: {min: 0.0175, max: 0.017675}}
  - name: switch                                   # 63 pairs on 400 GB/s
    expect: {time_s: {min: 0.0024609, max: 0.0024855}}

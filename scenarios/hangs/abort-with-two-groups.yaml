# Rank 2 has exited. The rest abort their groups one by one, and the first abort waits for the other group's call.
# https://github.com/NVIDIA/nccl/issues/1013
version: 1
system: {preset: dgx-h100, chips: 4}
runtime: {library: nccl}
workload:
  kind: program
  groups: {gradients: {ranks: 0-3}}
  ops:
    - {ranks: [0, 1, 3], op: all_reduce, group: gradients, count: 4096, async: true}
    - {ranks: [0, 1, 3], op: all_reduce, count: 1, async: true}
    - {ranks: [0, 1, 3], op: abort, group: world}
cases:
  - name: failing
    expect:
      outcome: hang
      diagnoses: [{cause: missing-call, ranks: 2}, {cause: blocked-abort, ranks: [0, 1, 3]}]
  - name: fixed
    set: {workload.ops.2: {ranks: [0, 1, 3], op: abort}}

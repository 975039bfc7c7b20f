# A checkpoint thread gathers on the group on which the main thread has a barrier. `podsim explore` finds the order that
# fails. https://github.com/KempnerInstitute/KempnerForge/issues/104
version: 1
system: {preset: dgx-h100, chips: 4}
runtime: {library: nccl}
workload:
  kind: program
  groups:
    cpu: {backend: gloo}
    checkpoint: {backend: gloo}
  ops:
    - {op: all_gather, group: cpu, count: 64, thread: saver}
    - {op: barrier, group: cpu}
    - {op: wait, thread: saver}
cases:
  - name: failing
    set: {workload.swap_threads: 2}
    expect: {outcome: timeout, diagnosis: {cause: op-mismatch, ranks: 2}}
  - name: fixed
    set: {workload.swap_threads: 2, workload.ops.0.group: checkpoint}

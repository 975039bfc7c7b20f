# One trainer makes a group with two inference servers. Its runtime does that by splitting the trainers' communicator,
# which the other trainers never hear of. https://github.com/NVIDIA-NeMo/RL/pull/3189
version: 1
system: {preset: dgx-h100, chips: 6}
runtime: {library: nccl}
workload:
  kind: program
  groups:
    trainers: {ranks: 0-3}
    weights: {ranks: [0, 4, 5]}
  ops:
    - {ranks: 4-5, op: new_group, group: weights, parent: weights}
    - {ranks: 0, op: new_group, group: weights, parent: trainers}
    - {op: broadcast, group: weights, size: 4 MiB}
    - {op: barrier, group: trainers}
cases:
  - name: failing
    expect: {outcome: timeout, diagnosis: {cause: group-creation, ranks: 0}}
  - name: fixed
    set: {workload.ops.1.parent: weights}

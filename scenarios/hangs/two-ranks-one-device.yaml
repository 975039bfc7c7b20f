# Rank 3 picks the device that rank 1 has. https://github.com/verl-project/verl/issues/1096
version: 1
system: {preset: dgx-h100, chips: 4}
runtime: {library: nccl}
workload:
  kind: program
  ops:
    - {op: all_reduce, count: 1}
cases:
  - name: failing
    set: {placement: [0, 1, 2, 1]}
    expect: {outcome: crash, diagnosis: {cause: duplicate-device, ranks: [1, 3]}}
  - name: fixed

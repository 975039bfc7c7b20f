# One rank's dict of metrics has its keys in another order, so its accuracy is added to the others' loss.
# https://github.com/Lightning-AI/pytorch-lightning/issues/20946
version: 1
system: {preset: dgx-h100, chips: 4}
runtime: {library: nccl}
workload:
  kind: program
  ops:
    - {ranks: 3, op: all_reduce, count: 1, label: accuracy}
    - {ranks: 3, op: all_reduce, count: 1, label: loss}
    - {ranks: 0-2, op: all_reduce, count: 1, label: loss}
    - {ranks: 0-2, op: all_reduce, count: 1, label: accuracy}
cases:
  - name: failing
    expect: {outcome: wrong-result, diagnosis: {cause: crossed-messages, ranks: 3}}
  - name: fixed
    set: {workload.ops.0.label: loss, workload.ops.1.label: accuracy}

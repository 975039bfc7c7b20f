# Rank 2 passes its send counts as its receive counts too. https://github.com/pytorch/pytorch/issues/117486
version: 1
system: {preset: dgx-h100, chips: 3}
runtime: {library: nccl}
workload:
  kind: program
  ops:
    - {ranks: 0, op: all_to_all, send_counts: [64, 128, 256], recv_counts: [64, 32, 16]}
    - {ranks: 1, op: all_to_all, send_counts: [32, 64, 512], recv_counts: [128, 64, 8]}
    - {ranks: 2, op: all_to_all, send_counts: [16, 8, 64], recv_counts: [16, 8, 64]}
cases:
  - name: failing
    expect: {outcome: timeout, diagnosis: {cause: size-mismatch, ranks: 2}}
  - name: fixed
    set: {workload.ops.2.recv_counts: [256, 512, 64]}

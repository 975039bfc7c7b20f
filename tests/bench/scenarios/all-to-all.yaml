system: {preset: dgx-h100, chips: 16384}
workload: {kind: collective, op: all_to_all, size: 1 GiB}

system: {preset: dgx-h100, chips: 16384}
workload:
  kind: training
  model: llama3-405b
  seq_len: 8192
  global_batch: 2048
  micro_batch: 1
  parallel: {tp: 8, pp: 16, vpp: 8}
  sharding: zero1
cases:
  - name: healthy
  - name: slow-chip
    set: {faults: [{at: 3 s, kind: chip-slow, chip: 8003, factor: 0.7}]}
  - name: huge
    set: {system.chips: 131072, workload.global_batch: 16384}
  - name: slow-throughout
    set: {faults: [{at: 0 s, kind: chip-slow, chip: 8003, factor: 0.7}]}
  - name: jitter
    set: {system.chips: 2048, workload.global_batch: 256, workload.jitter: 0.02}
  - name: ecmp
    set:
      system.chips: 4096
      system.fabric.1.oversubscription: 2
      system.fabric.1.routing: ecmp
      workload.global_batch: 512

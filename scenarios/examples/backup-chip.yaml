# UB-Mesh's 64 + 1 (arXiv:2503.20377), on 16 racks with q = 0.1% of the chips down. All racks are whole for
# (1 - q)^1024 = 35.9% of the time; with a backup chip in each, for ((1 - q)^64 (1 + 64 q))^16 = 96.9%.
# Restarts are free, so that goodput is availability. Assumed: the step, and 0.5 us for the switch.
version: 1
name: backup-chip
system: {preset: ub-mesh, chips: 1024, cooling: false}
workload:
  kind: program
  groups: {rack: {size: 64}}
  ops: [{op: compute, time: 1 s}, {op: all_reduce, size: 64 MiB, group: rack}]
recovery: {policy: backup-chip, detect: 0, restart: 0, checkpoint: {every: 1 s, cost: 0}}
campaign:
  duration: 60 d
  replicas: 8
  failures: [{kind: chip-down, mtbf: 999 h, repair: 1 h}]
cases:
  - name: backup-chip
    expect: {campaign: {goodput: {mean: {min: 0.949, max: 0.989}}}}
  - name: none-spare
    set: {recovery.policy: restart}
    expect: {campaign: {goodput: {mean: {min: 0.339, max: 0.379}}}}
  - name: in-lua          # the backups are chips of the system here: each rack is a switch of 65
    set:
      system: {chip: ascend-910c, packaging: {node: 1, rack: 65}, fabric: [{kind: switch, size: 65, bandwidth: 392 GB/s}, {kind: switch, size: 16, bandwidth: 28 GB/s}]}
      workload.chips: 1024
      placement: {policy: linear, chips: '0-63,65-128,130-193,195-258,260-323,325-388,390-453,455-518,520-583,585-648,650-713,715-778,780-843,845-908,910-973,975-1038'}
      recovery.policy: backup-chip.lua
      campaign: {duration: 15 d, replicas: 2, simulations: 0, failures: [{kind: chip-down, mtbf: 999 h, repair: 1 h}]}
    expect: {campaign: {goodput: {mean: {min: 0.949, max: 0.989}}}}

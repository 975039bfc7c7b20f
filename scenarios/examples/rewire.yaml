# TPU v4's optical circuit switches (Zu et al., NSDI 2024). A job needs 48 of a pod's 64 cubes, and a cube of 16 hosts is
# sound with c = (1 - q)^16. A fixed slice runs for c^48 of the time, and a rewired one while any 48 cubes are sound:
# 46% against 100% at q = 0.1%, and 0.04% against 99% at q = 1%. Restarts are free, so that goodput is availability.
version: 1
name: rewire
system: {preset: tpu-v4-torus, chips: 4096, cooling: false}
workload: {kind: program, chips: 3072, ops: [{op: compute, time: 1 s}]}
recovery: {policy: rewire, detect: 0, restart: 0, checkpoint: {every: 1 s, cost: 0}}
campaign:
  duration: 60 d
  replicas: 4
  failures: [{kind: node-down, mtbf: 999 h, repair: 1 h}]
cases:
  - name: rewired
    expect: {campaign: {goodput: {mean: {min: 0.98}}}}
  - name: fixed
    set: {recovery.policy: restart}
    expect: {campaign: {goodput: {mean: {min: 0.44, max: 0.48}}}}
  - name: rewired-one-percent
    set: {campaign.failures.0.repair: 10.09 h}
    expect: {campaign: {goodput: {mean: {min: 0.97}}}}

# Lemon nodes (arXiv:2410.21680): a share s of the nodes fail k times as often, and lemons.lua evicts them by their
# history. Removing all of them lowers the rate by s (k - 1) / (1 - s + s k). Assumed: s = 2/128 and k = 160, for which
# that is 71%, the paper's fall from 14% to 4%. The 120 sound nodes in use then fail 120 times in 1,000 days, and the
# lemons three times each before they go.
version: 1
name: lemons
system: {preset: dgx-h100, chips: 1024}
workload: {kind: program, chips: 960, ops: [{op: compute, time: 1 s}]}
recovery: {policy: [lemons.lua, spares], detect: 5 min, restart: 10 min, checkpoint: {every: 1 h, cost: 10 s}}
campaign:
  duration: 1000 d
  replicas: 10
  failures: [{kind: node-down, mtbf: 1000 d, lemons: {share: 0.015625, factor: 160}}]
cases:
  - name: evicted         # 126, within 10%
    expect: {campaign: {interruptions: {mean: {min: 113, max: 139}}}}
  - name: kept            # 118 + 2 x 160 = 438
    set: {recovery.policy: spares}
    expect: {campaign: {interruptions: {mean: {min: 394, max: 482}}}}

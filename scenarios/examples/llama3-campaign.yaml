# 100 replicas of Llama 3 405B's 54 days on 16,384 H100s, with the failures that its authors counted.
# They report over 90% effective training time. They give no checkpoint, detection, restart or repair times, so those
# here are assumed.
#   podsim run scenarios/examples/llama3-campaign.yaml --case spares
version: 1
name: llama3-campaign
system: {preset: dgx-h100, chips: 16512}  # 16 spare nodes
workload:
  kind: training
  chips: 16384
  model: llama3-405b
  seq_len: 8192
  global_batch: 2048
  micro_batch: 1
  parallel: {tp: 8, pp: 16, vpp: 8}
  recompute: selective
recovery:
  policy: spares
  detect: 2 min
  restart: 10 min
  checkpoint: {every: optimal}
campaign:
  duration: 54 d
  replicas: 100
  failures: llama3
cases:
  - {name: spares}
  - {name: restart, set: {recovery.policy: restart}}
  - {name: shrink, set: {recovery.policy: shrink}}
  - {name: reroute, set: {recovery.policy: [reroute, spares]}}
  - {name: nonuniform-tp, set: {recovery.policy: nonuniform-tp}}
  - {name: backup-chip, set: {recovery.policy: [backup-chip, spares], recovery.backup-chip.per: node}}
  # These three take the state from other replicas, so each must have all of it, which fits only with recomputation.
  - {name: recycle, set: {recovery.policy: recycle, workload.sharding: none, workload.recompute: full}}
  - {name: replan, set: {recovery.policy: replan, workload.sharding: none, workload.recompute: full}}
  - {name: replica-groups, set: {recovery.policy: replica-groups, workload.sharding: none, workload.recompute: full}}
  - name: rewire                          # on a made-up pod: one torus of 256 cubes, and 64 more to spare
    set:
      recovery.policy: rewire
      system: {chip: h100, library: ideal, fabric: [{kind: torus, dims: [32, 32, 20], slices: [[32, 32, 16]], ocs_cube: 4, bandwidth: 100 GB/s, latency: 1 us}]}

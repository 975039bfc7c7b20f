# Four built-in policies and one in Lua meet the same 30 days of made-up node failures.
#   podsim sweep scenarios/examples/recovery-policies.yaml -o policies.db
#   podsim run scenarios/examples/recovery-policies.yaml --case shrink
# docs/policies.md has the --set that replays the real InfiniteHBD trace in their place.
version: 1
name: recovery-policies
system: {preset: dgx-h100, chips: 136}    # 17 nodes
workload:
  kind: training
  chips: 128                              # so one node is spare
  model: llama3-8b
  seq_len: 8192
  global_batch: 256
  micro_batch: 1
  parallel: {tp: 8}                       # each node is a replica
recovery:
  policy: restart
  detect: 1 min
  restart: 5 min
  checkpoint: {every: optimal}            # the cost follows from the model's size
campaign:
  duration: 30 d
  replicas: 20                            # each deals the trace's nodes to the system's anew
  trace: {file: recovery-policies.csv, nodes: 17, length: 30 d}
cases:
  - name: restart
    expect: {campaign: {goodput: {mean: {min: 0.5, max: 0.8}}}}
  - name: spares
    set: {recovery.policy: spares}
    expect: {campaign: {goodput: {mean: {min: 0.85, max: 0.97}}}}
  - name: shrink
    set: {recovery.policy: shrink}
    expect: {campaign: {goodput: {mean: {min: 0.9}}}}
  - name: reroute
    set: {recovery.policy: [reroute, restart], recovery.reroute.after: 10 s}
    expect: {campaign: {goodput: {mean: {min: 0.5, max: 0.85}}}}
  - name: lua
    set: {recovery.policy: patient.lua}
    expect: {campaign: {goodput: {mean: {min: 0.9}}}}

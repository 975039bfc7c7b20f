# Replica groups, as in torchft: 30 groups of 10 chips, and a process dies about once a minute.
# Each failure costs the others the 5 s heartbeat and half a step, and its group is out for 24 s more while it is launched
# again. With 29.6 groups running, failures come every 60.8 s of work, so the goodput is
#   (60.8 - 5.5) / (60.8 + 5) x 29.6 / 30 = 82.9%.
# PyTorch measured 81.2% and 29.6 groups (blog, June 2025). Assumed: the step of 11 s, and the 24 s that give 29.6.
version: 1
name: replica-groups
system: {fabric: [{kind: switch, size: 300, bandwidth: 10 GB/s, latency: 0}]}
workload:
  kind: training
  model: {layers: 1, hidden: 80, ffn_hidden: 80, heads: 1, vocab: 80}
  times: {layer_forward: 4 s, layer_backward: 7 s}
  seq_len: 1
  global_batch: 300
  micro_batch: 1
  sharding: fsdp
  fsdp: {shard_size: 10}
recovery: {policy: replica-groups, restart: 24 s}
campaign:
  duration: 19 h
  replicas: 10
  failures: [{kind: chip-down, mtbf: 300 min}]
expect: {campaign: {goodput: {mean: {min: 0.809, max: 0.832}}}}    # within 2 points of both

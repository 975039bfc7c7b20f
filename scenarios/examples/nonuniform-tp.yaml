# Nonuniform tensor parallelism with 0.4% of the chips down (arXiv:2504.06095). There it loses under 3% of the
# throughput, and under 1% with up to 30% more power. As in the paper, tp is 32 and a replica has 8 domains.
# Assumed: 8 replicas for its 128, the model's shape and the links. Restarts are free, since it counts throughput alone.
# So few replicas pack their damage less well. At the paper's size, which takes 20 s, the first case loses 3.1%:
#   --set system.fabric.1.size=1024 --set workload.global_batch=1024 --set campaign.replicas=1
version: 1
name: nonuniform-tp
system:
  chip: b200
  library: ideal
  fabric:
    - {kind: switch, size: 32, bandwidth: 1.8 TB/s, latency: 1 us}
    - {kind: fat-tree, size: 64, leaf: 64, bandwidth: 100 GB/s, latency: 2 us}
workload:
  kind: training
  model: {layers: 96, hidden: 20480, ffn_hidden: 81920, heads: 128, vocab: 128000}
  seq_len: 16384
  global_batch: 64
  micro_batch: 1
  parallel: {tp: 32, pp: 8}
recovery: {policy: nonuniform-tp, detect: 0, restart: 0, checkpoint: {every: 1 s, cost: 0}}
campaign:
  duration: 90 d
  replicas: 4
  failures: [{kind: chip-down, mtbf: 747 d, repair: 3 d}]
cases:
  - name: smaller-batch
    expect: {campaign: {goodput: {mean: {min: 0.95}}}}    # within 2 points
  - name: more-power
    set: {recovery.nonuniform-tp.power: 1.3}
    expect: {campaign: {goodput: {mean: {min: 0.97}}}}

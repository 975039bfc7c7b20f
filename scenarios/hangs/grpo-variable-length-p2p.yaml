# An ms-swift report: GRPO on Ascend 910C, with sequences of differing lengths, crashes in the pipeline's shape exchange
# with "HcclGroupEnd: not in a group call", batched or not, and runs with no pipeline.
# The report shows the error, the model, the chip and those three settings. Its cause was never confirmed, and the layout
# and the lengths are assumed; docs/hangs.md says what the defect assumes.
version: 1
system: {preset: cloudmatrix-384-dies, chips: 16}
runtime: {library: hccl, defects: [unbalanced-p2p-group]}
workload:
  kind: grpo
  model: qwen3.5-35b-a3b
  prompts: 4
  group_size: 4
  lengths: {distribution: lognormal, median: 512, sigma: 0.6, max: 2048}
  prompt_length: 128
  micro_batch: 1
  recompute: full
  parallel: {tp: 2, pp: 2, ep: 4}
  rollout: {tp: 4}
cases:
  - name: failing
    expect: &crash {outcome: crash, diagnosis: {cause: unbalanced-group-call}}
  - {name: unbatched, set: {workload.batch_p2p: false}, expect: *crash}
  - {name: four-stages, set: {workload.parallel.pp: 4}, expect: *crash}
  - {name: no-pipeline, set: {workload.parallel.pp: 1, workload.parallel.ep: 16}}
  - {name: fixed, set: {runtime.defects: []}}
  - {name: fixed-unbatched, set: {runtime.defects: [], workload.batch_p2p: false}}
  - name: no-shape-exchange
    set: {runtime.defects: [], workload.exchange_shapes: false}
    expect: {outcome: timeout, diagnosis: {cause: size-mismatch}}

/* Small jobs that the training tests vary with --set. */
#pragma once

#include "models/workload/training/settings.h"
#include "sim/random.h"
#include "tests/support/support.h"

/* One switch so fast that communication takes next to no time. */
#define FAST_SYSTEM(chips) "system: {fabric: [{kind: switch, size: " #chips ", bandwidth: 1 PB/s, latency: 0}]}\n"
#define SLOW_SYSTEM(chips) "system: {fabric: [{kind: switch, size: " #chips ", bandwidth: 1 GB/s, latency: 0}]}\n"

enum { LAYERS = 24, HIDDEN = 256, HEADS = 8, VOCAB = 1024, SEQ_LEN = 128, SEQUENCES = 16 };

#define SMALL_MODEL "{layers: 24, hidden: 256, ffn_hidden: 1024, heads: 8, vocab: 1024}"
#define SMALL_TRAINING "workload: {kind: training, model: " SMALL_MODEL ", seq_len: 128, global_batch: 16}\n"
#define WITH_EXPERTS "workload.model.experts=8", "workload.model.top_k=2"
#define WITH_TIMES "workload.times={layer_forward: 1 ms, layer_backward: 2 ms}"

/* Four attention matrices, an MLP four times as wide, and two norms. */
#define LAYER_PARAMETERS (12.0 * HIDDEN * HIDDEN + 2 * HIDDEN)
#define MODEL_PARAMETERS (LAYERS * LAYER_PARAMETERS + 2.0 * VOCAB * HIDDEN + HIDDEN)
#define SEQUENCE_BYTES (2.0 * SEQ_LEN * HIDDEN)

#define FORMAT(...) arena_printf(test_arena(), __VA_ARGS__)

static inline double step_s(const struct value *summary)
{
    return test_number(summary, "step_time_s");
}

static inline const struct training *training_of(const struct scenario *scenario)
{
    return scenario->experiment.workload.settings;
}

static inline const struct schedule *random_schedule(gsl_rng *random)
{
    unsigned long count = 0;
    while (schedules[count])
        count++;
    return (const struct schedule *)schedules[gsl_rng_uniform_int(random, count)];
}

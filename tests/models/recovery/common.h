/* Scenarios that the tests of recovery share. */
#pragma once

#include "tests/support/support.h"

#define SWITCH_OF(chips) "system: {fabric: [{kind: switch, size: " #chips ", bandwidth: 100 GB/s, latency: 0}]}\n"
#define RING_OF(chips) "system: {fabric: [{kind: ring, size: " #chips ", bandwidth: 1 GB/s, latency: 0}]}\n"

/* A step of one second on eight chips, with no messages. */
#define COMPUTE_STEP "workload: {kind: program, chips: 8, ops: [{op: compute, time: 1 s}]}\n"

/* Four replicas of one chip, with twelve micro-batches of one second among them. */
#define TRAINING_STEP                                                                                                  \
    "workload: {kind: training, chips: 4, seq_len: 1, global_batch: 12, micro_batch: 1, sharding: none,\n"             \
    "  model: {layers: 1, hidden: 8, ffn_hidden: 8, heads: 1, vocab: 8}, times: {layer_forward: 1 s}}\n"

static inline double account(const struct value *summary, const char *name)
{
    const char *part = value_get(summary, "campaign") ? "campaign" : "recovery";
    return test_number(summary, arena_printf(test_arena(), "%s.accounts_s.%s", part, name));
}

static inline double goodput(const struct value *summary)
{
    return test_number(summary, "campaign.goodput.mean");
}

#define TRIAL(...) test_simulate((const char *const[]){__VA_ARGS__, NULL}, NULL)

/* The events of one kind, or of all with a null, as lines of "replica time kind target detail". */
static inline const char *events_text(const struct trial *trial, const char *kind)
{
    struct text text = {.arena = test_arena()};
    text_printf(&text, "%s", "");
    VEC_EACH(event, &trial->events)
        if (!kind || !strcmp(event->kind, kind))
            text_printf(&text, "%d %.9g %s %s: %s\n", event->repeat, event->time_s, event->kind, event->target,
                        event->detail);
    return text.data ? text.data : "";
}

static inline int32_t events_count(const struct trial *trial, const char *kind, const char *target)
{
    int32_t count = 0;
    VEC_EACH(event, &trial->events)
        count += !strcmp(event->kind, kind) && (!target || !strcmp(event->target, target));
    return count;
}

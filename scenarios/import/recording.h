/* A trace on its way from a profiler's files to a `trace` scenario: what the Kineto and Chakra importers share. */
#pragma once

#include "base/map.h"
#include "models/workload/trace.h"
#include "scenarios/import/import.h"

#define RECORDING_PS_MAX (86400 * PS_PER_S)
#define RECORDING_BYTES_MAX ((int64_t)1e15)

struct recorded_row {
    struct trace_row row;  /* a call's `bytes` is -1 if unknown */
    int64_t recorded_ps;   /* how long a call took, its wait for peers included */
    int64_t end_ns;        /* when it ended, on the rank's clock */
    bool bytes_per_member; /* `bytes` is yet to be multiplied by the size of the group */
};

struct recorded_rank {
    const char *path;
    int32_t rank;
    VEC(struct recorded_row) rows;
    text_vec streams;
};

struct recorded_group {
    const char *name;
    int32_vec ranks; /* if empty: every rank, or with `inferred` those that use it */
    bool inferred, on_host;
};

/* What cannot be replayed as it was recorded. */
enum flaw {
    FLAW_DANGLING_DEPENDENCY,
    FLAW_CYCLE,
    FLAW_DUPLICATE_ID,
    FLAW_NO_SIZE,
    FLAW_HOST_CALL_NO_SIZE,
    FLAW_UNEVEN,
    FLAW_NO_PEER,
    FLAW_UNPAIRED,
    FLAW_NO_GROUP,
    FLAW_NO_TIME,
    FLAW_PARTIAL_DIMENSIONS,
    FLAW_UNSEEN_TRAFFIC,
    FLAW_CUT_SPLITS,
    FLAW_COUNT,
};

struct tally {
    int64_t count;
    text_vec examples;
};

struct recording {
    struct import *import;
    struct arena *arena;
    VEC(struct recorded_rank *) ranks;
    VEC(struct recorded_group) groups; /* the first is `world` */
    struct map group_index, names;
    struct tally flaws[FLAW_COUNT];
    int32_t rank_count, steps;
    double step_s; /* as recorded, or 0 */
    /* The job ran, so a call that a member lacks only fell outside its trace. Otherwise it is left to hang. */
    bool job_ran;
};

void recording_prepare(struct recording *recording, struct import *import);

/* The index of the group of that name and those ranks, which are copied. */
int32_t recording_group(struct recording *recording, struct recorded_group group);

/* A lasting copy of the name, made short and fit for one cell. */
const char *recording_name(struct recording *recording, const char *name);

/* Counts one, and keeps the first few descriptions. */
void recording_flaw(struct recording *recording, enum flaw flaw, const char *format, ...) PRINTF_LIKE(3, 4);

/* Orders the ranks, settles the groups' members, and makes the members of each call agree. */
bool recording_settle(struct recording *recording);

/* Then writes the table, the scenario's `workload` and the report. */
void recording_write(struct recording *recording);

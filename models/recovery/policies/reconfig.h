/* The search for a way to run the job: it tries policies in order, each on what those before it left. */
#pragma once

#include "base/format.h"
#include "models/recovery/ranks/swap.h"
#include "models/recovery/speeds/health.h"

/* Built-in policies, none twice. */
struct actions {
    int32_t count;
    enum policy_id ids[POLICY_COUNT];
};

void actions_add(struct actions *actions, enum policy_id id);
bool actions_include(const struct actions *actions, enum policy_id id);

struct reconfig {
    const struct recovery *recovery;
    const struct speeds *speeds;
    struct health *health;
    const struct rank_map *before; /* as the job now is */

    /* What is asked. */
    struct actions actions;
    bool live;         /* the job has not been stopped, so ranks stay where they are unless an action moves them */
    bool after_repair; /* the job would stop only to take back repaired chips */
    bool evict_slow;   /* slow chips count as failed, as far as there are actions to take */

    int32_t *pins;         /* by rank: the chip that a script wants it on, or -1. May be null */
    struct variant layout; /* a script's choice; all zeroes for none */

    /* What is found. */
    struct rank_map *rank_map;
    struct job_verdict verdict;
    bool took[POLICY_COUNT]; /* whether each changed the map */
    bool lacks_memory;       /* it would have dropped more replicas, had the rest fitted */
    int32_vec suspects;      /* scratch */
};

enum outlook {
    OUTLOOK_UNKNOWN, /* `health->state` must first be simulated */
    OUTLOOK_RUNS,    /* with the new map */
    OUTLOOK_WAITS,   /* for a repair */
    OUTLOOK_LOST,    /* the policy gives the job up */
};

/* Sets the map to what a restart begins with: ranks go home, and replicas come back, where they can. */
void reconfig_start(struct reconfig *reconfig);

/* Changes nothing but the reconfig and the health's scratch, so it may be called again. */
enum outlook reconfig_find(struct reconfig *reconfig);

/* Whether a policy that needs a restart changed the map. */
bool reconfig_needs_restart(const struct reconfig *reconfig);

/* The kind of the policy's row in `events`, or null if it has no part in the restart. */
const char *reconfig_report(const struct reconfig *reconfig, enum policy_id id, struct phrase *detail);

/* For policies. Whether the actions have `id` before any `other`; whether their last falls back on `shrink`. */
bool reconfig_prefers(const struct reconfig *reconfig, enum policy_id id, enum policy_id other);
bool reconfig_falls_back(const struct reconfig *reconfig);
struct swap_rule reconfig_swap_rule(const struct reconfig *reconfig, bool spares);
/* Has routes go round a dead part that holds no rank. False if it is none, or if they already do. */
bool reconfig_avoid(struct reconfig *reconfig, const struct incident *incident);

/* A recovery policy: how it changes the rank map of a job that cannot run. */
#pragma once

#include "base/format.h"
#include "models/recovery/policies/reconfig.h"

/* The ranks that a policy goes on without. */
struct losses {
    const struct reconfig *reconfig;
    struct variants *variants;
    const struct home *home;
    int32_t replicas; /* that have not been dropped */
    int32_vec units;  /* how many each of its damaged units lacks, the most first */
};

typedef bool policy_evict(struct reconfig *reconfig, int32_t rank);

struct policy_kind {
    struct policy_settings defaults;
    bool live;           /* it acts on a running job */
    bool drops_replicas; /* so the ranks that are left have their state already */
    bool takes_spares;
    bool elastic;      /* the other ranks keep their processes, and only the failed ones are launched again */
    bool takes_layout; /* it runs any layout that a script has chosen */
    bool stands_in;    /* other chips do the work of its absent ranks, in their places */
    bool shrinks_last; /* at the end of a list, it leaves to `shrink` what it cannot mend */

    /* At each restart, takes back what it did earlier as far as repairs allow. May be null. */
    void (*undo)(struct reconfig *reconfig);
    /* These return whether they changed the map. It has one of the first two: for the whole job, or for each suspect
     * rank. Any last resort is tried once no policy of the list can do more. */
    bool (*apply)(struct reconfig *reconfig);
    policy_evict *evict, *last_resort;
    /* Of one that leaves ranks out: how many neighbouring ranks of a replica are its unit, and how many times as long
     * the same work then takes; INFINITY if the job cannot run. */
    int32_t (*unit_ranks)(const struct home *home);
    double (*slowdown)(const struct losses *losses);
    /* The kind of its row in `events`, or null if it has no part in the restart. May be null: see reconfig_report. */
    const char *(*report)(const struct reconfig *reconfig, struct phrase *detail);
    /* Those that it adds to the system's, for `goodput_per_chip`. May be null. */
    int32_t (*extra_chips)(const struct system *system, const struct policy_settings *settings);
    /* Whether the fabric has what it needs. If not, it is refused as the only policy. May be null. */
    bool (*suits)(const struct fabric *fabric);
    /* Why it will do nothing in this experiment, or null. May be null. */
    const char *(*useless)(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery);
};

#define POLICY_EXTERNS(id, name, file)                                                                                 \
    extern const struct policy_kind file##_policy;                                                                     \
    extern const struct key file##_keys[];
POLICIES(POLICY_EXTERNS)

extern const struct policy_kind *const policy_kinds[POLICY_COUNT];
extern const char *const policy_names[]; /* ended by a null */

#define SETTING(member) FIELD(struct policy_settings, member)
#define WAIT_MAX_S 1e8
// clang-format off
#define RESTART_KEY(help) {"restart", KEY_TIME, SETTING(restart_s), help, .max = WAIT_MAX_S}
#define ROLLBACK_KEY(usual) {"rollback", KEY_BOOL, SETTING(rollback), "Whether it goes back to a checkpoint even where other replicas hold all the state; default " usual "."}
// clang-format on

/* Null, or why the workload has no replicas that an elastic policy could take the state from. */
const char *policy_needs_peers(struct arena *arena, const struct experiment *experiment,
                               const struct recovery *recovery);

struct recovery *recovery_create(struct arena *arena);

/* Whether the list has it, or has a policy that falls back on it. */
bool recovery_uses(const struct recovery *recovery, enum policy_id id);

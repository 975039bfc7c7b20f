/* A recovery policy: how it changes the rank map of a job that cannot run. */
#pragma once

#include "base/format.h"
#include "models/recovery/policies/reconfig.h"

typedef bool policy_evict(struct reconfig *reconfig, int32_t rank);

struct policy_kind {
    struct policy_settings defaults;
    bool live;           /* it acts on a running job */
    bool drops_replicas; /* so the ranks that are left have their state already */
    bool shrinks_last;   /* at the end of a list, it leaves to `shrink` what it cannot mend */

    /* At each restart, takes back what it did earlier as far as repairs allow. May be null. */
    void (*undo)(struct reconfig *reconfig);
    /* These return whether they changed the map. It has one of the first two: for the whole job, or for each suspect
     * rank. Any last resort is tried once no policy of the list can do more. */
    bool (*apply)(struct reconfig *reconfig);
    policy_evict *evict, *last_resort;
    /* The kind of its row in `events`, or null if it has no part in the restart. */
    const char *(*report)(const struct reconfig *reconfig, struct phrase *detail);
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

struct recovery *recovery_create(struct arena *arena);

/* Whether the list has it, or has a policy that falls back on it. */
bool recovery_uses(const struct recovery *recovery, enum policy_id id);

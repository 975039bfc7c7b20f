#include "models/recovery/policies/policy.h"

#define KIND(id, name, file) &file##_policy,
#define NAME(id, name, file) name,

static const struct policy_kind no_action = {.defaults = {.restart_s = -1, .rollback = true}};
const struct policy_kind *const policy_kinds[] = {&no_action, &no_action, POLICIES(KIND)};
const char *const policy_names[] = {"none", "restart", POLICIES(NAME) NULL};

struct recovery *recovery_create(struct arena *arena)
{
    struct recovery *recovery = arena_copy(arena, &recovery_defaults, 1, sizeof *recovery);
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        recovery->of[id] = policy_kinds[id]->defaults;
    return recovery;
}

bool recovery_uses(const struct recovery *recovery, enum policy_id id)
{
    VEC_EACH(policy, &recovery->policies)
        if (id == POLICY_SHRINK && policy->id != POLICY_SCRIPT && policy_kinds[policy->id]->shrinks_last)
            return true;
    return recovery_lists(recovery, id);
}

const char *policy_needs_peers(struct arena *arena, const struct experiment *experiment,
                               const struct recovery *recovery)
{
    (void)arena, (void)recovery;
    const struct workload *workload = &experiment->workload;
    if (!workload->replica_ranks || workload->replica_ranks == workload->rank_count)
        return "this workload has no other data-parallel replica to take the state from";
    return workload->shards_state ? "the state is sharded across the replicas, so each failure costs a whole restart "
                                    "from a checkpoint; use `sharding: none` or fsdp.shard_size"
                                  : NULL;
}

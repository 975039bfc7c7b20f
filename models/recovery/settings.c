#include "models/recovery/settings.h"

#include <math.h>

const char *const policy_names[] = {"none", "restart", "spares", "shrink", "reroute", NULL};
const char *const checkpoint_mode_names[] = {"blocking", "async", "in-memory", NULL};

const struct recovery recovery_defaults = {
    .detect_s = -1,
    .restart_s = -1,
    .checkpoint =
        {.every_s = INFINITY, .cost_s = -1, .write_s = -1, .store_every_s = 3 * 3600, .host_bytes_per_s = 25e9},
    .spares = {.restart_s = -1},
    .shrink = {.restart_s = -1, .min_replicas = 1, .rollback = true},
    .reroute = {.after_s = -1},
};

bool recovery_lists(const struct recovery *recovery, enum policy_kind kind)
{
    VEC_EACH(policy, &recovery->policies)
        if (policy->kind == kind)
            return true;
    return false;
}

bool recovery_may_shrink(const struct recovery *recovery)
{
    return recovery_lists(recovery, POLICY_SHRINK) || recovery_lists(recovery, POLICY_REROUTE) ||
           recovery_lists(recovery, POLICY_SCRIPT);
}

bool recovery_acts(const struct recovery *recovery)
{
    return recovery->policies.count && recovery->policies.items[0].kind != POLICY_NONE;
}

#include "models/recovery/settings.h"

#include <math.h>

const char *const checkpoint_mode_names[] = {"blocking", "async", "in-memory", NULL};

const struct recovery recovery_defaults = {
    .detect_s = -1,
    .restart_s = -1,
    .diagnosis = {.accuracy = 1, .quarantine_s = 2 * 3600},
    .checkpoint =
        {.every_s = INFINITY, .cost_s = -1, .write_s = -1, .store_every_s = 3 * 3600, .host_bytes_per_s = 25e9},
};

bool recovery_lists(const struct recovery *recovery, enum policy_id id)
{
    VEC_EACH(policy, &recovery->policies)
        if (policy->id == id)
            return true;
    return false;
}

double reroute_after_s(const struct recovery *recovery)
{
    double after_s = recovery->of[POLICY_REROUTE].after_s;
    return after_s >= 0 ? after_s : MAX(0, recovery->detect_s);
}

bool recovery_acts(const struct recovery *recovery)
{
    return recovery->policies.count && recovery->policies.items[0].id != POLICY_NONE;
}

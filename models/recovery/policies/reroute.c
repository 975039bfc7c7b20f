/* Sends messages round dead links, switches and idle chips. It cannot replace a rank. */
#include "models/recovery/policies/policy.h"
#include "models/workload/runtime_settings.h"

const struct key reroute_keys[] = {
    {"after", KEY_TIME, SETTING(after_s),
     "How long a link is down before messages go round it; default `detect` if that is given, or else 0.",
     .max = WAIT_MAX_S},
    {0},
};

static bool apply(struct reconfig *reconfig)
{
    bool changed = false;
    VEC_EACH(incident, &reconfig->health->active)
        changed |= reconfig_avoid(reconfig, *incident);
    reconfig->took[POLICY_REROUTE] |= changed && reconfig->verdict.obstacles.count;
    return changed;
}

static const char *report(const struct reconfig *reconfig, struct phrase *detail)
{
    *detail = (struct phrase){"with the restart"};
    return reconfig->took[POLICY_REROUTE] ? "reroute" : NULL;
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    double retry_s = time_to_s(experiment->runtime->retry_budget_ps);
    if (retry_s <= 0 || reroute_after_s(recovery) <= retry_s)
        return NULL;
    return arena_printf(arena,
                        "the transport gives up after %s, before messages are rerouted, so each such outage costs a "
                        "restart; lower reroute.after, or raise runtime.retry_budget",
                        format_seconds(retry_s).text);
}

const struct policy_kind reroute_policy = {.defaults = {.after_s = -1, .rollback = true},
                                           .live = true,
                                           .shrinks_last = true,
                                           .apply = apply,
                                           .report = report,
                                           .useless = useless};

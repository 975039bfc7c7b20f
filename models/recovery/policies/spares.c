/* Moves failed ranks to the nearest free chips, and home again once those are repaired. */
#include "models/recovery/policies/policy.h"

const struct key spares_keys[] = {
    {"unit", KEY_CHOICE, SETTING(unit), "What is swapped; default auto.",
     .choices = (const char *const[]){"auto", "node", "chip", NULL}},
    RESTART_KEY("The time to restart on spares; default `restart`."),
    {0},
};

static void undo(struct reconfig *reconfig)
{
    struct swap_rule rule = reconfig_swap_rule(reconfig, reconfig_prefers(reconfig, POLICY_SPARES, POLICY_SHRINK));
    swap_home(reconfig->rank_map, &rule);
}

static bool swap(struct reconfig *reconfig, int32_t rank)
{
    struct swap_rule rule = reconfig_swap_rule(reconfig, true);
    return swap_out(reconfig->rank_map, rank, &rule);
}

static bool stretch(struct reconfig *reconfig, int32_t rank)
{
    struct swap_rule rule = reconfig_swap_rule(reconfig, true);
    rule.stretches = true;
    return swap_out(reconfig->rank_map, rank, &rule);
}

static const char *report(const struct reconfig *reconfig, struct phrase *detail)
{
    *detail = phrase_printf("ranks on spares: %d", reconfig->rank_map->moved.count);
    return reconfig->took[POLICY_SPARES] ? "spares" : NULL;
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    (void)arena, (void)recovery;
    return workload_busy_ranks(&experiment->workload) == experiment->system->fabric->chip_count
               ? "there are no spares, since the workload uses every chip; set workload.chips"
               : NULL;
}

const struct policy_kind spares_policy = {.defaults = {.restart_s = -1, .rollback = true},
                                          .takes_spares = true,
                                          .undo = undo,
                                          .evict = swap,
                                          .last_resort = stretch,
                                          .report = report,
                                          .useless = useless};

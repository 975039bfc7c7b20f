/* Drops data-parallel replicas. The rest share the same global batch. */
#include "models/recovery/policies/policy.h"

const struct key shrink_keys[] = {
    RESTART_KEY("The time to shrink or regrow; default `restart`."),
    {"min_replicas", KEY_INTEGER, SETTING(min_replicas), "The fewest data-parallel replicas to run with; default 1.",
     .min = 1},
    {"regrow", KEY_CHOICE, SETTING(regrow), "When repaired replicas rejoin; default on-repair.",
     .choices = (const char *const[]){"on-repair", "on-restart", "never", NULL}},
    ROLLBACK_KEY("true"),
    {0},
};

/* A replica takes other chips than its own only if it can be dropped again, should a failed rank need them. */
static void undo(struct reconfig *reconfig)
{
    enum regrow regrow = reconfig->recovery->of[POLICY_SHRINK].regrow;
    struct swap_rule rule = reconfig_swap_rule(reconfig, reconfig_prefers(reconfig, POLICY_SPARES, POLICY_SHRINK));
    if (reconfig->after_repair ? regrow == REGROW_ON_REPAIR : regrow != REGROW_NEVER)
        swap_regrow(reconfig->rank_map, &rule,
                    actions_include(&reconfig->actions, POLICY_SHRINK) || reconfig_falls_back(reconfig));
}

/* The sound chips of the replicas that are already dropped stand in first. */
static bool drop(struct reconfig *reconfig, int32_t rank)
{
    struct rank_map *map = reconfig->rank_map;
    struct swap_rule own = reconfig_swap_rule(reconfig, false), spare = reconfig_swap_rule(reconfig, true);
    bool spares = reconfig_prefers(reconfig, POLICY_SPARES, POLICY_SHRINK);
    if (map->dropped.count && (swap_out(map, rank, &own) || (spares && swap_out(map, rank, &spare))))
        return true;
    int32_t replicas = map->home->replica_count - map->dropped.count;
    if (replicas <= reconfig->recovery->of[POLICY_SHRINK].min_replicas)
        return false;
    reconfig->lacks_memory |= replicas <= map->home->fewest_replicas;
    if (replicas > map->home->fewest_replicas)
        rank_map_drop(map, map->home->replica_of_rank[rank]);
    return replicas > map->home->fewest_replicas;
}

static const char *report(const struct reconfig *reconfig, struct phrase *detail)
{
    int32_t full = reconfig->rank_map->home->replica_count, dropped = reconfig->rank_map->dropped.count;
    *detail = phrase_printf("%d of %d replicas run", full - dropped, full);
    return dropped < reconfig->before->dropped.count ? "regrow" : reconfig->took[POLICY_SHRINK] ? "shrink" : NULL;
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    (void)arena;
    const struct workload *workload = &experiment->workload;
    return workload->replica_ranks &&
                   workload->rank_count / workload->replica_ranks > recovery->of[POLICY_SHRINK].min_replicas
               ? NULL
               : "this workload has no data-parallel replicas to drop, so `shrink` waits for repairs as `restart` does";
}

const struct policy_kind shrink_policy = {.defaults = {.restart_s = -1, .min_replicas = 1, .rollback = true},
                                          .drops_replicas = true,
                                          .undo = undo,
                                          .evict = drop,
                                          .report = report,
                                          .useless = useless};

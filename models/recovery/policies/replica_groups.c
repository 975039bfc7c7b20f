/* Replica groups, as in torchft: one that fails drops out with its share of the batch, while the others go on. It
 * rejoins with a peer's state once it has been repaired and launched again. */
#include "models/recovery/policies/absences.h"

#include <math.h>

enum { SIZES_SIMULATED = 16 };

const struct key replica_groups_keys[] = {
    RESTART_KEY("How long the others take to form a new quorum; default 0."),
    ROLLBACK_KEY("false"),
    {"min_replicas", KEY_INTEGER, SETTING(min_replicas), "The fewest groups to run with; default 1.", .min = 1},
    {"heartbeat", KEY_TIME, SETTING(heartbeat_s),
     "The silence after which a group counts as dead, unless `detect` is given; default 5 s.", .positive = true,
     .max = WAIT_MAX_S},
    {0},
};

/* Fewer groups sum their gradients no slower, so a job with a few more stands for this one. */
static double slowdown(const struct losses *losses)
{
    const struct variant_base *base = variants_base(losses->variants);
    int32_t all = losses->home->replica_count, lost = losses->units.count, left = losses->replicas - lost;
    if (left < losses->reconfig->recovery->of[POLICY_REPLICA_GROUPS].min_replicas)
        return INFINITY;
    int32_t fewer = MAX(losses->home->direct, lost - lost % MAX(1, all / SIZES_SIMULATED));
    double step_s = base->time_s;
    if (base->training && fewer > 0)
        step_s = variants_step(losses->variants, (struct variant){.dp = base->dp / all * (all - fewer)}).time_s;
    return step_s / base->time_s * losses->replicas / left;
}

static int32_t unit_ranks(const struct home *home)
{
    return home->replica_ranks;
}

static bool evict(struct reconfig *reconfig, int32_t rank)
{
    return absences_add(reconfig, POLICY_REPLICA_GROUPS, rank, true);
}

const struct policy_kind replica_groups_policy = {.defaults = {.min_replicas = 1, .heartbeat_s = 5},
                                                  .drops_replicas = true,
                                                  .elastic = true,
                                                  .evict = evict,
                                                  .unit_ranks = unit_ranks,
                                                  .slowdown = slowdown,
                                                  .useless = policy_needs_peers};

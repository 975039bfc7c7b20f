/* Nonuniform tensor parallelism (arXiv:2504.06095). Damaged groups are packed into as few replicas as hold them. Each
 * such replica runs at the tp of its worst group, on as many micro-batches as it can finish with the rest. */
#include "models/facility/settings.h"
#include "models/recovery/policies/absences.h"

#include <math.h>

const struct key nonuniform_tp_keys[] = {
    RESTART_KEY("The time to restart with other groups; default `restart`."),
    ROLLBACK_KEY("true"),
    {"min_tp", KEY_INTEGER, SETTING(min_tp), "The fewest chips that a group runs with; default half of tp.", .min = 1},
    {"power", KEY_FRACTION, SETTING(power),
     "The share of its rated power that a chip of a damaged replica may draw; default 1.", .min = 1, .max = 3},
    {0},
};

static double boosted_clock(const struct losses *losses)
{
    const struct facility *facility = variants_base(losses->variants)->step->facility;
    const struct throttle_settings *law =
        &(facility && facility->cooling ? facility->cooling : &cooling_defaults)->throttle;
    double power = losses->reconfig->recovery->of[POLICY_NONUNIFORM_TP].power;
    return power > 1 && law->static_power < 1
               ? pow((power - law->static_power) / (1 - law->static_power), 1 / law->exponent)
               : 0;
}

static struct variant_step step_without(const struct losses *losses, int32_t lost, int32_t micro_batches)
{
    return variants_step(losses->variants, (struct variant){.tp = losses->home->tp - lost,
                                                            .micro_batches = micro_batches,
                                                            .clock = boosted_clock(losses)});
}

/* A step's time grows less than in proportion, so scaling the count down never passes the answer. */
static int32_t micro_batches_within(const struct losses *losses, int32_t lost, double limit_s)
{
    int32_t count = variants_base(losses->variants)->micro_batches;
    for (double time_s; count > 0 && (time_s = step_without(losses, lost, count).time_s) > limit_s;)
        count = MIN(count - 1, (int32_t)(count * limit_s / time_s));
    return count;
}

static int32_t groups_in_replica(const struct losses *losses)
{
    return losses->home->busy_ranks / variants_base(losses->variants)->dp / losses->home->tp;
}

static double slowdown_at(const struct losses *losses, double step_s)
{
    const struct variant_base *base = variants_base(losses->variants);
    int32_t full = base->dp / losses->home->replica_count * losses->replicas * base->micro_batches, done = full;
    for (int32_t i = 0; i < losses->units.count; i += groups_in_replica(losses))
        done -= base->micro_batches - micro_batches_within(losses, losses->units.items[i], step_s);
    return done > 0 ? step_s / base->time_s * full / done : INFINITY;
}

/* The sound replicas sum their gradients over as few ranks as the worst. All may wait for one more micro-batch. */
static double slowdown(const struct losses *losses)
{
    const struct variant_base *base = variants_base(losses->variants);
    int32_t worst = losses->units.items[0], tp = losses->home->tp;
    int32_t min_tp = losses->reconfig->recovery->of[POLICY_NONUNIFORM_TP].min_tp;
    if (!base->training || tp - worst < (min_tp ? min_tp : (tp + 1) / 2))
        return INFINITY;
    struct variant_step whole_batch = step_without(losses, worst, 0);
    if (isinf(whole_batch.time_s))
        return INFINITY;
    double sound_s =
        base->time_s + fmax(0, whole_batch.sync_s - variants_step(losses->variants, (struct variant){0}).sync_s);
    double best = fmin(slowdown_at(losses, sound_s), slowdown_at(losses, fmax(sound_s, whole_batch.time_s)));
    for (int32_t i = 0; i < losses->units.count; i += groups_in_replica(losses)) {
        int32_t lost = losses->units.items[i], more = micro_batches_within(losses, lost, sound_s) + 1;
        if (more < base->micro_batches)
            best = fmin(best, slowdown_at(losses, step_without(losses, lost, more).time_s));
    }
    return best;
}

static int32_t unit_ranks(const struct home *home)
{
    return home->tp;
}

static bool evict(struct reconfig *reconfig, int32_t rank)
{
    return absences_add(reconfig, POLICY_NONUNIFORM_TP, rank, false);
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    (void)arena, (void)recovery;
    const struct training *training = workload_training(&experiment->workload);
    if (!training || training->parallel.tp == 1)
        return "`nonuniform-tp` needs a training workload with tp above 1; here it does as `shrink` does";
    return training->parallel.ep > 1 && training->parallel.etp != training->parallel.tp
               ? "`nonuniform-tp` needs experts that are split as the rest is (etp = tp); here it mostly does as "
                 "`shrink` does"
               : NULL;
}

const struct policy_kind nonuniform_tp_policy = {.defaults = {.restart_s = -1, .rollback = true, .power = 1},
                                                 .shrinks_last = true,
                                                 .evict = evict,
                                                 .unit_ranks = unit_ranks,
                                                 .slowdown = slowdown,
                                                 .useless = useless};

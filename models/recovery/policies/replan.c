/* A new layout for the live chips, as in Oobleck (SOSP 2023). They form pipelines of two neighbouring lengths, each
 * planned as `podsim plan` would, which share the same global batch by their speeds. */
#include "models/recovery/policies/absences.h"

#include <math.h>

const struct key replan_keys[] = {
    RESTART_KEY("The time to form new pipelines, but for copying layers; default 30 s."),
    ROLLBACK_KEY("false"),
    {0},
};

/* So many pipelines of one length. */
struct pipelines {
    int32_t count, stages, micro_batches;
    double turn_s, bubble; /* a step takes about turn_s x (micro-batches + bubble) */
};

/* As many such pipelines as the job's chips could form without one stage's. */
static struct variant_step step_of(const struct losses *losses, int32_t stages, int32_t micro_batches)
{
    const struct home *home = losses->home;
    int32_t width = variants_base(losses->variants)->dp / home->replica_count;
    int32_t pipelines = MIN(home->replica_count, (home->replica_count * home->pp - 1) / stages);
    if (stages == home->pp && !home->direct)
        pipelines = home->replica_count;
    return variants_step(losses->variants, (struct variant){.pp = stages,
                                                            .dp = pipelines * width,
                                                            .micro_batches = micro_batches,
                                                            .planned = stages != home->pp});
}

static double estimate_s(const struct pipelines *kind, int32_t micro_batches)
{
    return kind->turn_s * (micro_batches + kind->bubble);
}

/* Micro-batches go, a round at a time, to the kind of pipeline that would end first. */
static double step_of_split(const struct losses *losses, int32_t units, int32_t count)
{
    int32_t usual = variants_base(losses->variants)->micro_batches, longer = units % count;
    struct pipelines kinds[2] = {{.count = count - longer, .stages = units / count},
                                 {.count = longer, .stages = units / count + 1}};
    for (struct pipelines *kind = kinds; kind < kinds + 2; kind++) {
        struct variant_step step =
            kind->count ? step_of(losses, kind->stages, usual) : (struct variant_step){.time_s = INFINITY};
        kind->bubble = (kind->stages - 1.0) / MAX(1, step.vpp);
        kind->turn_s = step.time_s / (usual + kind->bubble);
    }
    if (isinf(kinds[0].turn_s) && isinf(kinds[1].turn_s))
        return INFINITY;
    for (int64_t left = (int64_t)usual * losses->replicas; left > 0;) {
        struct pipelines *next = &kinds[estimate_s(&kinds[1], kinds[1].micro_batches + 1) <
                                        estimate_s(&kinds[0], kinds[0].micro_batches + 1)];
        next->micro_batches++;
        left -= next->count;
    }
    double step_s = 0;
    for (const struct pipelines *kind = kinds; kind < kinds + 2; kind++)
        if (kind->micro_batches > 0)
            step_s = fmax(step_s, step_of(losses, kind->stages, kind->micro_batches).time_s);
    return step_s;
}

static double slowdown(const struct losses *losses)
{
    const struct variant_base *base = variants_base(losses->variants);
    const struct home *home = losses->home;
    struct variant chosen = losses->reconfig->layout;
    int32_t units = losses->replicas * home->pp - losses->units.count, fewer = units / home->pp;
    if (!base->training || units == 0)
        return INFINITY;
    if (chosen.dp) {
        bool has_room =
            chosen.tp * chosen.pp * chosen.dp * base->training->parallel.cp <= units * absences_stage_ranks(home);
        return has_room ? variants_step(losses->variants, chosen).time_s / base->time_s : INFINITY;
    }
    double step_s = fewer > 0 ? step_of_split(losses, units, fewer) : INFINITY;
    if (units % home->pp)
        step_s = fmin(step_s, step_of_split(losses, units, fewer + 1));
    if (units % home->pp && fewer > 0) /* whole pipelines alone, where other lengths split the layers badly */
        step_s = fmin(step_s, step_of_split(losses, fewer * home->pp, fewer));
    return step_s / base->time_s;
}

static bool evict(struct reconfig *reconfig, int32_t rank)
{
    return absences_add(reconfig, POLICY_REPLAN, rank, true);
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    (void)arena, (void)recovery;
    return workload_training(&experiment->workload)
               ? NULL
               : "`replan` needs a training workload; here it waits for repairs as `restart` does";
}

const struct policy_kind replan_policy = {.defaults = {.restart_s = 30},
                                          .elastic = true,
                                          .takes_layout = true,
                                          .evict = evict,
                                          .unit_ranks = absences_stage_ranks,
                                          .slowdown = slowdown,
                                          .useless = useless};

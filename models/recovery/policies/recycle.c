/* ReCycle (SOSP 2024): a dead stage's micro-batches go to the same stage of the other pipelines. A split backward pass
 * and an optimizer step that each stage takes in its own time fit them into the bubbles. */
#include "models/recovery/policies/absences.h"
#include "models/recovery/policies/rerouted_pipelines.h"
#include "models/workload/training/pass.h"

#include <math.h>

const struct key recycle_keys[] = {
    RESTART_KEY("The time to change schedules, but for moving a stage; default 30 s."),
    ROLLBACK_KEY("false"),
    {0},
};

static double forward_share(const struct training *training)
{
    const struct measured_times *times = &training->times;
    double backward = times->given && times->layer_forward_s > 0 ? times->layer_backward_s / times->layer_forward_s : 2;
    return 1 / (1 + backward + (training->recompute == RECOMPUTE_FULL));
}

/* A dead worker trades places with a live one, so that the gaps lie where they cost least: spread over the lightest
 * stages, and among equals the last, which have the most memory to spare. */
static void place_gaps(struct rerouted_pipelines *pipelines, int32_t gaps, int32_t *live)
{
    for (int32_t stage = 0; stage < pipelines->stages; stage++)
        live[stage] = pipelines->count;
    while (gaps-- > 0) {
        int32_t best = 0;
        double least_s = INFINITY;
        for (int32_t stage = pipelines->stages - 1; stage >= 0; stage--) {
            double load_s = live[stage] > 1 ? pipelines->turn_s[stage] / (live[stage] - 1) : INFINITY;
            if (load_s < least_s * (1 - 1e-3)) {
                best = stage;
                least_s = load_s;
            }
        }
        live[best]--;
    }
    pipelines->live = live;
}

static double slowdown(const struct losses *losses)
{
    const struct variant_base *base = variants_base(losses->variants);
    const struct training *training = base->training;
    const struct home *home = losses->home;
    if (!training || losses->units.count > (losses->replicas - 1) * home->pp)
        return INFINITY;
    int32_t dp = base->dp - (home->direct ? base->dp / home->replica_count : 0),
            steps = MAX(1, base->step->workload.steps);
    struct variant_step whole = variants_step(losses->variants, (struct variant){.dp = dp});
    if (isinf(whole.time_s))
        return INFINITY;

    struct arena *arena = arena_create(NULL);
    double *turn_s = NEW_ARRAY(arena, double, home->pp), forward = forward_share(training);
    for (int32_t stage = 0; stage < home->pp; stage++)
        turn_s[stage] = whole.stages_s[stage] / steps / base->micro_batches;
    double bytes =
        activation_bytes_between_layers(training, (double)training->micro_batch * training->seq_len) / home->tp;
    double weights = (1 - forward * (1 + (training->recompute == RECOMPUTE_FULL))) / 2;
    struct rerouted_pipelines pipelines = {
        losses->replicas,
        home->pp,
        whole.vpp,
        base->micro_batches,
        turn_s,
        {forward, 1 - forward - weights, weights},
        .transfer_s = home->pp > 1 ? home_transfer_s(home, 0, home->rank_count / home->pp, bytes) : 0};
    place_gaps(&pipelines, losses->units.count, NEW_ARRAY(arena, int32_t, home->pp));
    double step_s = rerouted_period_s(arena, &pipelines);
    arena_destroy(arena);
    return (step_s * steps + whole.sync_s + whole.update_s) / base->time_s;
}

static bool evict(struct reconfig *reconfig, int32_t rank)
{
    return absences_add(reconfig, POLICY_RECYCLE, rank, true);
}

static const char *useless(struct arena *arena, const struct experiment *experiment, const struct recovery *recovery)
{
    return workload_training(&experiment->workload)
               ? policy_needs_peers(arena, experiment, recovery)
               : "`recycle` needs a training workload; here it waits for repairs as `restart` does";
}

const struct policy_kind recycle_policy = {.defaults = {.restart_s = 30},
                                           .elastic = true,
                                           .evict = evict,
                                           .unit_ranks = absences_stage_ranks,
                                           .slowdown = slowdown,
                                           .useless = useless};

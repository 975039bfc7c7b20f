#include "models/recovery/speeds/variants.h"

#include "base/map.h"
#include "models/fault/fault.h"
#include "models/planner/search.h"
#include "models/trial/trial.h"
#include "models/workload/placement.h"
#include "models/workload/training/assembly.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

struct variants {
    struct arena *arena;
    struct variant_base base;
    const struct home *home;
    bool no_shortcuts;
    pthread_mutex_t lock;
    struct map known;
    int32_t simulated;
};

const struct training *workload_training(const struct workload *workload)
{
    return strcmp(workload->kind->kind.name, "training") ? NULL : workload->settings;
}

struct variants *variants_create(struct arena *arena, const struct experiment *step, const struct home *home,
                                 double healthy_s, bool no_shortcuts)
{
    const struct training *training = workload_training(&step->workload);
    struct variants *variants = NEW(arena, struct variants);
    *variants = (struct variants){
        arena_create(arena), {step, training, home->replica_count, 1, healthy_s}, home, .no_shortcuts = no_shortcuts};
    if (training) {
        variants->base.dp = home->rank_count / (home->tp * home->pp * training->parallel.cp);
        variants->base.micro_batches = training->global_batch / training->micro_batch / variants->base.dp;
    }
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&variants->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    return variants;
}

const struct variant_base *variants_base(const struct variants *variants)
{
    return &variants->base;
}

int32_t variants_simulated(const struct variants *variants)
{
    return variants->simulated;
}

/* Attention splits by whole heads, so the busiest rank is as in a model with a multiple of tp. Measured times are taken
 * to split evenly. */
static void set_tp(struct training *training, int32_t tp)
{
    struct transformer *model = &training->model;
    int32_t *counts[] = {&model->heads, &model->kv_heads, &model->linear.heads, &model->linear.key_heads};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        *counts[i] = (int32_t)divide_up(*counts[i], tp) * tp;
    if (training->parallel.etp == training->parallel.tp && model->experts > 0)
        training->parallel.etp = tp;
    double *times_s[] = {&training->times.layer_forward_s, &training->times.layer_backward_s, &training->times.head_s,
                         &training->times.optimizer_s};
    for (size_t i = 0; i < COUNT_OF(times_s); i++)
        *times_s[i] *= (double)training->parallel.tp / tp;
    training->parallel.tp = tp;
}

/* It may recompute more than the job does, but not less: what tuning would gain is no work of recovery. */
static bool plan(struct arena *arena, const struct experiment *experiment, struct training *training)
{
    struct search search = {.experiment = experiment,
                            .training = training,
                            .top = 1,
                            .simulations_max = INT32_MAX,
                            .time_limit_s = INFINITY,
                            .threads = 1};
    struct knobs knobs = knobs_of(training);
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        if (knob != KNOB_VPP)
            VEC_PUSH(arena, &search.allowed[knob], knobs.of[knob]);
    for (int32_t vpp = 1; vpp <= training->parallel.vpp + (training->parallel.vpp > 1); vpp++)
        VEC_PUSH(arena, &search.allowed[KNOB_VPP], vpp);
    if (training->recompute != RECOMPUTE_FULL)
        VEC_PUSH(arena, &search.allowed[KNOB_RECOMPUTE], RECOMPUTE_FULL);
    if (!search_fastest(arena, &search, &knobs))
        return false;
    *training = knobs_applied(training, &knobs);
    return true;
}

/* The job's own chips, in order: each stage's first replicas and each group's first ranks, as far as those remain. */
static int32_vec choose_chips(struct arena *arena, const struct variants *variants, struct variant variant,
                              int32_t count)
{
    const struct home *home = variants->home;
    int32_t stage_ranks = home->rank_count / home->pp;
    bool in_place = variant.pp == home->pp && variant.tp <= home->tp && variant.dp <= variants->base.dp;
    int32_vec chips = {0};
    for (int32_t rank = 0; rank < home->rank_count && chips.count < count; rank++)
        if (!in_place ||
            (rank % home->tp < variant.tp && rank % stage_ranks < stage_ranks / variants->base.dp * variant.dp))
            VEC_PUSH(arena, &chips, home->chip_of_rank[rank]);
    return chips;
}

static bool reshape(struct arena *arena, const struct variants *variants, struct variant variant,
                    struct experiment *experiment, int32_vec *chips)
{
    struct training *training = arena_copy(arena, variants->base.training, 1, sizeof *training);
    int64_t ranks = (int64_t)variant.tp * variant.pp * variant.dp * training->parallel.cp;
    int64_t batch = (int64_t)variant.dp * variant.micro_batches * training->micro_batch;
    if (ranks > variants->home->rank_count || batch > INT32_MAX)
        return false;
    if (variant.tp != training->parallel.tp)
        set_tp(training, variant.tp);
    if (variant.pp != training->parallel.pp)
        training->stage_layers.count = 0;
    training->parallel.pp = variant.pp;
    training->global_batch = (int32_t)batch;
    *chips = choose_chips(arena, variants, variant, (int32_t)ranks);
    experiment->placement =
        arena_copy(arena, &(struct placement){PLACEMENT_LINEAR, .chips = *chips}, 1, sizeof(struct placement));
    experiment->workload =
        (struct workload){.kind = experiment->workload.kind, .settings = training, .rank_count = (int32_t)ranks};
    const char *key;
    if (variant.planned ? !plan(arena, experiment, training)
                        : !layout_check(training, (int32_t)ranks, &key, &(struct error){0}))
        return false;
    assembly_describe(arena, training, &experiment->workload);
    return true;
}

static const struct system *delay_links(struct arena *arena, const struct home *home, struct variant variant)
{
    struct system *system = arena_copy(arena, home->system, 1, sizeof *system);
    struct fabric *fabric = arena_copy(arena, system->fabric, 1, sizeof *fabric);
    system->fabric = fabric;
    VEC_UNSHARE(arena, &fabric->links);
    VEC_EACH(link, &fabric->links) {
        if (MAX(link->from, link->to) >= fabric->chip_count)
            continue;
        uint32_t first = MIN((uint32_t)home->rank_of_chip[link->from], (uint32_t)home->rank_of_chip[link->to]);
        if (!variant.delayed || first < (uint32_t)variant.delayed)
            link->latency_ps += time_from_s(variant.direct_delay);
    }
    return system;
}

static void disturb(struct arena *arena, const struct home *home, const int32_vec *chips, double clock,
                    struct run_options *options)
{
    disturbance_vec disturbances = {0};
    bool *used = NEW_ARRAY(arena, bool, home->system->fabric->chip_count);
    VEC_EACH(chip, chips) {
        used[*chip] = true;
        if (clock > 0)
            VEC_PUSH(arena, &disturbances, (struct disturbance){DISTURB_CHIP_SPEED, *chip, clock, 0, TIME_NEVER});
    }
    for (int32_t rank = 0; home->direct && !options->reroute && rank < home->rank_count; rank++) {
        options->reroute = !used[home->chip_of_rank[rank]];
        if (options->reroute)
            VEC_PUSH(arena, &disturbances,
                     (struct disturbance){DISTURB_CHIP_DOWN, home->chip_of_rank[rank], 0, 0, TIME_NEVER});
    }
    options->disturbances = disturbances.items;
    options->disturbance_count = disturbances.count;
}

static struct variant_step measure(struct arena *arena, const struct trial *trial, int32_t pp)
{
    const struct rank_result *first = trial->result->ranks[0];
    struct variant_step step = {time_to_s(trial->result->time_ps), time_to_s(first->blocked_ps[ACCOUNT_DP]),
                                time_to_s(first->blocked_ps[ACCOUNT_OPTIMIZER]), NEW_ARRAY(arena, double, pp), 1};
    for (int32_t stage = 0; stage < pp; stage++)
        for (enum account account = 0; account < ACCOUNT_PP; account++)
            step.stages_s[stage] +=
                time_to_s(trial->result->ranks[trial->job->ranks.count / pp * stage]->blocked_ps[account]);
    return step;
}

static bool job_fits(struct arena *arena, const struct variants *variants)
{
    struct built_workload built = {0};
    return trial_build(arena, variants->base.step, variants->home->chip_of_rank, &built, &(text_vec){0},
                       &(struct error){0}) &&
           !built.exceeds_memory;
}

/* A job that exceeds the memory itself has been warned of, and its variants may do so too. */
static struct variant_step simulate(struct arena *arena, struct variants *variants, struct variant variant)
{
    const struct home *home = variants->home;
    struct experiment experiment = *variants->base.step;
    int32_vec chips = {(int32_t *)home->chip_of_rank, home->rank_count, home->rank_count};
    if (variant.direct_delay > 0)
        experiment.system = delay_links(arena, home, variant);
    else if (!reshape(arena, variants, variant, &experiment, &chips))
        return (struct variant_step){.time_s = INFINITY};
    struct trial_options options = {.run.no_shortcuts = variants->no_shortcuts, .chip_of_rank = chips.items};
    disturb(arena, home, &chips, variant.clock, &options.run);
    struct trial trial = {0};
    variants->simulated++;
    if (!trial_run(arena, &experiment, &options, &trial, &(struct error){0}) || trial.result->stop != STOP_COMPLETED ||
        (trial.figures.step.exceeds_memory && job_fits(arena, variants)))
        return (struct variant_step){.time_s = INFINITY};
    struct variant_step step = measure(variants->arena, &trial, variant.pp);
    if (variants->base.training)
        step.vpp = workload_training(&experiment.workload)->parallel.vpp;
    return step;
}

struct variant_step variants_step(struct variants *variants, struct variant variant)
{
    int32_t *sizes[] = {&variant.tp, &variant.pp, &variant.dp, &variant.micro_batches};
    const int32_t own[] = {variants->home->tp, variants->home->pp, variants->base.dp, variants->base.micro_batches};
    uint64_t key = hash_mix(hash_mix(variant.planned, (uint64_t)variant.delayed),
                            (uint64_t)llround(variant.clock * 1e9 + variant.direct_delay * 1e12));
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        key = hash_mix(key, (uint64_t)(*sizes[i] = *sizes[i] ? *sizes[i] : own[i]));
    pthread_mutex_lock(&variants->lock);
    struct variant_step *step = map_get(&variants->known, key);
    if (!step) {
        struct arena *scratch = arena_create(NULL);
        step = NEW(variants->arena, struct variant_step);
        *step = simulate(scratch, variants, variant);
        *map_slot(variants->arena, &variants->known, key) = step;
        arena_destroy(scratch);
    }
    pthread_mutex_unlock(&variants->lock);
    return *step;
}

double variants_remember(struct variants *variants, uint64_t key, double (*find)(const void *), const void *context)
{
    pthread_mutex_lock(&variants->lock);
    double *number = map_get(&variants->known, key);
    if (!number) {
        number = NEW(variants->arena, double);
        *number = find(context);
        *map_slot(variants->arena, &variants->known, key) = number;
    }
    pthread_mutex_unlock(&variants->lock);
    return *number;
}

#include "models/planner/candidate.h"

#include "base/os/clock.h"
#include "models/planner/bound.h"
#include "models/planner/rough_bound.h"
#include "models/trial/trial.h"
#include "models/workload/placement.h"
#include "models/workload/placement/boxes.h"
#include "models/workload/runtime_settings.h"
#include "models/workload/training/assembly.h"
#include "models/workload/training/estimate.h"

#include <math.h>

/* A simulation may spend this share of the CPU time that it is allowed before its pace is held against it. */
static const double SAMPLED_SHARE = 0.125;

double search_capacity_bytes(const struct search *search)
{
    double largest = 0;
    VEC_EACH(chip, &search->experiment->system->chip_kinds)
        largest = MAX(largest, chip_usable_bytes(chip));
    return search->memory_bytes > 0 ? MIN(search->memory_bytes, largest) : largest;
}

static struct experiment experiment_with(struct arena *arena, const struct search *search,
                                         const struct candidate *candidate, const struct training *training)
{
    struct experiment experiment = *search->experiment;
    experiment.placement = candidate->placement ? candidate->placement : experiment.placement;
    experiment.workload = (struct workload){
        .kind = experiment.workload.kind, .settings = training, .rank_count = experiment.workload.rank_count};
    assembly_describe(arena, training, &experiment.workload);
    return experiment;
}

/* On a grid, the placement weighs each group's bytes, which change with `vpp` and `sharding`. */
bool rough_bound_has_calls(const struct search *search)
{
    const struct system *system = search->experiment->system;
    const struct training *training = search->training;
    return !system->kind_of_chip && (training->routing.skew == 0 || training->steps == 1) &&
           training->fsdp.shard_size == 0 && !places_in_boxes(system->fabric);
}

/* FSDP adds copies to every layer. */
static const struct candidate *with_quickest_layers(const struct candidate *first)
{
    const struct candidate *candidate = first;
    while (candidate->kin && candidate->knobs.of[KNOB_SHARDING] == SHARDING_FSDP)
        candidate = candidate->kin;
    return candidate;
}

void candidates_bound_roughly(const struct search *search, struct floors *floors, struct candidate *first)
{
    struct arena *arena = arena_create(NULL);
    const struct candidate *quickest = with_quickest_layers(first);
    struct training training = knobs_applied(search->training, &quickest->knobs);
    const struct experiment experiment = experiment_with(arena, search, quickest, &training);
    const int32_t rank_count = experiment.workload.rank_count;
    struct build_context context = {experiment.system, experiment.runtime->library, .seed = experiment.seed};
    if (rough_bound_has_calls(search))
        context.chip_of_rank =
            placement_chips(arena, experiment.placement, experiment.system, &experiment.workload, &(struct error){0});
    struct layer_times times = bound_layer_times(arena, &training, rank_count, &context, floors);
    for (struct candidate *last = NULL, *candidate = first; candidate; last = candidate, candidate = candidate->kin) {
        training.parallel.vpp = candidate->knobs.of[KNOB_VPP];
        candidate->rough_s = last && last->knobs.of[KNOB_VPP] == training.parallel.vpp
                                 ? last->rough_s
                                 : bound_rough_s(&training, rank_count, experiment.system, times);
    }
    arena_destroy(arena);
}

static void fail(struct candidate *candidate, const char *cause)
{
    candidate->verdict = VERDICT_FAILED;
    candidate->arena = arena_create(NULL);
    candidate->failure = arena_text(candidate->arena, cause);
}

double candidate_least_bytes(const struct search *search, const struct candidate *candidate, double enough_bytes)
{
    const struct experiment *experiment = search->experiment;
    struct training training = knobs_applied(search->training, &candidate->knobs);
    /* With both skew and a capacity, any share of the tokens may be dropped. */
    if (training.routing.skew > 0 && training.routing.capacity > 0 && !training.routing.pad)
        training.routing.capacity = 1e-9;
    struct memory memory =
        training_least_memory(&training, experiment->workload.rank_count, experiment->system, enough_bytes);
    return memory_total(&memory);
}

typedef double bound_function(const struct training *, int32_t, const struct build_context *, struct floors *);

static void raise_bound(const struct search *search, struct floors *floors, bound_function *bound_s,
                        struct candidate *candidate)
{
    const struct training training = knobs_applied(search->training, &candidate->knobs);
    struct arena *arena = arena_create(NULL);
    struct error error;
    const struct experiment experiment = experiment_with(arena, search, candidate, &training);
    struct build_context context = {experiment.system, experiment.runtime->library, .seed = experiment.seed};
    context.chip_of_rank =
        placement_chips(arena, experiment.placement, experiment.system, &experiment.workload, &error);
    if (context.chip_of_rank)
        candidate->bound_s =
            fmax(candidate->bound_s, bound_s(&training, experiment.workload.rank_count, &context, floors));
    else
        fail(candidate, error.message);
    arena_destroy(arena);
}

void candidate_examine(const struct search *search, struct floors *floors, struct candidate *candidate)
{
    candidate->memory_bytes = candidate_least_bytes(search, candidate, search_capacity_bytes(search));
    if (candidate->memory_bytes > search_capacity_bytes(search)) {
        candidate->verdict = VERDICT_TOO_LARGE;
        return;
    }
    candidate->bound_s = candidate->rough_s;
    candidate->bound_is_final = search->training->routing.skew == 0 || candidate->knobs.of[KNOB_EP] == 1;
    raise_bound(search, floors, bound_close_s, candidate);
}

void candidate_finish_bound(const struct search *search, struct floors *floors, struct candidate *candidate)
{
    if (!candidate->bound_is_final)
        raise_bound(search, floors, bound_skewed_s, candidate);
    candidate->bound_is_final = true;
}

struct watch {
    struct run_limits limits;
    struct candidate *candidate;
    int32_t steps;
    double first_s, first_done; /* at the first report, which comes after the cost of setting up */
    bool stopped;
};

static bool goes_on(void *context, int64_t now_ps, double done)
{
    struct watch *watch = context;
    if (watch->first_s == 0) {
        watch->first_s = clock_thread_s();
        watch->first_done = done;
    }
    double spent_s = clock_thread_s() - watch->first_s;
    double cost_s = spent_s / MAX(done - watch->first_done, SAMPLED_SHARE);
    bool too_costly = cost_s > watch->limits.cost_s;
    if (time_to_s(now_ps) > watch->limits.step_s * watch->steps)
        watch->candidate->verdict = VERDICT_OVERTAKEN;
    else if (too_costly || clock_wall_s() > watch->limits.wall_s)
        watch->candidate->cost_s = cost_s;
    else
        return true;
    watch->stopped = true;
    return false;
}

static bool fits(const struct search *search, const struct built_workload *built, struct candidate *candidate)
{
    candidate->memory_bytes = round(built->memory_bytes);
    return !built->exceeds_memory && candidate->memory_bytes <= search_capacity_bytes(search);
}

static void take_step(const struct search *search, const struct step_figures *step, struct candidate *candidate)
{
    candidate->step_time_s = step->time_s;
    candidate->mfu = step->mfu;
    candidate->tokens_per_s = step->tokens_per_s;
    candidate->memory_bytes = step->peak_memory_bytes;
    bool fitting = !step->exceeds_memory && candidate->memory_bytes <= search_capacity_bytes(search);
    candidate->verdict = fitting ? VERDICT_TIMED : VERDICT_TOO_LARGE;
}

/* The fullest rank is known only once the job is built, which is far quicker than simulating it. */
static bool is_too_large(const struct search *search, const struct experiment *experiment, struct candidate *candidate)
{
    struct arena *arena = arena_create(NULL);
    struct built_workload built;
    if (trial_build(arena, experiment, NULL, &built, &(text_vec){0}, &(struct error){0}) &&
        !fits(search, &built, candidate))
        candidate->verdict = VERDICT_TOO_LARGE;
    arena_destroy(arena);
    return candidate->verdict == VERDICT_TOO_LARGE;
}

static void run(struct arena *arena, const struct search *search, const struct experiment *experiment,
                struct run_limits limits, struct candidate *candidate)
{
    struct watch watch = {limits, candidate, .steps = experiment->workload.steps};
    const struct trial_options options = {.run = {.context = &watch, .on_progress = goes_on}};
    struct trial trial = {0};
    struct error error;
    if (!trial_run(arena, experiment, &options, &trial, &error)) {
        if (!watch.stopped)
            fail(candidate, error.message);
    } else if (trial.verdict.outcome != OUTCOME_COMPLETED) {
        fail(candidate,
             trial.verdict.diagnoses.count ? trial.verdict.diagnoses.items[0].explanation : "it did not complete");
    } else {
        take_step(search, &trial.figures.step, candidate);
    }
    candidate->simulated = candidate->verdict != VERDICT_OPEN;
}

void candidate_simulate(const struct search *search, struct run_limits limits, struct candidate *candidate)
{
    const struct training training = knobs_applied(search->training, &candidate->knobs);
    struct arena *arena = arena_create(NULL);
    const struct experiment experiment = experiment_with(arena, search, candidate, &training);
    bool uneven = training.routing.skew > 0 || training.optimizer.kind == OPTIMIZER_MUON;
    if (!uneven || !is_too_large(search, &experiment, candidate))
        run(arena, search, &experiment, limits, candidate);
    arena_destroy(arena);
}

void candidate_run(const struct search *search, const struct experiment *experiment, struct candidate *candidate)
{
    struct arena *arena = arena_create(NULL);
    candidate->bound_s = NAN;
    run(arena, search, experiment, (struct run_limits){INFINITY, INFINITY, INFINITY}, candidate);
    arena_destroy(arena);
}

#include "scenarios/planning_grpo.h"

#include "base/os/clock.h"
#include "base/os/parallel.h"
#include "models/planner/candidate.h"
#include "models/workload/rl/iteration.h"
#include "models/workload/rl/rollout.h"
#include "models/workload/rl/samples.h"
#include "scenarios/read/workload/workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Splits are in eighths. Of an engine's tp and ep, the smallest few that fit are tried. */
enum {
    SPLIT_PARTS = 8,
    TPS_TRIED = 4,
    EPS_TRIED = 4,
    TRAINERS_LISTED = 6,
    ENGINES_KEPT = 2,
    TRAINERS_KEPT = 3,
    SPLITS_REFINED = 3
};

const struct knob_key rollout_knob_keys[ROLLOUT_KNOB_COUNT] = {
    {"rollout_chips", "workload.rollout.chips", NULL},
    {"rollout_tp", "workload.rollout.tp", NULL},
    {"rollout_ep", "workload.rollout.ep", NULL},
};

struct engine_layout {
    double time_s;
    int32_t of[ROLLOUT_KNOB_COUNT];
};

struct whole_layout {
    struct candidate trainer; /* with the figures of the whole step */
    struct engine_layout engine;
};

struct split {
    struct arena *arena;
    int32_t chips;                     /* of the engines, or 0 */
    VEC(struct engine_layout) engines; /* fastest first */
    knobs_vec trainers;
    VEC(struct whole_layout) tried;
    double best_s;
    bool reached;
};

struct planner {
    const struct search *search;
    const struct grpo_search *grpo;
    const struct grpo *settings; /* the stand-in's */
    int32_t rank_count, max_staleness, micro_batch_tokens;
    double ends_at_s;
    VEC(struct split) splits;
    struct whole_layout given;
};

static bool has_time(const struct planner *planner)
{
    return planner->search->exhaustive || clock_wall_s() < planner->ends_at_s;
}

static bool is_allowed(const int32_vec *allowed, int32_t value)
{
    VEC_EACH(item, allowed)
        if (*item == value)
            return true;
    return allowed->count == 0;
}

static text_vec engine_sets(struct arena *arena, const struct planner *planner, const struct engine_layout *engine)
{
    text_vec sets = {0};
    for (enum rollout_knob knob = 0; knob < ROLLOUT_KNOB_COUNT; knob++)
        VEC_PUSH(arena, &sets, arena_printf(arena, "%s=%d", rollout_knob_keys[knob].path, engine->of[knob]));
    VEC_PUSH(
        arena, &sets,
        arena_printf(arena, "workload.max_staleness=%d", engine->of[ROLLOUT_CHIPS] > 0 ? planner->max_staleness : 0));
    return sets;
}

/* The time for all the batches that may be under way at once. INFINITY if it cannot run, or does not fit. */
static double time_engines(const struct planner *planner, const struct engine_layout *engine)
{
    struct arena *arena = arena_create(NULL);
    struct scenario scenario;
    struct error error;
    double seconds = INFINITY;
    const struct scenario_changes changes = {.sets = engine_sets(arena, planner, engine)};
    if (scenario_resolve(arena, &planner->grpo->stand_in, &changes, &scenario, &error)) {
        const struct grpo *grpo = scenario.experiment.workload.settings;
        struct generation_job job = {grpo->samples, grpo->training.model, grpo->rollout};
        job.samples.prompts *= grpo->max_staleness + 1;
        struct experiment alone = {scenario.experiment.seed, scenario.experiment.system,
                                   .runtime = scenario.experiment.runtime};
        alone.workload =
            (struct workload){(const struct workload_kind *)kind_find(workloads, "rollout"), &job,
                              .rank_count = job.rollout.chips > 0 ? job.rollout.chips : planner->rank_count};
        rollout_describe(arena, &job.rollout, &alone.workload);
        struct trial trial = {0};
        if (trial_run(arena, &alone, &(struct trial_options){0}, &trial, &error) && !trial.figures.step.exceeds_memory)
            seconds = time_to_s(trial.result->time_ps);
    }
    arena_destroy(arena);
    return seconds;
}

static int fastest_engine_first(const void *left, const void *right)
{
    const struct engine_layout *a = left, *b = right;
    return a->time_s != b->time_s ? (a->time_s > b->time_s) - (a->time_s < b->time_s)
                                  : memcmp(a->of, b->of, sizeof a->of);
}

/* Returns whether any tp would do with this ep. */
static bool try_engines(const struct planner *planner, struct split *split, int32_t ranks, int32_t ep)
{
    const struct transformer *model = &planner->settings->training.model;
    const struct chip *chip = planner->search->experiment->system->chip_kinds.items;
    const int32_vec *allowed = &planner->grpo->allowed[ROLLOUT_TP];
    struct rollout rollout = planner->settings->rollout;
    int32_t tried = 0, most = allowed->count > 0 ? allowed->count : ep > 1 ? TPS_TRIED / 2 : TPS_TRIED;
    rollout.ep = ep;
    for (rollout.tp = 1; rollout.tp <= model->heads && tried < most && (split->engines.count == 0 || has_time(planner));
         rollout.tp++) {
        if (!is_allowed(allowed, rollout.tp) || model->heads % rollout.tp != 0 || ranks % rollout.tp != 0 ||
            (ep > 1 && ep % rollout.tp != 0) ||
            iteration_model_of(split->arena, model, &rollout, &rollout.engine, chip).weight_bytes > chip->memory_bytes)
            continue;
        struct engine_layout engine = {.of = {split->chips, rollout.tp, ep}};
        engine.time_s = time_engines(planner, &engine);
        if (isinf(engine.time_s))
            continue;
        VEC_PUSH(split->arena, &split->engines, engine);
        tried++;
    }
    return tried > 0;
}

static void search_engines(const struct planner *planner, struct split *split)
{
    int32_t ranks = split->chips > 0 ? split->chips : planner->rank_count,
            experts = MAX(planner->settings->training.model.experts, 1);
    const int32_vec *allowed = &planner->grpo->allowed[ROLLOUT_EP];
    int32_t least = MIN(planner->search->experiment->system->chips_per_node, ranks);
    for (int32_t ep = 1, tried = 0; ep <= MIN(experts, ranks) && (allowed->count > 0 || tried < EPS_TRIED); ep++)
        if (is_allowed(allowed, ep) && experts % ep == 0 && ranks % ep == 0 &&
            (ep == 1 || ep >= least || allowed->count > 0))
            tried += try_engines(planner, split, ranks, ep);
    VEC_SORT(&split->engines, fastest_engine_first);
}

/* As pretraining on one mini-batch, with every micro-batch as large as the largest. */
static void search_trainers(const struct planner *planner, struct split *split)
{
    const struct grpo *grpo = planner->settings;
    struct training training = *planner->search->training;
    struct experiment experiment = *planner->search->experiment;
    int32_t ranks = planner->rank_count - split->chips;
    experiment.workload =
        (struct workload){(const struct workload_kind *)kind_find(workloads, "training"), .rank_count = ranks};
    experiment.placement = NULL;
    experiment.faults = NULL;
    training.steps = training.sync_every;
    training.seq_len = MAX(training.seq_len, planner->micro_batch_tokens);

    double tokens = 0;
    const int32_vec lengths = samples_lengths(split->arena, &grpo->samples, experiment.seed, 0);
    VEC_EACH(length, &lengths)
        tokens += (double)*length * grpo->mini_batch / lengths.count;
    int32_t batch = planner->micro_batch_tokens > 0 ? (int32_t)ceil(tokens / training.seq_len) : grpo->mini_batch;
    while (planner->micro_batch_tokens > 0 && batch % ranks != 0 && ranks % batch != 0)
        batch++;
    training.global_batch = batch;

    struct search search = *planner->search;
    search = (struct search){&experiment,
                             &training,
                             .memory_bytes = search.memory_bytes,
                             .top = TRAINERS_LISTED,
                             .simulations_max = INT32_MAX,
                             .threads = 1,
                             .best = &split->trainers,
                             .time_limit_s = search.exhaustive
                                                 ? INFINITY
                                                 : search.time_limit_s * search.threads / (3 * planner->splits.count)};
    memcpy(search.allowed, planner->search->allowed, sizeof search.allowed);
    (void)search_layouts(split->arena, &search, &(struct error){0});
}

static void simulate(const struct planner *planner, struct arena *home, struct whole_layout *layout)
{
    struct arena *arena = arena_create(NULL);
    struct scenario_changes changes = {.sets = engine_sets(arena, planner, &layout->engine)};
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
        const struct knob_key *key = &knob_keys[knob];
        int32_t value = layout->trainer.knobs.of[knob];
        VEC_PUSH(arena, &changes.sets,
                 key->choices ? arena_printf(arena, "%s=%s", key->path, key->choices[value])
                              : arena_printf(arena, "%s=%d", key->path, value));
    }
    struct scenario scenario;
    struct error error;
    if (scenario_resolve(arena, &planner->grpo->written, &changes, &scenario, &error)) {
        candidate_run(planner->search, &scenario.experiment, &layout->trainer);
    } else {
        layout->trainer.verdict = VERDICT_FAILED;
        layout->trainer.failure = error.message;
    }
    if (layout->trainer.failure)
        layout->trainer.failure = arena_text(home, layout->trainer.failure);
    if (layout->trainer.arena)
        arena_destroy(layout->trainer.arena);
    arena_destroy(arena);
}

static bool is_same(const struct whole_layout *a, const struct whole_layout *b)
{
    return !memcmp(a->engine.of, b->engine.of, sizeof a->engine.of) &&
           !memcmp(&a->trainer.knobs, &b->trainer.knobs, sizeof a->trainer.knobs);
}

/* With that engine, until so many trainers have run. */
static void try_wholes(const struct planner *planner, struct split *split, int32_t engine, int32_t wanted)
{
    for (int32_t index = 0; engine < split->engines.count && index < split->trainers.count && wanted > 0; index++) {
        struct whole_layout layout = {{.knobs = split->trainers.items[index]}, split->engines.items[engine]};
        const struct whole_layout *known = is_same(&layout, &planner->given) ? &planner->given : NULL;
        VEC_EACH(earlier, &split->tried)
            known = is_same(&layout, earlier) ? earlier : known;
        if (!known && isfinite(split->best_s) && !has_time(planner))
            return;
        if (known) {
            layout = *known;
        } else {
            simulate(planner, split->arena, &layout);
            VEC_PUSH(split->arena, &split->tried, layout);
        }
        if (layout.trainer.verdict == VERDICT_TIMED) {
            split->best_s = MIN(split->best_s, layout.trainer.step_time_s);
            wanted--;
        }
    }
}

static void survey_split(void *context, int32_t index)
{
    const struct planner *planner = context;
    struct split *split = &planner->splits.items[index];
    split->reached = index == 0 || (has_time(planner) && index < planner->search->simulations_max);
    if (split->reached)
        search_trainers(planner, split);
    if (split->trainers.count > 0)
        search_engines(planner, split);
    try_wholes(planner, split, 0, 1);
}

static void refine_split(void *context, int32_t index)
{
    const struct planner *planner = context;
    for (int32_t engine = 0; engine < ENGINES_KEPT; engine++)
        try_wholes(planner, &planner->splits.items[index], engine, engine == 0 ? TRAINERS_KEPT : 1);
}

/* Colocated first, and then outward from half and half, in whole nodes where there are several. */
static void list_splits(struct arena *arena, struct planner *planner)
{
    int32_t node = planner->search->experiment->system->chips_per_node,
            unit = planner->rank_count >= 2 * node ? node : 1;
    int32_vec chips = planner->grpo->allowed[ROLLOUT_CHIPS];
    for (int32_t turn = 0; planner->grpo->allowed[ROLLOUT_CHIPS].count == 0 && turn < SPLIT_PARTS; turn++) {
        int32_t eighths = turn == 0 ? 0 : SPLIT_PARTS / 2 + (turn % 2 ? -1 : 1) * (turn / 2);
        int32_t count = (int32_t)lround((double)planner->rank_count * eighths / SPLIT_PARTS / unit) * unit;
        if (count < planner->rank_count && (turn == 0 || !is_allowed(&chips, count)))
            VEC_PUSH(arena, &chips, count);
    }
    VEC_EACH(count, &chips)
        VEC_PUSH(arena, &planner->splits, (struct split){arena_create(arena), *count, .best_s = INFINITY});
}

/* No limit cuts it short, so the first listed is never slower. */
static void start_from_given(struct arena *arena, struct planner *planner)
{
    struct scenario scenario;
    if (!scenario_resolve(arena, &planner->grpo->written, NULL, &scenario, &(struct error){0}))
        return;
    const struct grpo *grpo = scenario.experiment.workload.settings;
    const struct whole_layout given = {{.knobs = knobs_of(&grpo->training)},
                                       {.of = {grpo->rollout.chips, grpo->rollout.tp, grpo->rollout.ep}}};
    bool allowed = true;
    for (enum rollout_knob knob = 0; knob < ROLLOUT_KNOB_COUNT; knob++)
        allowed &= is_allowed(&planner->grpo->allowed[knob], given.engine.of[knob]);
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        allowed &= is_allowed(&planner->search->allowed[knob], given.trainer.knobs.of[knob]);
    if (!allowed)
        return;
    planner->given = given;
    simulate(planner, arena, &planner->given);
}

static int best_split_first(const void *left, const void *right)
{
    const struct split *a = left, *b = right;
    return a->best_s != b->best_s ? (a->best_s > b->best_s) - (a->best_s < b->best_s) : a->chips - b->chips;
}

static int fastest_first(const void *left, const void *right)
{
    const struct whole_layout *a = left, *b = right;
    double a_s = a->trainer.step_time_s, b_s = b->trainer.step_time_s;
    return a_s != b_s ? (a_s > b_s) - (a_s < b_s) : memcmp(a->engine.of, b->engine.of, sizeof a->engine.of);
}

static void put_layout(const struct planner *planner, const struct whole_layout *layout, struct value *item)
{
    const int32_t *of = layout->engine.of;
    search_put_layout(&layout->trainer, planner->rank_count - of[ROLLOUT_CHIPS], item);
    struct value *set = value_get(item, "set");
    for (enum rollout_knob knob = 0; knob < ROLLOUT_KNOB_COUNT; knob++) {
        value_put_number(item, rollout_knob_keys[knob].name, of[knob]);
        value_put_number(set, rollout_knob_keys[knob].path, of[knob]);
    }
    value_put_number(item, "max_staleness", of[ROLLOUT_CHIPS] > 0 ? planner->max_staleness : 0);
    value_put_number(set, "workload.max_staleness", of[ROLLOUT_CHIPS] > 0 ? planner->max_staleness : 0);
}

static void put_results(const struct planner *planner, struct value *result)
{
    VEC(struct whole_layout) all = {0}, timed = {0};
    int32_t counts[VERDICT_TIMED + 1] = {0};
    if (planner->given.trainer.verdict != VERDICT_OPEN)
        VEC_PUSH(result->arena, &all, planner->given);
    VEC_EACH(split, &planner->splits) {
        VEC_EACH(layout, &split->tried)
            VEC_PUSH(result->arena, &all, *layout);
        counts[split->reached ? VERDICT_TOO_LARGE : VERDICT_OPEN] += split->engines.count == 0;
    }
    struct value *layouts = value_put_list(result, "layouts"), *search = value_put_map(result, "search");
    value_put_number(search, "layouts", all.count + counts[VERDICT_OPEN] + counts[VERDICT_TOO_LARGE]);
    VEC_EACH(layout, &all) {
        if (counts[layout->trainer.verdict]++ == 0 && layout->trainer.verdict == VERDICT_FAILED)
            value_put_text(search, "first_failure", layout->trainer.failure);
        if (layout->trainer.verdict == VERDICT_TIMED)
            VEC_PUSH(result->arena, &timed, *layout);
    }
    VEC_SORT(&timed, fastest_first);
    for (int32_t index = 0; index < MIN(timed.count, planner->search->top); index++)
        put_layout(planner, &timed.items[index], value_put_map(layouts, NULL));
    value_put_number(search, "simulated", counts[VERDICT_TIMED]);
    value_put_number(search, "too_large", counts[VERDICT_TOO_LARGE]);
    value_put_number(search, "too_slow", 0);
    value_put_number(search, "untried", counts[VERDICT_OPEN]);
    value_put_number(search, "failed", counts[VERDICT_FAILED]);
}

struct value *search_grpo(struct arena *arena, const struct search *search, const struct grpo_search *grpo,
                          struct error *error)
{
    struct planner planner = {search, grpo, search->experiment->workload.settings,
                              search->experiment->workload.rank_count,
                              .ends_at_s = clock_wall_s() + search->time_limit_s};
    struct reader reader = {.arena = arena, .error = error, .path = grpo->written.path};
    const struct value *workload = value_get(grpo->written.root, "workload");
    if (!read_int32(&reader, value_get(workload, "max_staleness"), 0, INT32_MAX, &planner.max_staleness) ||
        !read_int32(&reader, value_get(workload, "micro_batch_tokens"), 1, INT32_MAX, &planner.micro_batch_tokens))
        return NULL;
    VEC_EACH(chips, &grpo->allowed[ROLLOUT_CHIPS])
        if (*chips >= planner.rank_count) {
            (void)FAIL(error, "rollout_chips %d leaves none of the %d chips to train", *chips, planner.rank_count);
            return NULL;
        }
    list_splits(arena, &planner);
    start_from_given(arena, &planner);
    parallel_for(planner.splits.count, search->threads, survey_split, &planner);
    VEC_SORT(&planner.splits, best_split_first);
    int32_t refined = search->exhaustive
                          ? planner.splits.count
                          : MIN(SPLITS_REFINED, (search->simulations_max - planner.splits.count) / TRAINERS_KEPT);
    parallel_for(MAX(MIN(refined, planner.splits.count), 0), search->threads, refine_split, &planner);

    struct value *result = value_create(arena, VALUE_MAP);
    value_put_number(result, "chips", planner.rank_count);
    value_put_number(result, "capacity_bytes", search_capacity_bytes(search));
    put_results(&planner, result);
    return result;
}

#include "scenarios/explore.h"

#include "models/workload/runtime_settings.h"
#include "sim/random.h"

#include <inttypes.h>
#include <string.h>

enum { DELAYED_RANKS_MAX = 8, USUAL_BUFFER_BYTES = 4 << 20, SERIAL_RANKS_LISTED = 64 };

/* One change: a --set, or a fault to add. */
struct variation {
    const char *text;
    bool is_fault;
};

typedef VEC(struct variation) variation_vec;

/* The scenario as it is, and its run. */
struct explorer {
    struct arena *arena;
    const struct scenario_source *source;
    const struct explore_options *options;
    struct scenario plain;
    struct trial trial;
};

static void add_set(struct arena *arena, variation_vec *variations, const char *text)
{
    VEC_PUSH(arena, variations, (struct variation){text, false});
}

/* Slows some chips, and holds up some hosts for a moment: never for more than the slowdown's share of a timeout. */
static void vary_timing(const struct explorer *explorer, gsl_rng *random, variation_vec *variations)
{
    struct arena *arena = explorer->arena;
    const struct job *job = explorer->trial.job;
    double slowdown = explorer->options->slowdown, time_s = explorer->trial.figures.time_s;
    double pause_s = MIN(time_s, 1);
    VEC_EACH(group, &job->groups)
        pause_s = MIN(pause_s, time_to_s(group->timeout_ps));

    int32_t count = MIN(DELAYED_RANKS_MAX, (job->ranks.count + 1) / 2);
    int32_t stretch = job->ranks.count / count;
    for (int32_t i = 0; i < count && slowdown > 0; i++) {
        int32_t end = i == count - 1 ? job->ranks.count : (i + 1) * stretch;
        int32_t rank = i * stretch + (int32_t)gsl_rng_uniform_int(random, (unsigned long)(end - i * stretch));
        int32_t chip = job->ranks.items[rank].chip;
        double share = slowdown * gsl_rng_uniform_pos(random), at_s = time_s * gsl_rng_uniform(random);
        const char *fault =
            gsl_rng_uniform_int(random, 4) || pause_s * share < 1e-9
                ? arena_printf(arena, "{kind: chip-slow, chip: %d, factor: %.4f}", chip, 1 / (1 + share))
                : arena_printf(arena, "{kind: stall, chip: %d, at: %.9f s, for: %.9f s}", chip, at_s, pause_s * share);
        VEC_PUSH(arena, variations, (struct variation){fault, true});
    }
}

static const char *some_ranks(struct arena *arena, gsl_rng *random, int32_t count)
{
    struct text text = {.arena = arena};
    int32_t stretch = (int32_t)divide_up(count, SERIAL_RANKS_LISTED);
    for (int32_t first = 0; first < count; first += stretch) {
        if (gsl_rng_uniform_int(random, 2))
            continue;
        text_printf(&text, "%s%d", text.length ? ", " : "", first);
        if (stretch > 1 && first + 1 < count)
            text_printf(&text, "-%d", MIN(first + stretch, count) - 1);
    }
    return text.length ? arena_printf(arena, "[%s]", text.data) : "all";
}

/* Run 1 takes away all that hardware does not promise: buffering, and progress on several streams at once. */
static variation_vec choose_variations(const struct explorer *explorer, int32_t run)
{
    struct arena *arena = explorer->arena;
    const struct experiment *experiment = &explorer->plain.experiment;
    gsl_rng *random = random_stream(arena, experiment->seed, "explore", (uint64_t)run);
    variation_vec variations = {0};

    int64_t given = experiment->runtime->send_buffer_bytes, buffers[] = {0, given, given / 2, USUAL_BUFFER_BYTES};
    int64_t buffer = run == 1 ? 0 : buffers[gsl_rng_uniform_int(random, COUNT_OF(buffers))];
    if (buffer != given)
        add_set(arena, &variations, arena_printf(arena, "runtime.send_buffer=%" PRId64, buffer));
    if (section_key(experiment->workload.kind->kind.section, "serial_launch") &&
        (run == 1 || gsl_rng_uniform_int(random, 2)))
        add_set(arena, &variations,
                arena_printf(arena, "workload.serial_launch=%s",
                             run == 1 ? "all" : some_ranks(arena, random, experiment->workload.rank_count)));
    if (run > 1) {
        add_set(arena, &variations, arena_printf(arena, "seed=%lu", gsl_rng_uniform_int(random, 1000000)));
        vary_timing(explorer, random, &variations);
    }
    if (experiment->workload.has_threads) {
        add_set(arena, &variations,
                arena_printf(arena, "workload.swap_threads=%s",
                             run == 1 ? "0" : some_ranks(arena, random, experiment->workload.rank_count)));
    }
    return variations;
}

/* Leaves out the variation at `omitted`, which may be -1. */
static text_vec as_sets(const struct explorer *explorer, const variation_vec *variations, int32_t omitted)
{
    struct arena *arena = explorer->arena;
    const struct value *faults = value_get(explorer->plain.root, "faults");
    int32_t fault_count = faults ? faults->children.count : 0;
    text_vec sets = {0};
    VEC_EACH(variation, variations) {
        if (variation - variations->items == omitted)
            continue;
        const char *set = !variation->is_fault ? variation->text
                          : fault_count        ? arena_printf(arena, "faults.%d=%s", fault_count, variation->text)
                                               : arena_printf(arena, "faults=[%s]", variation->text);
        fault_count += variation->is_fault;
        VEC_PUSH(arena, &sets, set);
    }
    return sets;
}

/* Null on error. */
static const struct trial *run_with(struct arena *arena, const struct explorer *explorer, text_vec sets,
                                    struct scenario *scenario, struct error *error)
{
    struct scenario_source resolved = *explorer->source;
    resolved.root = explorer->plain.root;
    struct trial *trial = NEW(arena, struct trial);
    bool ran = scenario_resolve(arena, &resolved, &(struct scenario_changes){.sets = sets}, scenario, error) &&
               scenario_run(arena, scenario, NULL, trial, error);
    return ran ? trial : NULL;
}

static bool try_sets(const struct explorer *explorer, text_vec sets, bool *fails, struct error *error)
{
    struct arena *scratch = arena_create(explorer->arena);
    struct scenario scenario;
    const struct trial *trial = run_with(scratch, explorer, sets, &scenario, error);
    *fails = trial && trial->verdict.outcome != OUTCOME_COMPLETED;
    arena_destroy(scratch);
    return trial;
}

/* Keeps only the variations without which the run would complete. */
static bool conclude(const struct explorer *explorer, variation_vec variations, struct exploration *found,
                     struct error *error)
{
    for (int32_t i = variations.count - 1; i >= 0; i--) {
        bool fails;
        if (!try_sets(explorer, as_sets(explorer, &variations, i), &fails, error))
            return false;
        if (fails)
            memmove(variations.items + i, variations.items + i + 1,
                    (size_t)(--variations.count - i) * sizeof *variations.items);
    }
    found->sets = as_sets(explorer, &variations, -1);
    found->failure = run_with(explorer->arena, explorer, found->sets, &found->scenario, error);
    return found->failure;
}

bool explore(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
             const struct explore_options *options, struct exploration *found, struct error *error)
{
    struct explorer explorer = {.arena = arena, .source = source, .options = options};
    *found = (struct exploration){.runs = 1};
    if (!scenario_resolve(arena, source, changes, &explorer.plain, error))
        return false;
    if (explorer.plain.experiment.campaign || explorer.plain.experiment.recovery)
        return FAIL(error, "%s: explore varies single runs; take out `campaign` and `recovery`", source->path);
    if (!scenario_run(arena, &explorer.plain, NULL, &explorer.trial, error))
        return false;
    found->scenario = explorer.plain;
    found->warnings = explorer.plain.warnings;
    VEC_EXTEND(arena, &found->warnings, &explorer.trial.warnings);
    if (explorer.trial.verdict.outcome != OUTCOME_COMPLETED) {
        found->failure = arena_copy(arena, &explorer.trial, 1, sizeof explorer.trial);
        return true;
    }

    while (found->runs < options->runs) {
        if (options->on_run)
            options->on_run(options->context, found->runs);
        struct explorer attempt = explorer;
        attempt.arena = arena_create(arena);
        variation_vec variations = choose_variations(&attempt, found->runs++);
        bool fails;
        if (!try_sets(&attempt, as_sets(&attempt, &variations, -1), &fails, error))
            return false;
        if (fails)
            return conclude(&attempt, variations, found, error);
        arena_destroy(attempt.arena);
    }
    return true;
}

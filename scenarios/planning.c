#include "scenarios/planning.h"

#include "scenarios/grid.h"
#include "scenarios/read/set.h"

#include <string.h>

/* A key that is searched, and the values that it may take. */
struct searched {
    const struct knob_key *key;
    int32_vec *allowed;
    int32_t least, fallback;
};

typedef VEC(struct searched) searched_vec;

static bool allow(struct reader *reader, const struct value *at, const struct searched *knob)
{
    int32_t value = knob->fallback;
    if (!(knob->key->choices ? read_choice(reader, at, knob->key->choices, &value)
                             : read_int32(reader, at, knob->least, knob->least ? 1 << 15 : INT32_MAX, &value)))
        return false;
    VEC_EACH(earlier, knob->allowed)
        if (*earlier == value)
            return true;
    VEC_PUSH(reader->arena, knob->allowed, value);
    return true;
}

static bool read_axis(struct reader *reader, const char *written, const searched_vec *knobs)
{
    struct grid_axis axis;
    if (!grid_parse_axis(reader->arena, written, &axis, reader->error))
        return false;
    const char **names = NEW_ARRAY(reader->arena, const char *, knobs->count + 1);
    VEC_EACH(knob, knobs) {
        names[knob - knobs->items] = knob->key->name;
        if (!name_matches(axis.path, knob->key->name) && strcmp(axis.path, knob->key->path) != 0)
            continue;
        if (knob->allowed->count > 0)
            return FAIL(reader->error, "--vary %s: it has its values already, from --set or --vary", axis.path);
        const char *place = arena_printf(reader->arena, "--vary %s", axis.path);
        VEC_EACH(text, &axis.values) {
            const struct value *parsed = set_parse(reader, arena_printf(reader->arena, "%s=%s", axis.path, *text));
            struct value plain = {
                .kind = VALUE_TEXT, .text = parsed && parsed->text ? parsed->text : *text, .file = place};
            if (!allow(reader, &plain, knob))
                return false;
        }
        return true;
    }
    return FAIL(reader->error, "--vary %.80s: plan does not search this; %s", axis.path,
                name_advice(reader->arena, axis.path, names));
}

/* Those that are still free keep the scenario's values. */
static bool hold(struct reader *reader, const struct value *root, const searched_vec *knobs, unsigned which)
{
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        if (which >> knob & 1 && knobs->items[knob].allowed->count == 0 &&
            !allow(reader, value_find(root, knob_keys[knob].path), &knobs->items[knob]))
            return false;
    return true;
}

static bool read_knobs(struct reader *reader, const struct value *root, const text_vec *axes, struct planning *planning,
                       struct search *search)
{
    searched_vec knobs = {0};
    struct knobs defaults = knobs_of(&training_defaults);
    defaults.of[KNOB_VPP] = search->training->schedule->default_chunks;
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        VEC_PUSH(reader->arena, &knobs,
                 (struct searched){&knob_keys[knob], &search->allowed[knob], 1, defaults.of[knob]});
    for (enum rollout_knob knob = 0; planning->grpo && knob < ROLLOUT_KNOB_COUNT; knob++)
        VEC_PUSH(reader->arena, &knobs,
                 (struct searched){&rollout_knob_keys[knob], &planning->grpo->allowed[knob], knob != ROLLOUT_CHIPS, 1});
    VEC_EACH(knob, &knobs)
        if (is_from_set(value_find(root, knob->key->path)) && !allow(reader, value_find(root, knob->key->path), knob))
            return false;
    VEC_EACH(axis, axes)
        if (!read_axis(reader, *axis, &knobs))
            return false;
    if (planning->grpo && !hold(reader, root, &knobs, 1 << KNOB_VPP | 1 << KNOB_MICRO_BATCH))
        return false;
    if (!value_find(root, "workload.times"))
        return true;
    VEC_PUSH(reader->arena, &planning->notes,
             "workload.times hold for one tp, cp, ep and micro_batch, so those are searched only if --vary says so");
    return hold(reader, root, &knobs, 1 << KNOB_TP | 1 << KNOB_CP | 1 << KNOB_EP | 1 << KNOB_MICRO_BATCH);
}

static bool drop(struct value *root, const char *path)
{
    struct value *value = (struct value *)value_find(root, path);
    if (value)
        value_remove(value->parent, value);
    return value != NULL;
}

/* Colocated, and packed, so that any count of sequences suits any count of replicas. */
static void stand_in_rollout(struct arena *arena, struct value *root, struct planning *planning)
{
    planning->grpo = NEW(arena, struct grpo_search);
    for (enum rollout_knob knob = 0; knob < ROLLOUT_KNOB_COUNT; knob++)
        drop(root, rollout_knob_keys[knob].path);
    drop(root, "workload.generation_tp");
    drop(root, "workload.schedule");
    if (value_get_number(value_get(root, "workload"), "max_staleness", 0) == 0)
        VEC_PUSH(arena, &planning->notes,
                 "engines with chips of their own gain most beside the trainer; try --set workload.max_staleness=1");
    drop(root, "workload.max_staleness");
    value_put_number(value_get(root, "workload"), "micro_batch_tokens", 1);
}

/* With every chip a replica of one sequence, any model is valid. A bidirectional schedule needs two stages. */
static bool stand_in(struct reader *reader, struct value *root, struct planning *planning, int32_t *global_batch)
{
    const struct value *workload = value_get(root, "workload"), *kind = value_get(workload, "kind");
    if (!workload)
        return true;
    if (kind && kind->text && name_matches(kind->text, "grpo"))
        stand_in_rollout(reader->arena, root, planning);
    else if (kind && kind->text && !name_matches(kind->text, "training"))
        return FAIL_AT(reader, kind,
                       "plan searches the layouts of kind training or grpo; for others, use podsim sweep");
    int32_t ranks = planning->scenario.experiment.system->fabric->chip_count;
    struct value *batch = value_get(workload, "global_batch");
    if (!read_int32(reader, value_get(workload, "chips"), 1, INT32_MAX, &ranks) ||
        !read_int32(reader, batch, 1, INT32_MAX, global_batch))
        return false;
    if (batch)
        value_put_number(batch->parent, "global_batch", ranks);
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
        if (knob != KNOB_SHARDING)
            drop(root, knob_keys[knob].path);
    drop(root, "workload.stage_layers");
    const struct kind *schedule = kind_find(schedules, value_get_text(workload, "schedule", ""));
    if (batch && schedule && ((const struct schedule *)schedule)->bidirectional) {
        struct value *map = value_get(root, "workload"), *parallel = value_get(map, "parallel");
        value_put_number(parallel && parallel->kind == VALUE_MAP ? parallel : value_put_map(map, "parallel"), "pp", 2);
        value_put_number(map, "global_batch", 2.0 * ranks);
    }
    const struct value *dp = value_find(root, "workload.parallel.dp");
    if (is_from_set(dp))
        return FAIL_AT(reader, dp, "follows from the other degrees; hold tp, cp or pp instead");
    if (drop(root, "workload.parallel.dp"))
        VEC_PUSH(reader->arena, &planning->removals, "workload.parallel.dp");
    return true;
}

static void keep_healthy(struct reader *reader, struct value *root, struct planning *planning)
{
    bool recovers = drop(root, "recovery");
    if (recovers)
        drop(root, "faults");
    if (drop(root, "campaign") || recovers)
        VEC_PUSH(
            reader->arena, &planning->notes,
            "the campaign and recovery, with the faults that it would answer, are left out: these are healthy steps");
}

/* Null if the scenario cannot run as it is written. */
static const struct knobs *given_layout(struct arena *arena, const struct scenario_source *source)
{
    struct scenario scenario;
    if (!scenario_resolve(arena, source, NULL, &scenario, &(struct error){0}))
        return NULL;
    struct knobs knobs = knobs_of(scenario.experiment.workload.settings);
    return arena_copy(arena, &knobs, 1, sizeof knobs);
}

/* They hold the search to layouts with that many chunks. */
static bool read_stage_layers(struct reader *reader, const struct value *at, struct training *training)
{
    if (at && at->kind != VALUE_LIST)
        return FAIL_AT(reader, at, "expected a list of whole numbers");
    for (int32_t chunk = 0; at && chunk < at->children.count; chunk++) {
        VEC_PUSH(reader->arena, &training->stage_layers, 0);
        if (!read_int32(reader, at->children.items[chunk], 0, MODEL_LAYERS_MAX, &training->stage_layers.items[chunk]))
            return false;
    }
    return true;
}

bool planning_read(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
                   const text_vec *axes, struct planning *planning, struct search *search, struct error *error)
{
    struct reader reader = {.arena = arena, .error = error, .path = source->path};
    struct scenario *scenario = &planning->scenario;
    if (!scenario_resolve_system(arena, source, changes, scenario, error))
        return false;
    const struct value *written = scenario->root;
    struct value *healthy = value_copy(arena, written);
    keep_healthy(&reader, healthy, planning);
    struct value *root = value_copy(arena, healthy);
    const struct scenario_source changed = {source->path, root, source->stored};
    int32_t global_batch = 0;
    if (!stand_in(&reader, root, planning, &global_batch) || !scenario_resolve(arena, &changed, NULL, scenario, error))
        return false;
    struct training *training = arena_copy(arena, scenario->experiment.workload.settings, 1, sizeof *training);
    training->global_batch = global_batch;
    if (!read_stage_layers(&reader, value_find(written, "workload.stage_layers"), training))
        return false;
    search->experiment = &scenario->experiment;
    search->training = training;
    search->placements = !planning->grpo && !value_get(written, "placement");
    const struct scenario_source own = {source->path, healthy, source->stored};
    if (planning->grpo) {
        drop(healthy, "workload.parallel.dp");
        *planning->grpo = (struct grpo_search){own, .stand_in = changed};
    } else {
        search->given = given_layout(arena, &own);
    }
    return read_kind(&reader, value_find(healthy, "workload.schedule"), schedules, (void *)&training->schedule) &&
           read_knobs(&reader, written, axes, planning, search);
}

struct value *planning_search(struct arena *arena, const struct planning *planning, const struct search *search,
                              struct error *error)
{
    return planning->grpo ? search_grpo(arena, search, planning->grpo, error) : search_layouts(arena, search, error);
}

#include "scenarios/planning.h"

#include "scenarios/grid.h"
#include "scenarios/read/set.h"

#include <string.h>

static bool allow(struct reader *reader, const struct value *at, enum knob knob, struct search *search)
{
    const char *const *choices = knob_keys[knob].choices;
    int32_t value = choices ? knobs_of(&training_defaults).of[knob] : 1;
    if (!(choices ? read_choice(reader, at, choices, &value) : read_int32(reader, at, 1, 1 << 15, &value)))
        return false;
    VEC_EACH(earlier, &search->allowed[knob])
        if (*earlier == value)
            return true;
    VEC_PUSH(reader->arena, &search->allowed[knob], value);
    return true;
}

static bool read_axis(struct reader *reader, const char *written, struct search *search)
{
    struct grid_axis axis;
    if (!grid_parse_axis(reader->arena, written, &axis, reader->error))
        return false;
    const char *names[KNOB_COUNT + 1] = {0};
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
        names[knob] = knob_keys[knob].name;
        if (!name_matches(axis.path, names[knob]) && strcmp(axis.path, knob_keys[knob].path) != 0)
            continue;
        if (search->allowed[knob].count > 0)
            return FAIL(reader->error, "--vary %s: it has its values already, from --set or --vary", axis.path);
        const char *place = arena_printf(reader->arena, "--vary %s", axis.path);
        VEC_EACH(text, &axis.values) {
            const struct value *parsed = set_parse(reader, arena_printf(reader->arena, "%s=%s", axis.path, *text));
            struct value plain = {
                .kind = VALUE_TEXT, .text = parsed && parsed->text ? parsed->text : *text, .file = place};
            if (!allow(reader, &plain, knob, search))
                return false;
        }
        return true;
    }
    return FAIL(reader->error, "--vary %.80s: plan does not search this; %s", axis.path,
                name_advice(reader->arena, axis.path, names));
}

static bool read_knobs(struct reader *reader, const struct value *root, const text_vec *axes, struct planning *planning,
                       struct search *search)
{
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
        const struct value *at = value_find(root, knob_keys[knob].path);
        if (is_from_set(at) && !allow(reader, at, knob, search))
            return false;
    }
    VEC_EACH(axis, axes)
        if (!read_axis(reader, *axis, search))
            return false;
    if (!value_find(root, "workload.times"))
        return true;
    static const enum knob measured[] = {KNOB_TP, KNOB_CP, KNOB_EP, KNOB_MICRO_BATCH};
    for (size_t i = 0; i < COUNT_OF(measured); i++)
        if (search->allowed[measured[i]].count == 0 &&
            !allow(reader, value_find(root, knob_keys[measured[i]].path), measured[i], search))
            return false;
    VEC_PUSH(reader->arena, &planning->notes,
             "workload.times hold for one tp, cp, ep and micro_batch, so those are searched only if --vary says so");
    return true;
}

static bool drop(struct value *root, const char *path)
{
    struct value *value = (struct value *)value_find(root, path);
    if (value)
        value_remove(value->parent, value);
    return value != NULL;
}

/* With every chip a replica of one sequence, any model is valid. A bidirectional schedule needs two stages. */
static bool stand_in(struct reader *reader, struct value *root, struct planning *planning, int32_t *global_batch)
{
    const struct value *workload = value_get(root, "workload"), *kind = value_get(workload, "kind");
    if (!workload)
        return true;
    if (kind && kind->text && !name_matches(kind->text, "training"))
        return FAIL_AT(reader, kind, "plan searches the layouts of kind training; for others, use podsim sweep");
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
    if (!stand_in(&reader, root, planning, &global_batch) ||
        !scenario_resolve(arena, &changed, NULL, scenario, error) ||
        !read_knobs(&reader, written, axes, planning, search))
        return false;
    struct training *training = arena_copy(arena, scenario->experiment.workload.settings, 1, sizeof *training);
    training->global_batch = global_batch;
    if (!read_stage_layers(&reader, value_find(written, "workload.stage_layers"), training))
        return false;
    search->experiment = &scenario->experiment;
    search->training = training;
    search->placements = !value_get(written, "placement");
    search->given = given_layout(arena, &(struct scenario_source){source->path, healthy, source->stored});
    return true;
}

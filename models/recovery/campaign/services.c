#include "models/recovery/campaign/services.h"

#include "base/ranks.h"
#include "models/recovery/campaign/supervisor.h"

#include <math.h>
#include <string.h>

struct request {
    struct job_state *job;
    const struct system *system;
    const struct value *arguments;
    struct value *results;
    struct error *error;
};

/* Null for nil. */
static const struct value *argument(const struct request *request, int32_t index)
{
    const struct value *value =
        index < request->arguments->children.count ? request->arguments->children.items[index] : NULL;
    return value && value->kind != VALUE_NULL ? value : NULL;
}

static bool take_number(const struct request *request, const struct value *value, const char *name, double least,
                        double most, double *number)
{
    if (!value || value->kind != VALUE_NUMBER || !(value->number >= least && value->number <= most))
        return isinf(most) ? FAIL(request->error, "`%s` must be a number of at least %g", name, least)
                           : FAIL(request->error, "`%s` must be a number from %g to %g", name, least, most);
    *number = value->number;
    return true;
}

static bool take_integer(const struct request *request, const struct value *value, const char *name, int32_t least,
                         int32_t most, int32_t *integer)
{
    double number = 0;
    if (!take_number(request, value, name, least, most, &number))
        return false;
    *integer = (int32_t)number;
    return *integer == number || FAIL(request->error, "`%s` must be a whole number", name);
}

/* One node or a list. With nil, those that the job runs on. */
static bool take_nodes(const struct request *request, const struct value *value, int32_vec *nodes)
{
    struct arena *arena = request->results->arena;
    int32_t count = domain_count(request->system, DOMAIN_NODE), node = 0;
    for (int32_t chip = 0; !value && chip < request->system->fabric->chip_count; chip++)
        if (rank_map_holds(request->job->rank_map, chip))
            VEC_PUSH(arena, nodes, chip / request->system->chips_per_node);
    bool is_list = value && (value->kind == VALUE_LIST || (value->kind == VALUE_MAP && !value->children.count));
    for (int32_t i = 0; value && i < (is_list ? value->children.count : 1); i++) {
        if (!take_integer(request, is_list ? value->children.items[i] : value, "node", 0, count - 1, &node))
            return false;
        VEC_PUSH(arena, nodes, node);
    }
    ranks_sort(nodes);
    return true;
}

static bool take_layout(const struct request *request, const struct value *value, struct variant *layout)
{
    const struct home *home = request->job->setup->home;
    const struct variant_base *base = variants_base(speeds_variants(request->job->setup->speeds));
    if (!base->training)
        return FAIL(request->error, "only a training workload has a layout");
    if (!value || value->kind != VALUE_MAP)
        return FAIL(request->error, "a layout is a table such as {tp = 8, pp = 3, dp = 5}");
    *layout = (struct variant){home->tp, home->pp, base->dp, .planned = true};
    VEC_EACH(item, &value->children) {
        const char *key = (*item)->key;
        int32_t *size = !strcmp(key, "tp")   ? &layout->tp
                        : !strcmp(key, "pp") ? &layout->pp
                        : !strcmp(key, "dp") ? &layout->dp
                                             : NULL;
        if (!size)
            return FAIL(request->error, "a layout has tp, pp and dp, but no '%.40s'", key);
        if (!take_integer(request, *item, key, 1, home->rank_count, size))
            return false;
    }
    layout->micro_batches = (int32_t)divide_up((int64_t)base->micro_batches * base->dp, layout->dp);
    return true;
}

static bool step_times(const struct request *request)
{
    const struct job_state *job = request->job;
    const struct rank_map *map = job->rank_map;
    struct value *times = value_put_list(request->results, NULL);
    for (int32_t rank = 0; rank < map->home->rank_count; rank++)
        value_put_number(times, NULL,
                         rank_map_runs(map, rank) && !map->absent_by[rank] ? job->setup->compute_s[rank] : 0);
    VEC_EACH(stand_in, &map->stand_ins)
        times->children.items[stand_in->rank]->number = job->setup->compute_s[stand_in->rank];
    VEC_EACH(incident, &job->health->active)
        for (int32_t chip = (*incident)->first_chip;
             (*incident)->effect == EFFECT_CHIPS_SLOW && chip < (*incident)->end_chip; chip++)
            if (rank_map_holds(map, chip))
                times->children.items[map->rank_of_chip[chip]]->number /= (*incident)->factor;
    return true;
}

static bool node_history(const struct request *request)
{
    int32_t node = -1;
    if (argument(request, 0) &&
        !take_integer(request, argument(request, 0), "node", 0, domain_count(request->system, DOMAIN_NODE) - 1, &node))
        return false;
    struct value *list = value_put_list(request->results, NULL);
    VEC_EACH(record, &request->job->repeat->records) {
        if (node >= 0 && record->node != node)
            continue;
        struct value *item = value_put_map(list, NULL);
        value_put_number(item, "node", record->node);
        value_put_number(item, "time_s", ns_to_s(record->time_ns));
        value_put_text(item, "kind", record->kind);
    }
    return true;
}

static bool placement(const struct request *request)
{
    const struct rank_map *map = request->job->rank_map;
    struct value *chips = value_put_list(request->results, NULL);
    for (int32_t rank = 0; rank < map->home->rank_count; rank++)
        value_put_number(chips, NULL, rank_map_runs(map, rank) && !map->absent_by[rank] ? map->chip_of_rank[rank] : -1);
    VEC_EACH(stand_in, &map->stand_ins)
        chips->children.items[stand_in->rank]->number = stand_in->chip;
    return true;
}

static bool free_chips(const struct request *request)
{
    int32_vec chips =
        rank_map_free(request->results->arena, request->job->rank_map, 1, true, request->job->health->unfit);
    ranks_put_list(request->results, NULL, &chips);
    return true;
}

static bool failed_chips(const struct request *request)
{
    int32_vec chips = {0};
    VEC_EACH(item, &request->job->health->active) {
        const struct incident *incident = *item;
        bool out = incident->effect == EFFECT_CHIPS_DOWN || incident->effect == EFFECT_CHIPS_STALLED ||
                   incident->effect == EFFECT_CHIPS_WARNED;
        for (int32_t chip = incident->first_chip; out && chip < incident->end_chip; chip++)
            VEC_PUSH(request->results->arena, &chips, chip);
    }
    ranks_sort(&chips);
    ranks_put_list(request->results, NULL, &chips);
    return true;
}

static bool layout_time(const struct request *request)
{
    struct variants *variants = speeds_variants(request->job->setup->speeds);
    struct variant layout;
    if (!take_layout(request, argument(request, 0), &layout))
        return false;
    double time_s = variants_step(variants, layout).time_s / MAX(1, variants_base(variants)->step->workload.steps);
    if (isfinite(time_s))
        value_put_number(request->results, NULL, time_s);
    return true;
}

static bool evict(const struct request *request)
{
    int32_vec nodes = {0};
    double for_s = INFINITY;
    if (!argument(request, 0))
        return FAIL(request->error, "it needs a node, or a list of them");
    if (!take_nodes(request, argument(request, 0), &nodes) ||
        (argument(request, 1) && !take_number(request, argument(request, 1), "seconds", 1, INFINITY, &for_s)))
        return false;
    VEC_EACH(node, &nodes)
        repeat_evict(request->job->repeat, *node, for_s, "evict", NULL);
    return true;
}

static bool checkpoint(const struct request *request)
{
    if (request->job->phase == JOB_UP)
        progress_save_soon(&request->job->progress);
    return true;
}

/* A job that is down takes up the change as it restarts. */
static bool stop_for(struct job_state *job, const char *reason)
{
    if (job->phase == JOB_DOWN) {
        job->task = TASK_RECOVER;
    } else if (job->phase == JOB_UP && !job->progress.stopping) {
        job->causes.count = 0;
        job->asked = true;
        supervisor_plan_stop(job, true, reason);
    }
    return true;
}

static bool place(const struct request *request)
{
    struct job_state *job = request->job;
    int32_t rank = 0, chip = -1;
    if (!take_integer(request, argument(request, 0), "rank", 0, job->setup->home->rank_count - 1, &rank) ||
        (argument(request, 1) &&
         !take_integer(request, argument(request, 1), "chip", 0, request->system->fabric->chip_count - 1, &chip)))
        return false;
    struct reconfig *reconfig = &job->reconfig;
    if (!reconfig->pins) {
        reconfig->pins = NEW_ARRAY(job->arena, int32_t, job->setup->home->rank_count);
        memset(reconfig->pins, -1, (size_t)job->setup->home->rank_count * sizeof(int32_t));
    }
    reconfig->pins[rank] = chip;
    return chip < 0 || chip == job->rank_map->chip_of_rank[rank] || stop_for(job, "to place ranks as a script asks");
}

static bool set_layout(const struct request *request)
{
    struct variant layout = {0}, *present = &request->job->reconfig.layout;
    if (argument(request, 0) && !take_layout(request, argument(request, 0), &layout))
        return false;
    if (layout.dp && isinf(variants_step(speeds_variants(request->job->setup->speeds), layout).time_s))
        return FAIL(request->error,
                    "tp %d, pp %d and dp %d cannot run, or do not fit in memory; try them with podsim.layout_time",
                    layout.tp, layout.pp, layout.dp);
    bool same = layout.tp == present->tp && layout.pp == present->pp && layout.dp == present->dp;
    *present = layout;
    return same || stop_for(request->job, "to take the layout that a script asks for");
}

static bool diagnose(const struct request *request)
{
    struct job_state *job = request->job;
    int32_vec nodes = {0};
    double for_s = 0, coverage = 1;
    if (!take_nodes(request, argument(request, 0), &nodes) ||
        !take_number(request, argument(request, 1), "seconds", 1, 1e8, &for_s) ||
        (argument(request, 2) && !take_number(request, argument(request, 2), "coverage", 0, 1, &coverage)))
        return false;
    value_put_bool(request->results, NULL, job->pause_ns == NS_NEVER);
    if (job->pause_ns != NS_NEVER)
        return true;
    job->tested.count = 0;
    VEC_EACH(node, &nodes)
        VEC_PUSH(job->arena, &job->tested, *node);
    job->coverage = coverage;
    job_pause(job, PAUSE_TEST, ns_from_s(for_s));
    return true;
}

static bool cap_power(const struct request *request)
{
    struct fault cap = {.kind = fault_kind_named("power-cap"),
                        .target = argument(request, 2) ? DOMAIN_NODE : DOMAIN_NONE};
    int32_vec nodes = {0};
    if (!take_number(request, argument(request, 0), "share", 0.01, 1, &cap.factor) ||
        !take_number(request, argument(request, 1), "seconds", 1, INFINITY, &cap.for_s) ||
        (argument(request, 2) && !take_nodes(request, argument(request, 2), &nodes)))
        return false;
    request->job->totals.capped = true;
    if (cap.target == DOMAIN_NONE)
        repeat_cap_power(request->job->repeat, cap);
    VEC_EACH(node, &nodes) {
        cap.index = *node;
        repeat_cap_power(request->job->repeat, cap);
    }
    return true;
}

// clang-format off
#define SERVICES(ROW) \
    ROW(step_times) ROW(node_history) ROW(placement) ROW(free_chips) ROW(failed_chips) ROW(layout_time) \
    ROW(evict) ROW(checkpoint) ROW(place) ROW(set_layout) ROW(diagnose) ROW(cap_power)
// clang-format on
#define NAME(function) #function,
#define FUNCTION(function) function,

const char *const service_names[] = {SERVICES(NAME) NULL};

bool services_serve(void *context, int32_t service, const struct value *arguments, struct value *results,
                    struct error *error)
{
    static bool (*const functions[])(const struct request *) = {SERVICES(FUNCTION)};
    struct job_state *job = context;
    return functions[service](&(struct request){job, job->health->system, arguments, results, error});
}

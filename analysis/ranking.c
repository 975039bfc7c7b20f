#include "analysis/ranking.h"

#include "analysis/campaign.h"

#include "base/map.h"
#include "base/value_tree.h"

#include <math.h>
#include <stdlib.h>

struct entry {
    struct value *item;
    enum standing standing;
    double score; /* the lowest is best */
    int32_t index;
};

struct ranker {
    struct arena *arena;
    struct ranking_order order;
    VEC(struct entry) entries;
    struct value *warnings;
    struct map warned;
    bool recovered; /* some point's step is that of its healthy job */
};

static void copy_field(struct value *item, const char *key, const struct value *summary, const char *path)
{
    const struct value *field = value_find(summary, path);
    if (field)
        value_put(item, key, value_copy(item->arena, field));
}

static void copy_headlines(struct value *item, const struct stored_run *run)
{
    const struct value *summary = run->summary;
    static const char *const fields[] = {"name",       "case",        "seed", "outcome",      "error",
                                         "time_s",     "step_time_s", "mfu",  "tokens_per_s", "peak_memory_bytes",
                                         "fits_memory"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        copy_field(item, fields[i], summary, fields[i]);
    copy_field(item, "cost_usd", summary, "network.cost_usd");
    copy_field(item, "power_w", summary, "network.power_w");
    if (value_get(summary, "chips_power_w")) {
        double total_w = value_get_number(summary, "chips_power_w", 0) + value_get_number(item, "power_w", 0);
        value_put_number(item, "total_power_w", total_w);
        if (run->verdict.outcome == OUTCOME_COMPLETED)
            value_put_number(item, "energy_j", total_w * figures_pace_s(&run->figures, false));
    }
    copy_field(item, "cause", summary, "diagnosis.cause");
    copy_field(item, "goodput", summary, "campaign.goodput");
    if (run->figures.campaign.goodput > 0)
        value_put_number(item, "effective_step_time_s", figures_pace_s(&run->figures, false));
}

enum standing ranking_standing(const struct stored_run *run)
{
    if (run->verdict.outcome != OUTCOME_COMPLETED)
        return run->verdict.outcome == OUTCOME_INVALID ? STANDING_INVALID : STANDING_FAILED;
    return run->figures.step.exceeds_memory ? STANDING_TOO_LARGE : STANDING_GOOD;
}

static void gather_warnings(struct ranker *ranker, const struct value *summary)
{
    const struct value *warnings = value_get(summary, "warnings");
    for (int32_t i = 0; warnings && i < warnings->children.count; i++) {
        const char *text = warnings->children.items[i]->text;
        void **seen = text ? map_slot(ranker->arena, &ranker->warned, hash_text(0, text)) : NULL;
        if (seen && !*seen) {
            *seen = ranker;
            value_put_text(ranker->warnings, NULL, text);
        }
    }
}

static void add_entry(struct ranker *ranker, const struct sweep_point *point, const struct stored_run *run)
{
    struct value *item = value_create(ranker->arena, VALUE_MAP);
    value_put_number(item, "point", point->index);
    value_put_number(item, "run_id", (double)point->run_id);
    value_put(item, "params", value_copy(ranker->arena, run->inputs.params));
    copy_headlines(item, run);
    if (ranker->order.field && !value_find(item, ranker->order.field))
        copy_field(item, ranker->order.field, run->summary, ranker->order.field);
    gather_warnings(ranker, run->summary);
    ranker->recovered |= run->figures.recovered;
    VEC_PUSH(ranker->arena, &ranker->entries, (struct entry){item, ranking_standing(run), .index = point->index});
}

static bool read_entries(struct ranker *ranker, const char *database, const point_vec *points, struct error *error)
{
    struct store *store = store_open(ranker->arena, database, error);
    if (!store)
        return false;
    VEC_EACH(point, points) {
        struct arena *arena = arena_create(NULL);
        struct stored_run run;
        if (store_load_result(store, arena, point->run_id, &run))
            add_entry(ranker, point, &run);
        arena_destroy(arena);
    }
    return store_close(store);
}

static const struct value *ranked_field(const struct value *item, const char *field)
{
    const struct value *value = value_get(item, field) ? value_get(item, field) : value_find(item, field);
    value = value_get(value, "mean") ? value_get(value, "mean") : value;
    return value && value->kind == VALUE_NUMBER ? value : NULL;
}

static int32_t count_having(const struct ranker *ranker, const char *field)
{
    int32_t count = 0;
    VEC_EACH(entry, &ranker->entries)
        count += entry->standing < STANDING_FAILED && ranked_field(entry->item, field);
    return count;
}

static void choose_order(struct ranker *ranker)
{
    const char *asked = ranker->order.field;
    int32_t completed = count_having(ranker, "point");
    if (asked && (count_having(ranker, asked) > 0 || completed == 0))
        return;
    if (asked)
        value_put_text(ranker->warnings, NULL,
                       arena_printf(ranker->arena,
                                    "no summary has a number '%s', so the points are ranked by time; "
                                    "`podsim run --json` shows the fields",
                                    asked));
    ranker->order = (struct ranking_order){.field = "time_s"};
    if (count_having(ranker, "goodput") > 0)
        ranker->order.field = "effective_step_time_s";
    else if (completed > 0 && !ranker->recovered && count_having(ranker, "step_time_s") == completed)
        ranker->order.field = "step_time_s";
}

static int compare_entries(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    if (a->standing != b->standing)
        return a->standing < b->standing ? -1 : 1;
    return a->score != b->score ? (a->score < b->score ? -1 : 1) : a->index - b->index;
}

static void sort_entries(struct ranker *ranker)
{
    VEC_EACH(entry, &ranker->entries) {
        const struct value *field = ranked_field(entry->item, ranker->order.field);
        entry->score = INFINITY;
        if (field && entry->standing < STANDING_FAILED) {
            entry->score = ranker->order.highest ? -field->number : field->number;
            value_put_number(entry->item, "ranked_value", field->number);
        }
    }
    if (ranker->entries.count > 0)
        qsort(ranker->entries.items, (size_t)ranker->entries.count, sizeof(struct entry), compare_entries);
}

/* Gives each campaign but the first its goodput less the first's. */
static bool pair_with_best(struct ranker *ranker, const char *database, struct error *error)
{
    if (count_having(ranker, "goodput") < 2)
        return true;
    struct store *store = store_open(ranker->arena, database, error);
    int64_t best_id = (int64_t)value_get_number(ranker->entries.items->item, "run_id", 0);
    for (int32_t i = 1; store && i < ranker->entries.count; i++) {
        struct value *item = ranker->entries.items[i].item;
        struct value *difference =
            campaign_difference(store, ranker->arena, (int64_t)value_get_number(item, "run_id", 0), best_id);
        if (difference)
            value_put(item, "goodput_difference", difference);
    }
    return store && store_close(store);
}

struct value *ranking_build(struct arena *arena, const char *database, const point_vec *points,
                            struct ranking_order order, struct error *error)
{
    struct ranker ranker = {.arena = arena, .order = order, .warnings = value_create(arena, VALUE_LIST)};
    if (!read_entries(&ranker, database, points, error))
        return NULL;
    choose_order(&ranker);
    sort_entries(&ranker);
    if (!pair_with_best(&ranker, database, error))
        return NULL;

    int32_t counts[STANDING_INVALID + 1] = {0}, resumed = 0;
    struct value *ranking = value_create(arena, VALUE_MAP), *runs = value_create(arena, VALUE_LIST);
    VEC_EACH(entry, &ranker.entries) {
        counts[entry->standing]++;
        value_put(runs, NULL, entry->item);
    }
    VEC_EACH(point, points)
        resumed += point->resumed;
    value_put_text(ranking, "database", database);
    value_put_number(ranking, "points", points->count);
    value_put_number(ranking, "completed", counts[STANDING_GOOD] + counts[STANDING_TOO_LARGE]);
    value_put_number(ranking, "failed", counts[STANDING_FAILED]);
    value_put_number(ranking, "invalid", counts[STANDING_INVALID]);
    value_put_number(ranking, "resumed", resumed);
    value_put_text(ranking, "ranked_by", ranker.order.field);
    value_put_text(ranking, "order", ranker.order.highest ? "highest" : "lowest");
    value_put(ranking, "runs", runs);
    value_put(ranking, "warnings", ranker.warnings);
    return ranking;
}

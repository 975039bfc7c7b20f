/* The one place that reads a stored summary back into types. */
#include "analysis/store/tables.h"
#include "base/json.h"
#include "base/names.h"
#include "base/ranks.h"
#include "base/value_tree.h"

#include <string.h>

static double number_at(const struct value *summary, const char *path)
{
    const struct value *value = value_find(summary, path);
    return value ? value->number : 0;
}

static int32_vec ranks_at(const struct value *map, const char *key)
{
    return ranks_of_list(map->arena, value_get(map, key));
}

static void read_verdict(const struct value *summary, struct run_verdict *verdict)
{
    const struct value *diagnoses = value_get(summary, "diagnoses"), *waiting = value_get(summary, "waiting");
    for (int32_t i = 0; diagnoses && i < diagnoses->children.count; i++) {
        const struct value *at = diagnoses->children.items[i];
        VEC_PUSH(summary->arena, &verdict->diagnoses,
                 (struct diagnosis){value_get_text(at, "cause", ""), value_get_text(at, "group", NULL),
                                    value_get_text(at, "explanation", ""), ranks_at(at, "ranks"),
                                    ranks_at(at, "other_side")});
    }
    for (int32_t i = 0; waiting && i < waiting->children.count; i++) {
        const struct value *at = waiting->children.items[i];
        VEC_PUSH(summary->arena, &verdict->waiting,
                 (struct blocked_call){value_get_text(at, "call", ""), value_get_text(at, "group", ""),
                                       number_at(at, "since_s"), ranks_at(at, "ranks"), ranks_at(at, "waiting_for"),
                                       number_at(at, "mismatched") != 0});
    }
    verdict->waiting_calls = (int32_t)MAX(0, MIN(number_at(summary, "waiting_calls"), INT32_MAX));
}

static struct run_figures read_figures(const struct value *summary, double time_s)
{
    return (struct run_figures){
        .time_s = time_s,
        .step = {.timed = value_get(summary, "step_time_s"),
                 .exceeds_memory = value_get(summary, "fits_memory") && number_at(summary, "fits_memory") == 0,
                 .time_s = number_at(summary, "step_time_s"),
                 .tokens_per_s = number_at(summary, "tokens_per_s"),
                 .mfu = number_at(summary, "mfu"),
                 .peak_memory_bytes = number_at(summary, "peak_memory_bytes")},
        .cost_usd = number_at(summary, "network.cost_usd"),
        .recovered = value_get(summary, "recovery"),
        .campaign = {number_at(summary, "campaign.healthy_run_s"), number_at(summary, "campaign.goodput.mean")}};
}

struct value *store_json(struct store *store, struct arena *arena, sqlite3_stmt *row, int column, int64_t run_id)
{
    const char *text = sqlite3_column_text(row, column) ? (const char *)sqlite3_column_text(row, column) : "{}";
    const char *place = arena_printf(arena, "%s#%lld", store->path, (long long)run_id);
    struct value *value = store->failed ? NULL : value_from_json(arena, place, text, strlen(text), store->error);
    store->failed = !value;
    return value ? value : value_create(arena, VALUE_MAP);
}

bool store_load_result(struct store *store, struct arena *arena, int64_t run_id, struct stored_run *run)
{
    *run = (struct stored_run){.run_id = store_find_run(store, run_id)};
    STORE_EACH(
        row, store,
        "SELECT name, seed, detail, podsim_version, outcome, time_s, params, summary FROM runs WHERE run_id = ?1",
        run->run_id) {
        int32_t detail = name_find(store_text(store, row, 2), detail_names);
        int32_t outcome = name_find(store_text(store, row, 4), outcome_names);
        run->inputs.name = store_text(store, row, 0);
        run->inputs.seed = (uint64_t)sqlite3_column_int64(row, 1);
        run->inputs.params = store_json(store, arena, row, 6, run->run_id);
        run->detail = (enum detail)MAX(detail, 0);
        run->version = store_text(store, row, 3);
        run->summary = store_json(store, arena, row, 7, run->run_id);
        run->figures = read_figures(run->summary, sqlite3_column_double(row, 5));
        run->verdict.outcome = outcome < 0 ? OUTCOME_INVALID : (enum run_outcome)outcome;
        read_verdict(run->summary, &run->verdict);
    }
    return !store->failed;
}

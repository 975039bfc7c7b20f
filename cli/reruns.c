#include "cli/reruns.h"

#include "analysis/comparison.h"
#include "analysis/findings/findings.h"
#include "scenarios/what_if/difference.h"
#include "scenarios/what_if/what_if.h"

#include <string.h>

bool reruns_time_limit(struct invocation *call, double *limit_s)
{
    *limit_s = RERUNS_SECONDS;
    return option_quantity(call, "time-limit", QUANTITY_TIME, limit_s) &&
           (*limit_s >= 0 || FAIL(call->error, "--time-limit must not be negative"));
}

static struct scenario_source source_of(const struct store *store, const struct stored_run *run)
{
    return (struct scenario_source){store->path, run->inputs.scenario, &run->inputs.files};
}

struct value *reruns_analyze(struct store *store, int64_t run_id, bool advise, double deadline_s)
{
    if (!advise && rerun_clock_s() >= deadline_s)
        return findings_analyze(store, run_id, NULL);
    struct stored_run run;
    if (!store_load_run(store, run_id, &run))
        return NULL;
    struct arena *arena = arena_create(store->arena);
    const struct scenario_source source = source_of(store, &run);
    struct scenario scenario;
    struct error error;
    struct what_if what_if = {.changes = {.arena = arena, .source = &source, .scenario = &scenario},
                              .stored = {.state = RERUN_DONE, .outcome = run.verdict.outcome, .figures = run.figures},
                              .same_version = !strcmp(run.version, PODSIM_VERSION),
                              .deadline_s = deadline_s};
    bool valid = scenario_resolve(arena, &source, NULL, &scenario, &error);
    const struct repair_tester tester = valid ? what_if_tester(&what_if) : (struct repair_tester){0};
    struct value *analysis = findings_analyze(store, run.run_id, valid ? &tester : NULL);
    if (analysis && advise && valid) {
        what_if_advise(&what_if, analysis);
    } else if (analysis && advise) {
        value_put_list(analysis, "what_if");
        value_put_text(value_get(analysis, "notes"), NULL,
                       arena_printf(arena, "No change was tried: %s", error.message));
    }
    arena_destroy(arena);
    return analysis;
}

struct value *reruns_compare(struct store *const stores[2], const int64_t run_ids[2], double deadline_s)
{
    struct stored_run runs[2];
    if (!store_load_run(stores[0], run_ids[0], &runs[0]) || !store_load_run(stores[1], run_ids[1], &runs[1]))
        return NULL;
    struct value *comparison = comparison_build(stores, runs);
    if (!comparison || !comparison_is_timed(runs))
        return comparison;
    struct difference difference = {.whole_run = comparison_is_of_whole_runs(runs), .deadline_s = deadline_s};
    for (int32_t side = 0; side < 2; side++) {
        difference.sources[side] = source_of(stores[side], &runs[side]);
        difference.paces_s[side] = figures_pace_s(&runs[side].figures, difference.whole_run);
    }
    difference_attribute(&difference, value_get(comparison, "causes"));
    return comparison;
}

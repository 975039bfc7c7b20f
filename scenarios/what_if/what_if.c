#include "scenarios/what_if/what_if.h"

#include "base/os/parallel.h"
#include "base/value_tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS_MAX = 8 }; /* each may hold a large run */

static double seconds_left(const struct what_if *what_if)
{
    return what_if->deadline_s - rerun_clock_s();
}

static double pace_s(const struct rerun *rerun)
{
    return figures_pace_s(&rerun->figures, true);
}

/* Gains are against a fresh run, since another podsim may have stored another time. Null if there is none to trust. */
static const struct rerun *baseline_of(struct what_if *what_if)
{
    if (!what_if->baseline_asked)
        what_if->baseline = rerun_with(what_if->changes.source, NULL, rerun_clock_s() + seconds_left(what_if) / 3);
    what_if->baseline_asked = true;
    if (what_if->baseline.state == RERUN_DONE)
        return &what_if->baseline;
    return what_if->baseline.state == RERUN_OUT_OF_TIME && what_if->same_version ? &what_if->stored : NULL;
}

static bool repeats_stored(const struct what_if *what_if, const struct rerun *baseline)
{
    double stored_s = pace_s(&what_if->stored), now_s = pace_s(baseline);
    return baseline->outcome == what_if->stored.outcome &&
           (now_s == stored_s || fabs(now_s - stored_s) <= 1e-6 * stored_s);
}

/* One change that is slow to simulate leaves time for the others. */
static void try_change(void *context, int32_t index)
{
    const struct what_if *what_if = context;
    struct change *change = what_if->changes.all.items[index];
    VEC_EACH(earlier, &what_if->repairs)
        if ((*earlier)->rerun.state == RERUN_DONE && !strcmp((*earlier)->text, change->text))
            change->rerun = (*earlier)->rerun;
    double share = change->kind == CHANGE_MEND ? 1 : 0.5;
    while (change->rerun.state == RERUN_OUT_OF_TIME) {
        change->rerun =
            rerun_with(what_if->changes.source, change->set, rerun_clock_s() + share * seconds_left(what_if));
        if (change->rerun.state != RERUN_INVALID || !change->fallback)
            return;
        *change = *change->fallback;
    }
}

static void try_changes(struct what_if *what_if)
{
    parallel_for(what_if->changes.all.count, MIN(core_count(), THREADS_MAX), try_change, what_if);
}

static bool test_repair(void *context, const struct repair *repair, double *gain_s)
{
    struct what_if *what_if = context;
    changes_for_repair(&what_if->changes, repair);
    const struct rerun *baseline = what_if->changes.all.count ? baseline_of(what_if) : NULL;
    *gain_s = -INFINITY;
    if (baseline && repeats_stored(what_if, baseline)) {
        try_changes(what_if);
        VEC_EACH(change, &what_if->changes.all)
            if (rerun_completed(&(*change)->rerun))
                *gain_s = fmax(*gain_s, baseline->figures.time_s - (*change)->rerun.figures.time_s);
    }
    VEC_EACH(change, &what_if->changes.all)
        VEC_PUSH(what_if->changes.arena, &what_if->repairs, *change);
    what_if->changes.all.count = 0;
    return isfinite(*gain_s);
}

struct repair_tester what_if_tester(struct what_if *what_if)
{
    struct repair_tester tester = {.context = what_if, .gain = test_repair};
    changes_list_faults(&what_if->changes, &tester);
    return tester;
}

/* A setting that changes nothing was the scenario's own, or does not apply to it. */
static bool is_advice(const struct change *change, const struct rerun *baseline)
{
    const struct step_figures *step = &change->rerun.figures.step;
    if (!rerun_completed(&change->rerun) || !isfinite(pace_s(&change->rerun)))
        return false;
    if (step->exceeds_memory && (change->kind == CHANGE_SET || !baseline->figures.step.exceeds_memory))
        return false;
    return change->kind != CHANGE_SET || pace_s(&change->rerun) != pace_s(baseline) ||
           baseline->figures.step.exceeds_memory;
}

/* Of equals, the cheaper comes first. */
static int by_merit(const void *left, const void *right)
{
    const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;
    const struct run_figures *first = &a->rerun.figures, *second = &b->rerun.figures;
    if (first->step.exceeds_memory != second->step.exceeds_memory)
        return first->step.exceeds_memory - second->step.exceeds_memory;
    if (pace_s(&a->rerun) != pace_s(&b->rerun))
        return pace_s(&a->rerun) < pace_s(&b->rerun) ? -1 : 1;
    if (first->cost_usd != second->cost_usd)
        return first->cost_usd < second->cost_usd ? -1 : 1;
    return a->set->children.count != b->set->children.count ? a->set->children.count - b->set->children.count
                                                            : strcmp(a->text, b->text);
}

static void put_advice(const struct change *change, const struct rerun *baseline, struct value *item)
{
    static const char *const kinds[] = {[CHANGE_MEND] = "mend", [CHANGE_SET] = "set", [CHANGE_BUY] = "buy"};
    const struct run_figures *figures = &change->rerun.figures;
    value_put_text(item, "change", change->text);
    value_put_text(item, "kind", kinds[change->kind]);
    value_put(item, "set", value_copy(item->arena, change->set));
    value_put_number(item, "time_s", figures->time_s);
    if (rerun_completed(baseline) && pace_s(baseline) > 0)
        value_put_number(item, "gain", 1 - pace_s(&change->rerun) / pace_s(baseline));
    if (figures->step.timed)
        value_put_number(item, "step_time_s", figures->step.time_s);
    if (figures->campaign.healthy_run_s > 0)
        value_put_number(item, "goodput", figures->campaign.goodput);
    if (change->kind == CHANGE_BUY)
        value_put_number(item, "extra_cost_usd", round(figures->cost_usd - baseline->figures.cost_usd));
    if (figures->step.peak_memory_bytes > 0) {
        value_put_number(item, "peak_memory_bytes", figures->step.peak_memory_bytes);
        value_put_bool(item, "fits_memory", !figures->step.exceeds_memory);
    }
}

static void list_advice(struct changes *changes, const struct rerun *baseline, struct value *list, struct value *notes)
{
    int32_t kept = 0, untried = 0;
    VEC_EACH(change, &changes->all) {
        untried += (*change)->rerun.state == RERUN_OUT_OF_TIME;
        if (is_advice(*change, baseline))
            changes->all.items[kept++] = *change;
    }
    if (untried)
        value_put_text(notes, NULL,
                       arena_printf(changes->arena,
                                    "There was no time for %d of %d changes; `--time-limit` gives more.", untried,
                                    changes->all.count));
    if (kept)
        qsort(changes->all.items, (size_t)kept, sizeof *changes->all.items, by_merit);
    for (int32_t i = 0; i < kept; i++)
        put_advice(changes->all.items[i], baseline, value_put_map(list, NULL));
}

static void favour_victims(struct changes *changes, const struct value *analysis)
{
    VEC_EACH(finding, &value_get(analysis, "findings")->children) {
        const struct value *group = value_find(*finding, "victims.0.group");
        if (group)
            changes_favour_group(changes, group->text);
    }
}

void what_if_advise(struct what_if *what_if, struct value *analysis)
{
    struct changes *changes = &what_if->changes;
    struct value *list = value_put_list(analysis, "what_if"), *notes = value_get(analysis, "notes");
    const struct rerun *baseline = baseline_of(what_if);
    if (!baseline) {
        value_put_text(notes, NULL,
                       what_if->baseline.state == RERUN_INVALID
                           ? "No change was tried, since the scenario does not run."
                           : "There was no time to rerun the scenario; `--time-limit` gives more.");
        return;
    }
    if (!repeats_stored(what_if, baseline))
        value_put_text(
            notes, NULL,
            arena_printf(changes->arena,
                         "This podsim gives another result than the stored one: %s at %s. The gains are against that.",
                         outcome_names[baseline->outcome], format_seconds(baseline->figures.time_s).text));
    if (baseline->figures.step.exceeds_memory)
        value_put_text(notes, NULL, "The run does not fit in memory, so the changes that make it fit come first.");
    changes_mend_faults(changes);
    if (rerun_completed(baseline)) {
        favour_victims(changes, analysis);
        changes_of_settings(changes);
        changes_of_hardware(changes);
    } else {
        changes_against_deadlock(changes);
    }
    try_changes(what_if);
    /* The search must leave time to rerun what it finds. */
    double search_s = baseline == &what_if->stored ? 0 : (seconds_left(what_if) - 4 * baseline->took_s) / 2;
    if (rerun_completed(baseline) && !changes_of_layout(changes, search_s * rerun_clock_lag()))
        value_put_text(notes, NULL, "Not every layout was tried; `podsim plan` searches further.");
    try_changes(what_if);
    list_advice(changes, baseline, list, notes);
}

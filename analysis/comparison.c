#include "analysis/comparison.h"

#include "analysis/columns.h"
#include "analysis/fields.h"
#include "analysis/findings/findings.h"
#include "base/value_tree.h"

#include <string.h>

bool comparison_is_timed(const struct stored_run runs[2])
{
    for (const struct stored_run *run = runs; run < runs + 2; run++)
        if (run->verdict.outcome != OUTCOME_COMPLETED || !isfinite(figures_pace_s(&run->figures, true)))
            return false;
    return true;
}

bool comparison_is_of_whole_runs(const struct stored_run runs[2])
{
    const struct run_figures *a = &runs[0].figures, *b = &runs[1].figures;
    return a->recovered || b->recovered || !a->step.timed || !b->step.timed;
}

/* These give a map from the name of each part to its time, in any unit; or null. */
static const struct value *by_account(struct store *store, const struct stored_run *run)
{
    const struct value *accounts =
        value_find(run->summary, run->figures.recovered ? "recovery.accounts_s" : "campaign.accounts_s");
    struct value *healthy = value_create(store->arena, VALUE_MAP);
    value_put_number(healthy, "useful", 1);
    return accounts ? accounts : healthy;
}

static const struct value *by_critical_path(struct store *store, const struct stored_run *run)
{
    const struct value *causes = value_find(findings_analyze(store, run->run_id, NULL), "critical_path.causes");
    struct value *parts = causes ? value_create(store->arena, VALUE_MAP) : NULL;
    for (int32_t i = 0; causes && i < causes->children.count; i++) {
        const struct value *cause = causes->children.items[i];
        const char *name = value_get_text(cause, "cause", ""), *group = value_get_text(cause, "group", NULL);
        value_put_number(parts, group ? arena_printf(store->arena, "%s in %s", name, group) : name,
                         number_of(cause, "time_s"));
    }
    return parts;
}

static const struct value *by_breakdown(struct store *store, const struct stored_run *run)
{
    const struct value *breakdown = value_get(run->summary, "breakdown");
    struct value *parts = breakdown ? value_create(store->arena, VALUE_MAP) : NULL;
    for (int32_t i = 0; breakdown && i < breakdown->children.count; i++) {
        const struct value *part = breakdown->children.items[i];
        value_put_number(parts, arena_printf(store->arena, "%.*s", (int)strcspn(part->key, "_"), part->key),
                         part->number);
    }
    return parts;
}

static int by_size(const void *left, const void *right)
{
    const struct value *a = *(struct value *const *)left, *b = *(struct value *const *)right;
    double first = fabs(number_of(a, "difference_s")), second = fabs(number_of(b, "difference_s"));
    return first != second ? (first < second) - (first > second)
                           : strcmp(value_get_text(a, "part", ""), value_get_text(b, "part", ""));
}

/* Each side's parts are scaled to sum to its time. */
static void put_parts(struct value *list, const struct value *const sides[2], const double paces_s[2])
{
    double scales[2] = {0};
    for (int32_t side = 0; side < 2; side++) {
        VEC_EACH(part, &sides[side]->children)
            scales[side] += (*part)->number;
        scales[side] = scales[side] > 0 ? paces_s[side] / scales[side] : 0;
    }
    for (int32_t side = 0; side < 2; side++)
        VEC_EACH(part, &sides[side]->children) {
            const char *name = (*part)->key;
            double first_s = scales[0] * number_of(sides[0], name), second_s = scales[1] * number_of(sides[1], name);
            if ((side && value_get(sides[0], name)) || first_s + second_s == 0)
                continue;
            struct value *item = value_put_map(list, NULL);
            value_put_text(item, "part", name);
            value_put_number(item, "first_s", first_s);
            value_put_number(item, "second_s", second_s);
            value_put_number(item, "difference_s", second_s - first_s);
        }
    VEC_SORT(&list->children, by_size);
}

static void add_parts(struct value *comparison, struct store *const stores[2], const struct stored_run runs[2],
                      const double paces_s[2])
{
    static const struct {
        const char *name;
        const struct value *(*parts)(struct store *store, const struct stored_run *run);
    } ways[] = {{"account", by_account}, {"critical path", by_critical_path}, {"mean rank", by_breakdown}};
    bool recovers = false;
    for (int32_t side = 0; side < 2; side++)
        recovers |= runs[side].figures.recovered || runs[side].figures.campaign.healthy_run_s > 0;
    for (size_t way = !recovers; way < COUNT_OF(ways); way++) {
        const struct value *sides[] = {ways[way].parts(stores[0], &runs[0]), ways[way].parts(stores[1], &runs[1])};
        if (!sides[0] || !sides[1])
            continue;
        value_put_text(comparison, "parts_by", ways[way].name);
        put_parts(value_get(comparison, "parts"), sides, paces_s);
        return;
    }
}

struct value *comparison_build(struct store *const stores[2], const struct stored_run runs[2])
{
    struct value *comparison = value_create(stores[1]->arena, VALUE_MAP), *list = value_put_list(comparison, "runs");
    bool whole = comparison_is_of_whole_runs(runs), timed = comparison_is_timed(runs), campaign = false;
    double paces_s[2];
    for (int32_t side = 0; side < 2; side++) {
        const struct stored_run *run = &runs[side];
        struct value *item = value_put_map(list, NULL);
        paces_s[side] = figures_pace_s(&run->figures, whole);
        campaign |= run->figures.campaign.healthy_run_s > 0;
        value_put_number(item, "run_id", (double)run->run_id);
        value_put_text(item, "name", run->inputs.name);
        value_put_text(item, "outcome", outcome_names[run->verdict.outcome]);
        value_put_number(item, "time_s", timed ? paces_s[side] : run->figures.time_s);
        value_put_number(item, "cost_usd", run->figures.cost_usd);
        if (run->verdict.diagnoses.count)
            value_put_text(item, "cause", run->verdict.diagnoses.items[0].cause);
        if (run->figures.step.exceeds_memory)
            value_put_bool(item, "fits_memory", false);
    }
    value_put_list(comparison, "causes");
    value_put_list(comparison, "parts");
    if (timed) {
        value_put_text(
            comparison, "measure",
            arena_printf(comparison->arena, "%s%s", whole ? "time" : "step time", campaign ? " over goodput" : ""));
        value_put_number(comparison, "difference_s", paces_s[1] - paces_s[0]);
        add_parts(comparison, stores, runs, paces_s);
    }
    return stores[0]->failed || stores[1]->failed ? NULL : comparison;
}

static void show_differences(const struct value *list, const char *name_key, double first_s, struct time_unit unit,
                             struct text *out)
{
    enum { ROWS_SHOWN = 12 };
    struct columns table = {.arena = out->arena};
    static const char *const headings[] = {"difference", "of the first", "first", "second"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        columns_add(&table, headings[i], false);
    columns_add(&table, name_key, true);
    for (int32_t i = 0; i < MIN(list->children.count, ROWS_SHOWN); i++) {
        const struct value *row = list->children.items[i];
        double difference_s = number_of(row, "difference_s");
        difference_s = fabs(difference_s) < 1e-9 * first_s ? 0 : difference_s;
        columns_cell(&table, "%s%s", difference_s > 0 ? "+" : "", format_in_unit(difference_s, unit).text);
        columns_cell(&table, "%+.1f%%", first_s > 0 ? 100 * difference_s / first_s : 0);
        for (const char *const *key = (const char *const[]){"first_s", "second_s", NULL}; *key; key++)
            columns_cell(&table, "%s", value_get(row, *key) ? format_in_unit(number_of(row, *key), unit).text : "");
        columns_cell(&table, "%s", value_get_text(row, name_key, ""));
    }
    columns_text(&table, out);
    if (list->children.count > ROWS_SHOWN)
        text_printf(out, "  and %d more, which --json lists\n", list->children.count - ROWS_SHOWN);
}

void comparison_text(const struct value *comparison, struct text *out)
{
    const struct value *runs[] = {value_find(comparison, "runs.0"), value_find(comparison, "runs.1")};
    const struct value *causes = value_get(comparison, "causes"), *parts = value_get(comparison, "parts");
    const char *measure = value_get_text(comparison, "measure", NULL);
    double first_s = number_of(runs[0], "time_s"), second_s = number_of(runs[1], "time_s");
    struct time_unit unit = time_unit_for(fmax(first_s, second_s));
    for (int32_t side = 0; side < 2; side++) {
        const struct value *run = runs[side];
        text_printf(
            out, "%-7s %s (run %.0f): %s%s %s%s%s%s\n", side ? "second" : "first", value_get_text(run, "name", ""),
            number_of(run, "run_id"), measure ? measure : value_get_text(run, "outcome", ""), measure ? "" : " at",
            format_in_unit(number_of(run, "time_s"), unit).text, value_get(run, "cause") ? ", " : "",
            value_get_text(run, "cause", ""), value_get(run, "fits_memory") ? ", but does not fit in memory" : "");
    }
    if (!measure) {
        text_printf(out,
                    "\nOnly runs that did their work have times to compare; `podsim analyze` says why one did not.\n");
        return;
    }
    if (first_s > 0 && second_s != first_s)
        text_printf(out, "\nThe second takes %.1f%% %s.\n", 100 * fabs(second_s / first_s - 1),
                    second_s > first_s ? "longer" : "less time");
    else if (second_s == first_s)
        text_printf(out, "\nThey take the same time.\n");
    if (causes->children.count) {
        text_printf(out, "\nBy setting\n");
        show_differences(causes, "change", first_s, unit, out);
    }
    if (parts->children.count) {
        text_printf(out, "\nBy where the time goes (%s)\n", value_get_text(comparison, "parts_by", ""));
        show_differences(parts, "part", first_s, unit, out);
    }
}

#include "analysis/plan_text.h"

#include "analysis/columns.h"
#include "analysis/fields.h"
#include "base/json.h"

/* Such as "tp pp dp (linear)", without the axes that have one member. Empty for the default. */
static const char *placement_text(struct arena *arena, const struct value *layout)
{
    const struct value *placement = value_get(layout, "placement");
    struct text text = {.arena = arena};
    if (!placement)
        return "";
    VEC_EACH(axis, &value_get(placement, "order")->children)
        if (number_of(layout, (*axis)->text) > 1)
            text_printf(&text, "%s ", (*axis)->text);
    text_printf(&text, "(%s)", value_get_text(placement, "policy", ""));
    return text.data;
}

static void add_table(const struct value *layouts, struct text *out)
{
    static const char *const degrees[] = {"rollout_chips", "rollout_tp", "rollout_ep", "tp", "cp", "dp", "pp",
                                          "vpp",           "ep",         "micro_batch"};
    static const char *const choices[] = {"sharding", "recompute"};
    static const char *const figures[] = {"step time", "vs best", "MFU", "memory"};
    struct columns table = {.arena = out->arena};
    for (size_t i = 0; i < COUNT_OF(degrees); i++)
        columns_add(&table, degrees[i], false);
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        columns_add(&table, choices[i], true);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        columns_add(&table, figures[i], false);
    columns_add(&table, "placement", true);
    double best_s = number_of(layouts->children.items[0], "step_time_s");
    VEC_EACH(layout, &layouts->children) {
        for (size_t i = 0; i < COUNT_OF(degrees); i++)
            columns_cell(
                &table, "%s",
                value_get(*layout, degrees[i]) ? arena_printf(out->arena, "%.0f", number_of(*layout, degrees[i])) : "");
        for (size_t i = 0; i < COUNT_OF(choices); i++)
            columns_cell(&table, "%s", value_get_text(*layout, choices[i], ""));
        columns_cell(&table, "%s", format_in_unit(number_of(*layout, "step_time_s"), time_unit_for(best_s)).text);
        columns_cell(&table, "%.3fx", best_s > 0 ? number_of(*layout, "step_time_s") / best_s : 1);
        columns_cell(&table, "%.1f%%", 100 * number_of(*layout, "mfu"));
        columns_cell(&table, "%s", bytes_of(*layout, "peak_memory_bytes").text);
        columns_cell(&table, "%s", placement_text(out->arena, *layout));
    }
    columns_text(&table, out);
}

static void add_sets(const struct value *layout, struct text *out)
{
    const struct value *set = value_get(layout, "set");
    for (int32_t i = 0; i < set->children.count; i++) {
        const struct value *value = set->children.items[i];
        text_printf(out, "%s--set %s=", i == 0 ? "  " : i % 3 == 0 ? " \\\n  " : " ", value->key);
        const char *quote = value->kind == VALUE_MAP ? "'" : "";
        text_printf(out, "%s", value->kind == VALUE_TEXT ? value->text : quote);
        if (value->kind != VALUE_TEXT)
            value_to_json(value, false, out);
        text_printf(out, "%s", quote);
    }
    text_printf(out, "\n");
}

static void add_counts(const struct value *search, const struct value *layouts, struct text *out)
{
    static const char *const fates[][2] = {{"simulated", "simulated"},
                                           {"too_large", "ruled out: too large for memory"},
                                           {"too_slow", "ruled out: the lower bound is above the last listed"},
                                           {"untried", "not tried: the search reached its --time-limit or --limit"}};
    text_printf(out, "\nOf %s layout%s:\n", count_of(search, "layouts").text,
                number_of(search, "layouts") == 1 ? "" : "s");
    for (size_t i = 0; i < COUNT_OF(fates); i++)
        if (number_of(search, fates[i][0]) > 0)
            text_printf(out, "  %9s %s\n", count_of(search, fates[i][0]).text, fates[i][1]);
    if (number_of(search, "failed") > 0)
        text_printf(out, "  %9s failed to run. The first: %s\n", count_of(search, "failed").text,
                    value_get_text(search, "first_failure", ""));
    if (number_of(search, "placements") + number_of(search, "placements_untried") > 0)
        text_printf(out, "Other placements of those listed: %s tried, and %s left untried.\n",
                    count_of(search, "placements").text, count_of(search, "placements_untried").text);
    if (!value_get(search, "untried_bound_s") || layouts->children.count == 0)
        return;
    double bound_s = number_of(search, "untried_bound_s"),
           best_s = number_of(layouts->children.items[0], "step_time_s");
    text_printf(out, "No untried layout can take less than %s, so ", format_seconds(bound_s).text);
    if (bound_s >= best_s)
        text_printf(out, "the first listed is the fastest; the rest of the list may lack some.\n");
    else
        text_printf(out, "the fastest of all saves at most %.1f%% on the first listed.\n",
                    100 * (1 - bound_s / best_s));
}

void plan_text(const struct value *plan, struct text *out)
{
    const struct value *layouts = value_get(plan, "layouts"), *smallest = value_get(plan, "smallest");
    text_printf(out, "%s on %s chip%s, with %s each\n\n", value_get_text(plan, "name", ""),
                count_of(plan, "chips").text, number_of(plan, "chips") == 1 ? "" : "s",
                bytes_of(plan, "capacity_bytes").text);
    if (layouts->children.count > 0) {
        add_table(layouts, out);
        text_printf(out, "\nTo run the first:\n");
        add_sets(layouts->children.items[0], out);
    } else if (number_of(value_get(plan, "search"), "untried") > 0) {
        text_printf(
            out,
            "No layout was found within the limit. Raise --time-limit, or narrow the search with --vary.\n"
            "Skew, jitter and faults make a large job slow to simulate: plan without them, and run the best few.\n");
    } else if (smallest) {
        text_printf(out,
                    "No layout was found that fits and completes. The least that one too large needs is %s a chip:\n",
                    bytes_of(smallest, "peak_memory_bytes").text);
        add_sets(smallest, out);
    } else {
        text_printf(out, "No layout was found that completes.\n");
    }
    add_counts(value_get(plan, "search"), layouts, out);
    VEC_EACH(note, &value_get(plan, "notes")->children)
        text_printf(out, "Note: %s.\n", (*note)->text);
}

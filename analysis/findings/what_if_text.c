/* The changes that were tried on a run, as text for people. */
#include "analysis/columns.h"
#include "analysis/fields.h"
#include "analysis/findings/findings.h"
#include "base/json.h"

enum { ROWS_SHOWN = 10 };
static const double gain_shown = 0.005;

static bool helps(const struct value *advice, const struct value *last)
{
    const struct value *fits = value_get(advice, "fits_memory"), *last_fits = value_get(last, "fits_memory");
    bool makes_it_fit = fits && last_fits && fits->number > last_fits->number;
    return makes_it_fit || value_get_number(advice, "gain", 1) >= gain_shown;
}

static void add_row(struct columns *table, const struct value *advice, const char *time_key, struct time_unit unit)
{
    double cost_usd = number_of(advice, "extra_cost_usd");
    columns_cell(table, "%s",
                 value_get(advice, "gain") ? arena_printf(table->arena, "%.1f%%", 100 * number_of(advice, "gain"))
                                           : "completes");
    columns_cell(table, "%s",
                 value_get(advice, "goodput") && !value_get(advice, "step_time_s")
                     ? ""
                     : format_in_unit(number_of(advice, time_key), unit).text);
    columns_cell(table, "%s",
                 value_get(advice, "goodput") ? arena_printf(table->arena, "%.2f%%", 100 * number_of(advice, "goodput"))
                                              : "");
    columns_cell(table, "%s%s",
                 cost_usd > 0   ? "+$"
                 : cost_usd < 0 ? "-$"
                                : "",
                 cost_usd != 0 ? format_count(llround(fmin(fabs(cost_usd), 9e18))).text : "");
    columns_cell(table, "%s", value_get_text(advice, "change", ""));
}

static void show_command(const struct value *set, const char *address, struct text *out)
{
    text_printf(out, "\nTo run the first:\n  podsim run ");
    text_append_shell(out, address);
    VEC_EACH(value, &set->children) {
        struct text word = {.arena = out->arena};
        text_printf(&word, "%s=", (*value)->key);
        if ((*value)->kind == VALUE_TEXT)
            text_printf(&word, "%s", (*value)->text);
        else
            value_to_json(*value, false, &word);
        text_printf(out, " --set ");
        text_append_shell(out, word.data);
    }
    text_printf(out, "\n");
}

void what_if_text(const struct value *list, const char *address, struct text *out)
{
    int32_t count = list->children.count, shown = 0;
    text_printf(out, "\nWhat to change\n");
    while (shown < MIN(count, ROWS_SHOWN) && helps(list->children.items[shown], list->children.items[count - 1]))
        shown++;
    const char *time_key = shown && value_get(list->children.items[0], "goodput") ? "step_time_s" : "time_s";
    struct columns table = {.arena = out->arena};
    const char *const headings[] = {"gain", *time_key == 's' ? "step" : "time", "goodput", "network cost"};
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        columns_add(&table, headings[i], false);
    columns_add(&table, "change, each alone", true);
    for (int32_t i = 0; i < shown; i++)
        add_row(&table, list->children.items[i], time_key, time_unit_for(number_of(list->children.items[0], time_key)));
    if (shown)
        columns_text(&table, out);
    if (!count)
        text_printf(out, "  No change that was tried helps.\n");
    else if (shown < count)
        text_printf(out, "  %s %d that --json lists gain%s less%s.\n", shown ? "The other" : "The", count - shown,
                    count - shown == 1 ? "s" : "", shown < ROWS_SHOWN ? " than 0.5%" : "");
    if (shown)
        show_command(value_get(list->children.items[0], "set"), address, out);
}

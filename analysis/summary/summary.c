#include "analysis/summary/summary.h"

#include "base/value_tree.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void summary_row(struct text *out, const char *label, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_printf(out, "  %-22s %s\n", label, text);
}

static void write_heading(const struct value *summary, struct text *out)
{
    const char *outcome = value_get_text(summary, "outcome", "");
    text_printf(out, "%s", value_get_text(summary, "name", "run"));
    if (value_get(summary, "case"))
        text_printf(out, " (%s)", value_get_text(summary, "case", ""));
    text_printf(out, ": %s %s %s\n", outcome, strcmp(outcome, "completed") == 0 ? "in" : "at",
                seconds_of(summary, "time_s").text);
    if (!value_get(summary, "chips"))
        return;
    struct text system = {.arena = out->arena};
    double chips = number_of(summary, "chips");
    if (value_get(summary, "system"))
        text_printf(&system, "%s, ", value_get_text(summary, "system", ""));
    if (value_get_number(summary, "ranks", chips) < chips)
        text_printf(&system, "%s of ", count_of(summary, "ranks").text);
    summary_row(out, "system", "%s%s chip%s, library %s", system.data ? system.data : "",
                count_of(summary, "chips").text, chips == 1 ? "" : "s", value_get_text(summary, "library", "ideal"));
}

static void write_network(const struct value *summary, struct text *out)
{
    const struct value *link = value_find(summary, "busiest_links.0");
    if (link || number_of(summary, "messages") > 0)
        text_printf(out, "\nNetwork\n");
    if (link)
        summary_row(out, "busiest link", "%s to %s in tier %.0f: %s, %.1f%% of what it could carry",
                    value_get_text(link, "src", ""), value_get_text(link, "dst", ""), number_of(link, "tier"),
                    format_bytes(number_of(link, "bytes")).text, 100 * number_of(link, "utilization"));
    if (value_get_number(summary, "shortcuts", false) != 0)
        summary_row(out, "messages", "%s, of which %s were simulated; exact shortcuts gave the rest",
                    count_of(summary, "messages").text, count_of(summary, "simulated_messages").text);
    else if (number_of(summary, "messages") > 0)
        summary_row(out, "messages", "%s, all simulated", count_of(summary, "messages").text);
}

void summary_text(const struct value *summary, struct text *out)
{
    write_heading(summary, out);
    const struct value *notes = value_get(summary, "notes");
    if (notes)
        VEC_EACH(note, &notes->children)
            summary_row(out, "note", "%s", (*note)->text);
    summary_diagnosis(summary, out);
    summary_collective(summary, out);
    summary_traffic(summary, out);
    summary_training(summary, out);
    summary_rollout(summary, out);
    summary_trace(summary, out);
    summary_jobs(summary, out);
    summary_facility(summary, out);
    summary_campaign(summary, out);
    write_network(summary, out);
}

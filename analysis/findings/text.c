/* An analysis as text for people. */
#include "analysis/campaign.h"
#include "analysis/fields.h"
#include "analysis/findings/findings.h"

#include <string.h>

enum { WIDTH = 100, INDENT = 5, CAUSES_SHOWN = 10 };

static void paragraph(struct text *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (length > WIDTH - INDENT) {
            size_t space = WIDTH - INDENT;
            while (space > 0 && text[space] != ' ')
                space--;
            length = space ? space : strcspn(text, " \n");
        }
        text_printf(out, "%*s%.*s\n", INDENT, "", (int)length, text);
        text += length + (text[length] != '\0');
    }
}

static void show_finding(const struct value *finding, int32_t index, struct text *out)
{
    const char *cause = value_get_text(finding, "cause", NULL);
    text_printf(out, "%s%3d. %s%s%s%s: %s", index ? "\n" : "", index + 1, value_get_text(finding, "kind", ""),
                cause ? " (" : "", cause ? cause : "", cause ? ")" : "", value_get_text(finding, "place", ""));
    double share = value_get_number(finding, "share", -1);
    if (share >= 1)
        text_printf(out, ", costs the whole run");
    else if (share >= 0.0005)
        text_printf(out, ", costs %s%s (%.1f%%)",
                    strcmp(value_get_text(finding, "cost_from", ""), "rerun") ? "about " : "",
                    seconds_of(finding, "cost_s").text, 100 * share);
    else if (share >= 0)
        text_printf(out, ", hardly delays this run");
    text_printf(out, "\n");
    paragraph(out, value_get_text(finding, "explanation", ""));
    if (value_get(finding, "start_s"))
        paragraph(out, arena_printf(out->arena, "When: from %s to %s.", seconds_of(finding, "start_s").text,
                                    seconds_of(finding, "end_s").text));
    if (value_get(finding, "explained_by")) {
        int32_t root = (int32_t)number_of(finding, "explained_by");
        bool part = number_of(finding, "cost_s") < number_of(finding->parent->children.items[root], "cost_s");
        paragraph(out, arena_printf(out->arena, "This is %s finding %d.",
                                    part ? "part of the loss of" : "the same loss as", root + 1));
    }
    paragraph(out, arena_printf(out->arena, "Try: %s", value_get_text(finding, "advice", "")));
}

static void show_path(const struct value *path, struct text *out)
{
    const struct value *causes = value_get(path, "causes");
    text_printf(out, "\nCritical path\n");
    for (int32_t i = 0; i < MIN(causes->children.count, CAUSES_SHOWN); i++) {
        const struct value *cause = causes->children.items[i];
        const char *group = value_get_text(cause, "group", NULL);
        text_printf(
            out, "  %10s %6.1f%%  %s%s%s\n",
            format_in_unit(number_of(cause, "time_s"), time_unit_for(number_of(causes->children.items[0], "time_s")))
                .text,
            100 * number_of(cause, "share"), value_get_text(cause, "cause", ""), group ? " in " : "",
            group ? group : "");
    }
    if (causes->children.count > CAUSES_SHOWN)
        text_printf(out, "  and %d more, which --json lists\n", causes->children.count - CAUSES_SHOWN);
}

static void show_faults(const struct value *faults, struct text *out)
{
    if (faults->children.count)
        text_printf(out, "\nFaults\n");
    VEC_EACH(fault, &faults->children) {
        text_printf(out, "  %s: %s, from %s", value_get_text(*fault, "kind", ""), value_get_text(*fault, "target", ""),
                    seconds_of(*fault, "start_s").text);
        if (value_get_number(*fault, "end_s", -1) >= 0)
            text_printf(out, " to %s", seconds_of(*fault, "end_s").text);
        if (value_get_number(*fault, "times", 1) > 1)
            text_printf(out, ", %.0f times", value_get_number(*fault, "times", 1));
        text_printf(out, "\n");
        paragraph(out, value_get_text(*fault, "reach", ""));
    }
}

void findings_text(const struct value *analysis, const char *address, struct text *out)
{
    const struct value *findings = value_get(analysis, "findings"), *path = value_get(analysis, "critical_path");
    text_printf(out, "%s (run %.0f): %s at %s\n\n", value_get_text(analysis, "name", ""), number_of(analysis, "run_id"),
                value_get_text(analysis, "outcome", ""), seconds_of(analysis, "time_s").text);
    campaign_text(value_get(analysis, "campaign"), out);
    text_printf(out, "%s\n", findings->children.count ? "Findings, worst first" : "No findings.");
    for (int32_t i = 0; i < findings->children.count; i++)
        show_finding(findings->children.items[i], i, out);
    if (path)
        show_path(path, out);
    show_faults(value_get(analysis, "faults"), out);
    if (value_get(analysis, "what_if"))
        what_if_text(value_get(analysis, "what_if"), address, out);
    VEC_EACH(note, &value_get(analysis, "notes")->children)
        text_printf(out, "\n%s\n", (*note)->text);
}

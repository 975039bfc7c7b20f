/* The diagnosis of a run, and who was waiting for whom, as text. */
#include "analysis/summary/summary.h"
#include "base/ranks.h"

#include <string.h>

enum { CAUSES_SHOWN = 5, WAITS_SHOWN = 5 };

static const char *name_ranks(struct arena *arena, const struct value *list)
{
    int32_vec ranks = ranks_of_list(arena, list);
    return ranks.count ? ranks_phrase(arena, &ranks) : "no rank";
}

static void show_cause(const struct value *diagnosis, struct text *out)
{
    const char *group = value_get_text(diagnosis, "group", NULL);
    summary_row(out, "cause", "%s: %s%s%s", value_get_text(diagnosis, "cause", ""),
                name_ranks(out->arena, value_get(diagnosis, "ranks")), group ? ", in group " : "", group ? group : "");
    const struct value *other_side = value_get(diagnosis, "other_side");
    if (other_side && other_side->children.count)
        summary_row(out, "other side", "%s", name_ranks(out->arena, other_side));
    for (const char *line = value_get_text(diagnosis, "explanation", ""); *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");
        summary_row(out, "", "%.*s", (int)length, line);
        line += length;
    }
}

static const char *name_awaited(struct arena *arena, const struct value *wait)
{
    const struct value *awaited = value_get(wait, "waiting_for"), *mismatched = value_get(wait, "mismatched");
    if (awaited && awaited->children.count)
        return name_ranks(arena, awaited);
    return mismatched && mismatched->number != 0 ? "each other" : "the data";
}

static void show_waits(const struct value *waits, double total, struct text *out)
{
    for (int32_t i = 0; i < MIN(waits->children.count, WAITS_SHOWN); i++) {
        const struct value *wait = waits->children.items[i];
        summary_row(out, i ? "" : "waiting", "%s for %s, in %s", name_ranks(out->arena, value_get(wait, "ranks")),
                    name_awaited(out->arena, wait), value_get_text(wait, "call", ""));
    }
    if (total > WAITS_SHOWN)
        summary_row(out, "", "and %s more", format_count((int64_t)total - WAITS_SHOWN).text);
}

void summary_diagnosis(const struct value *summary, struct text *out)
{
    const struct value *verified = value_get(summary, "verified_results");
    if (verified)
        summary_row(out, "verified", "%s results, each against its definition",
                    format_count((int64_t)verified->number).text);

    const struct value *diagnoses = value_get(summary, "diagnoses"), *waits = value_get(summary, "waiting");
    int32_t count = diagnoses ? diagnoses->children.count : 0;
    for (int32_t i = 0; i < MIN(count, CAUSES_SHOWN); i++)
        show_cause(diagnoses->children.items[i], out);
    if (count > CAUSES_SHOWN)
        summary_row(out, "causes", "%s more; --json lists them all", format_count(count - CAUSES_SHOWN).text);
    if (waits)
        show_waits(waits, number_of(summary, "waiting_calls"), out);
}

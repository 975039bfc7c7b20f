#include "analysis/findings/evidence.h"

#include <gsl/gsl_statistics_double.h>

struct finding *findings_add(struct evidence *evidence, const char *kind, const char *cause)
{
    struct finding *finding = NEW(evidence->arena, struct finding);
    *finding = (struct finding){.kind = kind,
                                .cause = cause,
                                .where = value_create(evidence->arena, VALUE_MAP),
                                .details = value_create(evidence->arena, VALUE_MAP),
                                .nodes = {-1, -1}};
    VEC_PUSH(evidence->arena, &evidence->findings, finding);
    return finding;
}

int32_t findings_to_list(struct evidence *evidence, int32_t total, const char *plural)
{
    if (total > FINDINGS_OF_A_KIND_MAX)
        value_put_text(evidence->notes, NULL,
                       arena_printf(evidence->arena, "Of %s %s, the worst %d are listed.", format_count(total).text,
                                    plural, FINDINGS_OF_A_KIND_MAX));
    return MIN(total, FINDINGS_OF_A_KIND_MAX);
}

const char *name_numbers(struct arena *arena, const char *noun, const int32_vec *numbers)
{
    if (!numbers->count)
        return arena_printf(arena, "no %s", noun);
    return arena_printf(arena, "%s%s %s", noun, numbers->count > 1 ? "s" : "",
                        format_ranges(numbers->items, numbers->count).text);
}

double lower_median(double *values, int32_t count)
{
    return count ? gsl_stats_select(values, 1, (size_t)count, (size_t)(count - 1) / 2) : 0;
}

/* Each job's own summary, when several share a fabric. */
#include "analysis/summary/summary.h"

void summary_jobs(const struct value *summary, struct text *out)
{
    const struct value *jobs = value_get(summary, "jobs");
    if (!jobs || jobs->kind != VALUE_LIST)
        return;
    VEC_EACH(item, &jobs->children) {
        const struct value *job = *item;
        text_printf(out, "\nJob %s: %s on %s chips\n", value_get_text(job, "name", ""),
                    value_get_text(job, "workload", ""), count_of(job, "ranks").text);
        if (value_get(job, "time_s"))
            summary_row(out, "time", "%s, which is %.3g times the %s that it takes alone",
                        seconds_of(job, "time_s").text, value_get_number(job, "slowdown", 1),
                        seconds_of(job, "alone_time_s").text);
        summary_collective(job, out);
        summary_traffic(job, out);
        summary_training(job, out);
        summary_rollout(job, out);
    }
}

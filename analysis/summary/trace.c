/* The lines of a summary that describe a replayed trace. */
#include "analysis/summary/summary.h"

void summary_trace(const struct value *summary, struct text *out)
{
    double step_s = value_get_number(summary, "step_time_s", -1);
    double recorded_s = number_of(summary, "recorded_step_time_s");
    if (step_s < 0 || value_get(summary, "parallel"))
        return;
    if (recorded_s > 0)
        summary_row(out, "step", "%s, %+.1f%% on the recorded %s", format_seconds(step_s).text,
                    (step_s / recorded_s - 1) * 100, format_seconds(recorded_s).text);
    else
        summary_row(out, "step", "%s", format_seconds(step_s).text);
}

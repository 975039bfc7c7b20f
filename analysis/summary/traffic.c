/* The lines of a summary that describe a workload of bare messages. */
#include "analysis/summary/summary.h"

void summary_traffic(const struct value *summary, struct text *out)
{
    const struct value *map = value_get(summary, "traffic");
    if (!map)
        return;
    double messages = number_of(map, "messages");
    summary_row(out, "traffic", "%s in %s message%s", format_bytes(number_of(map, "bytes")).text,
                format_count((int64_t)messages).text, messages == 1 ? "" : "s");
    if (value_get(map, "bytes_per_s"))
        summary_row(out, "throughput", "%s, from the first start to the last arrival",
                    format_si(number_of(map, "bytes_per_s"), "B/s").text);
}

/* The lines of a summary that describe one collective. */
#include "analysis/summary/summary.h"

#include <string.h>

void summary_collective(const struct value *summary, struct text *out)
{
    const struct value *map = value_get(summary, "collective");
    if (!map)
        return;
    double ranks = number_of(map, "ranks");
    summary_row(out, "collective", "%s of %s over %s rank%s", value_get_text(map, "op", ""),
                format_bytes(number_of(map, "bytes")).text, format_count((int64_t)ranks).text, ranks == 1 ? "" : "s");
    const char *asked = value_get_text(map, "requested_algorithm", "auto"),
               *used = value_get_text(map, "algorithm", NULL);
    if (used && !strcmp(asked, "auto"))
        summary_row(out, "algorithm", "%s, picked by auto", used);
    else if (used && strncmp(used, asked, strlen(asked)) != 0)
        summary_row(out, "algorithm", "%s, which is what %s comes to here", used, asked);
    else if (used)
        summary_row(out, "algorithm", "%s", used);
    if (value_get(map, "within_tier"))
        summary_row(out, "reach", "the ranks share one domain of tier %.0f, so no later tier matters",
                    number_of(map, "within_tier"));
    double algorithm_rate = number_of(map, "algorithm_bytes_per_s"), bus_rate = number_of(map, "bus_bytes_per_s");
    if (algorithm_rate == 0)
        return;
    summary_row(out, "algorithm bandwidth", "%s (size / time)", format_si(algorithm_rate, "B/s").text);
    summary_row(out, "bus bandwidth", "%s (that times %.4g, as in nccl-tests)", format_si(bus_rate, "B/s").text,
                bus_rate / algorithm_rate);
}

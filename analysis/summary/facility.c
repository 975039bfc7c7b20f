/* The summary's lines on cooling and the control plane. */
#include "analysis/summary/summary.h"

static void add_cooling(const struct value *cooling, struct text *out)
{
    double throttled = number_of(cooling, "throttled_chips");
    double offline = number_of(cooling, "offline_chips");
    bool liquid = value_get(cooling, "peak_celsius");
    struct text line = {.arena = out->arena};
    if (liquid)
        text_printf(&line, "peak %.1f C (chip %.0f); ", number_of(cooling, "peak_celsius"),
                    number_of(cooling, "hottest_chip"));
    if (throttled > 0)
        text_printf(&line, "%s chip%s throttled, to as little as %.4g%% of the clock",
                    count_of(cooling, "throttled_chips").text, throttled > 1 ? "s" : "",
                    100 * value_get_number(cooling, "lowest_clock", 1));
    else
        text_printf(&line, "no chip throttled");
    if (offline > 0)
        text_printf(&line, "; %s taken offline", count_of(cooling, "offline_chips").text);
    summary_row(out, liquid ? "cooling" : "power", "%s", line.data);
}

void summary_facility(const struct value *summary, struct text *out)
{
    const struct value *cooling = value_get(summary, "cooling"), *control = value_get(summary, "control_plane");
    if (cooling)
        add_cooling(cooling, out);
    if (control)
        summary_row(out, "heartbeats", "%s of %s missed on a %s network; longest silence %s",
                    count_of(control, "missed_heartbeats").text, count_of(control, "heartbeats").text,
                    value_get_text(control, "network", ""), seconds_of(control, "longest_silence_s").text);
}

/* The text of a rollout, alone or in a GRPO step. */
#include "analysis/summary/summary.h"

static void add_layout(const struct value *rollout, const struct value *grpo, struct text *out)
{
    struct text line = {.arena = out->arena};
    text_printf(&line, "%s of tp %.0f", count_of(rollout, "engines").text, value_get_number(rollout, "tp", 1));
    for (const char *const *key = (const char *const[]){"ep", "pp", NULL}; *key; key++)
        if (value_get_number(rollout, *key, 1) > 1)
            text_printf(&line, ", %s %.0f", *key, value_get_number(rollout, *key, 1));
    if (grpo)
        text_printf(&line, ", %s on %s chips", value_get_text(grpo, "placement", ""), count_of(rollout, "chips").text);
    if (number_of(grpo, "max_staleness") > 0)
        text_printf(&line, ", with a staleness of up to %.0f", number_of(grpo, "max_staleness"));
    summary_row(out, "engines", "%s", line.data);
}

static void add_idle(const char *label, double idle_s, double step_s, const char *cause, struct text *out)
{
    if (idle_s > 0 && step_s > 0)
        summary_row(out, label, "%-9s %5.1f%%   %s", format_seconds(idle_s).text, 100 * idle_s / step_s, cause);
}

void summary_rollout(const struct value *summary, struct text *out)
{
    const struct value *rollout = value_get(summary, "rollout"), *grpo = value_get(summary, "grpo");
    if (!rollout)
        return;
    text_printf(out, "\nRollout\n");
    add_layout(rollout, grpo, out);
    if (value_get(rollout, "output_tokens_per_s"))
        summary_row(out, "throughput", "%s output tokens/s", count_of(rollout, "output_tokens_per_s").text);
    summary_row(out, "a rank's memory", "weights %s, KV cache %s at %s a token%s",
                bytes_of(rollout, "weights_bytes").text, bytes_of(rollout, "kv_cache_bytes").text,
                bytes_of(rollout, "kv_bytes_per_token").text,
                !grpo && value_get_number(summary, "fits_memory", 1) == 0 ? ": DOES NOT FIT" : "");
    summary_row(out, "batch", "up to %s sequences a replica; %s preemptions, with %s tokens prefilled again",
                count_of(rollout, "most_running").text, count_of(rollout, "preemptions").text,
                count_of(rollout, "recomputed_tokens").text);
    summary_row(out, "long tail", "the last tenth of the samples takes %.0f%% of a batch's time",
                100 * number_of(rollout, "tail_share"));
    double step_s = value_get_number(summary, "step_time_s", number_of(summary, "time_s"));
    bool apart = number_of(rollout, "chips") < number_of(summary, "ranks");
    add_idle("engines idle", number_of(rollout, "idle_s"), step_s,
             apart ? "waiting for the trainer, each other or tools" : "waiting for the slowest engine or for tools",
             out);
    if (apart)
        add_idle("trainer idle", number_of(grpo, "trainer_idle_s"), step_s, "waiting for samples and rewards", out);
}

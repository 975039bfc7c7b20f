/* What a rollout loses to its long tail and to a small KV cache, and what either side of a GRPO job loses waiting for
 * the other. These come from the run's summary, since a timeline does not tell which samples an iteration had. */
#include "analysis/findings/evidence.h"

#include "base/value_tree.h"

#include <math.h>

/* Some idleness is in the nature of a rollout, and of a job in two parts. */
#define IDLE_SHARE 0.2
/* Of the output tokens. A token is prefilled far more cheaply than it is decoded. */
#define RECOMPUTED_SHARE 0.1

static struct finding *add(struct evidence *evidence, const char *kind, const char *side, double cost_s,
                           const char *explanation, const char *advice)
{
    struct finding *finding = findings_add(evidence, kind, NULL);
    value_put_text(finding->where, "side", side);
    finding->place = arena_printf(evidence->arena, "the %s", side);
    finding->cost_ps = cost_s * 1e12;
    finding->explanation = explanation;
    finding->advice = advice;
    return finding;
}

/* The cost is the mean chip's idle time. */
static void find_idle_sides(struct evidence *evidence, const struct value *summary, double step_s, double steps)
{
    const struct value *grpo = value_get(summary, "grpo"), *rollout = value_get(summary, "rollout");
    double engines_s = value_get_number(rollout, "idle_s", 0), trainer_s = value_get_number(grpo, "trainer_idle_s", 0);
    double share = value_get_number(rollout, "chips", 0) / value_get_number(summary, "ranks", 1);
    bool both = fmin(engines_s, trainer_s) >= IDLE_SHARE * step_s, engines = engines_s > trainer_s;
    if (fmax(engines_s, trainer_s) < IDLE_SHARE * step_s)
        return;
    const char *explanation =
        arena_printf(evidence->arena, "In a step of %s the engines are idle for %s, and the trainer for %s.",
                     format_seconds(step_s).text, format_seconds(engines_s).text, format_seconds(trainer_s).text);
    add(evidence, "idle-side", engines ? "rollout" : "trainer", steps * (engines_s * share + trainer_s * (1 - share)),
        explanation,
        both      ? "Each side waits for the other: raise max_staleness so that they overlap, or colocate them."
        : engines ? "Give the trainer more of the chips, with a lower rollout.chips; `podsim plan` finds the split."
                  : "Give the engines more of the chips, with a higher rollout.chips; `podsim plan` finds the split.");
}

/* How the advice on a long tail begins: with what the run does not yet do to hide it. */
static const char *overlap_advice(const struct value *grpo, bool apart)
{
    if (!grpo)
        return "Lower";
    if (value_get_number(grpo, "max_staleness", 0) > 0)
        return "Let more batches run beside the tail, with a higher max_staleness; or lower";
    return apart ? "Let the next batch start beside the tail, with max_staleness; or lower"
                 : "Let the next batch start beside the tail, with rollout.chips and max_staleness; or lower";
}

void find_rollout_losses(struct evidence *evidence, const struct value *summary)
{
    const struct value *rollout = value_get(summary, "rollout");
    if (!value_get(rollout, "idle_s"))
        return;
    double steps = value_get_number(summary, "steps", 1),
           step_s = value_get_number(summary, "step_time_s", value_get_number(summary, "time_s", 0));
    double generation_s = value_get_number(value_find(summary, "grpo.phases"), "generation_s", step_s);
    double tail_share = value_get_number(rollout, "tail_share", 0);
    bool apart = value_get_number(rollout, "chips", 0) < value_get_number(summary, "ranks", 0);
    if (apart)
        find_idle_sides(evidence, summary, step_s, steps);
    if (tail_share * generation_s >= IDLE_SHARE * step_s)
        add(evidence, "long-tail", "rollout", steps * tail_share * generation_s,
            arena_printf(evidence->arena,
                         "The last tenth of the samples takes %.0f%% of a batch's time, in batches so small that "
                         "latency sets the pace.",
                         100 * tail_share),
            arena_printf(evidence->arena, "%s lengths.max, or make a token quicker with rollout.tp or fp8.",
                         overlap_advice(value_get(summary, "grpo"), apart)));
    double recomputed = value_get_number(rollout, "recomputed_tokens", 0),
           output = value_get_number(rollout, "output_tokens", 0);
    if (recomputed > RECOMPUTED_SHARE * output)
        add(evidence, "kv-cache-full", "rollout", 0,
            arena_printf(evidence->arena,
                         "The KV cache of %s a rank ran out %.0f times in a step, and %.3g tokens were prefilled "
                         "again, beside %.3g generated.",
                         format_si(value_get_number(rollout, "kv_cache_bytes", 0), "B").text,
                         value_get_number(rollout, "preemptions", 0), recomputed, output),
            "Make room for the cache: raise rollout.gpu_memory_utilization or rollout.tp, or use `kv_dtype: fp8`.")
            ->cost_unknown = true;
}

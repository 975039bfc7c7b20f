#include "models/workload/rl/rollout.h"

#include "models/workload/rl/engines.h"
#include "models/workload/rl/samples.h"

#include <math.h>

struct rollout_build {
    const struct engines *engines;
    double tail_share;
};

void rollout_describe(struct arena *arena, const struct rollout *rollout, struct workload *workload)
{
    if (rollout->tp > 1)
        VEC_PUSH(arena, &workload->groups, (struct rank_groups){"generation", rollout->tp, 1, .model_parallel = true});
    if (rollout_dp(rollout) > 1)
        VEC_PUSH(arena, &workload->groups,
                 (struct rank_groups){"generation-ep", rollout->ep, 1, GROUP_ALL_TO_ALL, .model_parallel = true});
}

bool rollout_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                   struct built_workload *built, struct error *error)
{
    const struct generation_job *settings = workload->settings;
    struct job *job = job_create(arena, workload->rank_count);
    struct engines *engines =
        engines_create(job, 0, &settings->model, &settings->samples, &settings->rollout, context, error);
    if (!engines)
        return false;
    const struct sample_batch *batch = engines_submit(engines, 0, true);
    VEC_EACH(engine, &engines->all)
        engine_run(engines, engine, NULL, INFINITY);
    for (int32_t rank = 0; rank < workload->rank_count; rank++)
        job->ranks.items[rank].program = engines->all.items[engines_index(engines, rank)].out.block;

    int32_t longest = 0;
    const int32_vec lengths = samples_lengths(arena, &settings->samples, context->seed, 0);
    VEC_EACH(length, &lengths)
        longest = MAX(longest, *length);
    struct rollout_build *build = NEW(arena, struct rollout_build);
    *build = (struct rollout_build){engines, engines_tail_share(engines, batch)};
    *built = (struct built_workload){job, build, !engines_fit_memory(engines, longest),
                                     .memory_bytes = engines_memory_bytes(engines, longest)};
    return true;
}

struct step_figures rollout_summarize(const struct workload *workload, const struct built_workload *built,
                                      const struct run_result *result, struct value *summary)
{
    const struct rollout_build *build = built->details;
    value_put_number(summary, "peak_memory_bytes", round(built->memory_bytes));
    value_put_bool(summary, "fits_memory", !built->exceeds_memory);
    struct value *report = value_put_map(summary, "rollout");
    engines_report(build->engines, 1, report);
    value_put_number(report, "tail_share", build->tail_share);
    const struct step_figures figures = {.exceeds_memory = built->exceeds_memory,
                                         .peak_memory_bytes = round(built->memory_bytes)};
    if (result->stop != STOP_COMPLETED || result->time_ps == 0)
        return figures;
    double idle_s = 0;
    for (int32_t rank = 0; rank < workload->rank_count; rank++)
        idle_s +=
            time_to_s(result->time_ps - result->ranks[rank]->end_ps + result->ranks[rank]->blocked_ps[ACCOUNT_OTHER]);
    value_put_number(report, "idle_s", idle_s / workload->rank_count);
    value_put_number(report, "output_tokens_per_s", build->engines->counts.output_tokens / time_to_s(result->time_ps));
    return figures;
}

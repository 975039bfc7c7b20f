/* The summary of a GRPO run. */
#include "models/workload/training/report.h"

#include "models/workload/rl/grpo.h"
#include "models/workload/rl/samples.h"
#include "models/workload/rl/step.h"

#include <math.h>

static const char *const phase_keys[PHASE_COUNT] = {"generation_s", "reward_s", "driver_s", "offload_s",
                                                    "reference_s",  "policy_s", "update_s", "weight_sync_s"};

/* The mean time of a step from one of its marks to the next. */
static double between_marks_s(const int64_vec *marks_ps, int32_t from, int32_t steps)
{
    int64_t total_ps = 0;
    for (int32_t mark = from; mark + 1 < marks_ps->count; mark += MARKS_IN_STEP)
        total_ps += marks_ps->items[mark + 1] - (mark < 0 ? 0 : marks_ps->items[mark]);
    return time_to_s(total_ps) / steps;
}

/* A phase ends when its last rank has left it. Engines are idle while they wait for tools; colocated ones also from
 * their own end to that of the slowest, and others whenever they wait for the trainer. */
static void report_times(const struct grpo_job *job, const struct run_result *result, struct value *report,
                         struct value *rollout)
{
    int32_t steps = job->grpo->training.steps, first_rank = job->engines->first_rank,
            rank_count = job->assembly->job->ranks.count;
    struct value *phases = value_put_map(report, "phases");
    double phase_s[PHASE_COUNT], idle_s = 0;
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        phase_s[phase] = between_marks_s(&result->marks_ps, (int32_t)phase, steps);
        phase_s[phase] += phase == PHASE_GENERATION ? between_marks_s(&result->marks_ps, -1, steps) : 0;
        value_put_number(phases, phase_keys[phase], phase_s[phase]);
    }
    for (int32_t rank = first_rank; rank < rank_count; rank++)
        idle_s += first_rank == 0
                      ? between_marks_s(&result->ranks[rank]->marks_ps, PHASE_GENERATION, steps) + job->tool_wait_s
                      : time_to_s(result->ranks[rank]->blocked_ps[ACCOUNT_OTHER]) / steps;
    value_put_number(report, "trainer_idle_s",
                     first_rank == 0 ? phase_s[PHASE_REWARD] : phase_s[PHASE_GENERATION] + phase_s[PHASE_REWARD]);
    value_put_number(rollout, "idle_s", idle_s / (rank_count - first_rank));
}

static void report_balance(const struct grpo_job *job, struct value *report)
{
    const struct grpo *grpo = job->grpo;
    double busy_s = 0, busiest_s = 0;
    VEC_EACH(engine, &job->engines->all) {
        busy_s += engine->busy_s / job->engines->all.count;
        busiest_s = MAX(busiest_s, engine->busy_s);
    }
    value_put_text(report, "placement", grpo->rollout.chips > 0 ? "disaggregated" : "colocated");
    value_put_number(report, "max_staleness", grpo->max_staleness);
    value_put_number(report, "sequences", samples_count(&grpo->samples));
    value_put_number(report, "mini_batches", (double)samples_count(&grpo->samples) / grpo->mini_batch);
    value_put_number(report, "longest", grpo->training.seq_len);
    value_put_number(report, "generation_tp", grpo->rollout.tp);
    value_put_number(report, "padding_waste", 1 - job->assembly->tokens / job->padded_tokens);
    value_put_number(report, "imbalance", job->most_padded_tokens * job->assembly->layout.dp / job->padded_tokens);
    value_put_number(report, "generation_imbalance", busy_s > 0 ? busiest_s / busy_s : 1);
    value_put_bool(report, "replicas_in_lockstep", job->trainer.in_lockstep);
    struct value *memory = value_put_map(report, "memory");
    value_put_number(memory, "rollout_bytes", round(job->memory.rollout));
    value_put_number(memory, "training_bytes", round(job->memory.training));
    value_put_number(memory, "refit_bytes", round(job->memory.refit));
}

struct step_figures grpo_summarize(const struct workload *workload, const struct built_workload *built,
                                   const struct run_result *result, struct value *summary)
{
    const struct grpo *grpo = workload->settings;
    const struct grpo_job *job = built->details;
    struct step_figures step = training_report(job->assembly, result, summary);
    step.peak_memory_bytes = round(built->memory_bytes);
    step.exceeds_memory = built->exceeds_memory;
    value_put_number(summary, "peak_memory_bytes", step.peak_memory_bytes);
    value_put_bool(summary, "fits_memory", !built->exceeds_memory);
    struct value *report = value_put_map(summary, "grpo"), *rollout = value_put_map(summary, "rollout");
    engines_report(job->engines, grpo->distinct_steps, rollout);
    value_put_number(rollout, "tail_share", job->tail_share);
    if (result->stop == STOP_COMPLETED)
        report_times(job, result, report, rollout);
    report_balance(job, report);
    if (!grpo->framework.fitted)
        value_put_text(value_put_list(summary, "notes"), NULL,
                       "the framework's overheads are fitted to runs on other chips, so the step's time is a rough "
                       "guess; see docs/accuracy-grpo.md");
    return step;
}

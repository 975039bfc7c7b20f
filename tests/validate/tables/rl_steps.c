/* rl_steps.csv: whole GRPO steps. */
#include "tests/validate/tables/errors.h"

#include <math.h>

/* No source gives the spread of its lengths. This is assumed for all. */
static const double length_sigma = 0.7;

static void write_scenario(struct draft *draft)
{
    const struct value *row = draft->row;
    double prompt = round(cell_number(row, "prompt_len_mean")), longest = prompt + cell_number(row, "response_len_max");
    draft_system(draft, cell(row, "chip"), cell_number(row, "chips"), 0);
    if (cell_is(row, "chip", "gb200") || cell_is(row, "chip", "gb300"))
        draft_set(draft, "system.domain=64");
    draft_set(draft, "workload={kind: grpo, group_size: %s, mini_batch: %s, prompt_length: %.0f}",
              cell(row, "samples_per_prompt"), cell(row, "train_global_batch"), prompt);
    draft_model(draft);
    draft_set(draft, "workload.lengths={mean: %g, sigma: %g, max: %.0f}",
              prompt + cell_number(row, "response_len_mean"), length_sigma, longest);
    draft_copy(draft, "workload",
               (const char *const[]){"framework", "prompts", "max_staleness", "sharding", "recompute", "dtype",
                                     "reference_model", NULL});
    draft_copy(draft, "workload.parallel", (const char *const[]){"tp", "pp", "cp", "ep", NULL});
    /* NeMo RL's recipes pack up to their cap on a sequence, and verl's up to that or 16,384 tokens. */
    draft_set(draft, "workload.micro_batch_tokens=%.0f",
              cell_is(row, "framework", "verl") ? MAX(longest, 16384) : longest);
    for (const char *const *key = (const char *const[]){"tp", "pp", "ep", "dtype", NULL}; *key; key++) {
        const char *value = cell(row, arena_printf(draft->reader.arena, "rollout_%s", *key));
        if (*value)
            draft_set(draft, "workload.rollout.%s=%s", *key, value);
    }
    if (cell_is(row, "placement", "disaggregated"))
        draft_set(draft, "workload.rollout.chips=%s", cell(row, "rollout_chips"));
}

static void predict(const struct value *row, const struct value *summary, struct value *cells)
{
    (void)row;
    const struct value *phases = value_find(summary, "grpo.phases");
    value_put_number(cells, "step_time_s", value_get_number(summary, "step_time_s", 0));
    value_put_number(cells, "generation_s", value_get_number(phases, "generation_s", 0));
    value_put_number(cells, "weight_sync_s", value_get_number(phases, "weight_sync_s", 0));
}

static bool judge(struct arena *arena, const comparison_vec *rows)
{
    return judge_by_chip(arena, rows, "framework", "step_time_s", 0.15);
}

const struct table_kind rl_steps_table = {
    .known_by = (const char *const[]){"framework", "samples_per_prompt", "rollout_chips", NULL},
    .measured = (const char *const[]){"step_time_s", "generation_s", "weight_sync_s", NULL},
    .write_scenario = write_scenario,
    .predict = predict,
    .judge = judge,
};

/* decode.csv: the output tokens a second of one serving engine. */
#include "tests/validate/tables/errors.h"

static void write_scenario(struct draft *draft)
{
    const struct value *row = draft->row;
    draft_system(draft, cell(row, "chip"), cell_number(row, "chips"), 0);
    draft_set(draft, "workload={kind: rollout, prompts: %s, prompt_length: %.0f, lengths: %.0f}", cell(row, "requests"),
              cell_number(row, "input_len"), cell_number(row, "input_len") + cell_number(row, "output_len"));
    draft_model(draft);
    draft_copy(draft, "workload.rollout", (const char *const[]){"engine", "tp", "pp", "ep", "dtype", "kv_dtype", NULL});
    /* The limit is that of the whole engine, whose replicas share it. */
    int64_t replicas =
        (int64_t)MAX(cell_number(row, "chips") / MAX(cell_number(row, "tp") * cell_number(row, "pp"), 1), 1);
    if (cell_number(row, "max_concurrency") > 0)
        draft_set(draft, "workload.rollout.max_num_seqs=%lld",
                  (long long)divide_up((int64_t)cell_number(row, "max_concurrency"), replicas));
}

static void predict(const struct value *row, const struct value *summary, struct value *cells)
{
    (void)row;
    value_put_number(cells, "output_tokens_per_s",
                     value_get_number(value_get(summary, "rollout"), "output_tokens_per_s", 0));
}

static bool judge(struct arena *arena, const comparison_vec *rows)
{
    return judge_by_chip(arena, rows, "engine", "output_tokens_per_s", 0.15);
}

const struct table_kind decode_table = {
    .known_by = (const char *const[]){"engine", "input_len", "output_len", "requests", NULL},
    .measured = (const char *const[]){"output_tokens_per_s", NULL},
    .write_scenario = write_scenario,
    .predict = predict,
    .judge = judge,
};

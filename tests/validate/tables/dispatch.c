/* dispatch.csv: one dispatch of tokens to experts, or one combine. */
#include "tests/validate/tables/errors.h"

static void write_scenario(struct draft *draft)
{
    const struct value *row = draft->row;
    double ranks = cell_number(row, "ranks"), nodes = ranks / cell_number(row, "chips_per_node");
    draft_system(draft, cell(row, "chip"), ranks, cell_number(row, "nic_gbps_per_chip"));
    draft_set(draft, "workload={kind: collective, op: all_to_all, dtype: %s, dispatch: {tokens: %s}}",
              cell(row, "dtype"), cell(row, "tokens_per_rank"));
    draft_copy(draft, "workload.dispatch", (const char *const[]){"hidden", "experts", "top_k", "mode", "phase", NULL});
    if (cell_number(row, "node_limit") > 0 && cell_number(row, "node_limit") < nodes) {
        draft_set(draft, "workload.dispatch.expert_groups=%g", nodes);
        draft_set(draft, "workload.dispatch.top_groups=%s", cell(row, "node_limit"));
    }
    /* Costs are those of the chip's usual kernels. Only MoRI's merge a token's copies in low-latency mode. */
    if (cell_is(row, "mode", "low-latency"))
        draft_set(draft, "runtime.library.low_latency_dispatch.merges=%s",
                  cell_is(row, "library", "mori") ? "true" : "false");
}

static bool judge(struct arena *arena, const comparison_vec *rows)
{
    error_groups kernels = {0};
    error_vec all = {0};
    VEC_EACH(row, rows) {
        if (!comparison_is_graded(row))
            continue;
        const char *name = arena_printf(arena, "%s, %s", cell(row->measured, "library"), cell(row->measured, "mode"));
        groups_add(arena, &kernels, name, comparison_error(row, "time_us"));
        VEC_PUSH(arena, &all, comparison_error(row, "time_us"));
    }
    groups_print(arena, "kernels", &kernels);
    return target_met("the median row", errors_quantile(arena, &all, 0.5), 0.15);
}

const struct table_kind dispatch_table = {
    .known_by = (const char *const[]){"mode", "phase", "tokens_per_rank", "top_k", NULL},
    .measured = (const char *const[]){"time_us", NULL},
    .write_scenario = write_scenario,
    .predict = predict_time_us,
    .judge = judge,
};

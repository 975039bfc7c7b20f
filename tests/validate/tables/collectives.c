/* collectives.csv: times of NCCL's collectives. */
#include "tests/validate/tables/errors.h"

#include <string.h>

static void write_scenario(struct draft *draft)
{
    const struct value *row = draft->row;
    int32_t ranks = (int32_t)cell_number(row, "ranks"), nodes = MAX((int32_t)cell_number(row, "nodes"), 1);
    int32_t used = (int32_t)divide_up(ranks, nodes), node_size = MAX(cell_is(row, "gpu", "gb200") ? 4 : 8, used);
    draft_system(draft, cell(row, "gpu"), nodes == 1 ? ranks : nodes * node_size, cell_number(row, "nic_gbps_per_gpu"));
    draft_copy(draft, "system", (const char *const[]){"domain", NULL});
    draft_set(draft, "workload={kind: collective, op: %s, size: %s}", cell(row, "op"), cell(row, "bytes"));
    for (int32_t rank = 0; nodes > 1 && used < node_size && rank < ranks; rank++)
        draft_set(draft, "workload.ranks.%d=%d", rank, rank / used * node_size + rank % used);
}

static void predict(const struct value *row, const struct value *summary, struct value *cells)
{
    (void)row;
    value_put_number(cells, "time_us", 1e6 * value_get_number(summary, "time_s", 0));
}

/* EFA and TCPXO have several times InfiniBand's latency, and no column tells of them. A table with no notes is of runs
 * that were not in the fit, and has looser targets. */
static bool judge(struct arena *arena, const comparison_vec *rows)
{
    error_groups series[2] = {0}; /* below 1 MiB, and from there up */
    bool fitted = false;
    VEC_EACH(row, rows) {
        const char *notes = cell(row->measured, "notes");
        fitted = fitted || *notes;
        if (!strstr(notes, "EFA") && !strstr(notes, "TCPXO"))
            groups_add(arena, &series[cell_number(row->measured, "bytes") >= 1 << 20], cell(row->measured, "series"),
                       comparison_error(row, "time_us"));
    }
    groups_print(arena, "series, below 1 MiB", &series[0]);
    groups_print(arena, "series, from 1 MiB", &series[1]);
    error_vec small = groups_means(arena, &series[0]), large = groups_means(arena, &series[1]);
    bool met = target_met("from 1 MiB, the median series", errors_quantile(arena, &large, 0.5), fitted ? 0.06 : 0.08);
    met &= target_met("from 1 MiB, nine series in ten", errors_quantile(arena, &large, 0.9), fitted ? 0.15 : 0.25);
    met &= target_met("below that, the median series", errors_quantile(arena, &small, 0.5), 0.2);
    return met;
}

const struct table_kind collectives_table = {
    .known_by = (const char *const[]){"gpu", "ranks", "nodes", "op", "bytes", NULL},
    .measured = (const char *const[]){"time_us", NULL},
    .write_scenario = write_scenario,
    .predict = predict,
    .judge = judge,
};

/* collectives.csv and more_collectives.csv: times of collectives, by series. */
#include "tests/validate/tables/errors.h"

#include <math.h>
#include <stdlib.h>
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

/* Groups that ran beside the one that was timed had links of their own, and are left out. */
static void write_sliced_scenario(struct draft *draft)
{
    const struct value *row = draft->row;
    const char *chip = cell(row, "chip"), *slice = cell(row, "slice");
    double ranks = cell_number(row, "ranks"), chips = 1, side = 0;
    for (char *end = (char *)slice; *end; end += *end != 0)
        chips *= side = strtod(end, &end);
    draft_system(draft, chip, fmax(ranks, chips), cell_number(row, "nic_gbps_per_chip"));
    if (*slice && !strncmp(chip, "tpu", 3))
        draft_slice(draft, slice);
    else if (*slice)
        draft_set(draft, "system.domain=%g", side);
    draft_set(draft, "workload={kind: collective, op: %s, size: %s, chips: %g}", cell(row, "op"), cell(row, "bytes"),
              ranks);
}

void predict_time_us(const struct value *row, const struct value *summary, struct value *cells)
{
    (void)row;
    value_put_number(cells, "time_us", 1e6 * value_get_number(summary, "time_s", 0));
}

/* The series' mean errors below 1 MiB, and from there up. EFA and TCPXO have several times InfiniBand's latency, and no
 * column tells of them. */
static void sum_up(struct arena *arena, const comparison_vec *rows, error_vec *small, error_vec *large)
{
    error_groups series[2] = {0};
    VEC_EACH(row, rows) {
        const char *notes = cell(row->measured, "notes");
        if (!strstr(notes, "EFA") && !strstr(notes, "TCPXO"))
            groups_add(arena, &series[cell_number(row->measured, "bytes") >= 1 << 20], cell(row->measured, "series"),
                       comparison_error(row, "time_us"));
    }
    groups_print(arena, "series, below 1 MiB", &series[0]);
    groups_print(arena, "series, from 1 MiB", &series[1]);
    *small = groups_means(arena, &series[0]);
    *large = groups_means(arena, &series[1]);
}

/* A table with no notes is of runs that were not in the fit, and has looser targets. */
static bool judge(struct arena *arena, const comparison_vec *rows)
{
    bool fitted = false;
    VEC_EACH(row, rows)
        fitted = fitted || *cell(row->measured, "notes");
    error_vec small, large;
    sum_up(arena, rows, &small, &large);
    bool met = target_met("from 1 MiB, the median series", errors_quantile(arena, &large, 0.5), fitted ? 0.06 : 0.08);
    met &= target_met("from 1 MiB, nine series in ten", errors_quantile(arena, &large, 0.9), fitted ? 0.15 : 0.25);
    met &= target_met("below that, the median series", errors_quantile(arena, &small, 0.5), 0.2);
    return met;
}

static bool judge_more(struct arena *arena, const comparison_vec *rows)
{
    error_vec small, large;
    sum_up(arena, rows, &small, &large);
    bool met = target_met("from 1 MiB, the median series", errors_quantile(arena, &large, 0.5), 0.1);
    return target_met("below that, the median series", errors_quantile(arena, &small, 0.5), 0.25) && met;
}

const struct table_kind collectives_table = {
    .known_by = (const char *const[]){"gpu", "ranks", "nodes", "op", "bytes", NULL},
    .measured = (const char *const[]){"time_us", NULL},
    .write_scenario = write_scenario,
    .predict = predict_time_us,
    .judge = judge,
};

const struct table_kind more_collectives_table = {
    .known_by = (const char *const[]){"chip", "ranks", "slice", "op", "bytes", NULL},
    .measured = (const char *const[]){"time_us", NULL},
    .write_scenario = write_sliced_scenario,
    .predict = predict_time_us,
    .judge = judge_more,
};

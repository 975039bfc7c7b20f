/* Gathers lines into runs, and works out each run's op and ranks: from its text where that says, and otherwise from
 * how its columns relate. */
#include "scenarios/calibrate/nccl_log.h"

#include "base/map.h"
#include "scenarios/calibrate/nccl_line.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* An out-of-place time this many times the in-place one is a one-off stall, at sizes too small for a copy to matter. */
#define SPIKE_RATIO 1.4
enum { SPIKE_BYTES_MAX = 1 << 20, INFERRED_RANKS_MAX = 1 << 20 };

struct run {
    const char *program, *model;
    int32_t listed_ranks, launched_ranks, line;
    struct map hosts;
    VEC(struct result_row) rows;
};

struct log {
    struct arena *arena;
    const struct file *file;
    const struct log_hints *hints;
    benchmark_vec *benchmarks;
    text_vec *warnings;
    struct error *error;
};

#define FAIL_RUN(log, run, format, ...)                                                                                \
    FAIL((log)->error, "%s:%d: " format, (log)->file->path, (run)->line, __VA_ARGS__)

static const char *letters_of(struct arena *arena, const char *name)
{
    char *letters = arena_text(arena, name), *end = letters;
    for (; *name; name++)
        if (isalpha((unsigned char)*name))
            *end++ = (char)tolower((unsigned char)*name);
    *end = 0;
    return letters;
}

/* The op that a program's name ends with, or that a file's name contains; or -1. */
static int32_t op_in_name(struct arena *arena, const char *name, bool is_program)
{
    static const struct {
        const char *letters;
        enum call_op op;
    } known[] = {{"allreduce", CALL_ALL_REDUCE}, {"reducescatter", CALL_REDUCE_SCATTER}, {"allgather", CALL_ALL_GATHER},
                 {"alltoall", CALL_ALL_TO_ALL},  {"broadcast", CALL_BROADCAST},          {"sendrecv", CALL_SEND_RECV},
                 {"reduce", CALL_REDUCE}};
    const char *letters = letters_of(arena, name);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *found = strstr(letters, known[i].letters);
        if (found && (!is_program || !found[strlen(known[i].letters)]))
            return (int32_t)known[i].op;
    }
    return -1;
}

/* Such as alltoallv_perf, whose ranks send each peer another share. Its rows look like those of the even call. */
static bool is_uneven(const struct log *log, const struct run *run)
{
    int32_t uneven = 0;
    VEC_EACH(row, &run->rows)
        uneven += row->uneven;
    return 2 * uneven > run->rows.count ||
           strstr(run->program ? run->program : path_last_part(log->file->path), "alltoallv");
}

static bool rates_allow(const struct result_row *row, enum call_op op, int32_t ranks)
{
    double factor = call_bus_factor(op, ranks);
    return fabs(row->bus_rate - factor * row->algorithm_rate) <= 0.0051 * (1 + factor);
}

/* Whether such a run could have printed its largest row. */
static bool run_allows(const struct run *run, enum call_op op, int32_t ranks)
{
    const struct result_row *row = &run->rows.items[run->rows.count - 1];
    bool shared = op == CALL_REDUCE_SCATTER || op == CALL_ALL_GATHER || op == CALL_ALL_TO_ALL;
    return row->shares == (shared ? ranks : 1) && rates_allow(row, op, ranks);
}

/* The columns alone; -1 where they fit several ops. An all-to-all and a send have no in-place form to check. */
static int32_t op_by_columns(const struct result_row *row)
{
    bool no_in_place = row->checked && !row->in_place_checked;
    if (row->shares > 1) {
        if (row->reduces || row->has_root)
            return row->has_root ? -1 : CALL_REDUCE_SCATTER;
        return no_in_place ? CALL_ALL_TO_ALL : row->checked ? CALL_ALL_GATHER : -1;
    }
    if (row->has_root)
        return row->reduces ? CALL_REDUCE : CALL_BROADCAST;
    return no_in_place ? CALL_SEND_RECV : row->reduces ? CALL_ALL_REDUCE : -1;
}

static bool find_op(const struct log *log, const struct run *run, enum call_op *op)
{
    const struct result_row *row = &run->rows.items[run->rows.count - 1];
    int32_t found = log->hints->op;
    if (is_uneven(log, run))
        return FAIL_RUN(log, run, "%s",
                        "this is a run with uneven counts, such as alltoallv_perf's, which the log does not give; time "
                        "the even collective, as alltoall_perf does");
    if (found < 0 && run->program && (found = op_in_name(log->arena, run->program, true)) < 0)
        return FAIL_RUN(log, run, "podsim does not model %s_%s; give a log of all_reduce or another of its ops",
                        run->program, row->is_hccl ? "test" : "perf");
    if (found < 0 && !row->is_hccl)
        found = op_by_columns(row);
    if (found < 0)
        found = op_in_name(log->arena, path_last_part(log->file->path), false);
    if (found < 0 && row->shares > 1 && !row->has_root) {
        found = CALL_ALL_GATHER;
        VEC_PRINTF(log->arena, log->warnings,
                   "%s:%d: taken as all_gather; an all_to_all's columns look the same, so if it is one, add "
                   "--op all_to_all",
                   log->file->path, run->line);
    }
    *op = (enum call_op)found;
    return found >= 0 || FAIL_RUN(log, run, "%s", "the log does not say which collective it timed; add --op");
}

/* Its rows are the same for any number. */
static bool find_hccl_ranks(const struct log *log, const struct run *run, int32_t *ranks)
{
    *ranks = log->hints->ranks ? log->hints->ranks : run->launched_ranks;
    if (!*ranks)
        VEC_PUSH(log->arena, log->warnings,
                 arena_printf(
                     log->arena,
                     "%s:%d: hccl_test does not say how many ranks ran: taken as the system's %d; add --ranks if not",
                     log->file->path, run->line, *ranks = log->hints->likely_ranks));
    return (*ranks > 1 && *ranks <= INFERRED_RANKS_MAX) ||
           FAIL_RUN(log, run, "a run of %d ranks cannot be fitted; add --ranks", *ranks);
}

static bool find_ranks(const struct log *log, const struct run *run, enum call_op op, int32_t *ranks)
{
    if (run->rows.items[0].is_hccl)
        return find_hccl_ranks(log, run, ranks);
    int32_t stated = log->hints->ranks ? log->hints->ranks : run->listed_ranks, fewest = 0, most = 0;
    if (stated == 1)
        return FAIL_RUN(log, run, "%s", "this run has one rank, so it says nothing about the fabric");
    if ((*ranks = stated) && run_allows(run, op, stated))
        return true;
    for (int32_t count = 2; count <= INFERRED_RANKS_MAX; count++)
        if (run_allows(run, op, count)) {
            fewest = fewest ? fewest : count;
            most = count;
        }
    if (!fewest || log->hints->ranks)
        return FAIL_RUN(log, run, "its counts and bandwidths are not those of %s%s", call_op_names[op],
                        stated ? arena_printf(log->arena, " over %d ranks", stated) : "");
    /* A list of devices that was cut short gives too few. More means groups that ran side by side. */
    if (stated > most)
        return FAIL_RUN(log, run,
                        "it lists %d devices but times groups of %d; runs with NCCL_TESTS_SPLIT are not supported",
                        stated, most);
    *ranks = fewest == most ? fewest : log->hints->likely_ranks;
    return (*ranks >= fewest && *ranks <= most) ||
           FAIL_RUN(log, run, "%s", "the log does not say how many ranks ran; add --ranks");
}

static bool finish_run(const struct log *log, const struct run *run)
{
    struct benchmark benchmark = {.path = log->file->path, .line = run->line, .device = run->model};
    if (!find_op(log, run, &benchmark.op) || !find_ranks(log, run, benchmark.op, &benchmark.ranks))
        return false;
    benchmark.nodes = benchmark.ranks == run->listed_ranks ? (int32_t)run->hosts.count : 0;
    int32_t spikes = 0;
    VEC_EACH(row, &run->rows) {
        bool spike =
            row->bytes <= SPIKE_BYTES_MAX && row->in_place_s > 0 && row->time_s > SPIKE_RATIO * row->in_place_s;
        spikes += spike;
        if (!spike)
            VEC_PUSH(log->arena, &benchmark.rows, (struct measurement){row->bytes, row->time_s});
    }
    if (spikes)
        VEC_PRINTF(log->arena, log->warnings,
                   "%s: left out %d row%s that took over %g times as long out of place as in place", log->file->path,
                   spikes, spikes == 1 ? "" : "s", SPIKE_RATIO);
    if (benchmark.rows.count > 0)
        VEC_PUSH(log->arena, log->benchmarks, benchmark);
    return true;
}

/* A run ends where another's header starts, or where the sizes start again. */
static bool ends_run(const struct run *run, const struct nccl_line *line)
{
    if (run->rows.count == 0)
        return false;
    if (line->kind == LINE_RESULT)
        return line->result.bytes < run->rows.items[run->rows.count - 1].bytes;
    return line->kind == LINE_START || line->kind == LINE_DEVICE;
}

static void take_line(struct arena *arena, struct run *run, const struct nccl_line *line, int32_t number)
{
    if (line->kind == LINE_DEVICE) {
        run->listed_ranks = MAX(run->listed_ranks, line->device.rank + 1);
        run->model = line->device.model;
        *map_slot(arena, &run->hosts, hash_text(0, line->device.host)) = run;
    } else if (line->kind == LINE_RESULT) {
        run->line = run->rows.count ? run->line : number;
        VEC_PUSH(arena, &run->rows, line->result);
    }
}

bool nccl_log_read(struct arena *arena, const struct file *file, const struct log_hints *hints,
                   benchmark_vec *benchmarks, text_vec *warnings, struct error *error)
{
    const struct log log = {arena, file, hints, benchmarks, warnings, error};
    struct run run = {0};
    const char *announced = NULL; /* the program last named since the last row */
    int32_t before = benchmarks->count, number = 1, broken = 0, first_broken = 0, launched = 0;
    for (const char *text = file->data; *text; number++) {
        size_t length = strcspn(text, "\n");
        struct nccl_line line = nccl_line_parse(arena, text, length);
        if (ends_run(&run, &line)) {
            if (!finish_run(&log, &run))
                return false;
            run = line.kind == LINE_RESULT
                      ? (struct run){.listed_ranks = run.listed_ranks, .hosts = run.hosts, .model = run.model}
                      : (struct run){0};
        }
        if (line.kind == LINE_RESULT && run.rows.count == 0) {
            run.program = announced;
            run.launched_ranks = launched;
        }
        launched = line.kind == LINE_RESULT ? 0 : line.launched_ranks ? line.launched_ranks : launched;
        announced = line.kind == LINE_RESULT ? NULL : line.program ? line.program : announced;
        if (line.kind == LINE_BROKEN_RESULT && broken++ == 0)
            first_broken = number;
        take_line(arena, &run, &line, number);
        text += length + (text[length] != 0);
    }
    if (run.rows.count > 0 && !finish_run(&log, &run))
        return false;
    if (benchmarks->count == before)
        return broken
                   ? FAIL(error, "%s:%d: no row has a time in microseconds that agrees with its size and algbw",
                          file->path, first_broken)
                   : FAIL(error,
                          "%s: no nccl-tests results here, nor hccl_test's; a row reads like `1048576 262144 float sum "
                          "-1 27.37 "
                          "38.31 67.04 0`",
                          file->path);
    if (broken)
        VEC_PRINTF(arena, warnings, "%s:%d: left out %d row%s cut short or garbled", file->path, first_broken, broken,
                   broken == 1 ? "" : "s");
    return true;
}

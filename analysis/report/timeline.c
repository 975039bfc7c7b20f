/* The report's timeline. Ranks that did alike share one stored timeline. If the distinct ones hold too many operations,
 * some ranks stand for the rest; and if even those hold too many, short operations are merged. */
#include "analysis/report/parts.h"

enum {
    TIMELINES_MIN = 16, /* operations are merged rather than show fewer */
    LOAD_GROUPS_MAX = 1024,
    MERGED_KINDS_MAX = 8,
};

static const double ticks_max = 1e10;

struct timeline {
    int64_t id, op_count;
    int32_t shown; /* its place among those shown, from 1; or 0 */
};

struct selection {
    const struct report_run *run;
    VEC(struct timeline) timelines; /* by id */
    int32_vec timeline_of_rank;
    int32_vec shown;
    int64_t shown_ops;
    struct label *labels;
    int64_t label_count;
    int64_t tick_ps;
};

struct label {
    int32_t kind; /* equal for labels that are drawn alike */
    bool async, used;
};

static void load_timelines(struct selection *selection)
{
    const struct report_run *run = selection->run;
    STORE_EACH(rows, run->store, "SELECT timeline_id, op_count FROM timelines WHERE run_id = ?1 ORDER BY timeline_id",
               run->run_id)
        VEC_PUSH(run->arena, &selection->timelines,
                 (struct timeline){sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1), 0});
    STORE_EACH(rows, run->store, "SELECT timeline_id FROM rank_timelines WHERE run_id = ?1 ORDER BY rank",
               run->run_id) {
        int32_t timeline = sqlite3_column_int(rows, 0);
        if (timeline >= 0 && timeline < selection->timelines.count)
            VEC_PUSH(run->arena, &selection->timeline_of_rank, timeline);
    }
}

static void load_labels(struct selection *selection)
{
    const struct report_run *run = selection->run;
    VEC(struct label) labels = {0};
    STORE_EACH(rows, run->store,
               "SELECT dense_rank() OVER (ORDER BY account, kind = 'wait' OR account = 'other' AND "
               "kind IN ('compute', 'barrier')), async FROM op_labels "
               "WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32 ORDER BY id",
               run->run_id)
        VEC_PUSH(run->arena, &labels, (struct label){sqlite3_column_int(rows, 0), sqlite3_column_int(rows, 1), false});
    selection->labels = labels.items;
    selection->label_count = labels.count;
}

static void show_rank(struct selection *selection, int64_t rank, bool even_if_full)
{
    if (rank < 0 || rank >= selection->timeline_of_rank.count)
        return;
    int32_t id = selection->timeline_of_rank.items[rank];
    struct timeline *timeline = &selection->timelines.items[id];
    bool full = selection->shown_ops + timeline->op_count > selection->run->items_max;
    if (timeline->shown || (full && !even_if_full && selection->shown.count >= TIMELINES_MIN))
        return;
    VEC_PUSH(selection->run->arena, &selection->shown, id);
    timeline->shown = selection->shown.count;
    selection->shown_ops += timeline->op_count;
}

/* Notable ranks, the one that computes most, and then ever more closely spaced ones. */
static void choose_ranks(struct selection *selection)
{
    const struct report_run *run = selection->run;
    VEC_EACH(rank, &run->notable_ranks)
        show_rank(selection, *rank, selection->shown.count < run->items_max / 1000);
    show_rank(selection,
              store_integer(run->store,
                            "SELECT rank FROM ranks WHERE run_id = ?1 ORDER BY compute_s DESC, rank LIMIT 1",
                            run->run_id),
              true);
    int64_t count = selection->timeline_of_rank.count;
    for (int64_t parts = 1; parts < 2 * count; parts *= 2)
        for (int64_t part = 0; part < parts; part++)
            show_rank(selection, part * count / parts, false);
}

/* Operations of one kind, as one block. */
struct op_block {
    int64_t label, start_ps, duration_ps, count;
};

/* Short operations that wait to be merged: those that hold the rank, or those that do not. */
struct batch_of_ops {
    struct op_block blocks[MERGED_KINDS_MAX];
    int32_t count;
    int64_t start_ps;
};

struct op_writer {
    struct selection *selection;
    struct text *out;
    int64_t grain_ps; /* operations shorter than this are merged */
    int64_t last_tick;
    bool started;
    struct batch_of_ops batches[2];
};

/* Four numbers: the label, the start after the previous block's end, the length (-1 if it never ended), the count. */
static void write_block(struct op_writer *writer, struct op_block block)
{
    int64_t tick_ps = writer->selection->tick_ps, start = block.start_ps / tick_ps;
    int64_t length = block.duration_ps < 0 ? -1 : (block.start_ps + block.duration_ps) / tick_ps - start;
    text_printf(writer->out, "%s%lld,%lld,%lld,%lld", writer->started ? "," : "", (long long)block.label,
                (long long)(start - writer->last_tick), (long long)length, (long long)block.count);
    writer->selection->labels[block.label].used = true;
    writer->last_tick = start + MAX(length, 0);
    writer->started = true;
}

/* The kinds are laid end to end, so that each keeps its share of the time. */
static void flush(struct op_writer *writer, struct batch_of_ops *batch)
{
    for (int32_t i = 0; i < batch->count; i++) {
        batch->blocks[i].start_ps = batch->start_ps;
        batch->start_ps += batch->blocks[i].duration_ps;
        write_block(writer, batch->blocks[i]);
    }
    batch->count = 0;
}

static void add_op(struct op_writer *writer, struct op_block op)
{
    const struct label *labels = writer->selection->labels;
    struct batch_of_ops *batch = &writer->batches[labels[op.label].async];
    bool alone = op.duration_ps < 0 || op.duration_ps >= writer->grain_ps;
    if (alone || op.start_ps - batch->start_ps >= writer->grain_ps || batch->count == MERGED_KINDS_MAX)
        flush(writer, batch);
    if (alone) {
        write_block(writer, op);
        return;
    }
    if (!batch->count)
        batch->start_ps = op.start_ps;
    for (struct op_block *block = batch->blocks; block < batch->blocks + batch->count; block++) {
        if (labels[block->label].kind == labels[op.label].kind) {
            block->duration_ps += op.duration_ps;
            block->count++;
            return;
        }
    }
    batch->blocks[batch->count++] = op;
}

static sqlite3_stmt *query_ops(const struct report_run *run, const char *columns, const struct timeline *timeline)
{
    const char *sql = arena_printf(
        run->arena, "SELECT %s FROM timeline_rows WHERE run_id = ?1 AND timeline_id = %lld ORDER BY first_op, row_id",
        columns, (long long)timeline->id);
    return store_query(run->store, sql, run->run_id);
}

static void write_ops(struct selection *selection, const struct timeline *timeline, struct text *out)
{
    const struct report_run *run = selection->run;
    struct op_writer writer = {.selection = selection, .out = out};
    int64_t share = MAX(run->items_max / selection->shown.count, 64);
    if (selection->shown_ops > run->items_max && timeline->op_count > share) {
        /* By its last start, since a hang's long wait would make the grain too coarse. */
        sqlite3_stmt *last = query_ops(run, "max(start_ps)", timeline);
        while (store_next(run->store, last))
            writer.grain_ps = sqlite3_column_int64(last, 0) / (share / 4) + 1;
    }
    text_printf(out, "[");
    sqlite3_stmt *rows = query_ops(run, "label, start_ps, coalesce(duration_ps, -1)", timeline);
    while (store_next(run->store, rows)) {
        struct op_block op = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                              sqlite3_column_int64(rows, 2), 1};
        if (op.label >= 0 && op.label < selection->label_count)
            add_op(&writer, op);
    }
    flush(&writer, &writer.batches[0]);
    flush(&writer, &writer.batches[1]);
    text_printf(out, "]");
}

static void write_labels(const struct selection *selection, struct text *out)
{
    struct text used = {.arena = selection->run->arena};
    text_printf(&used, "SELECT id - (?1 << 32), kind, name, group_name, account, async, bytes FROM op_labels "
                       "WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32 AND id - (?1 << 32) IN (-1");
    for (int64_t label = 0; label < selection->label_count; label++)
        if (selection->labels[label].used)
            text_printf(&used, ",%lld", (long long)label);
    text_printf(&used, ")");
    report_query(selection->run, used.data, out);
}

/* How long the ranks compute, in groups of neighbours if they are many. */
static void write_load(const struct selection *selection, struct text *out)
{
    const struct report_run *run = selection->run;
    int32_t group = (selection->timeline_of_rank.count + LOAD_GROUPS_MAX - 1) / LOAD_GROUPS_MAX;
    report_query(run,
                 arena_printf(run->arena,
                              "SELECT min(rank), max(rank), min(compute_s), max(compute_s) FROM ranks "
                              "WHERE run_id = ?1 GROUP BY rank / %d ORDER BY 1",
                              group),
                 out);
}

void report_timeline(const struct report_run *run, struct text *out)
{
    struct selection selection = {.run = run, .tick_ps = 1};
    load_timelines(&selection);
    load_labels(&selection);
    if (!selection.timeline_of_rank.count || !selection.label_count) {
        text_printf(out, "null");
        return;
    }
    choose_ranks(&selection);
    const struct run_figures *figures = &run->stored->figures;
    double span_s = figures->campaign.healthy_run_s > 0 ? figures->campaign.healthy_run_s : figures->time_s;
    while (MIN(span_s, 1e7) * 1e12 / (double)selection.tick_ps > ticks_max)
        selection.tick_ps *= 10;

    text_printf(out, "{\"tick_s\":%g,\"distinct\":%d,\"of_rank\":[", (double)selection.tick_ps / 1e12,
                selection.timelines.count);
    VEC_EACH(id, &selection.timeline_of_rank)
        text_printf(out, "%s%d", id == selection.timeline_of_rank.items ? "" : ",",
                    selection.timelines.items[*id].shown - 1);
    text_printf(out, "],\"ops\":[");
    VEC_EACH(id, &selection.shown) {
        text_append(out, ",", id != selection.shown.items);
        write_ops(&selection, &selection.timelines.items[*id], out);
    }
    text_printf(out, "],\"labels\":");
    write_labels(&selection, out);
    text_printf(out, ",\"load\":");
    write_load(&selection, out);
    text_printf(out, "}");
}

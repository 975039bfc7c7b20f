/* A run as Chrome trace events, as Perfetto reads them: it keeps whole nanoseconds, wants the slices of one thread not
 * to overlap, and binds each end of a flow to the slice that is open at its time. */
#include "analysis/export/export.h"
#include "analysis/store/stored_job.h"
#include "base/json.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_OPS_MAX = 1000000,
    LINK_COUNTERS = 32,
    MACHINE_PID = 1,
    FIRST_RANK_PID = 2,
    HOST = -1, /* the stream of operations that are on none */
};

/* One thread of a rank. A stream has several where its operations overlap, as a batch's do. */
struct lane {
    int32_t stream;
    int64_t free_ns;
    const char *purpose;
};

struct layout {
    VEC(struct lane) lanes;
    int32_t *lane_of_op;
};

struct writer {
    const struct export_request *request;
    struct arena *arena;
    struct stored_job job;
    const char **label_fields; /* by label: its part of a slice, as JSON */
    struct layout *layouts;    /* by timeline */
    int32_t *first_tid;        /* by rank; 0 for one that is left out */
    member_vec *chosen;        /* by group */
    int64_t flows;
    struct text scratch;
};

static int64_t to_ns(const struct writer *writer, int64_t time_ps)
{
    return (time_ps == TIME_NEVER ? writer->job.end_ps : time_ps) / 1000;
}

static const char *quoted(struct writer *writer, const char *text)
{
    writer->scratch.length = 0;
    text_append_json(&writer->scratch, text ? text : "");
    return writer->scratch.data;
}

static const char *quoted_column(struct writer *writer, sqlite3_stmt *row, int column)
{
    return quoted(writer, (const char *)sqlite3_column_text(row, column));
}

/* The caller adds its own fields, and the closing brace. */
static FILE *begin_event(const struct writer *writer, char phase, int32_t pid, int32_t tid, int64_t time_ns)
{
    fprintf(writer->request->out, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03d", phase, pid, tid,
            time_ns / 1000, (int)(time_ns % 1000));
    return writer->request->out;
}

static void describe_labels(struct writer *writer)
{
    writer->label_fields = NEW_ARRAY(writer->arena, const char *, writer->job.labels.count);
    VEC_EACH(label, &writer->job.labels) {
        struct text text = {.arena = writer->arena};
        text_printf(&text, "\"name\":%s", quoted(writer, label->name));
        text_printf(&text, ",\"cat\":%s", quoted(writer, label->kind));
        text_printf(&text, ",\"args\":{\"account\":%s", quoted(writer, label->account));
        if (label_is_call(label))
            text_printf(&text, ",\"group\":%s,\"bytes\":%" PRId64, quoted(writer, label->group_name), label->bytes);
        writer->label_fields[label - writer->job.labels.items] = text.data;
    }
}

static const struct layout *layout_of(struct writer *writer, int32_t rank)
{
    const struct timeline *timeline = writer->job.ranks.items[rank].timeline;
    struct layout *layout = &writer->layouts[timeline - writer->job.timelines.items];
    if (layout->lane_of_op)
        return layout;
    layout->lane_of_op = NEW_ARRAY(writer->arena, int32_t, timeline->ops.count);
    VEC_PUSH(writer->arena, &layout->lanes, (struct lane){HOST, 0, "compute"});
    VEC_EACH(op, &timeline->ops) {
        const struct op_label *label = stored_label(&writer->job, op);
        int32_t lane = 0;
        while (lane < layout->lanes.count && (layout->lanes.items[lane].stream != label->stream ||
                                              layout->lanes.items[lane].free_ns > to_ns(writer, op->start_ps)))
            lane++;
        if (lane == layout->lanes.count)
            VEC_PUSH(writer->arena, &layout->lanes,
                     (struct lane){label->stream, 0, label_is_call(label) ? label->group_name : "compute"});
        layout->lanes.items[lane].free_ns = to_ns(writer, op->end_ps);
        layout->lane_of_op[op - timeline->ops.items] = lane;
    }
    return layout;
}

static FILE *begin_on_op(struct writer *writer, char phase, struct op_place place, int64_t time_ns)
{
    int32_t tid = writer->first_tid[place.rank] + layout_of(writer, place.rank)->lane_of_op[place.index];
    return begin_event(writer, phase, FIRST_RANK_PID + place.rank, tid, time_ns);
}

static void write_rank(struct writer *writer, int32_t rank)
{
    const struct stored_rank *stored = &writer->job.ranks.items[rank];
    const struct layout *layout = layout_of(writer, rank);
    int32_t pid = FIRST_RANK_PID + rank, tid = writer->first_tid[rank];
    fprintf(begin_event(writer, 'M', pid, tid, 0),
            ",\"name\":\"process_name\",\"args\":{\"name\":\"rank %d (chip %d)\"}}", rank, stored->chip);
    VEC_EACH(lane, &layout->lanes) {
        char *name = lane->stream == HOST ? arena_text(writer->arena, lane->purpose)
                                          : arena_printf(writer->arena, "stream %d: %s", lane->stream, lane->purpose);
        fprintf(begin_event(writer, 'M', pid, tid++, 0), ",\"name\":\"thread_name\",\"args\":{\"name\":%s}}",
                quoted(writer, name));
        arena_free(name);
    }
    VEC_EACH(op, &stored->timeline->ops) {
        const struct op_label *label = stored_label(&writer->job, op);
        struct op_place place = {rank, (int32_t)(op - stored->timeline->ops.items)};
        int64_t start_ns = to_ns(writer, op->start_ps), duration_ns = MAX(to_ns(writer, op->end_ps) - start_ns, 0);
        FILE *out = begin_on_op(writer, 'X', place, start_ns);
        fprintf(out, ",\"dur\":%" PRId64 ".%03d,%s", duration_ns / 1000, (int)(duration_ns % 1000),
                writer->label_fields[op->label]);
        int32_t partners;
        if (label->activity == ACTIVITY_SEND || label->activity == ACTIVITY_RECV)
            fprintf(out, ",\"peer\":%d", stored_partners(&writer->job, place, &partners)->rank);
        fputs(op->end_ps == TIME_NEVER ? ",\"unfinished\":true}}" : "}}", out);
    }
}

/* From the middle of one slice to the last nanosecond of another, so that each end is clear of its neighbours. */
static void write_flow(struct writer *writer, const char *name, struct op_place from, struct op_place to)
{
    const struct stored_op *source = stored_op_at(&writer->job, from), *target = stored_op_at(&writer->job, to);
    int64_t start_ns = to_ns(writer, source->start_ps), end_ns = to_ns(writer, target->end_ps) - 1;
    int64_t room_ns = MIN(to_ns(writer, source->end_ps), end_ns) - start_ns;
    if (target->end_ps == TIME_NEVER || room_ns < 2 || end_ns <= to_ns(writer, target->start_ps))
        return;
    writer->flows++;
    fprintf(begin_on_op(writer, 's', from, start_ns + room_ns / 2),
            ",\"cat\":\"flow\",\"name\":\"%s\",\"id\":%" PRId64 "}", name, writer->flows);
    fprintf(begin_on_op(writer, 'f', to, end_ns), ",\"cat\":\"flow\",\"name\":\"%s\",\"id\":%" PRId64 ",\"bp\":\"e\"}",
            name, writer->flows);
}

/* The first of these members to start the call after `after_ps` and last of all; or none. */
static struct op_place latest_of(const struct stored_job *job, struct op_place call, const member_vec *members,
                                 int64_t after_ps)
{
    struct op_place latest = {-1, -1};
    VEC_EACH(member, members) {
        struct op_place other = stored_counterpart(job, call, *member);
        int64_t start_ps = other.rank < 0 ? TIME_NEVER : stored_op_at(job, other)->start_ps;
        if (start_ps > after_ps && start_ps < stored_op_at(job, call)->end_ps) {
            latest = other;
            after_ps = start_ps;
        }
    }
    return latest;
}

/* An arrow from each send to its receive, and from a collective's last member to each that waited for it. */
static void write_flows(struct writer *writer, int32_t rank)
{
    const struct stored_job *job = &writer->job;
    const struct timeline *timeline = job->ranks.items[rank].timeline;
    VEC_EACH(op, &timeline->ops) {
        struct op_place call = {rank, (int32_t)(op - timeline->ops.items)};
        enum activity activity = stored_label(job, op)->activity;
        int32_t partners;
        if (activity == ACTIVITY_RECV) {
            struct op_place send = stored_counterpart(job, call, *stored_partners(job, call, &partners));
            if (send.rank >= 0 && writer->first_tid[send.rank])
                write_flow(writer, "message", send, call);
        } else if (activity == ACTIVITY_COLLECTIVE) {
            int32_t group = stored_group_of(job, call);
            struct op_place last = latest_of(job, call, &job->groups.items[group].distinct, op->start_ps);
            if (last.rank >= 0 && !writer->first_tid[last.rank])
                last = latest_of(job, call, &writer->chosen[group], stored_op_at(job, last)->start_ps - 1);
            if (last.rank >= 0)
                write_flow(writer, "last to start", last, call);
        }
    }
}

static int64_t column_ns(sqlite3_stmt *row, int column)
{
    return llround(fmin(fmax(sqlite3_column_double(row, column), 0), 9e9) * 1e9);
}

static bool is_chosen(const struct writer *writer, sqlite3_stmt *row, int column)
{
    int32_t rank = sqlite3_column_int(row, column);
    return sqlite3_column_type(row, column) == SQLITE_INTEGER && rank >= 0 && rank < writer->job.ranks.count &&
           writer->first_tid[rank];
}

/* Messages overlap freely, so they are async slices of their senders. */
static void write_messages(struct writer *writer)
{
    struct store *store = writer->request->store;
    sqlite3_stmt *row = store_query(store,
                                    "SELECT src, message_id, start_s, ifnull(end_s, (SELECT time_s FROM runs WHERE "
                                    "run_id = ?1)), 'to ' || dst, bytes FROM messages WHERE run_id = ?1",
                                    writer->request->run_id);
    while (!export_stopped(writer->request) && store_next(store, row))
        for (int end = 0; end < 2 && is_chosen(writer, row, 0); end++) {
            int32_t rank = sqlite3_column_int(row, 0);
            fprintf(begin_event(writer, end ? 'e' : 'b', FIRST_RANK_PID + rank, writer->first_tid[rank],
                                column_ns(row, 2 + end)),
                    ",\"cat\":\"message\",\"id2\":{\"local\":\"0x%llx\"},\"name\":%s,\"args\":{\"bytes\":%lld}}",
                    (unsigned long long)sqlite3_column_int64(row, 1), quoted_column(writer, row, 4),
                    sqlite3_column_int64(row, 5));
        }
}

static void write_count(struct writer *writer, int32_t pid, int64_t time_ns, const char *quoted_name, const char *unit,
                        double value)
{
    fprintf(begin_event(writer, 'C', pid, pid, time_ns), ",\"name\":%s,\"args\":{\"%s\":%.6g}}", quoted_name, unit,
            isfinite(value) ? value : 0);
}

static void write_link_counters(struct writer *writer)
{
    struct store *store = writer->request->store;
    const char *sql = arena_printf(
        writer->arena,
        "SELECT 'link ' || src || ' > ' || dst || ' #' || link_id, start_s, end_s, utilization, "
        "ifnull(lead(start_s) OVER (PARTITION BY link_id ORDER BY start_s) > end_s, 1) FROM link_usage "
        "WHERE run_id = ?1 AND link_id IN (SELECT link_id FROM (SELECT link_id, row_number() OVER (PARTITION BY tier "
        "ORDER BY (SELECT sum(busy_ps) FROM usage_rows WHERE id BETWEEN (?1 << 32) + first_row AND (?1 << 32) + "
        "last_row) DESC, link_id) AS place FROM link_series WHERE run_id = ?1 AND total_bytes > 0) WHERE place <= %d) "
        "ORDER BY link_id, start_s",
        LINK_COUNTERS);
    sqlite3_stmt *row = store_query(store, sql, writer->request->run_id);
    while (store_next(store, row)) {
        const char *name = quoted_column(writer, row, 0);
        write_count(writer, MACHINE_PID, column_ns(row, 1), name, "utilization", sqlite3_column_double(row, 3));
        if (sqlite3_column_int(row, 4))
            write_count(writer, MACHINE_PID, column_ns(row, 2), name, "utilization", 0);
    }
}

/* Of the links with the longest queues, and those that were paused longest. */
static void write_queue_counters(struct writer *writer)
{
    struct store *store = writer->request->store;
    sqlite3_stmt *row = store_query(
        store,
        "WITH totals AS (SELECT link_id, max(peak_bytes) AS peak, sum(paused_ps) AS paused FROM queue_rows WHERE "
        "run_id = ?1 GROUP BY 1) "
        "SELECT 'queue ' || src || ' > ' || dst || ' #' || link_id, start_s, end_s, peak_bytes, paused_s / (end_s - "
        "start_s), "
        "ifnull(lead(start_s) OVER (PARTITION BY link_id ORDER BY start_s) > end_s, 1) FROM queues JOIN links USING "
        "(run_id, link_id) "
        "WHERE run_id = ?1 AND (link_id IN (SELECT link_id FROM totals ORDER BY peak DESC, 1 LIMIT ?2) OR "
        "link_id IN (SELECT link_id FROM totals ORDER BY paused DESC, 1 LIMIT ?2)) ORDER BY link_id, start_s",
        writer->request->run_id);
    sqlite3_bind_int(row, 2, LINK_COUNTERS);
    while (store_next(store, row))
        for (int end = 0; end <= sqlite3_column_int(row, 5); end++) {
            const char *name = quoted_column(writer, row, 0);
            write_count(writer, MACHINE_PID, column_ns(row, 1 + end), name, "peak_bytes",
                        end ? 0 : sqlite3_column_double(row, 3));
            write_count(writer, MACHINE_PID, column_ns(row, 1 + end), name, "paused_share",
                        end ? 0 : sqlite3_column_double(row, 4));
        }
}

static void write_temperatures(struct writer *writer, int32_t rank)
{
    struct store *store = writer->request->store;
    sqlite3_stmt *row = store_query(store, "SELECT time_s, celsius FROM temperatures WHERE run_id = ?1 AND chip = ?2",
                                    writer->request->run_id);
    sqlite3_bind_int(row, 2, writer->job.ranks.items[rank].chip);
    while (store_next(store, row))
        write_count(writer, FIRST_RANK_PID + rank, column_ns(row, 0), "\"temperature\"", "celsius",
                    sqlite3_column_double(row, 1));
}

/* A campaign's events span weeks, and do not belong to the one step that is its timeline. */
static void write_events(struct writer *writer)
{
    struct store *store = writer->request->store;
    sqlite3_stmt *row = store_query(store,
                                    "SELECT e.time_s, kind || ': ' || target, e.detail FROM events e JOIN runs USING "
                                    "(run_id) WHERE run_id = ?1 AND NOT (json_valid(summary) AND "
                                    "json_type(summary, '$.campaign') IS NOT NULL)",
                                    writer->request->run_id);
    while (store_next(store, row)) {
        FILE *out = begin_event(writer, 'i', MACHINE_PID, MACHINE_PID, column_ns(row, 0));
        fprintf(out, ",\"s\":\"p\",\"cat\":\"event\",\"name\":%s", quoted_column(writer, row, 1));
        fprintf(out, ",\"args\":{\"detail\":%s}}", quoted_column(writer, row, 2));
    }
}

/* Every rank, if they fit. Otherwise evenly spaced ones among those with distinct timelines. */
static int32_vec default_ranks(struct writer *writer)
{
    const struct stored_job *job = &writer->job;
    int64_t all_ops = 0, distinct_ops = 0;
    VEC_EACH(rank, &job->ranks)
        all_ops += rank->timeline->ops.count;
    VEC_EACH(timeline, &job->timelines)
        distinct_ops += timeline->ops.count;
    int32_vec ranks = {0};
    for (int32_t rank = 0; all_ops <= DEFAULT_OPS_MAX && rank < job->ranks.count; rank++)
        VEC_PUSH(writer->request->store->arena, &ranks, rank);
    int64_t stride = MAX(divide_up(distinct_ops, DEFAULT_OPS_MAX), 1);
    for (int64_t index = 0; all_ops > DEFAULT_OPS_MAX && index < job->timelines.count; index += stride)
        VEC_PUSH(writer->request->store->arena, &ranks, job->timelines.items[index].first_rank);
    return ranks;
}

static void choose(struct writer *writer, const int32_vec *ranks)
{
    const struct stored_job *job = &writer->job;
    writer->layouts = NEW_ARRAY(writer->arena, struct layout, job->timelines.count);
    writer->first_tid = NEW_ARRAY(writer->arena, int32_t, job->ranks.count);
    writer->chosen = NEW_ARRAY(writer->arena, member_vec, job->groups.count);
    int32_t next_tid = FIRST_RANK_PID + job->ranks.count; /* apart from every pid */
    VEC_EACH(rank, ranks) {
        writer->first_tid[*rank] = next_tid;
        next_tid += layout_of(writer, *rank)->lanes.count;
        for (int32_t slot = 0; slot < job->ranks.items[*rank].memberships.count; slot++)
            VEC_PUSH(writer->arena, &writer->chosen[job->ranks.items[*rank].memberships.items[slot].group],
                     (struct member){*rank, slot});
    }
}

int32_vec export_perfetto(const struct export_request *request)
{
    struct writer writer = {.request = request, .arena = arena_create(request->store->arena)};
    writer.scratch.arena = writer.arena;
    stored_job_load(request->store, writer.arena, request->run_id, &writer.job);
    if (request->store->failed)
        return (int32_vec){0};
    int32_vec ranks = request->ranks.count ? request->ranks : default_ranks(&writer);
    describe_labels(&writer);
    choose(&writer, &ranks);
    fprintf(request->out,
            "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"ts\":0,\"name\":\"process_name\",\"args\":{\"name\":\"links and "
            "events\"}}",
            MACHINE_PID, MACHINE_PID);
    for (int32_t i = 0; i < ranks.count && !export_stopped(request); i++) {
        write_rank(&writer, ranks.items[i]);
        write_flows(&writer, ranks.items[i]);
        write_temperatures(&writer, ranks.items[i]);
    }
    write_messages(&writer);
    write_link_counters(&writer);
    write_queue_counters(&writer);
    write_events(&writer);
    fputs("\n]}\n", request->out);
    arena_destroy(writer.arena);
    return ranks;
}

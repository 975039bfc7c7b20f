/* Turns one rank's timeline into rows. A trace says that a stream or the host waited, but not for what, so dependencies
 * are inferred; none is ever made on work that had not yet ended in the recording. All time that the rank spent
 * waiting for a dependency or in a collective is taken out, and the rest is kept. */
#include "base/os/file.h"
#include "scenarios/import/kineto/kineto_timeline.h"

/* Work that starts this soon after other work ends, and later than it could have, was waiting for that. */
enum { WAKE_NS = 30000, LATE_NS = 10000 };

struct stream {
    int32_vec rows;
    int32_vec calls;       /* its rows that communicate */
    int32_t awaited_calls; /* how many of those some work has waited for */
    int32_t host_saw;      /* the host has waited for its rows before this one */
    int64_t busy_until_ns;
    int32_vec batch_streams;
};

struct thread {
    VEC(struct kineto_call) calls; /* made since it last launched a collective */
    int64_t call_end_ns;
    unsigned call_kinds; /* which of the nested events the last call has had */
    int32_t last_row;    /* the last compute that it launched, plus 1 */
    int32_t waits;       /* stream waits outside any call that no work has been made to follow */
};

struct maker {
    struct recording *recording;
    struct recorded_rank *rank;
    struct arena *scratch;
    struct stream *streams;
    int32_t stream_count;
    struct thread *threads;
    int64_t host_at_ns, host_owed_ns;
    int32_t gloo_stream;
};

static int64_t to_ps(int64_t ns)
{
    return MIN(MAX(ns, 0), RECORDING_PS_MAX / 1000) * 1000;
}

static int64_t end_of(const struct maker *maker, int32_t row)
{
    return maker->rank->rows.items[row].end_ns;
}

static void advance_host(struct maker *maker, int64_t to_ns)
{
    maker->host_owed_ns += MAX(to_ns - maker->host_at_ns, 0);
    maker->host_at_ns = MAX(maker->host_at_ns, to_ns);
}

static int32_t add_row(struct maker *maker, struct recorded_row recorded)
{
    recorded.row.host_ps = to_ps(maker->host_owed_ns);
    maker->host_owed_ns = 0;
    VEC_PUSH(maker->recording->arena, &maker->rank->rows, recorded);
    return maker->rank->rows.count - 1;
}

/* The stream's last row that had ended by then, or -1. */
static int32_t last_ended(const struct maker *maker, int32_t stream, int64_t time_ns)
{
    const int32_vec *rows = &maker->streams[stream].rows;
    int32_t low = PARTITION_POINT(at, 0, rows->count, end_of(maker, rows->items[at]) <= time_ns);
    return low ? rows->items[low - 1] : -1;
}

/* The row of any stream that ended last within the span, or -1. */
static int32_t last_ended_within(const struct maker *maker, int64_t after_ns, int64_t until_ns)
{
    int32_t last = -1;
    for (int32_t stream = 0; stream < maker->stream_count; stream++) {
        int32_t row = last_ended(maker, stream, until_ns);
        if (row >= 0 && end_of(maker, row) > after_ns && (last < 0 || end_of(maker, row) > end_of(maker, last)))
            last = row;
    }
    return last;
}

/* Makes `row` wait for `before`, unless that is -1 or implied. Moves `*ready_ns` on to its end. */
static void depend(struct maker *maker, struct trace_row *row, int32_t before, int64_t *ready_ns)
{
    if (before < 0)
        return;
    *ready_ns = MAX(*ready_ns, end_of(maker, before));
    int32_t stream = maker->rank->rows.items[before].row.stream;
    if (stream == row->stream || before < maker->streams[stream].host_saw)
        return;
    struct stream *other = &maker->streams[stream];
    while (other->awaited_calls < other->calls.count && other->calls.items[other->awaited_calls] <= before)
        other->awaited_calls++;
    if (row->stream == TRACE_HOST)
        other->host_saw = before + 1;
    if (!row->after.count || row->after.items[row->after.count - 1] != before)
        VEC_PUSH(maker->recording->arena, &row->after, before);
}

/* The last work on the thread's own stream that had ended by then. */
static int32_t own_work(const struct maker *maker, const struct thread *thread, int64_t time_ns)
{
    if (!thread->last_row)
        return -1;
    int32_t row = last_ended(maker, maker->rank->rows.items[thread->last_row - 1].row.stream, time_ns);
    return MIN(row, thread->last_row - 1);
}

static void on_block(struct maker *maker, const struct kineto_moment *moment)
{
    const struct kineto_event *event = moment->event;
    struct trace_row row = {.action = TRACE_WAIT, .stream = TRACE_HOST};
    int64_t from_ns = event->kind == KINETO_STEP ? event->end_ns : event->start_ns, free_ns = from_ns;
    if (event->kind == KINETO_STEP && maker->gloo_stream >= 0)
        depend(maker, &row, last_ended(maker, maker->gloo_stream, event->end_ns), &free_ns);
    for (int32_t stream = 0; event->kind == KINETO_SYNC_DEVICE && stream < maker->stream_count; stream++)
        depend(maker, &row, last_ended(maker, stream, event->end_ns), &free_ns);
    if (event->kind == KINETO_SYNC_STREAM)
        depend(maker, &row, own_work(maker, &maker->threads[moment->thread], event->end_ns), &free_ns);
    int64_t woken_ns = event->kind == KINETO_LAUNCH ? event->end_ns - WAKE_NS : from_ns;
    depend(maker, &row, last_ended_within(maker, woken_ns, event->end_ns), &free_ns);
    if (!row.after.count)
        return;
    advance_host(maker, from_ns);
    add_row(maker, (struct recorded_row){.row = row});
    maker->host_at_ns = MAX(maker->host_at_ns, free_ns);
}

static void fill_in(struct kineto_call *call, const struct kineto_call *from)
{
    call->op = call->op >= TORCH_COALESCED ? from->op : call->op;
    call->group = call->group < 0 ? from->group : call->group;
    call->peer = call->peer < 0 ? from->peer : call->peer;
    call->peer_in_group = call->peer_in_group < 0 ? from->peer_in_group : call->peer_in_group;
    call->splits = call->splits ? call->splits : from->splits;
    if (call->bytes < 0) {
        call->bytes = from->bytes;
        call->bytes_per_member = from->bytes_per_member;
    }
}

static void on_call(struct maker *maker, struct thread *thread, const struct kineto_event *event)
{
    unsigned kind = 1U << event->kind;
    if (thread->calls.count && event->start_ns <= thread->call_end_ns && !(thread->call_kinds & kind)) {
        fill_in(&thread->calls.items[thread->calls.count - 1], event->call);
        thread->call_kinds |= kind;
    } else if (event->call->op != TORCH_OTHER) {
        VEC_PUSH(maker->scratch, &thread->calls, *event->call);
        thread->call_end_ns = event->end_ns;
        thread->call_kinds = kind;
    }
}

/* Each stream wait is taken to be for the oldest collective that nothing has waited for yet. If that was still running
 * when this work started, the wait was for another stream's work, and is kept for later. */
static void await_calls(struct maker *maker, struct thread *thread, struct trace_row *row, int64_t start_ns,
                        int64_t *ready_ns)
{
    int32_t kept = 0;
    for (int32_t index = 0; thread->waits && index < maker->stream_count; index++) {
        struct stream *stream = &maker->streams[index];
        if (index == maker->gloo_stream)
            continue;
        int32_t first = stream->awaited_calls, end = MIN(first + thread->waits, stream->calls.count);
        while (stream->awaited_calls < end && end_of(maker, stream->calls.items[stream->awaited_calls]) <= start_ns)
            stream->awaited_calls++;
        if (stream->awaited_calls > first)
            depend(maker, row, stream->calls.items[stream->awaited_calls - 1], ready_ns);
        kept = MAX(kept, end - stream->awaited_calls);
    }
    thread->waits = kept;
}

static int32_t add_collective(struct maker *maker, struct recorded_row recorded, const struct kineto_call *call,
                              bool on_host)
{
    struct recording *recording = maker->recording;
    bool known = call->op <= CALL_BARRIER;
    recorded.row.action = TRACE_COLLECTIVE;
    recorded.row.op = known ? (enum call_op)call->op : CALL_BARRIER;
    recorded.row.bytes = !known ? -1 : call->op == CALL_BARRIER ? 0 : call->bytes;
    recorded.row.group = on_host ? recording_group(recording, (struct recorded_group){.name = "gloo", .on_host = true})
                                 : MAX(call->group, TRACE_WORLD);
    recorded.row.splits = call->op == CALL_ALL_TO_ALL ? call->splits : NULL;
    recorded.bytes_per_member = call->bytes_per_member;
    if (call->group < 0 || recording->groups.items[call->group].inferred)
        recording_flaw(recording, FLAW_NO_GROUP, "%s in %s", recorded.row.name, path_last_part(maker->rank->path));
    return add_row(maker, recorded);
}

/* A world rank, or -1. */
static int32_t peer_of(const struct maker *maker, const struct kineto_call *call)
{
    int32_t peer = call->peer;
    if (peer < 0 && call->group >= 0 && call->peer_in_group >= 0) {
        const int32_vec *ranks = &maker->recording->groups.items[call->group].ranks;
        if (call->group == TRACE_WORLD)
            peer = call->peer_in_group;
        else if (call->peer_in_group < ranks->count)
            peer = ranks->items[call->peer_in_group];
    }
    return peer == maker->rank->rank ? -1 : peer;
}

static bool is_p2p(const struct kineto_call *call)
{
    return call->op == TORCH_SEND || call->op == TORCH_RECV;
}

static int32_t batch_stream(struct maker *maker, int32_t stream, int32_t part)
{
    int32_vec *known = &maker->streams[stream].batch_streams;
    text_vec *names = &maker->rank->streams;
    if (part == known->count) {
        const char *name = arena_printf(maker->recording->arena, "%s.%d", names->items[stream], part + 1);
        VEC_PUSH(maker->scratch, known, names->count);
        VEC_PUSH(maker->recording->arena, names, name);
    }
    return known->items[part];
}

/* One kernel runs a batch of sends and receives together: so each gets a stream, between two waits on the kernel's. */
static int32_t add_p2p(struct maker *maker, struct recorded_row recorded, const struct kineto_call *calls,
                       int32_t count)
{
    struct arena *arena = maker->recording->arena;
    for (int32_t i = 0; i < count; i++)
        if (peer_of(maker, &calls[i]) < 0) {
            recording_flaw(maker->recording, FLAW_NO_PEER, "%s in %s", recorded.row.name,
                           path_last_part(maker->rank->path));
            recorded.row.action = TRACE_CPU;
            recorded.row.time_ps = recorded.recorded_ps;
            return add_row(maker, recorded);
        }
    recorded.row.action = TRACE_WAIT;
    int32_t opening = count > 1 ? add_row(maker, recorded) : -1;
    int32_vec parts = {0};
    for (int32_t i = 0; i < count; i++) {
        struct recorded_row part = recorded;
        part.row.action = calls[i].op == TORCH_SEND ? TRACE_SEND : TRACE_RECV;
        part.row.op = CALL_SEND_RECV;
        part.row.group = MAX(calls[i].group, TRACE_WORLD);
        part.row.peer = peer_of(maker, &calls[i]);
        part.row.bytes = calls[i].bytes;
        if (count == 1)
            return add_row(maker, part);
        part.row.stream = batch_stream(maker, recorded.row.stream, i);
        part.row.after = (int32_vec){arena_copy(arena, &opening, 1, sizeof opening), 1, 1};
        int32_t index = add_row(maker, part);
        VEC_PUSH(arena, &parts, index);
    }
    recorded.row.after = parts;
    return add_row(maker, recorded);
}

static int32_t add_communication(struct maker *maker, struct thread *thread, const struct kineto_event *work,
                                 struct recorded_row recorded)
{
    struct kineto_call call = *work->call;
    if (work->kind == KINETO_GLOO)
        return is_p2p(&call) ? add_p2p(maker, recorded, &call, 1) : add_collective(maker, recorded, &call, true);
    int32_t end = thread->calls.count;
    thread->calls.count = 0;
    while (end && thread->calls.items[end - 1].op == TORCH_COALESCED)
        end--;
    int32_t first = end;
    while (first && is_p2p(&thread->calls.items[first - 1]))
        first--;
    if (end - first > 1)
        return add_p2p(maker, recorded, &thread->calls.items[first], end - first);
    if (end)
        fill_in(&call, &thread->calls.items[end - 1]);
    if (call.op >= TORCH_COALESCED)
        call.op = torch_op(work->name);
    /* With nothing else to go by, a SendRecv kernel may be between any two ranks. */
    if (call.op == TORCH_OTHER && call.group < 0)
        call = (struct kineto_call){.op = TORCH_SEND, .group = -1, .peer = -1};
    return is_p2p(&call) ? add_p2p(maker, recorded, &call, 1) : add_collective(maker, recorded, &call, false);
}

static void on_work(struct maker *maker, const struct kineto_moment *moment)
{
    const struct kineto_event *work = moment->event;
    struct thread *thread = &maker->threads[moment->thread];
    struct stream *stream = &maker->streams[work->lane];
    if (moment->launched)
        advance_host(maker, moment->time_ns);
    struct recorded_row recorded = {.row = {.action = TRACE_COMPUTE, .stream = work->lane, .name = work->name},
                                    .recorded_ps = to_ps(work->end_ns - work->start_ns),
                                    .end_ns = MAX(work->end_ns, stream->busy_until_ns)};
    int64_t ready_ns = MAX(maker->host_at_ns, stream->busy_until_ns);
    if (work->kind == KINETO_NCCL)
        depend(maker, &recorded.row, own_work(maker, thread, work->start_ns), &ready_ns);
    else if (work->kind == KINETO_KERNEL)
        await_calls(maker, thread, &recorded.row, work->start_ns, &ready_ns);
    if (work->kind != KINETO_GLOO && work->start_ns - ready_ns > LATE_NS)
        depend(maker, &recorded.row, last_ended_within(maker, MAX(ready_ns, work->start_ns - WAKE_NS), work->start_ns),
               &ready_ns);
    int32_t row;
    if (work->kind == KINETO_KERNEL) {
        /* With the gap before it, which over thousands of short kernels is much of a step. */
        recorded.row.time_ps = to_ps(work->end_ns - ready_ns);
        row = add_row(maker, recorded);
        thread->last_row = row + 1;
    } else {
        row = add_communication(maker, thread, work, recorded);
        VEC_PUSH(maker->scratch, &stream->calls, row);
        maker->gloo_stream = work->kind == KINETO_GLOO ? work->lane : maker->gloo_stream;
    }
    VEC_PUSH(maker->scratch, &stream->rows, row);
    stream->busy_until_ns = recorded.end_ns;
}

struct kineto_window kineto_make_rows(struct kineto_trace *trace)
{
    struct kineto_timeline timeline = kineto_timeline(trace);
    struct maker maker = {.recording = trace->recording,
                          .rank = trace->rank,
                          .scratch = trace->arena,
                          .streams = NEW_ARRAY(trace->arena, struct stream, trace->rank->streams.count),
                          .stream_count = trace->rank->streams.count,
                          .threads = NEW_ARRAY(trace->arena, struct thread, trace->thread_count),
                          .host_at_ns = timeline.window.start_ns,
                          .gloo_stream = -1};
    for (int32_t stream = 0; stream < maker.stream_count; stream++)
        maker.streams[stream].busy_until_ns = timeline.busy_until_ns[stream];
    VEC_EACH(moment, &timeline.moments) {
        const struct kineto_event *event = moment->event;
        struct thread *thread = &maker.threads[moment->thread];
        if (event->kind <= KINETO_GLOO)
            on_work(&maker, moment);
        else if (event->call)
            on_call(&maker, thread, event);
        else if (event->kind == KINETO_STREAM_WAIT)
            thread->waits += event->start_ns > thread->call_end_ns;
        else
            on_block(&maker, moment);
    }
    if (timeline.has_host)
        advance_host(&maker, timeline.window.end_ns);
    add_row(&maker, (struct recorded_row){.row = {.action = TRACE_WAIT, .stream = TRACE_HOST, .name = "end"}});
    VEC_EACH(recorded, &trace->rank->rows)
        timeline.window.end_ns = MAX(timeline.window.end_ns, recorded->end_ns);
    return timeline.window;
}

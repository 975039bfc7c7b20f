#include "models/workload/program_lower.h"

#include "base/format.h"
#include "models/diagnosis/cause.h"

enum { HELD_CALLS_MAX = 1000000, NO_SLOT = -1 };

struct open_repeat {
    struct block *outer;
    const struct program_step *step;
    int32_t group_depth, held_count; /* as they were when it opened */
};

/* A stream that has had async work, and the group of that work, or NO_SLOT. */
struct stream_use {
    int32_t stream, slot;
    bool on_device, aborted;
};

struct lowering {
    struct arena *arena;
    const struct program *program;
    bool serial;
    struct block *block;
    struct open_repeat repeats[REPEAT_DEPTH_MAX];
    int32_t repeat_depth;

    /* A batch is a group start and end. Calls are held until the outermost end. */
    const struct program_step *batch;
    int32_t group_depth, outermost_start_line;
    struct block held;
    bool held_on_device;

    struct map connected;               /* by group, peer and direction */
    VEC(struct program_step) new_peers; /* of the held calls */

    VEC(struct stream_use) uses;
    struct map used;   /* by stream and slot */
    struct map closed; /* by slot: the groups that were destroyed or aborted */
    bool all_closed, any_aborted, any_on_host;
};

static const struct call connection_call = {.op = CALL_SEND_RECV};

static struct op op_of(const struct program_step *step, enum op_kind kind)
{
    return (struct op){.kind = kind,
                       .account = kind == OP_COMPUTE ? ACCOUNT_COMPUTE : ACCOUNT_OTHER,
                       .async = step->line->async,
                       .side_thread = step->line->side_thread,
                       .stream = step->stream,
                       .name = step->line->name,
                       .written_as = step->line->written_as,
                       .line = step->line_number};
}

static void emit(struct lowering *lowering, struct op op)
{
    VEC_PUSH(lowering->arena, &lowering->block->ops, op);
}

static void note_use(struct lowering *lowering, struct stream_use use)
{
    void **used = map_slot(lowering->arena, &lowering->used, pair_key(use.stream, use.slot));
    if (!*used)
        VEC_PUSH(lowering->arena, &lowering->uses, use);
    *used = lowering;
}

/* A device that runs one call at a time still does not wait for a CPU group's, or for one that was aborted. */
static void await_device(struct lowering *lowering, int32_t stream)
{
    struct op wait = {.kind = OP_WAIT,
                      .account = ACCOUNT_OTHER,
                      .name = "serial launch",
                      .async = true,
                      .stream = stream,
                      .awaited = ALL_STREAMS};
    if (!lowering->any_aborted && !lowering->any_on_host) {
        emit(lowering, wait);
        return;
    }
    VEC_EACH(use, &lowering->uses)
        if (use->on_device && !use->aborted && use->stream != stream) {
            wait.awaited = use->stream;
            emit(lowering, wait);
        }
}

static void emit_call(struct lowering *lowering, struct op op, bool on_device)
{
    if (op.async)
        note_use(lowering, (struct stream_use){op.stream, op.slot, .on_device = on_device});
    lowering->any_on_host |= op.async && !on_device;
    if (lowering->serial && on_device)
        await_device(lowering, op.stream);
    emit(lowering, op);
}

static void emit_crash(struct lowering *lowering, const char *cause, int32_t line, const char *message)
{
    emit(lowering, (struct op){.kind = OP_CRASH, .label = cause, .name = message, .line = line});
}

static void note_peer(struct lowering *lowering, const struct program_step *step)
{
    uint64_t key = (uint64_t)step->slot << 33 | (uint64_t)step->peer << 1 | (step->line->kind == LINE_SEND);
    void **connected = map_slot(lowering->arena, &lowering->connected, key);
    if (!*connected)
        VEC_PUSH(lowering->arena, &lowering->new_peers, *step);
    *connected = lowering;
}

static int by_round(const struct program_step *a, const struct program_step *b)
{
    return a->slot != b->slot ? a->slot - b->slot : a->distance - b->distance;
}

static int by_round_and_kind(const void *left, const void *right)
{
    const struct program_step *a = left, *b = right;
    return by_round(a, b) ? by_round(a, b) : (int)a->line->kind - (int)b->line->kind;
}

/* As NCCL does it: round d connects to the member d ahead and from the member d behind, and blocks the host until
 * both have come. */
static void connect_new_peers(struct lowering *lowering)
{
    if (!lowering->new_peers.count)
        return;
    VEC_SORT(&lowering->new_peers, by_round_and_kind);
    struct block *round = NULL;
    VEC_EACH(step, &lowering->new_peers) {
        struct op op = {.kind = OP_BATCH,
                        .account = ACCOUNT_OTHER,
                        .unwatched = true,
                        .name = "connecting",
                        .line = step->line_number,
                        .stream = lowering->program->named_streams + STREAM_CONNECT,
                        .slot = step->slot};
        if (!round || by_round(step - 1, step)) {
            op.block = round = NEW(lowering->arena, struct block);
            emit(lowering, op);
        }
        op.kind = step->line->kind == LINE_SEND ? OP_SEND : OP_RECV;
        op.block = NULL;
        op.call = &connection_call;
        op.peer = step->peer;
        VEC_PUSH(lowering->arena, &round->ops, op);
    }
    lowering->new_peers.count = 0;
}

static void lower_call(struct lowering *lowering, const struct program_step *step)
{
    const struct program_line *line = step->line;
    struct op op = op_of(step, line->kind == LINE_SEND ? OP_SEND : line->kind == LINE_RECV ? OP_RECV : OP_COLLECTIVE);
    op.slot = step->slot;
    op.label = line->label;
    op.call = &line->call;
    if (op.kind != OP_COLLECTIVE) {
        op.peer = step->peer;
    } else if (step->peer) {
        struct call *rooted = arena_copy(lowering->arena, op.call, 1, sizeof *op.call);
        rooted->root = step->peer;
        op.call = rooted;
    }

    bool on_device = !lowering->program->groups.items[line->group].on_host;
    if (line->kind == LINE_NEW_GROUP) {
        op.unwatched = true;
        emit(lowering, op);
    } else if (lowering->group_depth) {
        op.async = false;
        VEC_PUSH(lowering->arena, &lowering->held.ops, op);
        lowering->held_on_device |= on_device;
        if (step->distance)
            note_peer(lowering, step);
    } else {
        emit_call(lowering, op, on_device);
    }
}

static void lower_compute(struct lowering *lowering, const struct program_step *step)
{
    struct op op = op_of(step, OP_COMPUTE);
    op.time_ps = step->line->time_ps;
    bool blocks_on_stream = !op.async && step->line->stream != STREAM_DEFAULT;
    op.async |= blocks_on_stream;
    if (op.async)
        note_use(lowering, (struct stream_use){op.stream, .slot = NO_SLOT});
    emit(lowering, op);
    if (blocks_on_stream)
        emit(lowering, (struct op){.kind = OP_WAIT, .awaited = op.stream, .line = op.line});
}

static void start_group(struct lowering *lowering, const struct program_step *step)
{
    if (!lowering->group_depth++)
        lowering->outermost_start_line = step->line_number;
}

/* `step` says how the batch is issued. */
static void end_group(struct lowering *lowering, const struct program_step *step)
{
    int32_t floor = lowering->repeat_depth ? lowering->repeats[lowering->repeat_depth - 1].group_depth : 0;
    if (lowering->group_depth == floor) {
        emit_crash(lowering, CAUSE_UNBALANCED_GROUP_CALL, step->line_number,
                   "group_end was called with no group_start before it");
        return;
    }
    if (--lowering->group_depth || !lowering->held.ops.count)
        return;
    connect_new_peers(lowering);
    struct op batch = op_of(step, OP_BATCH);
    batch.block = arena_copy(lowering->arena, &lowering->held, 1, sizeof lowering->held);
    batch.slot = batch.block->ops.items[0].slot;
    if (step->line->stream == STREAM_DEFAULT)
        batch.stream = batch.block->ops.items[0].stream;
    emit_call(lowering, batch, lowering->held_on_device);
    lowering->held = (struct block){0};
    lowering->held_on_device = false;
}

/* As NCCL's users do it: a batch of one send and one receive for each peer. An empty all-to-all heads the batch, so
 * that it keeps its place among the group's collectives. */
static void lower_splits(struct lowering *lowering, const struct program_step *step)
{
    static const struct call head = {.op = CALL_ALL_TO_ALL};
    const struct program_line *line = step->line;
    struct op op = op_of(step, OP_COLLECTIVE);
    op.async = false;
    op.slot = step->slot;
    op.label = line->label;
    op.written_as = call_op_names[CALL_ALL_TO_ALL];
    op.call = &head;
    start_group(lowering, step);
    VEC_PUSH(lowering->arena, &lowering->held.ops, op);
    op.label = NULL;
    for (int32_t i = 2; i < 2 * step->members; i++) {
        const int64_vec *splits = i % 2 ? &line->recv_bytes : &line->send_bytes;
        op.kind = i % 2 ? OP_RECV : OP_SEND;
        op.peer = (step->peer + (i % 2 ? step->members - i / 2 : i / 2)) % step->members;
        struct call call = {CALL_SEND_RECV, line->call.dtype,
                            .bytes = splits->count ? splits->items[op.peer] : line->call.bytes / step->members};
        op.call = arena_copy(lowering->arena, &call, 1, sizeof call);
        VEC_PUSH(lowering->arena, &lowering->held.ops, op);
    }
    lowering->held_on_device |= !lowering->program->groups.items[line->group].on_host;
    end_group(lowering, step);
}

static void lower_any_call(struct lowering *lowering, const struct program_step *step)
{
    if (step->shares_device)
        emit_crash(lowering, CAUSE_DUPLICATE_DEVICE, step->line_number,
                   "duplicate GPU detected: another member of the group has the same device");
    else if (lowering->all_closed || map_get(&lowering->closed, (uint64_t)step->slot))
        emit_crash(lowering, CAUSE_CLOSED_GROUP, step->line_number, "the group has been destroyed or aborted");
    else if (step->members)
        lower_splits(lowering, step);
    else
        lower_call(lowering, step);
}

static void lower_wait(struct lowering *lowering, const struct program_step *step)
{
    struct op wait = op_of(step, OP_WAIT);
    wait.awaited = step->line->stream == STREAM_DEFAULT ? ALL_STREAMS : step->stream;
    wait.keep = step->line->keep;
    if (!lowering->any_aborted) {
        emit(lowering, wait);
        return;
    }
    VEC_EACH(use, &lowering->uses)
        if (!use->aborted && (step->line->stream == STREAM_DEFAULT || use->stream == step->stream)) {
            wait.awaited = use->stream;
            emit(lowering, wait);
        }
}

/* A job that aborts groups has told its watchdogs not to end it. Recurses no deeper than REPEAT_DEPTH_MAX. */
static void give_up_calls(const struct block *block, const struct program_step *abort)
{
    VEC_EACH(op, &block->ops) {
        if (op->kind == OP_REPEAT)
            give_up_calls(op->block, abort);
        if (op->async && op->kind != OP_COMPUTE) {
            op->unwatched = true;
            op->aborted |= abort->line->all_groups || op->slot == abort->slot || op->kind == OP_WAIT;
        }
    }
}

/* A destroy waits for the group's own calls. An abort gives those up, and waits for the device's others. */
static void lower_closing(struct lowering *lowering, const struct program_step *step)
{
    bool aborts = step->line->kind == LINE_ABORT;
    if (aborts)
        give_up_calls(lowering->block, step);
    struct op wait = op_of(step, OP_WAIT);
    VEC_EACH(use, &lowering->uses) {
        bool own = use->slot != NO_SLOT && (step->line->all_groups || use->slot == step->slot);
        use->aborted |= own && aborts;
        wait.awaited = use->stream;
        if (!use->aborted && (aborts ? use->on_device : own))
            emit(lowering, wait);
    }
    lowering->any_aborted |= aborts;
    lowering->all_closed |= step->line->all_groups;
    *map_slot(lowering->arena, &lowering->closed, (uint64_t)step->slot) = lowering;
}

static void require_depth(struct lowering *lowering, int32_t depth)
{
    if (lowering->group_depth > depth)
        emit_crash(lowering, CAUSE_UNBALANCED_GROUP_CALL, lowering->outermost_start_line,
                   "a group_start has no group_end, so the calls after it were never launched");
    lowering->group_depth = depth;
}

static bool is_connection(const struct op *op)
{
    return op->kind == OP_BATCH && op->unwatched && !op->async;
}

/* Peers are connected only once, so a first round that does that is written out before the repeat. */
static void emit_repeat(struct lowering *lowering, struct block *body, int64_t times)
{
    bool connects = false;
    VEC_EACH(op, &body->ops)
        connects |= is_connection(op);
    if (connects) {
        int32_t kept = 0;
        VEC_EACH(op, &body->ops) {
            emit(lowering, *op);
            if (!is_connection(op))
                body->ops.items[kept++] = *op;
        }
        body->ops.count = kept;
        times--;
    }
    if (body->ops.count && times)
        emit(lowering, (struct op){.kind = OP_REPEAT, .block = body, .times = times});
}

static bool end_repeat(struct lowering *lowering, struct error *error)
{
    ASSERT(lowering->repeat_depth > 0);
    const struct open_repeat *repeat = &lowering->repeats[--lowering->repeat_depth];
    int64_t times = repeat->step->line->times;
    require_depth(lowering, repeat->group_depth);

    struct block *held = &lowering->held;
    int64_t added = lowering->group_depth ? held->ops.count - repeat->held_count : 0;
    if (repeat->held_count + added * times > HELD_CALLS_MAX)
        return FAIL(error, "line %d: more than %s calls between a group_start and its group_end",
                    repeat->step->line->line, format_count(HELD_CALLS_MAX).text);
    for (int64_t i = 0; i < added * (times - 1); i++) {
        struct op again = held->ops.items[repeat->held_count + i];
        VEC_PUSH(lowering->arena, &held->ops, again);
    }

    struct block *body = lowering->block;
    lowering->block = repeat->outer;
    emit_repeat(lowering, body, times);
    return true;
}

static bool lower_step(struct lowering *lowering, const struct program_step *step, struct error *error)
{
    switch (step->line->kind) {
    case LINE_COLLECTIVE:
    case LINE_SEND:
    case LINE_RECV:
    case LINE_NEW_GROUP:
        lower_any_call(lowering, step);
        break;
    case LINE_DESTROY:
    case LINE_ABORT:
        lower_closing(lowering, step);
        break;
    case LINE_CRASH:
        emit_crash(lowering, CAUSE_EXCEPTION, step->line_number, step->line->name ? step->line->name : "it raised");
        break;
    case LINE_COMPUTE:
        lower_compute(lowering, step);
        break;
    case LINE_WAIT:
        lower_wait(lowering, step);
        break;
    case LINE_BATCH:
        lowering->batch = step;
        start_group(lowering, step);
        break;
    case LINE_GROUP_START:
        start_group(lowering, step);
        break;
    case LINE_GROUP_END:
        end_group(lowering, step);
        break;
    case LINE_REPEAT:
        lowering->repeats[lowering->repeat_depth++] =
            (struct open_repeat){lowering->block, step, lowering->group_depth, lowering->held.ops.count};
        lowering->block = NEW(lowering->arena, struct block);
        break;
    case LINE_END:
        if (!lowering->batch)
            return end_repeat(lowering, error);
        end_group(lowering, lowering->batch);
        lowering->batch = NULL;
        break;
    }
    return true;
}

const struct block *program_lower(struct arena *arena, const struct program *program, const struct program_step *steps,
                                  int32_t count, bool serial, struct error *error)
{
    struct lowering lowering = {.arena = arena, .program = program, .serial = serial};
    lowering.block = NEW(arena, struct block);
    for (int32_t i = 0; i < count; i++)
        if (!lower_step(&lowering, &steps[i], error))
            return NULL;
    require_depth(&lowering, 0);
    return lowering.block;
}

/* Turns a trace into a job. Expects up to some millions of rows. */
#include "models/workload/trace.h"

#include "models/workload/trace_splits.h"

#include <math.h>

struct builder {
    struct arena *arena;
    const struct trace *trace;
    const struct build_context *context;
    struct job *job;
    struct map places;      /* (rank, group) -> struct place */
    struct map tag_groups;  /* (pair, tag) -> the group that keeps those messages apart */
    struct map answers;     /* (group, slot) -> the block in which an untraced member joins the group's collectives */
    struct map split_calls; /* see trace_join_splits */
    struct block **answers_p2p; /* by rank: an untraced rank's side of the sends and receives */
};

struct place {
    int32_t slot, member;
};

static bool is_traced(const struct trace *trace, int32_t rank)
{
    return trace->ranks[rank].rows.count > 0;
}

static void add_group(struct builder *builder, const char *name, const int32_t *ranks, int32_t count, bool on_host)
{
    int32_t group = builder->job->groups.count;
    struct place *places = NEW_ARRAY(builder->arena, struct place, count);
    for (int32_t member = 0; member < count; member++) {
        places[member] = (struct place){builder->job->ranks.items[ranks[member]].memberships.count, member};
        *map_slot(builder->arena, &builder->places, pair_key(ranks[member], group)) = &places[member];
    }
    job_add_group(builder->job, name, ranks, count)->on_host = on_host;
}

static struct place place_of(const struct builder *builder, int32_t rank, int32_t group)
{
    const struct place *place = map_get(&builder->places, pair_key(rank, group));
    ASSERT(place);
    return *place;
}

/* The runtime pairs sends with receives by order alone, so each tag of a pair of ranks gets a group of its own. */
static int32_t p2p_group(struct builder *builder, int32_t rank, const struct trace_row *row)
{
    if (!row->tag)
        return row->group;
    int32_t pair[] = {MIN(rank, row->peer), MAX(rank, row->peer)};
    uint64_t key = hash_text(hash_mix(pair_key(pair[0], pair[1]), (uint64_t)row->group), row->tag);
    const int32_t *known = map_get(&builder->tag_groups, key);
    if (known)
        return *known;
    int32_t group = builder->job->groups.count;
    *map_slot(builder->arena, &builder->tag_groups, key) = arena_copy(builder->arena, &group, 1, sizeof group);
    add_group(builder, arena_printf(builder->arena, "tag %s", row->tag), pair, 2,
              builder->trace->groups.items[row->group].on_host);
    return group;
}

static struct op call_op(const struct builder *builder, const struct trace_row *row, enum op_kind kind, int32_t slot)
{
    struct call *call = map_get(&builder->split_calls, (uintptr_t)row);
    if (!call) {
        call = NEW(builder->arena, struct call);
        *call = (struct call){.op = kind == OP_COLLECTIVE ? row->op : CALL_SEND_RECV, .bytes = row->bytes};
    }
    if (call->op == CALL_ALL_REDUCE || call->op == CALL_ALL_GATHER || call->op == CALL_REDUCE_SCATTER)
        call->algorithm = builder->trace->algorithm;
    return (struct op){
        .kind = kind, .account = ACCOUNT_OTHER, .async = true, .name = row->name, .call = call, .slot = slot};
}

static struct op p2p_op(struct builder *builder, int32_t rank, const struct trace_row *row)
{
    int32_t group = p2p_group(builder, rank, row);
    bool sends = row->action == TRACE_SEND;
    struct place own = place_of(builder, rank, group), other = place_of(builder, row->peer, group);
    if (!is_traced(builder->trace, row->peer)) {
        struct block **answers = &builder->answers_p2p[row->peer];
        *answers = *answers ? *answers : NEW(builder->arena, struct block);
        struct op answer = call_op(builder, row, sends ? OP_RECV : OP_SEND, other.slot);
        answer.peer = own.member;
        VEC_PUSH(builder->arena, &(*answers)->ops, answer);
    }
    struct op op = call_op(builder, row, sends ? OP_SEND : OP_RECV, own.slot);
    op.peer = other.member;
    return op;
}

static int64_t compute_ps(const struct builder *builder, int32_t rank, const struct trace_row *row)
{
    if (row->action != TRACE_COMPUTE)
        return row->time_ps;
    double seconds = time_to_s(row->time_ps);
    if (row->time_ps == 0 && (row->flops > 0 || row->bytes > 0)) {
        const int32_t *chips = builder->context->chip_of_rank;
        const struct chip *chip = system_chip(builder->context->system, chips ? chips[rank] : rank);
        seconds = fmax(row->flops / chip->flops, (double)row->bytes / chip->memory_bytes_per_s);
    }
    return time_from_s(seconds * builder->trace->compute_scale);
}

/* One rank's program as it grows. */
struct writer {
    struct arena *arena;
    struct block *block;
    int32_t *issued;   /* by stream: operations so far */
    int32_t *position; /* by row: `issued` once its last operation was */
};

static void put(struct writer *writer, int32_t stream, struct op op)
{
    op.async = stream != TRACE_HOST;
    op.stream = stream + 1;
    writer->issued[op.stream]++;
    VEC_PUSH(writer->arena, &writer->block->ops, op);
}

static void put_row(struct builder *builder, struct writer *writer, int32_t rank, int32_t index)
{
    const struct trace_row *rows = builder->trace->ranks[rank].rows.items, *row = &rows[index];
    if (row->host_ps)
        put(writer, TRACE_HOST,
            (struct op){.kind = OP_COMPUTE, .account = ACCOUNT_OTHER, .name = "host", .time_ps = row->host_ps});
    VEC_EACH(before, &row->after) {
        int32_t awaited = rows[*before].stream;
        if (awaited != TRACE_HOST && awaited != row->stream)
            put(writer, row->stream,
                (struct op){.kind = OP_WAIT,
                            .account = ACCOUNT_OTHER,
                            .awaited = awaited + 1,
                            .keep = writer->issued[awaited + 1] - writer->position[*before]});
    }
    if (row->action == TRACE_COLLECTIVE)
        put(writer, row->stream, call_op(builder, row, OP_COLLECTIVE, place_of(builder, rank, row->group).slot));
    else if (trace_is_p2p(row))
        put(writer, row->stream, p2p_op(builder, rank, row));
    int64_t time_ps = compute_ps(builder, rank, row);
    if (time_ps)
        put(writer, row->stream,
            (struct op){.kind = OP_COMPUTE,
                        .account = row->action == TRACE_COMPUTE ? ACCOUNT_COMPUTE : ACCOUNT_OTHER,
                        .name = row->name,
                        .time_ps = time_ps});
    writer->position[index] = writer->issued[row->stream + 1];
}

static void put_final_wait(struct arena *arena, struct block *block)
{
    VEC_PUSH(arena, &block->ops, (struct op){.kind = OP_WAIT, .account = ACCOUNT_OTHER, .awaited = ALL_STREAMS});
}

static const struct block *traced_program(struct builder *builder, int32_t rank)
{
    const struct trace_rank *traced = &builder->trace->ranks[rank];
    struct writer writer = {builder->arena, NEW(builder->arena, struct block),
                            NEW_ARRAY(builder->arena, int32_t, traced->streams.count + 1),
                            NEW_ARRAY(builder->arena, int32_t, traced->rows.count)};
    for (int32_t index = 0; index < traced->rows.count; index++)
        put_row(builder, &writer, rank, index);
    put_final_wait(builder->arena, writer.block);
    arena_free(writer.issued);
    arena_free(writer.position);
    return writer.block;
}

/* The group's collectives as its first traced member calls them, all issued at once on the stream `slot`. */
static const struct block *group_answers(struct builder *builder, int32_t group, int32_t slot)
{
    struct block *block = map_get(&builder->answers, pair_key(group, slot));
    if (block)
        return block;
    block = NEW(builder->arena, struct block);
    *map_slot(builder->arena, &builder->answers, pair_key(group, slot)) = block;
    VEC_EACH(member, &builder->job->groups.items[group].ranks) {
        VEC_EACH(row, &builder->trace->ranks[*member].rows)
            if (row->action == TRACE_COLLECTIVE && row->group == group) {
                struct op op = call_op(builder, row, OP_COLLECTIVE, slot);
                op.stream = slot;
                VEC_PUSH(builder->arena, &block->ops, op);
            }
        if (is_traced(builder->trace, *member))
            break;
    }
    return block;
}

static const struct block *answering_program(struct builder *builder, int32_t rank)
{
    const struct rank *own = &builder->job->ranks.items[rank];
    struct block *block = builder->answers_p2p[rank] ? builder->answers_p2p[rank] : NEW(builder->arena, struct block);
    struct map streams = {0}; /* (slot, peer, direction) -> its first operation */
    int32_t stream_count = own->memberships.count;
    VEC_EACH(op, &block->ops) {
        void **first = map_slot(builder->arena, &streams, pair_key(op->slot * 2 + (op->kind == OP_SEND), op->peer));
        op->stream = *first ? ((struct op *)*first)->stream : stream_count++;
        *first = op;
    }
    arena_free(streams.entries);
    for (int32_t slot = 0; slot < own->memberships.count; slot++) {
        int32_t group = own->memberships.items[slot].group;
        const struct block *answers = group < builder->trace->groups.count ? group_answers(builder, group, slot) : NULL;
        if (answers && answers->ops.count)
            VEC_PUSH(builder->arena, &block->ops, (struct op){.kind = OP_REPEAT, .block = answers, .times = 1});
    }
    put_final_wait(builder->arena, block);
    return block;
}

static uint64_t groups_key(const struct rank *rank)
{
    uint64_t key = 0;
    VEC_EACH(membership, &rank->memberships)
        key = hash_mix(key, (uint64_t)membership->group);
    return key;
}

static bool has_p2p(const struct trace_rank *rank)
{
    VEC_EACH(row, &rank->rows)
        if (trace_is_p2p(row))
            return true;
    return false;
}

bool trace_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                 struct built_workload *built, struct error *error)
{
    const struct trace *trace = workload->settings;
    struct builder builder = {.arena = arena,
                              .trace = trace,
                              .context = context,
                              .job = job_create(arena, trace->rank_count),
                              .answers_p2p = NEW_ARRAY(arena, struct block *, trace->rank_count)};
    if (!trace_join_splits(arena, trace, &builder.split_calls, error))
        return false;
    VEC_EACH(group, &trace->groups)
        add_group(&builder, group->name, group->ranks.items, group->ranks.count, group->on_host);
    struct rank *ranks = builder.job->ranks.items;
    struct map patterns = {0}; /* a list of groups -> the first rank in just those whose program others can run */
    for (int32_t rank = 0; rank < trace->rank_count; rank++) {
        if (!is_traced(trace, rank))
            continue;
        ranks[rank].program = traced_program(&builder, rank);
        if (!has_p2p(&trace->ranks[rank]) && !map_get(&patterns, groups_key(&ranks[rank])))
            *map_slot(arena, &patterns, groups_key(&ranks[rank])) = &ranks[rank];
    }
    for (int32_t rank = 0; rank < trace->rank_count; rank++) {
        if (is_traced(trace, rank))
            continue;
        const struct rank *like = builder.answers_p2p[rank] ? NULL : map_get(&patterns, groups_key(&ranks[rank]));
        ranks[rank].program = like ? like->program : answering_program(&builder, rank);
    }
    built->job = builder.job;
    return true;
}

struct step_figures trace_summarize(const struct workload *workload, const struct built_workload *built,
                                    const struct run_result *result, struct value *summary)
{
    (void)built;
    const struct trace *trace = workload->settings;
    struct step_figures step = {.timed = result->stop == STOP_COMPLETED};
    if (step.timed)
        value_put_number(summary, "step_time_s", step.time_s = time_to_s(result->time_ps) / trace->steps);
    if (trace->recorded_step_s > 0)
        value_put_number(summary, "recorded_step_time_s", trace->recorded_step_s);
    return step;
}

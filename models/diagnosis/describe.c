#include "models/diagnosis/describe.h"

#include "models/diagnosis/finding.h"

#include <string.h>

const char *describe_ranks(struct arena *arena, int32_vec ranks)
{
    if (!ranks.count)
        return "no rank";
    int32_vec set = ranks_sorted(arena, &ranks);
    const char *text = ranks_phrase(arena, &set);
    arena_free(set.items);
    return text;
}

struct phrase describe_time(int64_t ps)
{
    return format_seconds(time_to_s(ps));
}

static const struct group *group_of(const struct wait_graph *graph, int32_t rank, const struct op *op)
{
    return &graph->job->groups.items[graph->job->ranks.items[rank].memberships.items[op->slot].group];
}

static void describe_call(const struct group *group, const struct op *op, struct text *text)
{
    const struct call *call = op->call;
    if (!strcmp(group->name, CREATION_GROUP)) {
        text_printf(text, "new_group(%s)", op->label);
        return;
    }
    if (op->kind == OP_COLLECTIVE)
        text_printf(text, "%s", op->written_as ? op->written_as : call_op_names[call->op]);
    else
        text_printf(text, "%s%s%s", op->written_as ? op->written_as : "", op->written_as ? "'s " : "",
                    op->kind == OP_SEND ? "send" : "recv");
    if (call->reduction != REDUCE_SUM)
        text_printf(text, "(%s)", reduction_names[call->reduction]);
    if (call->dtype != DTYPE_BYTES)
        text_printf(text, " of %s %s", format_count(call->bytes / dtype_bytes(call->dtype)).text,
                    dtype_names[call->dtype]);
    else if (call->bytes % 1024)
        text_printf(text, " of %s B", format_count(call->bytes).text);
    else if (call->bytes)
        text_printf(text, " of %s", format_bytes((double)call->bytes).text);

    if (op->kind != OP_COLLECTIVE)
        text_printf(text, " %s rank %d", op->kind == OP_SEND ? "to" : "from", group->ranks.items[op->peer]);
    else if (call->op == CALL_BROADCAST || call->op == CALL_REDUCE)
        text_printf(text, " with root %d", group->ranks.items[call->root]);
    if (call->algorithm != ALGORITHM_AUTO && !op->written_as)
        text_printf(text, " by %s", algorithms[call->algorithm]->name);
    if (op->label)
        text_printf(text, " labelled '%s'", op->label);
}

const char *describe_op(const struct wait_graph *graph, int32_t rank, const struct op *op)
{
    struct text text = {.arena = graph->arena};
    if (op->kind == OP_COMPUTE)
        text_printf(&text, "a compute of %s", describe_time(op->time_ps).text);
    else if (op->kind == OP_COLLECTIVE || op->kind == OP_SEND || op->kind == OP_RECV)
        describe_call(group_of(graph, rank, op), op, &text);
    else
        text_printf(&text, "%s", op->written_as ? op->written_as : op->kind == OP_WAIT ? "a wait" : "a batch");

    const char *name = op->name && strcmp(op->name, CREATION_GROUP) != 0 ? op->name : NULL;
    if (name && op->line)
        text_printf(&text, " (%s, line %d)", name, op->line);
    else if (name)
        text_printf(&text, " (%s)", name);
    else if (op->line)
        text_printf(&text, " (line %d)", op->line);
    return text.data;
}

bool is_creation(const struct wait_graph *graph, const struct match *match)
{
    return !strcmp(graph->job->groups.items[match->key.group].name, CREATION_GROUP);
}

const char *describe_match(const struct wait_graph *graph, const struct match *match)
{
    const char *group = graph->job->groups.items[match->key.group].name;
    const struct participant *ends = match->participants.items;
    struct phrase number = format_count(match->key.sequence + 1);
    if (is_creation(graph, match))
        return arena_printf(graph->arena, "group creation %s", number.text);
    if (match->key.kind == MATCH_COLLECTIVE)
        return arena_printf(graph->arena, "call %s of group %s", number.text, group);
    if (match->key.kind == MATCH_MESSAGE)
        return arena_printf(graph->arena, "message %s from rank %d to rank %d in group %s", number.text, ends[0].rank,
                            ends[1].rank, group);
    if (match->key.single)
        return arena_printf(graph->arena, "the first unbatched call between ranks %d and %d in group %s", ends[0].rank,
                            ends[1].rank, group);
    return arena_printf(graph->arena, "the first call of group %s, which creates its communicator", group);
}

const char *describe_wait(const struct wait_graph *graph, const struct match *match)
{
    return arena_printf(graph->arena, "%s, %s", describe_op(graph, match->rank, match->op),
                        describe_match(graph, match));
}

const char *describe_activity(const struct wait_graph *graph, int32_t rank)
{
    struct arena *arena = graph->arena;
    struct rank_state *state = &graph->state->ranks[rank];
    if (rank_finished(state))
        return state->issued ? arena_printf(arena, "finished at %s", describe_time(state->last_ps).text)
                             : "has nothing to do";
    if (state->down || state->stalled)
        return state->down ? "is down" : "has a stalled host";
    if (state->creating)
        return arena_printf(arena, "waits for the communicator of group %s",
                            group_of(graph, rank, cursor_peek(&state->rest))->name);
    VEC_EACH(pending, &state->pending) {
        if (pending->started_ps == TIME_NEVER || pending->op->kind == OP_WAIT)
            continue;
        const char *op = describe_op(graph, rank, pending->op);
        if (pending->group >= 0)
            return arena_printf(arena, "waits in %s on group %s", op, graph->job->groups.items[pending->group].name);
        return arena_printf(arena, "is in %s, begun at %s", op, describe_time(pending->started_ps).text);
    }
    return "is about to go on";
}

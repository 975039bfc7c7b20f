/* Follows each pending call, earliest deadline first, to the ranks that it waits for and that wait for nobody. A node
 * is visited once, on behalf of the call that could wait least for it. */
#include "base/names.h"
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

enum { COMPUTES_FORESEEN = 100000 };

struct watched_call {
    int32_t node;
    int64_t deadline_ps;
};

/* The time for which something has been, and will be, at work. */
struct busy_span {
    int64_t from_ps, until_ps;
};

struct tracer {
    struct findings *findings;
    const struct evidence *evidence;
    const struct wait_graph *graph;
    bool all;
    bool *visited;
    struct busy_span *stalls; /* by rank: the last to have begun */
    bool timed_out_moving;
    struct map too_short; /* by the name of a group: the finding that its timeout is too short for its work */
};

/* What one call was found to wait for. */
struct trace {
    const struct pending_op *call;
    int32_t caller;
    int64_t deadline_ps;
    int32_vec queue;
    int32_vec busy, impaired; /* ranks: those at work; those passed on the way that are slowed or were stalled */
    int32_t longest;          /* of the busy ranks */
    struct busy_span longest_span;
    const struct match *transfer; /* one that all its participants have started */
};

static void visit(struct tracer *tracer, struct trace *trace, int32_t node)
{
    if (!tracer->visited[node])
        VEC_PUSH(tracer->graph->arena, &trace->queue, node);
    tracer->visited[node] = true;
}

static void note_if_impaired(const struct tracer *tracer, struct trace *trace, int32_t rank)
{
    if (tracer->graph->state->ranks[rank].speed < 1 || tracer->stalls[rank].until_ps > trace->call->issued_ps)
        VEC_PUSH(tracer->graph->arena, &trace->impaired, rank);
}

static void note_busy(const struct tracer *tracer, struct trace *trace, int32_t rank, struct busy_span span)
{
    if (trace->deadline_ps > tracer->graph->state->now_ps && span.until_ps <= trace->deadline_ps)
        return;
    const struct busy_span *longest = &trace->longest_span;
    if (!trace->busy.count || span.until_ps - span.from_ps > longest->until_ps - longest->from_ps) {
        trace->longest = rank;
        trace->longest_span = span;
    }
    VEC_PUSH(tracer->graph->arena, &trace->busy, rank);
}

static void follow_match(struct tracer *tracer, struct trace *trace, const struct match *match)
{
    const struct match *later = tracer->all ? NULL : wait_graph_match(tracer->evidence->resumed, &match->key);
    bool moving = !match->disagrees;
    for (int32_t i = 0; i < match->participants.count; i++) {
        const struct participant *participant = &match->participants.items[i];
        moving &= participant->presence >= PRESENCE_IN;
        if (participant->presence == PRESENCE_ABSENT &&
            (!later || later->participants.items[i].presence >= PRESENCE_IN))
            visit(tracer, trace, participant->node);
    }
    if (!moving)
        return;
    if (!later && !trace->transfer)
        trace->transfer = match;
    VEC_EACH(participant, &match->participants)
        if (participant->joined_ps > trace->call->issued_ps)
            note_if_impaired(tracer, trace, participant->rank);
}

static void follow_rank(struct tracer *tracer, struct trace *trace, const struct wait_node *node)
{
    const struct run_state *stopped = tracer->graph->state;
    const struct rank_state *state = &stopped->ranks[node->rank];
    const struct pending_op *pending = node->pending;
    if (pending != trace->call)
        note_if_impaired(tracer, trace, node->rank);
    if (state->down)
        return;
    if (node->kind == NODE_HOST && state->stalled) {
        if (tracer->stalls[node->rank].until_ps != TIME_NEVER)
            note_busy(tracer, trace, node->rank, tracer->stalls[node->rank]);
    } else if (node->kind == NODE_HOST && !node->edges.count) {
        note_busy(tracer, trace, node->rank, (struct busy_span){stopped->now_ps, stopped->now_ps});
    } else if (pending && pending->op->kind == OP_COMPUTE && pending->started_ps != TIME_NEVER) {
        int64_t until_ps = time_add(pending->started_ps, time_from_s(time_to_s(pending->op->time_ps) / state->speed));
        note_busy(tracer, trace, node->rank, (struct busy_span){pending->started_ps, MAX(until_ps, stopped->now_ps)});
    }
    VEC_EACH(next, &node->edges)
        visit(tracer, trace, *next);
}

static struct finding *blame(const struct tracer *tracer, const struct trace *trace, int32_vec ranks)
{
    const struct wait_graph *graph = tracer->graph;
    const struct pending_op *call = trace->call;
    struct finding *finding = finding_add(tracer->findings, CAUSE_SLOW_RANK, ranks, call->group, call->issued_ps);
    bool sticks = tracer->evidence->resumed->state->stop == STOP_STUCK;
    text_printf(&finding->explanation, "%s: %s held up %s, which rank %d issued on group %s at %s.\n",
                sticks ? "Late, but not stuck" : "This is no deadlock", describe_ranks(graph->arena, finding->ranks),
                describe_op(graph, trace->caller, call->op), trace->caller, graph->job->groups.items[call->group].name,
                describe_time(call->issued_ps).text);
    return finding;
}

static void tell_impairment(struct finding *finding, const struct tracer *tracer, int32_t rank)
{
    double speed = tracer->graph->state->ranks[rank].speed;
    struct busy_span stall = tracer->stalls[rank];
    if (speed < 1)
        text_printf(&finding->explanation, "; its chip runs at %.3g%% of its speed", speed * 100);
    if (stall.until_ps && stall.until_ps != TIME_NEVER)
        text_printf(&finding->explanation, "; the stall lasts from %s to %s", describe_time(stall.from_ps).text,
                    describe_time(stall.until_ps).text);
    text_printf(&finding->explanation, ".");
}

static const char *group_name(const struct tracer *tracer, const struct pending_op *call)
{
    return tracer->graph->job->groups.items[call->group].name;
}

static int64_t deadline_of(const struct wait_graph *graph, const struct pending_op *pending)
{
    if (!pending || pending->group < 0 || pending->op->unwatched)
        return TIME_NEVER;
    return time_add(pending->issued_ps, graph->job->groups.items[pending->group].timeout_ps);
}

/* When the busiest rank comes to its next call, after the computes that lie before it; TIME_NEVER if that is unclear.
 */
static int64_t delay_end(const struct tracer *tracer, const struct trace *trace)
{
    const struct rank_state *state = &tracer->graph->state->ranks[trace->longest];
    struct cursor rest = cursor_copy(tracer->graph->arena, &state->rest);
    int64_t end_ps = trace->longest_span.until_ps;
    for (int32_t seen = 0; seen < COMPUTES_FORESEEN; seen++, cursor_skip(&rest)) {
        const struct op *op = cursor_peek(&rest);
        if (!op || op->kind != OP_COMPUTE || op->async)
            return end_ps;
        end_ps = time_add(end_ps, time_from_s(time_to_s(op->time_ps) / state->speed));
    }
    return TIME_NEVER;
}

/* Raising one timeout is no use if a call further along the chain then times out. */
static void tell_other_timeouts(struct finding *finding, const struct tracer *tracer, const struct trace *trace,
                                int64_t end_ps)
{
    enum { GROUPS_TOLD = 4 };
    const char *told[GROUPS_TOLD + 1] = {group_name(tracer, trace->call)};
    int32_t count = 1;
    VEC_EACH(node, &trace->queue) {
        const struct pending_op *pending = tracer->graph->nodes.items[*node].pending;
        if (count == GROUPS_TOLD || deadline_of(tracer->graph, pending) >= end_ps ||
            name_find(group_name(tracer, pending), told) >= 0)
            continue;
        text_printf(&finding->fix, count == 1 ? ", and likewise that of %s" : " and of %s",
                    group_name(tracer, pending));
        told[count++] = group_name(tracer, pending);
    }
}

static struct finding *blame_ranks(const struct tracer *tracer, const struct trace *trace, int32_vec ranks,
                                   int32_t example)
{
    struct finding *finding = blame(tracer, trace, ranks);
    text_printf(&finding->explanation, "Rank %d %s", example, describe_activity(tracer->graph, example));
    tell_impairment(finding, tracer, example);
    text_printf(&finding->fix, "shorten that delay, or raise the timeout of group %s", group_name(tracer, trace->call));
    int64_t end_ps = ranks.items == trace->busy.items ? delay_end(tracer, trace) : TIME_NEVER;
    if (end_ps == TIME_NEVER || end_ps <= trace->deadline_ps)
        return finding;
    text_printf(&finding->fix, " to more than %s", describe_time(end_ps - trace->call->issued_ps).text);
    tell_other_timeouts(finding, tracer, trace, end_ps);
    return finding;
}

/* The participants at the ends of links that were slow or down during the transfer. */
static bool blame_links(const struct tracer *tracer, const struct trace *trace)
{
    const struct evidence *evidence = tracer->evidence;
    const struct fabric *fabric = evidence->system->fabric;
    struct arena *arena = tracer->graph->arena;
    struct map participants = {0};
    VEC_EACH(participant, &trace->transfer->participants)
        *map_slot(arena, &participants, (uint64_t)tracer->graph->job->ranks.items[participant->rank].chip) =
            participant;

    const struct disturbance *worst = NULL;
    int32_vec ranks = {0};
    for (int32_t i = 0; i < evidence->options->disturbance_count; i++) {
        const struct disturbance *fault = &evidence->options->disturbances[i];
        if (fault->kind != DISTURB_LINK_SPEED || fault->factor >= 1 || fault->from_ps > trace->deadline_ps ||
            fault->until_ps <= trace->transfer->since_ps)
            continue;
        const struct fabric_link *link = &fabric->links.items[fault->target];
        for (int32_t end = 0; end < 2; end++) {
            const struct participant *participant = map_get(&participants, (uint64_t)(end ? link->to : link->from));
            if (participant) {
                VEC_PUSH(arena, &ranks, participant->rank);
                worst = worst && worst->factor <= fault->factor ? worst : fault;
            }
        }
    }
    if (!worst)
        return false;
    const struct fabric_link *link = &fabric->links.items[worst->target];
    struct finding *finding = blame(tracer, trace, ranks);
    finding->cause = worst->factor > 0 ? CAUSE_SLOW_RANK : CAUSE_LINK_DOWN;
    text_printf(&finding->explanation,
                "Every rank had arrived, but from %s the link between %s and %s kept only %.3g%% of its bandwidth.",
                describe_time(worst->from_ps).text, fabric_node_name(fabric, link->from).text,
                fabric_node_name(fabric, link->to).text, worst->factor * 100);
    text_printf(&finding->fix, "repair the link, or raise the timeout");
    return true;
}

static void **too_short(struct tracer *tracer, const struct trace *trace)
{
    return map_slot(tracer->graph->arena, &tracer->too_short, hash_text(0, group_name(tracer, trace->call)));
}

/* A timeout that is too short for ordinary work is one cause, however many like groups share it. False if this is the
 * first of them. */
static bool join_too_short(struct tracer *tracer, const struct trace *trace, int32_vec ranks)
{
    struct finding *finding = *too_short(tracer, trace);
    if (finding)
        VEC_EXTEND(tracer->graph->arena, &finding->ranks, &ranks);
    return finding;
}

/* No rank was late. */
static void blame_timeout(struct tracer *tracer, const struct trace *trace, int32_vec ranks)
{
    if (join_too_short(tracer, trace, ranks))
        return;
    struct finding *finding = *too_short(tracer, trace) =
        finding_add(tracer->findings, CAUSE_SLOW_RANK, ranks, trace->call->group, trace->call->issued_ps);
    text_printf(&finding->explanation, "No rank came late to the %s, but its data was still moving at the deadline.",
                describe_op(tracer->graph, trace->caller, trace->call->op));
    text_printf(&finding->fix, "raise the timeout of group %s: it is too short for this transfer",
                group_name(tracer, trace->call));
}

/* The `suspects` were the last on the way, but may only have waited for ranks whose long work has ended since. Blames
 * those, if there are any: they were active late in the wait, and have computed for half of it more than any suspect.
 */
static bool blame_earlier_work(const struct tracer *tracer, const struct trace *trace, int32_vec suspects)
{
    const struct wait_graph *graph = tracer->graph;
    struct rank_result *const *results = tracer->evidence->result->ranks;
    int64_t half_wait_ps = (trace->deadline_ps - trace->call->issued_ps) / 2,
            usual_ps = results[trace->caller]->compute_ps;
    if (trace->deadline_ps > graph->state->now_ps)
        return false;
    VEC_EACH(rank, &suspects)
        usual_ps = MAX(usual_ps, results[*rank]->compute_ps);
    int32_vec ranks = {0};
    for (int32_t rank = 0; rank < graph->job->ranks.count; rank++)
        if (results[rank]->compute_ps - usual_ps > half_wait_ps &&
            graph->state->ranks[rank].last_ps > trace->call->issued_ps + half_wait_ps)
            VEC_PUSH(graph->arena, &ranks, rank);
    if (!ranks.count)
        return false;
    int32_t example = ranks.items[0];
    struct finding *finding = blame(tracer, trace, ranks);
    text_printf(&finding->explanation,
                "Rank %d computed for %s longer than %s, which came last only for having waited.", example,
                describe_time(results[example]->compute_ps - usual_ps).text, describe_ranks(graph->arena, suspects));
    text_printf(&finding->fix, "shorten that delay, or raise the timeout of group %s", group_name(tracer, trace->call));
    return true;
}

static void blame_transfer(struct tracer *tracer, const struct trace *trace, int64_t half_wait_ps)
{
    const struct wait_graph *graph = tracer->graph;
    int64_t last_ps = 0, last_issue_ps = 0;
    VEC_EACH(participant, &trace->transfer->participants) {
        last_ps = MAX(last_ps, participant->joined_ps);
        last_issue_ps = MAX(last_issue_ps, participant->issued_ps);
    }
    /* A call that all issued in good time may have spent most of that time behind earlier transfers. */
    bool mostly_moving = trace->deadline_ps - (trace->impaired.count ? last_ps : last_issue_ps) >= half_wait_ps;
    if (mostly_moving && blame_links(tracer, trace))
        return;
    if (trace->impaired.count) {
        blame_ranks(tracer, trace, trace->impaired, trace->impaired.items[0]);
        return;
    }
    int32_vec last = {0};
    VEC_EACH(participant, &trace->transfer->participants)
        if (participant->presence == PRESENCE_IN && participant->joined_ps == last_ps)
            VEC_PUSH(graph->arena, &last, participant->rank);
    if (last_ps <= trace->transfer->since_ps && mostly_moving) {
        blame_timeout(tracer, trace, last);
        return;
    }
    if (mostly_moving ? join_too_short(tracer, trace, last) : blame_earlier_work(tracer, trace, last))
        return;
    struct finding *finding = blame(tracer, trace, last);
    if (mostly_moving)
        *too_short(tracer, trace) = finding;
    text_printf(&finding->explanation, "The last rank came to %s at %s, and the data was still moving at the deadline.",
                describe_match(graph, trace->transfer), describe_time(last_ps).text);
    text_printf(&finding->fix,
                mostly_moving ? "raise the timeout of group %s: it is too short for this transfer"
                              : "shorten that delay, or raise the timeout of group %s",
                group_name(tracer, trace->call));
}

/* A rank that merely happens to be at work at the deadline is blamed only if nothing else explains the wait. */
static void blame_brief_work(struct tracer *tracer, const struct trace *trace)
{
    if (trace->impaired.count) {
        blame_ranks(tracer, trace, trace->impaired, trace->impaired.items[0]);
    } else if (!blame_earlier_work(tracer, trace, trace->busy) && !join_too_short(tracer, trace, trace->busy)) {
        struct finding *finding = blame_ranks(tracer, trace, trace->busy, trace->longest);
        *too_short(tracer, trace) = finding;
    }
}

static void trace_call(struct tracer *tracer, const struct watched_call *watched)
{
    const struct wait_graph *graph = tracer->graph;
    const struct wait_node *start = &graph->nodes.items[watched->node];
    struct trace trace = {.call = start->pending, .caller = start->rank, .deadline_ps = watched->deadline_ps};
    visit(tracer, &trace, watched->node);
    for (int32_t next = 0; next < trace.queue.count; next++) {
        const struct wait_node *node = &graph->nodes.items[trace.queue.items[next]];
        if (node->match)
            follow_match(tracer, &trace, node->match);
        else
            follow_rank(tracer, &trace, node);
    }

    int64_t half_wait_ps = (trace.deadline_ps - trace.call->issued_ps) / 2;
    bool fired = trace.deadline_ps <= graph->state->now_ps;
    bool brief = trace.longest_span.until_ps - trace.longest_span.from_ps < half_wait_ps;
    tracer->timed_out_moving |= fired && trace.transfer;
    if (trace.busy.count && brief)
        blame_brief_work(tracer, &trace);
    else if (trace.busy.count)
        blame_ranks(tracer, &trace, trace.busy, trace.longest);
    else if (fired && trace.transfer && !graph->state->blocked_links.count)
        blame_transfer(tracer, &trace, half_wait_ps);
    arena_free(trace.queue.items);
}

static struct busy_span *find_stalls(struct arena *arena, const struct evidence *evidence)
{
    struct busy_span *stalls = NEW_ARRAY(arena, struct busy_span, evidence->stopped->job->ranks.count);
    for (int32_t i = 0; i < evidence->options->disturbance_count; i++) {
        const struct disturbance *fault = &evidence->options->disturbances[i];
        if (fault->kind != DISTURB_STALL || fault->from_ps > evidence->stopped->state->now_ps)
            continue;
        int32_t rank = evidence->rank_of_chip[fault->target];
        if (rank >= 0 && fault->until_ps > stalls[rank].until_ps)
            stalls[rank] = (struct busy_span){fault->from_ps, fault->until_ps};
    }
    return stalls;
}

static int by_deadline(const void *left, const void *right)
{
    const struct watched_call *a = left, *b = right;
    return a->deadline_ps == b->deadline_ps ? a->node - b->node : a->deadline_ps < b->deadline_ps ? -1 : 1;
}

bool find_slow_ranks(struct findings *findings, const struct evidence *evidence, bool all)
{
    const struct wait_graph *graph = evidence->stopped;
    struct arena *arena = graph->arena;
    struct tracer tracer = {findings, evidence, graph, all, .visited = NEW_ARRAY(arena, bool, graph->nodes.count)};
    tracer.stalls = find_stalls(arena, evidence);

    VEC(struct watched_call) calls = {0};
    for (int32_t node = 0; node < graph->nodes.count; node++) {
        int64_t deadline_ps = deadline_of(graph, graph->nodes.items[node].pending);
        if (deadline_ps != TIME_NEVER)
            VEC_PUSH(arena, &calls, (struct watched_call){node, deadline_ps});
    }
    VEC_SORT(&calls, by_deadline);
    VEC_EACH(call, &calls)
        trace_call(&tracer, call);
    return tracer.timed_out_moving;
}

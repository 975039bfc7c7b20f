#include "models/diagnosis/wait_graph.h"

#include "base/ranks.h"
#include "models/diagnosis/siblings.h"

/* One of a rank's streams that has operations pending. */
struct busy_stream {
    int32_t stream, node;
    int64_t head_serial;
};

typedef VEC(struct busy_stream) busy_stream_vec;

static int32_t add_node(struct wait_graph *graph, struct wait_node node)
{
    VEC_PUSH(graph->arena, &graph->nodes, node);
    return graph->nodes.count - 1;
}

static void add_edge(struct wait_graph *graph, int32_t from, int32_t to)
{
    VEC_PUSH(graph->arena, &graph->nodes.items[from].edges, to);
}

static uint64_t hash_key(const struct match_key *key)
{
    uint64_t hash =
        hash_mix((uint64_t)key->group << 3 | (uint64_t)key->kind << 1 | key->single, (uint64_t)key->sequence);
    return hash_mix(hash, (uint64_t)key->from << 32 | (uint32_t)key->to);
}

struct match *wait_graph_match(const struct wait_graph *graph, const struct match_key *key)
{
    struct match *match = map_get(&graph->match_index, hash_key(key));
    for (; match; match = match->same_hash) {
        const struct match_key *other = &match->key;
        if (other->kind == key->kind && other->group == key->group && other->from == key->from &&
            other->to == key->to && other->single == key->single && other->sequence == key->sequence)
            break;
    }
    return match;
}

static int32_t slot_in(const struct rank *rank, int32_t group)
{
    /* Groups are added in order, so a rank's memberships ascend. */
    int32_t low = PARTITION_POINT(at, 0, rank->memberships.count - 1, rank->memberships.items[at].group < group);
    ASSERT(rank->memberships.items[low].group == group);
    return low;
}

static void add_participant(struct wait_graph *graph, struct match *match, int32_t member, enum channel_kind kind,
                            int32_t peer)
{
    int32_t rank = graph->job->groups.items[match->key.group].ranks.items[member];
    const struct rank *runner = &graph->job->ranks.items[rank];
    struct participant participant = {
        rank, {kind, match->key.single, slot_in(runner, match->key.group), peer}, .node = rank};
    participant.total = calls_in_all(graph->counts, rank, participant.channel);
    int64_t issued =
        participant.total - calls_remaining(graph->counts, rank, &graph->state->ranks[rank].rest, participant.channel);
    participant.presence = participant.total <= match->key.sequence ? PRESENCE_NEVER
                           : issued <= match->key.sequence          ? PRESENCE_ABSENT
                                                                    : PRESENCE_DONE;
    VEC_PUSH(graph->arena, &match->participants, participant);
}

static struct match *add_match(struct wait_graph *graph, const struct match_key *key)
{
    struct match *match = NEW(graph->arena, struct match);
    void **slot = map_slot(graph->arena, &graph->match_index, hash_key(key));
    *match = (struct match){.key = *key, .since_ps = TIME_NEVER, .same_hash = *slot};
    *slot = match;
    match->node = add_node(graph, (struct wait_node){.kind = NODE_MATCH, .rank = -1, .match = match});
    VEC_PUSH(graph->arena, &graph->matches, match);

    bool creation = key->kind == MATCH_COMMUNICATOR;
    if (key->from >= 0) {
        add_participant(graph, match, key->from, creation ? CHANNEL_COMMUNICATOR : CHANNEL_SEND, key->to);
        add_participant(graph, match, key->to, creation ? CHANNEL_COMMUNICATOR : CHANNEL_RECV, key->from);
        return match;
    }
    for (int32_t member = 0; member < graph->job->groups.items[key->group].ranks.count; member++)
        add_participant(graph, match, member, creation ? CHANNEL_COMMUNICATOR : CHANNEL_COLLECTIVE, 0);
    return match;
}

/* The key of a pending call's match, and the rank's place among its participants. */
static struct match_key key_of(const struct wait_graph *graph, int32_t rank, const struct pending_op *pending,
                               int32_t *place)
{
    const struct op *op = pending->op;
    int32_t member = graph->job->ranks.items[rank].memberships.items[op->slot].member;
    if (op->kind == OP_COLLECTIVE) {
        *place = member;
        return (struct match_key){MATCH_COLLECTIVE, pending->group, -1, -1, false, pending->sequence};
    }
    bool sends = op->kind == OP_SEND, single = channel_of(graph->counts, rank, op, pending->batch).single;
    *place = !sends;
    return (struct match_key){MATCH_MESSAGE, pending->group,   sends ? member : op->peer, sends ? op->peer : member,
                              single,        pending->sequence};
}

static struct match *join(struct wait_graph *graph, int32_t node, const struct match_key *key, int32_t place,
                          const struct op *op, int64_t since_ps)
{
    struct match *match = wait_graph_match(graph, key);
    if (!match)
        match = add_match(graph, key);
    match->participants.items[place].presence = PRESENCE_IN;
    match->participants.items[place].joined_ps = since_ps;
    const struct pending_op *pending = graph->nodes.items[node].pending;
    match->participants.items[place].issued_ps = pending ? pending->issued_ps : since_ps;
    if (since_ps < match->since_ps) {
        match->since_ps = since_ps;
        match->rank = graph->nodes.items[node].rank;
        match->op = op;
    }
    add_edge(graph, node, match->node);
    return match;
}

static void join_creation(struct wait_graph *graph, int32_t rank)
{
    struct rank_state *state = &graph->state->ranks[rank];
    const struct op *op = state->creating;
    bool batched = cursor_peek(&state->rest)->kind == OP_BATCH;
    struct membership own = graph->job->ranks.items[rank].memberships.items[op->slot];
    struct match_key key = {
        MATCH_COMMUNICATOR, own.group, -1, -1, channel_of(graph->counts, rank, op, batched).single, 0};
    if (key.single) {
        key.from = MIN(own.member, op->peer);
        key.to = MAX(own.member, op->peer);
    }
    join(graph, rank, &key, key.single ? own.member != key.from : own.member, op, state->last_ps);
}

static const struct op *issued_as(const struct pending_op *pending)
{
    return pending->batch ? pending->batch : pending->op;
}

static struct busy_stream busy_stream(struct wait_graph *graph, int32_t rank, const struct pending_op *pending,
                                      busy_stream_vec *streams)
{
    VEC_EACH(busy, streams)
        if (busy->stream == issued_as(pending)->stream)
            return *busy;
    int32_t node = add_node(graph, (struct wait_node){.kind = NODE_STREAM, .rank = rank});
    struct busy_stream busy = {issued_as(pending)->stream, node, pending->serial};
    VEC_PUSH(graph->arena, streams, busy);
    return busy;
}

static void add_operation(struct wait_graph *graph, int32_t rank, int32_t node, busy_stream_vec *streams)
{
    const struct pending_op *pending = graph->nodes.items[node].pending;
    bool started = pending->started_ps != TIME_NEVER;
    if (started && pending->op->kind == OP_WAIT)
        VEC_EACH(busy, streams)
            if ((pending->op->awaited == ALL_STREAMS || pending->op->awaited == busy->stream) &&
                busy->head_serial <= pending->awaited_serial)
                add_edge(graph, node, busy->node);
    if (is_on_stream(issued_as(pending))) {
        int32_t stream = busy_stream(graph, rank, pending, streams).node;
        add_edge(graph, started ? stream : node, started ? node : stream);
    }
    if (started && pending->group >= 0) {
        int32_t place;
        struct match_key key = key_of(graph, rank, pending, &place);
        join(graph, node, &key, place, pending->op, pending->started_ps)->disagrees |= pending->disagrees;
    }
}

static void add_rank(struct wait_graph *graph, int32_t rank, busy_stream_vec *streams)
{
    const struct rank_state *state = &graph->state->ranks[rank];
    streams->count = 0;
    int64_t collective_serial = -1;
    VEC_EACH(pending, &state->pending) {
        /* The sends and receives of an all-to-all tell nothing until every member has come to it. */
        if (pending->op->kind == OP_COLLECTIVE && pending->op->written_as)
            collective_serial = pending->serial;
        else if (pending->op->written_as && pending->serial == collective_serial && !pending->disagrees)
            continue;
        int32_t node = add_node(graph, (struct wait_node){.kind = NODE_OPERATION, .rank = rank, .pending = pending});
        add_operation(graph, rank, node, streams);
        if (!issued_as(pending)->async)
            add_edge(graph, rank, node);
    }
    if (state->creating)
        join_creation(graph, rank);
}

static void mark_queued_participant(struct wait_graph *graph, int32_t node)
{
    const struct pending_op *pending = graph->nodes.items[node].pending;
    if (!pending || pending->started_ps != TIME_NEVER || pending->group < 0)
        return;
    int32_t place;
    struct match_key key = key_of(graph, graph->nodes.items[node].rank, pending, &place);
    struct match *match = wait_graph_match(graph, &key);
    if (match) {
        match->participants.items[place].presence = PRESENCE_ABSENT;
        match->participants.items[place].node = node;
    }
}

static void note_dispute(struct wait_graph *graph, const struct match *match)
{
    const struct participant *ends = match->participants.items;
    if (match->key.from < 0 || graph->state->ranks[ends[0].rank].down || graph->state->ranks[ends[1].rank].down ||
        rank_is_suspect(graph->job, ends[0].rank) || rank_is_suspect(graph->job, ends[1].rank))
        return;
    const struct op *send = participant_call(graph, match, &ends[0], 0),
                    *recv = participant_call(graph, match, &ends[1], 0);
    if (!send || !recv ||
        (match->key.kind == MATCH_MESSAGE &&
         (ends[0].total != ends[1].total || !calls_agree(send->call, recv->call, 2))))
        disputes_add(&graph->disputes, ends[0].rank, ends[1].rank);
}

struct wait_graph *wait_graph_build(struct arena *arena, const struct job *job, struct run_state *state,
                                    struct call_counts *counts)
{
    struct wait_graph *graph = NEW(arena, struct wait_graph);
    *graph = (struct wait_graph){.arena = arena, .job = job, .state = state, .counts = counts, .disputes.arena = arena};
    graph->siblings = siblings_find(arena, job);
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        add_node(graph, (struct wait_node){.kind = NODE_HOST, .rank = rank});
    busy_stream_vec streams = {0};
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        add_rank(graph, rank, &streams);
    for (int32_t node = 0; node < graph->nodes.count; node++)
        mark_queued_participant(graph, node);
    VEC_EACH(match, &graph->matches) {
        note_dispute(graph, *match);
        VEC_EACH(participant, &(*match)->participants)
            if (participant->presence == PRESENCE_ABSENT)
                add_edge(graph, (*match)->node, participant->node);
    }
    return graph;
}

const struct op *participant_call(const struct wait_graph *graph, const struct match *match,
                                  const struct participant *participant, int64_t ahead)
{
    return nth_call(graph->counts, participant->rank, participant->channel, match->key.sequence + ahead);
}

struct participant participant_in_sibling(const struct wait_graph *graph, const struct participant *participant,
                                          int32_t group, int32_t member)
{
    struct participant other = {graph->job->groups.items[group].ranks.items[member], .channel = participant->channel};
    other.channel.slot = slot_in(&graph->job->ranks.items[other.rank], group);
    other.total = calls_in_all(graph->counts, other.rank, other.channel);
    return other;
}

int32_t participant_member(const struct wait_graph *graph, const struct participant *participant)
{
    return graph->job->ranks.items[participant->rank].memberships.items[participant->channel.slot].member;
}

int32_vec match_ranks(struct arena *arena, const struct match *match, enum presence first, enum presence last)
{
    int32_vec ranks = {0};
    VEC_EACH(participant, &match->participants)
        if (participant->presence >= first && participant->presence <= last)
            VEC_PUSH(arena, &ranks, participant->rank);
    return ranks;
}

bool rank_finished(struct rank_state *rank)
{
    return !rank->pending.count && !cursor_peek(&rank->rest);
}

bool rank_is_suspect(const struct job *job, int32_t rank)
{
    return ranks_contain(&job->suspects, rank);
}

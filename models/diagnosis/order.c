#include "models/diagnosis/order.h"

/* One rank's call in a match, or in its counterpart on a sibling group. */
struct place {
    const struct match *match;
    struct participant participant;
};

/* The group among those siblings that the rank is in, and which member it is; null if there is none. */
static const struct membership *sibling_of(const struct wait_graph *graph, int32_t rank, int32_t group)
{
    VEC_EACH(membership, &graph->job->ranks.items[rank].memberships)
        if (graph->siblings[membership->group] == graph->siblings[group])
            return membership;
    return NULL;
}

/* Null if the rank is none of the match's participants. */
static const struct participant *participant_of(const struct wait_graph *graph, const struct match *match, int32_t rank)
{
    const struct participant *participants = match->participants.items;
    if (match->key.from >= 0)
        return participants[0].rank == rank ? &participants[0] : participants[1].rank == rank ? &participants[1] : NULL;
    const struct membership *own = sibling_of(graph, rank, match->key.group);
    return own && own->group == match->key.group ? &participants[own->member] : NULL;
}

/* With `closely`, no other call on the second's channel may come between the two. */
static bool precedes(const struct wait_graph *graph, const struct place *first, const struct place *second,
                     bool closely)
{
    int64_t before = calls_before(graph->counts, first->participant.rank, first->participant.channel,
                                  first->match->key.sequence, second->participant.channel);
    return closely ? before == second->match->key.sequence : before >= 0 && before <= second->match->key.sequence;
}

/* 1 if the rank makes the two calls in that order, -1 if in the other, and 0 if that cannot be told. */
static int32_t vote(const struct wait_graph *graph, const struct place pair[2], bool closely)
{
    return precedes(graph, &pair[0], &pair[1], closely) - precedes(graph, &pair[1], &pair[0], closely);
}

/* The vote of a rank that makes calls like those two, at the same point of a like program. Other pipeline stages may
 * have other orders by right. */
static int32_t like_vote(const struct wait_graph *graph, const struct place pair[2], int32_t rank)
{
    struct place own[2];
    for (int32_t i = 0; i < 2; i++) {
        const struct match *match = pair[i].match;
        const struct membership *in = sibling_of(graph, rank, match->key.group);
        if (!in || (match->key.from >= 0 && in->member != participant_member(graph, &pair[i].participant)))
            return 0;
        own[i] = (struct place){match, participant_in_sibling(graph, &pair[i].participant, in->group, in->member)};
        const struct op *op = participant_call(graph, match, &own[i].participant, 0);
        if (own[i].participant.total != pair[i].participant.total ||
            (op && (op->call->op != match->op->call->op || op->call->bytes != match->op->call->bytes)))
            return 0;
    }
    return vote(graph, own, true);
}

static void count_vote(struct votes *votes, int32_t vote)
{
    votes->alike += vote > 0;
    votes->against += vote < 0;
}

static void poll_siblings(const struct wait_graph *graph, const struct place pair[2], struct votes *votes)
{
    const struct place *narrow = &pair[pair[1].match->key.from >= 0];
    int32_t member = participant_member(graph, &narrow->participant);
    VEC_EACH(sibling, graph->siblings[narrow->match->key.group]) {
        const int32_vec *ranks = &graph->job->groups.items[*sibling].ranks;
        if (narrow->match->key.from < 0)
            VEC_EACH(rank, ranks)
                count_vote(votes, like_vote(graph, pair, *rank));
        else if (member < ranks->count)
            count_vote(votes, like_vote(graph, pair, ranks->items[member]));
    }
}

/* The participants in both matches have a vote however unlike their programs are. */
static void poll_participants(const struct wait_graph *graph, const struct place pair[2], struct votes *votes)
{
    const struct match *smaller = pair[pair[1].match->participants.count < pair[0].match->participants.count].match;
    VEC_EACH(participant, &smaller->participants) {
        const struct participant *first = participant_of(graph, pair[0].match, participant->rank);
        const struct participant *second = participant_of(graph, pair[1].match, participant->rank);
        if (!first || !second)
            continue;
        int32_t own = vote(graph, (struct place[]){{pair[0].match, *first}, {pair[1].match, *second}}, false);
        votes->opposed |= own < 0;
        if (!like_vote(graph, pair, participant->rank))
            count_vote(votes, own);
    }
}

/* Equal for the places that like_vote cannot tell apart. */
static uint64_t hash_place(const struct wait_graph *graph, uint64_t hash, const struct place *place)
{
    const struct match *match = place->match;
    const struct channel *channel = &place->participant.channel;
    const int64_t traits[] = {graph->siblings[match->key.group]->items[0],
                              match->key.sequence,
                              match->key.from,
                              match->key.to,
                              channel->kind,
                              channel->peer,
                              channel->single,
                              match->op->call->op,
                              match->op->call->bytes,
                              place->participant.total};
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        hash = hash_mix(hash, (uint64_t)traits[i]);
    return hash;
}

struct votes order_poll(const struct wait_graph *graph, const struct order *order, struct map *polls)
{
    const struct participant *first = participant_of(graph, order->first, order->rank);
    const struct participant *second = participant_of(graph, order->second, order->rank);
    ASSERT(first && second);
    const struct place pair[] = {{order->first, *first}, {order->second, *second}};
    uint64_t like_key = hash_place(graph, hash_place(graph, 0, &pair[0]), &pair[1]);
    uint64_t own_key = hash_mix(like_key, pair_key(order->first->node, order->second->node));
    struct votes *like = map_get(polls, like_key), *own = map_get(polls, own_key);
    if (!like) {
        like = *map_slot(graph->arena, polls, like_key) = NEW(graph->arena, struct votes);
        poll_siblings(graph, pair, like);
    }
    if (!own) {
        own = *map_slot(graph->arena, polls, own_key) = arena_copy(graph->arena, like, 1, sizeof *like);
        poll_participants(graph, pair, own);
    }
    return *own;
}

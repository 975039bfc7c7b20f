/* Finds the cycles of calls that block each other, and on each the ranks whose order is the odd one.
 *
 * A skipped call can look like a cycle: the rank that skipped it goes on to wait for the ranks that wait for it. So a
 * cycle is one only if, on every channel that it passes through, all calls would be made. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"
#include "models/diagnosis/order.h"

enum { CYCLE_HOPS_TOLD = 4 };

struct cycle {
    VEC(const struct match *) matches;
    const struct match *first; /* the one that has waited longest */
};

/* Whether a participant that the match waits for makes fewer calls on its channel than one that waits. */
static bool find_skip(struct findings *findings, const struct wait_graph *graph, const struct match *match)
{
    int64_t fewest_absent = INT64_MAX, most_waiting = 0;
    VEC_EACH(participant, &match->participants) {
        if (participant->presence == PRESENCE_ABSENT)
            fewest_absent = MIN(fewest_absent, participant->total);
        else if (participant->presence == PRESENCE_IN)
            most_waiting = MAX(most_waiting, participant->total);
    }
    if (match->key.kind == MATCH_COMMUNICATOR || fewest_absent >= most_waiting)
        return false;
    struct split split = split_match(findings, graph, match, fewest_absent);
    return split.few && split.many && split_blame(findings, graph, &split);
}

static int32_t next_on_cycle(const struct wait_graph *graph, const int32_t *cycle_of, int32_t node)
{
    const int32_t *next = graph->nodes.items[node].edges.items;
    while (cycle_of[*next] != cycle_of[node])
        next++;
    return *next;
}

/* Follows the cycle from a match until it comes to a node that it has passed. */
static void tell_cycle(struct finding *finding, const struct wait_graph *graph, const int32_t *cycle_of, int32_t start,
                       bool *passed)
{
    for (; !passed[start] || !graph->nodes.items[start].match; start = next_on_cycle(graph, cycle_of, start))
        passed[start] = true;
    int32_t node = start, hops = 0;
    do {
        int32_t next = next_on_cycle(graph, cycle_of, node);
        const struct match *match = graph->nodes.items[next].match;
        if (match && hops++ < CYCLE_HOPS_TOLD) {
            const struct wait_node *waiter = &graph->nodes.items[node];
            const struct op *op =
                waiter->pending ? waiter->pending->op : cursor_peek(&graph->state->ranks[waiter->rank].rest);
            text_printf(&finding->explanation, "\nRank %d waits for rank %d in %s, %s.", waiter->rank,
                        graph->nodes.items[next_on_cycle(graph, cycle_of, next)].rank,
                        describe_op(graph, waiter->rank, op), describe_match(graph, match));
        }
        node = next;
    } while (node != start);
    if (hops > CYCLE_HOPS_TOLD)
        text_printf(&finding->explanation, "\nAfter %s such waits the cycle closes.", format_count(hops).text);
}

/* The ranks on a cycle, by how much is known against their orders. */
enum suspicion { ON_CYCLE, OPPOSED, OUTVOTED, SUSPICION_COUNT };

struct suspects {
    int32_vec ranks;
    struct order order; /* of the first */
    struct votes votes;
};

static struct suspects find_suspects(const struct wait_graph *graph, const int32_t *cycle_of, const struct cycle *cycle,
                                     struct map *polls)
{
    struct suspects suspects[SUSPICION_COUNT] = {0};
    VEC_EACH(owed, &cycle->matches)
        VEC_EACH(participant, &(*owed)->participants) {
            int32_t node = participant->node;
            if (participant->presence != PRESENCE_ABSENT || cycle_of[node] != cycle_of[(*owed)->node])
                continue;
            while (!graph->nodes.items[node].match)
                node = next_on_cycle(graph, cycle_of, node);
            struct order order = {participant->rank, graph->nodes.items[node].match, *owed};
            struct votes votes = order_poll(graph, &order, polls);
            struct suspects *set = &suspects[votes.against > votes.alike ? OUTVOTED
                                             : votes.opposed             ? OPPOSED
                                                                         : ON_CYCLE];
            if (!set->ranks.count)
                *set = (struct suspects){.order = order, .votes = votes};
            VEC_PUSH(graph->arena, &set->ranks, participant->rank);
        }
    return suspects[suspects[OUTVOTED].ranks.count ? OUTVOTED : suspects[OPPOSED].ranks.count ? OPPOSED : ON_CYCLE];
}

static void blame_cycle(struct findings *findings, const struct wait_graph *graph, const int32_t *cycle_of,
                        const struct cycle *cycle, bool *passed, struct map *polls)
{
    const struct match *first = cycle->first;
    const char *cause = CAUSE_CYCLIC_WAIT;
    VEC_EACH(match, &cycle->matches)
        cause = is_creation(graph, *match) ? CAUSE_GROUP_CREATION : cause;
    struct suspects suspects = find_suspects(graph, cycle_of, cycle, polls);
    struct finding *finding = finding_add(findings, cause, suspects.ranks, first->key.group, first->since_ps);
    text_printf(&finding->explanation, "Every call would be made, but in orders that block each other.");
    if (suspects.votes.against > suspects.votes.alike)
        text_printf(&finding->explanation, "\nRank %d makes %s before %s; %s of %s like ranks have the other order.",
                    suspects.order.rank, describe_match(graph, suspects.order.first),
                    describe_match(graph, suspects.order.second), format_count(suspects.votes.against).text,
                    format_count(suspects.votes.against + suspects.votes.alike).text);
    tell_cycle(finding, graph, cycle_of, first->node, passed);
    if (first->op->unwatched && first->key.kind == MATCH_MESSAGE)
        text_printf(&finding->fix,
                    "connect the peers beforehand, with one batch in which each rank meets all of its own");
    else if (first->key.from >= 0)
        text_printf(&finding->fix, "post each rank's sends and receives in one batch, or order them so that each send "
                                   "meets its receive");
    else
        text_printf(&finding->fix, "issue the calls of different groups in one order on every rank");
}

void find_cycles(struct findings *findings, const struct wait_graph *graph)
{
    int32_t count;
    const int32_t *cycle_of = wait_graph_cycles(graph, &count);
    struct cycle *cycles = NEW_ARRAY(graph->arena, struct cycle, count);
    VEC_EACH(match, &graph->matches) {
        if (cycle_of[(*match)->node] < 0)
            continue;
        struct cycle *cycle = &cycles[cycle_of[(*match)->node]];
        VEC_PUSH(graph->arena, &cycle->matches, *match);
        if (!cycle->first || (*match)->since_ps < cycle->first->since_ps)
            cycle->first = *match;
    }
    bool *passed = NEW_ARRAY(graph->arena, bool, graph->nodes.count);
    struct map polls = {0};
    for (const struct cycle *cycle = cycles; cycle < cycles + count; cycle++) {
        bool skipped = false;
        VEC_EACH(match, &cycle->matches)
            skipped |= find_skip(findings, graph, *match);
        if (!skipped && cycle->first)
            blame_cycle(findings, graph, cycle_of, cycle, passed, &polls);
    }
}

/* Finds the calls that some rank never makes, and decides whether it left one out or its peers made one too many. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

#include <string.h>

enum { NAMES_COMPARED = 1024, SIBLINGS_COMPARED = 1024 };

static void tell_other_side(struct finding *finding, const struct wait_graph *graph, bool extra)
{
    const char *named = describe_ranks(graph->arena, finding->ranks),
               *others = describe_ranks(graph->arena, finding->other_side);
    text_printf(&finding->explanation,
                "\nCounting cannot tell which side erred: either %s made a call too many, or %s left one out.",
                extra ? named : others, extra ? others : named);
}

static struct finding *blame_unmatched(struct findings *findings, const struct wait_graph *graph,
                                       const struct split *split)
{
    const struct match *match = split->match;
    const struct participant *few = split->few, *many = split->many;
    int32_t shared_end = disputes_shared_end(&graph->disputes, few->rank, many->rank);
    int32_vec ranks = shared_end < 0 ? match_ranks(graph->arena, match, PRESENCE_NEVER, PRESENCE_DONE)
                                     : rank_alone(graph->arena, shared_end);
    struct finding *finding = finding_add(findings, CAUSE_UNMATCHED_P2P, ranks, match->key.group, match->since_ps);
    const struct op *lonely = participant_call(graph, match, many, 0);
    const char *wanted = lonely->kind == OP_SEND ? "recv" : "send";
    text_printf(&finding->explanation, "The %s on rank %d has no counterpart: it is %s",
                describe_op(graph, many->rank, lonely), many->rank, describe_match(graph, match));
    if (match->key.kind == MATCH_MESSAGE && !lonely->unwatched)
        text_printf(&finding->explanation, ", where in all rank %d posts %s and rank %d posts %s", many->rank,
                    format_count(many->total).text, few->rank, format_count(few->total).text);
    text_printf(&finding->explanation, ".\nRank %d %s.", few->rank, describe_activity(graph, few->rank));
    if (shared_end >= 0)
        text_printf(&finding->explanation, "\nRank %d is at odds with other peers too.", shared_end);
    if (shared_end == many->rank) {
        int32_vec peers = disputes_peers(&graph->disputes, shared_end);
        finding->other_side = ranks_sorted(graph->arena, &peers);
        tell_other_side(finding, graph, true);
    }

    struct channel other_way = {lonely->kind == OP_SEND ? CHANNEL_RECV : CHANNEL_SEND, !few->channel.single,
                                few->channel.slot, few->channel.peer};
    if (calls_in_all(graph->counts, few->rank, other_way))
        text_printf(&finding->fix, "batch both ends or neither: with lazy communicators, a batched call never pairs "
                                   "with an unbatched one");
    else
        text_printf(&finding->fix, "give rank %d a matching %s, or correct the peer on rank %d", few->rank, wanted,
                    many->rank);
    return finding;
}

/* Equal calls pair up whatever they were meant for, so only their names or lines can tell which one was left out. */
static void tell_first_difference(struct finding *finding, const struct wait_graph *graph, const struct match *match,
                                  const struct participant *few, const struct participant *many)
{
    for (int64_t back = MIN(match->key.sequence, NAMES_COMPARED); back > 0; back--) {
        const struct op *made = participant_call(graph, match, few, -back),
                        *meant = participant_call(graph, match, many, -back);
        if (!made || !meant)
            continue;
        struct phrase number = format_count(match->key.sequence - back + 1);
        if (made->name && meant->name && strcmp(made->name, meant->name) != 0) {
            text_printf(&finding->explanation,
                        "\nThey part ways at call %s, which is '%s' on rank %d and '%s' on rank %d.", number.text,
                        made->name, few->rank, meant->name, many->rank);
            return;
        }
        /* Ranks may be written on lines of their own, so a line counts only if the other rank comes to it next. */
        const struct op *next = participant_call(graph, match, many, 1 - back);
        if (next && made->line && meant->line && made->line != meant->line && made->line == next->line) {
            text_printf(&finding->explanation,
                        "\nThey part ways at call %s: rank %d runs line %d, and rank %d does not.", number.text,
                        many->rank, meant->line, few->rank);
            return;
        }
    }
}

static void advise(struct finding *finding, const struct wait_graph *graph, const struct split *split)
{
    if (is_creation(graph, split->match) && split->match->participants.count < graph->job->ranks.count)
        text_printf(&finding->fix, "a split needs every member of its parent; have them all make it, or have the new "
                                   "group's members create it alone");
    else if (is_creation(graph, split->match))
        text_printf(&finding->fix, "create every group on every rank, member or not, in one order");
    else if (split->extra)
        text_printf(&finding->fix, "take the call out of the branch that only %s %s, or have every member make it",
                    describe_ranks(graph->arena, split->many_ranks), agree(split->many_ranks, "takes", "take"));
    else if (split->match->key.kind == MATCH_COMMUNICATOR)
        text_printf(&finding->fix, "begin with a call that every member makes, such as a barrier, or turn lazy off");
    else
        text_printf(&finding->fix, "have %s make the call too: look for a branch, an early exit or a shorter loop",
                    describe_ranks(graph->arena, split->few_ranks));
}

/* Where a group's members create it alone and the rest go on, counting cannot tell who erred. But if the rest wait for
 * just some of those members, it was theirs to know that the creation needs everyone. */
static int32_vec creators_awaited(const struct findings *findings, const struct wait_graph *graph,
                                  const struct split *split)
{
    int32_vec rest = ranks_sorted(findings->arena, &split->few_ranks), awaited = {0};
    VEC_EACH(match, &graph->matches)
        if (ranks_contain(&rest, (*match)->rank))
            VEC_EACH(participant, &(*match)->participants)
                if (participant->presence == PRESENCE_ABSENT)
                    VEC_PUSH(findings->arena, &awaited, participant->rank);
    int32_vec creators = ranks_sorted(findings->arena, &split->many_ranks);
    ranks_sort(&awaited);
    awaited = ranks_common(findings->arena, &awaited, &creators);
    return awaited.count < creators.count ? awaited : (int32_vec){0};
}

static struct finding *blame_creators(struct findings *findings, const struct wait_graph *graph,
                                      const struct split *split, int32_vec ranks)
{
    const struct match *match = split->match;
    struct finding *finding = finding_add(findings, CAUSE_GROUP_CREATION, ranks, match->key.group, match->since_ps);
    finding->other_side = ranks_sorted(graph->arena, &split->few_ranks);
    text_printf(&finding->explanation, "The %s splits a parent, and so needs %s too, which only %s for %s.",
                describe_op(graph, match->rank, match->op), describe_ranks(graph->arena, split->few_ranks),
                agree(split->few_ranks, "waits", "wait"), describe_ranks(graph->arena, ranks));
    text_printf(&finding->fix, "have its members create the group alone, with no split (use_local_synchronization)");
    return finding;
}

struct finding *split_blame(struct findings *findings, const struct wait_graph *graph, const struct split *split)
{
    const struct match *match = split->match;
    const struct participant *few = split->few, *many = split->many;
    if (match->key.from >= 0)
        return blame_unmatched(findings, graph, split);
    int32_vec creators =
        is_creation(graph, match) && split->doubtful ? creators_awaited(findings, graph, split) : (int32_vec){0};
    if (creators.count)
        return blame_creators(findings, graph, split, creators);
    struct arena *arena = graph->arena;
    const char *cause = is_creation(graph, match) ? CAUSE_GROUP_CREATION
                        : split->extra            ? CAUSE_EXTRA_CALL
                                                  : CAUSE_MISSING_CALL;
    const char *many_names = describe_ranks(arena, split->many_ranks);
    const char *call = describe_op(graph, many->rank, participant_call(graph, match, many, 0));
    struct finding *finding =
        finding_add(findings, cause, ranks_sorted(arena, split->extra ? &split->many_ranks : &split->few_ranks),
                    match->key.group, match->since_ps);
    if (split->extra)
        text_printf(&finding->explanation, "Only %s %s %s, %s; the rest go on without it.", many_names,
                    agree(split->many_ranks, "calls", "call"), call, describe_match(graph, match));
    else
        text_printf(&finding->explanation, "The %s, %s, is made by %s but not by %s.", call,
                    describe_match(graph, match), many_names, describe_ranks(arena, split->few_ranks));
    text_printf(&finding->explanation, "\nRank %d %s", few->rank, describe_activity(graph, few->rank));
    if (match->key.kind == MATCH_COLLECTIVE)
        text_printf(&finding->explanation, "; in all it makes %s of this group's calls, and rank %d makes %s",
                    format_count(few->total).text, many->rank, format_count(many->total).text);
    text_printf(&finding->explanation, ".");
    tell_first_difference(finding, graph, match, few, many);
    if (split->doubtful) {
        finding->other_side = ranks_sorted(arena, split->extra ? &split->few_ranks : &split->many_ranks);
        tell_other_side(finding, graph, split->extra);
    }
    advise(finding, graph, split);
    return finding;
}

/* Whether some other group of this one's name makes as many calls as the participant does, at both of its ends. */
static bool has_precedent(const struct wait_graph *graph, const struct match *match,
                          const struct participant *participant)
{
    const struct group *groups = graph->job->groups.items;
    const int32_vec *siblings = graph->siblings[match->key.group];
    for (int32_t i = 0; i < MIN(siblings->count, SIBLINGS_COMPARED); i++) {
        int32_t sibling = siblings->items[i];
        if (sibling != match->key.group && !strcmp(groups[sibling].name, groups[match->key.group].name) &&
            participant_in_sibling(graph, participant, sibling, 0).total == participant->total &&
            participant_in_sibling(graph, participant, sibling, groups[sibling].ranks.count - 1).total ==
                participant->total)
            return true;
    }
    return false;
}

void split_judge(const struct wait_graph *graph, struct split *split)
{
    const struct match *match = split->match;
    /* A suspect may have made the call too. */
    int32_t callers = split->many_ranks.count;
    VEC_EACH(participant, &match->participants)
        callers += participant->presence == PRESENCE_NEVER && rank_is_suspect(graph->job, participant->rank);
    /* A first batch of sends needs every member, so there it is those without one that are at fault. */
    if (match->op->kind != OP_COLLECTIVE || 2 * callers > match->participants.count)
        return;
    bool for_few = split->few->total && has_precedent(graph, match, split->few);
    bool for_many = match->key.kind == MATCH_COLLECTIVE && has_precedent(graph, match, split->many);
    split->extra = for_few == for_many ? 2 * callers < match->participants.count : for_few;
    /* The groups of other pipeline stages may rightly make fewer calls, but none makes this one's extra call. */
    split->doubtful = for_few || !for_many;
}

struct split split_match(const struct findings *findings, const struct wait_graph *graph, const struct match *match,
                         int64_t few_calls)
{
    struct split split = {.match = match};
    VEC_EACH(participant, &match->participants) {
        if (participant->total > few_calls) {
            split.many = split.many && split.many->presence == PRESENCE_IN ? split.many : participant;
            VEC_PUSH(graph->arena, &split.many_ranks, participant->rank);
        } else if (!findings->stopped->ranks[participant->rank].down &&
                   !rank_is_suspect(graph->job, participant->rank)) {
            split.few = split.few ? split.few : participant;
            VEC_PUSH(graph->arena, &split.few_ranks, participant->rank);
        }
    }
    if (split.few && split.many)
        split_judge(graph, &split);
    return split;
}

/* The best proven come first, since a rank that they name also explains the others that it has a part in. */
static int by_proof(const void *left, const void *right)
{
    const struct split *a = left, *b = right;
    const int64_t leads[] = {(a->match->key.from >= 0) - (b->match->key.from >= 0),
                             a->doubtful - b->doubtful,
                             a->extra - b->extra,
                             a->match->since_ps - b->match->since_ps,
                             b->few_ranks.count - a->few_ranks.count,
                             a->match->node - b->match->node};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] < 0 ? -1 : 1;
    return 0;
}

void find_missing_calls(struct findings *findings, const struct wait_graph *graph)
{
    VEC(struct split) splits = {0};
    VEC_EACH(match, &graph->matches) {
        struct split split = split_match(findings, graph, *match, (*match)->key.sequence);
        (*match)->explained |= split.few && split.many;
        if (split.few && split.many)
            VEC_PUSH(graph->arena, &splits, split);
    }
    VEC_SORT(&splits, by_proof);
    VEC_EACH(split, &splits) {
        bool either_side = split->doubtful || split->match->key.from >= 0;
        if (findings_blamed(findings, split->few_ranks) < split->few_ranks.count &&
            !(either_side && findings_blamed(findings, split->many_ranks) == split->many_ranks.count))
            split_blame(findings, graph, split);
    }
}

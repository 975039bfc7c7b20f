/* Faults that the dumps prove come first: calls that disagree, ranks whose records stopped, and idle ranks that others
 * wait for. Then come cycles. A rank with no dump is blamed only for a call that nothing else explains, since dumps
 * also get lost. */
#include "scenarios/import/flight_recorder/dump_blame.h"

#include "base/ranks.h"

/* Who waits for whom. Nodes are the ranks, and then the open calls: a rank leads to the calls that it waits in, and a
 * call to the ranks that it waits for. */
struct graph {
    int32_vec *forward, *backward;
};

struct blamer {
    const struct dump_job *job;
    struct arena *arena;
    int32_t node_count;
    dump_finding_vec findings;
    bool *blamed;  /* by rank */
    bool *busy;    /* by rank: it has a pending call */
    bool *spoiled; /* by call: it is out of step, after a mismatch in its group */
};

static struct dump_finding *add_finding(struct blamer *blamer, enum dump_sign sign, const int32_vec *ranks,
                                        const struct dump_call *call)
{
    struct dump_finding finding = {.sign = sign, .ranks = ranks_sorted(blamer->arena, ranks)};
    VEC_PUSH(blamer->arena, &finding.calls, call);
    VEC_EACH(rank, ranks)
        blamer->blamed[*rank] = true;
    VEC_PUSH(blamer->arena, &blamer->findings, finding);
    return &blamer->findings.items[blamer->findings.count - 1];
}

static int32_t count_marked(const int32_vec *ranks, const bool *marks)
{
    int32_t count = 0;
    VEC_EACH(rank, ranks)
        count += marks[*rank];
    return count;
}

/* Those of the ranks that are marked, and not blamed yet. */
static int32_vec fresh_suspects(const struct blamer *blamer, const int32_vec *ranks, const bool *marks)
{
    int32_vec suspects = {0};
    VEC_EACH(rank, ranks)
        if (marks[*rank] && !blamer->blamed[*rank])
            VEC_PUSH(blamer->arena, &suspects, *rank);
    return suspects;
}

static void find_mismatches(struct blamer *blamer)
{
    const struct dump_group *spoiled_group = NULL;
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        blamer->spoiled[call->index] = call->group == spoiled_group;
        /* Sends and receives that are still queued may have been paired wrongly. */
        if (blamer->spoiled[call->index] || (call->is_p2p && call->queued.count) ||
            dump_call_difference(call) == DUMP_SAME)
            continue;
        struct dump_finding finding = {0};
        dump_blame_mismatch(blamer->job, call, &finding);
        if (count_marked(&finding.ranks, blamer->blamed) == 0)
            add_finding(blamer, finding.sign, &finding.ranks, call);
        blamer->spoiled[call->index] = true;
        spoiled_group = call->is_p2p ? NULL : call->group;
    }
}

/* A rank that was held up in its call before is not to blame. */
static void find_late(struct blamer *blamer)
{
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        int32_vec ranks = {0};
        int64_t late_ms = 0;
        VEC_EACH(part, &call->parts) {
            int64_t overdue_ms = dump_overdue_ms(blamer->job, call, part);
            if (overdue_ms && !part->entry[-1].pending && !blamer->blamed[part->rank]) {
                VEC_PUSH(blamer->arena, &ranks, part->rank);
                late_ms = MAX(late_ms, overdue_ms + MIN(call->group->timeout_ms, INT32_MAX));
            }
        }
        if (ranks.count && !blamer->spoiled[call->index])
            add_finding(blamer, SIGN_LATE, &ranks, call)->late_ms = late_ms;
    }
}

/* Whether a member has completed it, which proves that every other member's device took part. */
static bool is_overtaken(const struct blamer *blamer, const struct dump_call *call)
{
    return !blamer->spoiled[call->index] && !call->is_p2p && call->done.count && call->group->has_events &&
           dump_op_joins_all(call->parts.items[0].entry->op);
}

static int32_vec pending_ranks(const struct blamer *blamer, const struct dump_call *call)
{
    int32_vec ranks = {0};
    VEC_EACH(part, &call->parts)
        if (part->entry->pending && blamer->job->dumps[part->rank])
            VEC_PUSH(blamer->arena, &ranks, part->rank);
    return ranks;
}

/* Blames the marked ranks, each with the call that shows the most of them at once. `shown` gives a call's. */
static void blame_by_call(struct blamer *blamer, enum dump_sign sign, const bool *marks,
                          int32_vec (*shown)(const struct blamer *, const struct dump_call *))
{
    const struct dump_call **best = NEW_ARRAY(blamer->arena, const struct dump_call *, blamer->job->rank_count);
    int64_t *best_score = NEW_ARRAY(blamer->arena, int64_t, blamer->job->rank_count);
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        int32_vec ranks = shown(blamer, call);
        int64_t score = (int64_t)!call->is_p2p << 50 | (int64_t)count_marked(&ranks, marks) << 25 | call->waiting.count;
        VEC_EACH(rank, &ranks)
            if (marks[*rank] && score > best_score[*rank]) {
                best[*rank] = call;
                best_score[*rank] = score;
            }
    }
    for (int32_t rank = 0; rank < blamer->job->rank_count; rank++)
        if (best[rank] && !blamer->blamed[rank]) {
            int32_vec ranks = shown(blamer, best[rank]);
            ranks = fresh_suspects(blamer, &ranks, marks);
            add_finding(blamer, sign, &ranks, best[rank]);
        }
}

static int32_vec overtaken_ranks(const struct blamer *blamer, const struct dump_call *call)
{
    return is_overtaken(blamer, call) ? pending_ranks(blamer, call) : (int32_vec){0};
}

/* One overtaken call may be a failure elsewhere that struck as the call was ending. With two, the rank did get past
 * the first, and its own record is what stopped. */
static void find_left_behind(struct blamer *blamer)
{
    bool *once = NEW_ARRAY(blamer->arena, bool, blamer->job->rank_count);
    bool *twice = NEW_ARRAY(blamer->arena, bool, blamer->job->rank_count);
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        int32_vec ranks = overtaken_ranks(blamer, call);
        VEC_EACH(rank, &ranks) {
            twice[*rank] = once[*rank];
            once[*rank] = true;
        }
    }
    blame_by_call(blamer, SIGN_LEFT_BEHIND, twice, overtaken_ranks);
}

static bool few_made(const struct dump_call *call)
{
    return !call->is_p2p && call->unissued.count * 2 > call->members.count;
}

static bool is_extra(const struct blamer *blamer, const struct dump_call *call)
{
    return few_made(call) && count_marked(&call->unissued, blamer->busy) == 0;
}

static int32_vec awaited_ranks(const struct blamer *blamer, const struct dump_call *call)
{
    /* A call that nobody has reached counts only where few lack it: hosts run ahead by different amounts. */
    bool counts = call->waiting.count || (!call->is_p2p && call->unissued.count <= call->queued.count);
    return counts && !blamer->spoiled[call->index] && !is_extra(blamer, call) ? call->unissued : (int32_vec){0};
}

/* An idle rank has stalled if a collective waits for it, or several peers do. With one peer, the dumps cannot tell
 * which end is wrong. */
static void find_idle(struct blamer *blamer)
{
    bool *stalled = NEW_ARRAY(blamer->arena, bool, blamer->job->rank_count);
    int32_t *first_peer = NEW_ARRAY(blamer->arena, int32_t, blamer->job->rank_count);
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        int32_vec ranks = awaited_ranks(blamer, call);
        VEC_EACH(rank, &ranks) {
            int32_t peer = call->parts.items[0].rank + 1;
            stalled[*rank] |=
                !blamer->busy[*rank] && (!call->is_p2p || (first_peer[*rank] && first_peer[*rank] != peer));
            first_peer[*rank] = peer;
        }
    }
    blame_by_call(blamer, SIGN_NEVER_CALLED, stalled, awaited_ranks);
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        if (blamer->spoiled[call->index] || !call->waiting.count || !call->unissued.count ||
            count_marked(&call->unissued, blamer->busy) || count_marked(&call->members, blamer->blamed))
            continue;
        int32_vec ranks = call->is_p2p ? call->members : pending_ranks(blamer, call);
        add_finding(blamer, call->is_p2p ? SIGN_UNMATCHED_P2P : SIGN_EXTRA_CALL, &ranks, call);
    }
}

static struct graph graph_create(const struct blamer *blamer)
{
    return (struct graph){NEW_ARRAY(blamer->arena, int32_vec, blamer->node_count),
                          NEW_ARRAY(blamer->arena, int32_vec, blamer->node_count)};
}

static void graph_link(const struct blamer *blamer, struct graph *graph, const struct dump_call *call,
                       const int32_vec *ranks, bool ranks_wait)
{
    VEC_EACH(rank, ranks) {
        int32_t node = blamer->job->rank_count + call->index;
        int32_t from = ranks_wait ? *rank : node, to = ranks_wait ? node : *rank;
        VEC_PUSH(blamer->arena, &graph->forward[from], to);
        VEC_PUSH(blamer->arena, &graph->backward[to], from);
    }
}

/* Marks and returns the unmarked nodes that the edges lead to from `start`, itself included. */
static int32_vec spread(struct arena *arena, const int32_vec *edges, int32_t start, bool *marks)
{
    int32_vec found = {0};
    if (!marks[start])
        VEC_PUSH(arena, &found, start);
    marks[start] = true;
    for (int32_t i = 0; i < found.count; i++)
        VEC_EACH(next, &edges[found.items[i]])
            if (!marks[*next]) {
                marks[*next] = true;
                VEC_PUSH(arena, &found, *next);
            }
    return found;
}

static bool *spread_from_blamed(const struct blamer *blamer, const struct graph *graph)
{
    bool *marks = NEW_ARRAY(blamer->arena, bool, blamer->node_count);
    for (int32_t rank = 0; rank < blamer->job->rank_count; rank++)
        if (blamer->blamed[rank])
            spread(blamer->arena, graph->backward, rank, marks);
    for (int32_t call = 0; call < blamer->job->open.count; call++)
        if (blamer->spoiled[call])
            spread(blamer->arena, graph->backward, blamer->job->rank_count + call, marks);
    return marks;
}

/* Whether the first call that the rank makes on another group, after `made`, is `owed`. */
static bool comes_next(const struct dump_job *job, int32_t rank, const struct dump_call *made,
                       const struct dump_call *owed)
{
    const struct dump *dump = job->dumps[rank];
    const struct dump_entry *entry = dump_call_entry(made, rank), *end = dump->entries.items + dump->entries.count;
    while (entry < end && entry->group == made->group)
        entry++;
    return entry == dump_call_entry(owed, rank);
}

/* A few ranks wait in a call that the rest lack, and hold up another. They made one too many, unless they come to the
 * other only a round later: then they skipped it, and what they have queued is its next turn. */
static void blame_few_callers(struct blamer *blamer, const struct dump_finding *cycle, const struct dump_call *lacked)
{
    int32_t rank = lacked->waiting.items[0];
    VEC_EACH(call, &cycle->calls)
        if (!(*call)->is_p2p && ranks_contain(&(*call)->queued, rank) &&
            !comes_next(blamer->job, rank, lacked, *call)) {
            int32_vec owing = ranks_common(blamer->arena, &lacked->waiting, &(*call)->queued);
            add_finding(blamer, SIGN_NEVER_CALLED, &owing, *call);
            return;
        }
    add_finding(blamer, SIGN_EXTRA_CALL, &lacked->waiting, lacked);
}

/* The call on the cycle that ranks in its only barrier have not made, and those ranks; null if there is none. */
static const struct dump_call *skipped_for_barrier(const struct blamer *blamer, const struct dump_finding *cycle,
                                                   int32_vec *ranks)
{
    const struct dump_call *barrier = NULL;
    VEC_EACH(call, &cycle->calls) {
        if ((*call)->parts.items[0].entry->op != CALL_BARRIER)
            continue;
        if (barrier)
            return NULL;
        barrier = *call;
    }
    VEC_EACH(call, &cycle->calls) {
        if (!barrier || (*call)->is_p2p)
            continue;
        *ranks = ranks_common(blamer->arena, &(*call)->unissued, &barrier->waiting);
        if (ranks->count)
            return *call;
    }
    return NULL;
}

/* A send or receive whose peer has not posted its end, and waits in a call that this rank has not made either. */
static const struct dump_call *mutual_lack(const struct dump_finding *cycle)
{
    VEC_EACH(message, &cycle->calls) {
        if (!(*message)->is_p2p || !(*message)->unissued.count || !(*message)->waiting.count)
            continue;
        VEC_EACH(call, &cycle->calls)
            if (ranks_contain(&(*call)->waiting, (*message)->unissued.items[0]) &&
                ranks_contain(&(*call)->unissued, (*message)->waiting.items[0]))
                return *message;
    }
    return NULL;
}

/* If some ranks on a cycle have queued the call that they owe, hosts do run ahead; so those that have not will never
 * make it, and order is not the fault. Nor is it if they wait in a barrier, which ends a phase. */
static void blame_cycle(struct blamer *blamer, const int32_vec *nodes)
{
    int32_vec sorted = ranks_sorted(blamer->arena, nodes), owing = {0};
    struct dump_finding cycle = {.sign = SIGN_CYCLE};
    const struct dump_call *unmade = NULL;
    bool any_queued = false;
    VEC_EACH(node, &sorted) {
        if (*node < blamer->job->rank_count) {
            VEC_PUSH(blamer->arena, &cycle.ranks, *node);
            continue;
        }
        const struct dump_call *call = blamer->job->open.items[*node - blamer->job->rank_count];
        any_queued |= call->queued.count > 0;
        if (call->unissued.count && (!unmade || unmade->is_p2p))
            unmade = call;
        VEC_PUSH(blamer->arena, &cycle.calls, call);
    }
    const struct dump_call *lacked = skipped_for_barrier(blamer, &cycle, &owing);
    if (!lacked && any_queued && unmade) {
        lacked = mutual_lack(&cycle);
        lacked = lacked ? lacked : unmade;
        owing = lacked->is_p2p ? lacked->members : lacked->unissued;
    }
    if (lacked && lacked->waiting.count && few_made(lacked))
        blame_few_callers(blamer, &cycle, lacked);
    else if (lacked)
        add_finding(blamer, lacked->is_p2p ? SIGN_UNMATCHED_P2P : SIGN_NEVER_CALLED, &owing, lacked);
    else if (cycle.calls.count > 1)
        add_finding(blamer, SIGN_CYCLE, &cycle.ranks, cycle.calls.items[0])->calls = cycle.calls;
}

static bool is_ready(const struct blamer *blamer, const struct dump_call *call)
{
    return is_overtaken(blamer, call) || (call->waiting.count && !call->queued.count && !call->unissued.count);
}

/* Cycles that wait for nothing outside themselves. Searching backward from each unseen node in turn, the last start
 * lies on such a cycle; and so does each earlier start that waits for none of the later ones. */
static void find_cycles(struct blamer *blamer)
{
    struct graph graph = graph_create(blamer);
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        graph_link(blamer, &graph, call, &call->waiting, true);
        graph_link(blamer, &graph, call, &call->queued, is_overtaken(blamer, call));
        graph_link(blamer, &graph, call, &call->unissued, false);
    }
    bool *explained = spread_from_blamed(blamer, &graph);
    VEC_EACH(call, &blamer->job->open)
        if (is_ready(blamer, *call))
            spread(blamer->arena, graph.backward, blamer->job->rank_count + (*call)->index, explained);
    bool *seen = arena_copy(blamer->arena, explained, (size_t)blamer->node_count, sizeof *explained);
    bool *on_cycle = NEW_ARRAY(blamer->arena, bool, blamer->node_count);
    int32_vec starts = {0};
    for (int32_t node = 0; node < blamer->node_count; node++)
        if (spread(blamer->arena, graph.backward, node, seen).count)
            VEC_PUSH(blamer->arena, &starts, node);
    while (starts.count) {
        int32_t start = starts.items[--starts.count];
        if (explained[start])
            continue;
        int32_vec nodes = spread(blamer->arena, graph.forward, start, on_cycle);
        blame_cycle(blamer, &nodes);
        spread(blamer->arena, graph.backward, start, explained);
    }
}

/* The ranks that a known fault would hold up sooner or later, those with no dump included. */
static bool *find_excused(const struct blamer *blamer)
{
    struct graph graph = graph_create(blamer);
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        const int32_vec *unfinished[] = {&call->absent, &call->unissued, &call->queued, &call->waiting};
        for (size_t i = 0; i < COUNT_OF(unfinished); i++) {
            graph_link(blamer, &graph, call, unfinished[i], true);
            graph_link(blamer, &graph, call, unfinished[i], false);
        }
    }
    bool *excused = spread_from_blamed(blamer, &graph);
    /* Where a call holds only ranks with no dump, nothing shows it; but they would wait for their group. */
    VEC_EACH(group, &blamer->job->groups)
        if ((*group)->members.count < blamer->job->rank_count && count_marked(&(*group)->members, excused))
            VEC_EACH(rank, &(*group)->members)
                if (!blamer->job->dumps[*rank])
                    spread(blamer->arena, graph.backward, *rank, excused);
    return excused;
}

static int32_vec unstarted_ranks(const struct blamer *blamer, const struct dump_call *call)
{
    int32_vec ranks = {0};
    bool any_started = false;
    VEC_EACH(part, &call->parts) {
        any_started |= part->entry->state == DUMP_STARTED;
        if (part->entry->pending && part->entry->state == DUMP_SCHEDULED)
            VEC_PUSH(blamer->arena, &ranks, part->rank);
    }
    return any_started ? ranks : (int32_vec){0};
}

/* Calls that no member with a dump has yet to reach, but that a few devices never started. */
static void find_unstarted(struct blamer *blamer)
{
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        if (!is_ready(blamer, call) || blamer->spoiled[call->index] || count_marked(&call->members, blamer->blamed))
            continue;
        int32_vec unstarted = unstarted_ranks(blamer, call);
        if (unstarted.count)
            add_finding(blamer, SIGN_NEVER_STARTED, &unstarted, call);
    }
}

/* Calls that wait only for ranks with no dump. Those are one finding, together with their neighbours that have none: a
 * node that dies takes all of its dumps along. */
static void find_silent(struct blamer *blamer)
{
    const bool *excused = find_excused(blamer);
    bool *missed = NEW_ARRAY(blamer->arena, bool, blamer->job->rank_count);
    int32_vec without_dump = {0};
    for (int32_t rank = 0; rank < blamer->job->rank_count; rank++) {
        missed[rank] = !blamer->job->dumps[rank] && !excused[rank];
        if (missed[rank])
            VEC_PUSH(blamer->arena, &without_dump, rank);
    }
    int32_vec dead = {0};
    const struct dump_call *first = NULL;
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        if (!is_ready(blamer, call) || excused[blamer->job->rank_count + call->index])
            continue;
        /* Where members were inferred from who logs the group, any rank with no dump may be one. */
        bool inferred = !call->absent.count && !call->group->listed.count;
        int32_vec ranks = fresh_suspects(blamer, inferred ? &without_dump : &call->absent, missed);
        VEC_EACH(rank, &ranks) {
            first = first ? first : call;
            missed[*rank] = false;
            VEC_PUSH(blamer->arena, &dead, *rank);
        }
    }
    for (int32_t i = 0; i < dead.count; i++)
        for (int32_t next = MAX(dead.items[i] - 1, 0); next <= dead.items[i] + 1; next++)
            if (next < blamer->job->rank_count && missed[next]) {
                missed[next] = false;
                VEC_PUSH(blamer->arena, &dead, next);
            }
    if (first)
        add_finding(blamer, SIGN_NO_DUMP, &dead, first);
}

/* Calls that have every member, of which a few never finished. */
static void find_unfinished(struct blamer *blamer)
{
    VEC_EACH(open, &blamer->job->open) {
        const struct dump_call *call = *open;
        if (!is_ready(blamer, call) || blamer->spoiled[call->index] || call->absent.count ||
            count_marked(&call->members, blamer->blamed))
            continue;
        int32_vec pending = pending_ranks(blamer, call);
        if (pending.count <= call->done.count || call->group->listed.count == 1)
            add_finding(blamer, SIGN_LEFT_BEHIND, &pending, call);
    }
}

/* For want of anything better: the calls that everyone has reached, or else any that is open. */
static void guess(struct blamer *blamer)
{
    for (int32_t any = 0; any <= 1 && !blamer->findings.count; any++)
        VEC_EACH(call, &blamer->job->open)
            if ((any || is_ready(blamer, *call)) && !count_marked(&(*call)->members, blamer->blamed)) {
                int32_vec pending = pending_ranks(blamer, *call);
                add_finding(blamer, SIGN_ALL_PRESENT, &pending, *call);
            }
}

dump_finding_vec dump_blame(const struct dump_job *job)
{
    struct blamer blamer = {.job = job,
                            .arena = job->arena,
                            .node_count = job->rank_count + job->open.count,
                            .blamed = NEW_ARRAY(job->arena, bool, job->rank_count),
                            .busy = NEW_ARRAY(job->arena, bool, job->rank_count),
                            .spoiled = NEW_ARRAY(job->arena, bool, job->open.count)};
    VEC_EACH(call, &job->open) {
        VEC_EACH(rank, &(*call)->waiting)
            blamer.busy[*rank] = true;
        VEC_EACH(rank, &(*call)->queued)
            blamer.busy[*rank] = true;
    }
    find_mismatches(&blamer);
    find_late(&blamer);
    find_left_behind(&blamer);
    find_idle(&blamer);
    find_cycles(&blamer);
    find_unstarted(&blamer);
    find_silent(&blamer);
    find_unfinished(&blamer);
    guess(&blamer);
    return blamer.findings;
}

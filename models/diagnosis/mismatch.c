/* Explains calls that match but disagree. The calls compared are those in the ranks' programs, so that the majority
 * does not depend on who has arrived yet. */
#include "models/diagnosis/describe.h"
#include "models/diagnosis/finding.h"

#include <string.h>

enum { CALLS_ALIGNED = 1024, SIBLINGS_COMPARED = 1024 };

/* Worst first: the first of these in which two calls differ names the cause. */
enum difference { DIFFERS_IN_OP, DIFFERS_IN_DTYPE, DIFFERS_IN_SIZE, DIFFERS_NOT };

enum { TRAIT_OP, TRAIT_DTYPE, TRAIT_SIZE, TRAIT_COUNT };

struct caller {
    const struct participant *participant;
    const struct op *op;
    int64_t traits[TRAIT_COUNT]; /* by enum difference */
};

typedef VEC(struct caller) caller_vec;

static enum difference difference(const struct caller *a, const struct caller *b)
{
    enum difference first = DIFFERS_IN_OP;
    while (first < DIFFERS_NOT && a->traits[first] == b->traits[first])
        first++;
    return first;
}

static int by_call(const void *left, const void *right)
{
    const struct caller *a = left, *b = right;
    enum difference first = difference(a, b);
    return first == DIFFERS_NOT ? 0 : a->traits[first] < b->traits[first] ? -1 : 1;
}

static int by_total(const void *left, const void *right)
{
    const struct participant *a = ((const struct caller *)left)->participant,
                             *b = ((const struct caller *)right)->participant;
    return a->total == b->total ? 0 : a->total > b->total ? -1 : 1;
}

static caller_vec gather_callers(const struct wait_graph *graph, const struct match *match)
{
    caller_vec callers = {0};
    int32_t typed[DTYPE_INT64 + 1] = {0};
    enum dtype usual = DTYPE_BYTES;
    VEC_EACH(participant, &match->participants) {
        const struct op *op = participant_call(graph, match, participant, 0);
        if (!op)
            continue;
        const struct call *call = op->call;
        int64_t what = (((int64_t)call->root * 256 + call->op) * 256 + call->reduction) * 256 + call->algorithm;
        VEC_PUSH(graph->arena, &callers, (struct caller){participant, op, {what, call->dtype, call->bytes}});
        if (call->dtype != DTYPE_BYTES && ++typed[call->dtype] > typed[usual])
            usual = call->dtype;
    }
    /* A size given with no type agrees with any type. */
    VEC_EACH(caller, &callers)
        if (caller->traits[TRAIT_DTYPE] == DTYPE_BYTES)
            caller->traits[TRAIT_DTYPE] = usual;
    return callers;
}

static bool same_call(const struct match *match, const struct op *a, const struct op *b)
{
    return a && b && calls_agree(a->call, b->call, match->participants.count);
}

/* Whether, from this match on, `few` makes the calls of `many` with some left out. */
static bool leaves_out_calls(const struct wait_graph *graph, const struct match *match, const struct participant *few,
                             const struct participant *many)
{
    int64_t made = 0, left_out = 0;
    while (made + left_out < CALLS_ALIGNED && match->key.sequence + made < few->total) {
        if (same_call(match, participant_call(graph, match, few, made),
                      participant_call(graph, match, many, made + left_out)))
            made++;
        else if (++left_out > many->total - few->total)
            return false;
    }
    return true;
}

/* Sorts the callers, and returns the largest set that compares equal; the first, if several are. */
static caller_vec largest_set(caller_vec callers, int (*compare)(const void *, const void *), bool *tied)
{
    VEC_SORT(&callers, compare);
    caller_vec best = {.items = callers.items};
    for (int32_t first = 0, end = 0; first < callers.count; first = end) {
        while (end < callers.count && !compare(&callers.items[end], &callers.items[first]))
            end++;
        if (end - first >= best.count)
            *tied = end - first == best.count;
        if (end - first > best.count)
            best = (caller_vec){.items = callers.items + first, .count = end - first};
    }
    return best;
}

/* One that makes the usual call, and the usual number of calls; on a tie, the larger. */
static struct caller usual_caller(caller_vec callers)
{
    bool tied = false;
    caller_vec agreeing = largest_set(callers, by_call, &tied);
    return *largest_set(tied ? callers : agreeing, by_total, &tied).items;
}

/* Blames the callers that disagree only because they are out of step, and takes them off the list. */
static void find_shifts(struct findings *findings, const struct wait_graph *graph, const struct match *match,
                        caller_vec *callers)
{
    struct caller usual = usual_caller(*callers);
    const struct participant *ahead = NULL, *behind = NULL;
    int32_vec ahead_ranks = {0}, behind_ranks = {0}, rest = {0};
    int32_t kept = 0;
    VEC_EACH(caller, callers) {
        const struct participant *participant = caller->participant;
        bool differs = difference(caller, &usual) != DIFFERS_NOT;
        if (differs && participant->total < usual.participant->total &&
            leaves_out_calls(graph, match, participant, usual.participant)) {
            ahead = participant;
            VEC_PUSH(graph->arena, &ahead_ranks, participant->rank);
        } else if (differs && participant->total > usual.participant->total &&
                   leaves_out_calls(graph, match, usual.participant, participant)) {
            behind = participant;
            VEC_PUSH(graph->arena, &behind_ranks, participant->rank);
        } else {
            VEC_PUSH(graph->arena, &rest, participant->rank);
            callers->items[kept++] = *caller;
        }
    }
    callers->count = kept;
    struct split splits[] = {{match, ahead, usual.participant, ahead_ranks, .many_ranks = rest},
                             {match, usual.participant, behind, rest, .many_ranks = behind_ranks}};
    for (struct split *split = splits; split < splits + COUNT_OF(splits); split++)
        if (split->few && split->many) {
            split_judge(graph, split);
            split_blame(findings, graph, split);
        }
}

static const char *cause_of(const struct wait_graph *graph, const struct match *match, const struct caller *odd,
                            const struct caller *usual)
{
    static const char *const causes[] = {CAUSE_OP_MISMATCH, CAUSE_DTYPE_MISMATCH, CAUSE_SIZE_MISMATCH};
    if (is_creation(graph, match))
        return CAUSE_GROUP_CREATION;
    if (match->key.kind == MATCH_MESSAGE && odd->op->label && usual->op->label &&
        strcmp(odd->op->label, usual->op->label) != 0)
        return CAUSE_CROSSED_MESSAGES;
    return causes[MIN(difference(odd, usual), DIFFERS_IN_SIZE)];
}

static int32_vec ranks_calling(struct arena *arena, const caller_vec *callers, const struct caller *like)
{
    int32_vec ranks = {0};
    VEC_EACH(caller, callers)
        if (difference(caller, like) == DIFFERS_NOT)
            VEC_PUSH(arena, &ranks, caller->participant->rank);
    return ranks;
}

static void tell_other_calls(struct finding *finding, const struct wait_graph *graph, const caller_vec *callers,
                             const struct caller *odd, const struct caller *usual)
{
    const struct caller *example = NULL;
    int32_vec others = {0};
    VEC_EACH(caller, callers) {
        if (difference(caller, odd) != DIFFERS_NOT && difference(caller, usual) != DIFFERS_NOT) {
            example = example ? example : caller;
            VEC_PUSH(graph->arena, &others, caller->participant->rank);
        }
    }
    if (!example)
        return;
    text_printf(&finding->explanation, "\nAnd rank %d calls %s", example->participant->rank,
                describe_op(graph, example->participant->rank, example->op));
    if (others.count > 1)
        text_printf(&finding->explanation, "; %s agree with neither side", describe_ranks(graph->arena, others));
    text_printf(&finding->explanation, ".");
}

/* On a CPU group, a member that is sent more than it expects raises an error. */
static void tell_risk(struct finding *finding, const struct wait_graph *graph, const struct match *match,
                      const struct call *odd, const struct call *usual)
{
    bool raises = graph->job->groups.items[match->key.group].on_host && odd->bytes != usual->bytes;
    if (odd->op == usual->op && !raises && !is_creation(graph, match))
        text_printf(&finding->explanation,
                    "\nThe library does not check this, so a real job may not hang here: it may end with wrong data.");
}

static struct finding *blame(struct findings *findings, const struct wait_graph *graph, const struct match *match,
                             const caller_vec *callers, const struct caller *odd, const struct caller *usual,
                             int32_vec ranks)
{
    struct arena *arena = graph->arena;
    struct finding *finding =
        finding_add(findings, cause_of(graph, match, odd, usual), ranks, match->key.group, match->since_ps);
    text_printf(&finding->explanation, "The ranks disagree on %s:", describe_match(graph, match));
    for (int32_t side = 0; side < 2; side++) {
        const struct caller *caller = side ? usual : odd;
        int32_vec like = ranks_calling(arena, callers, caller);
        text_printf(&finding->explanation, "\n%s %s %s%s", describe_ranks(arena, like), agree(like, "calls", "call"),
                    describe_op(graph, caller->participant->rank, caller->op), side ? "." : ", but");
    }
    tell_other_calls(finding, graph, callers, odd, usual);
    tell_risk(finding, graph, match, odd->op->call, usual->op->call);

    bool swapped = same_call(match, odd->op, participant_call(graph, match, usual->participant, 1)) &&
                   same_call(match, usual->op, participant_call(graph, match, odd->participant, 1));
    if (is_creation(graph, match))
        text_printf(&finding->fix, "create every group on every rank, member or not, in one order");
    else if (swapped && (odd->op->side_thread || usual->op->side_thread))
        text_printf(&finding->fix, "nothing was skipped: two threads race for one group; give each a group of its own");
    else if (swapped)
        text_printf(&finding->fix, "both make these two calls, but in opposite orders; use one order");
    else if (difference(odd, usual) == DIFFERS_IN_OP)
        text_printf(&finding->fix, "make the same call on every member; look for a branch on the rank or on its data");
    else if (difference(odd, usual) == DIFFERS_IN_DTYPE)
        text_printf(&finding->fix, "cast to one type before the call");
    else
        text_printf(&finding->fix, "pad to one size, or exchange the sizes first");
    return finding;
}

/* Whether a sibling group makes the caller's call at this point, at both of its ends. */
static bool has_precedent(const struct wait_graph *graph, const struct match *match, const struct caller *caller)
{
    const int32_vec *siblings = graph->siblings[match->key.group];
    for (int32_t i = 0; i < MIN(siblings->count, SIBLINGS_COMPARED); i++) {
        int32_t sibling = siblings->items[i], last = graph->job->groups.items[sibling].ranks.count - 1;
        struct participant ends[] = {participant_in_sibling(graph, caller->participant, sibling, 0),
                                     participant_in_sibling(graph, caller->participant, sibling, last)};
        if (sibling != match->key.group && same_call(match, caller->op, participant_call(graph, match, &ends[0], 0)) &&
            same_call(match, caller->op, participant_call(graph, match, &ends[1], 0)))
            return true;
    }
    return false;
}

/* Of two sides of one size, the one that is right; null if nothing tells. The callers are sorted. */
static const struct caller *break_tie(const struct wait_graph *graph, const struct match *match,
                                      const caller_vec *callers)
{
    const struct caller *one = callers->items, *other = one + callers->count - 1, *middle = one + callers->count / 2;
    if (difference(one, middle - 1) != DIFFERS_NOT || difference(middle, other) != DIFFERS_NOT)
        return NULL;
    if (match->key.kind == MATCH_MESSAGE) {
        int32_t shared_end = disputes_shared_end(&graph->disputes, one->participant->rank, other->participant->rank);
        return shared_end < 0 ? NULL : shared_end == one->participant->rank ? other : one;
    }
    bool for_one = has_precedent(graph, match, one);
    return for_one == has_precedent(graph, match, other) ? NULL : for_one ? one : other;
}

static void find_mismatch(struct findings *findings, const struct wait_graph *graph, const struct match *match)
{
    caller_vec callers = gather_callers(graph, match);
    if (!callers.count)
        return;
    find_shifts(findings, graph, match, &callers);
    bool tied = false;
    const struct caller *usual = largest_set(callers, by_call, &tied).items;
    const struct caller *right = tied ? break_tie(graph, match, &callers) : NULL;
    usual = right ? right : usual;
    tied &= !right;
    for (enum difference kind = DIFFERS_IN_OP; kind < DIFFERS_NOT; kind++) {
        const struct caller *odd = NULL;
        int32_vec ranks = {0};
        VEC_EACH(caller, &callers) {
            bool differs = difference(caller, usual) == kind;
            if (differs && !odd)
                odd = caller;
            if (differs || tied)
                VEC_PUSH(graph->arena, &ranks, caller->participant->rank);
        }
        if (!odd)
            continue;
        struct finding *finding = blame(findings, graph, match, &callers, odd, usual, ranks);
        if (right)
            text_printf(&finding->explanation,
                        match->key.kind == MATCH_MESSAGE ? "\nRank %d is at odds with other peers too."
                                                         : "\nNo like group makes the call as rank %d does.",
                        odd->participant->rank);
        if (tied)
            return;
    }
}

void find_mismatches(struct findings *findings, const struct wait_graph *graph)
{
    VEC_EACH(match, &graph->matches)
        if ((*match)->disagrees) {
            (*match)->explained = true;
            find_mismatch(findings, graph, *match);
        }
}

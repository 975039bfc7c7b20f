#include "models/diagnosis/finding.h"

#include <string.h>

const char *const cause_names[] = {
    CAUSE_MISSING_CALL,
    CAUSE_EXTRA_CALL,
    CAUSE_OP_MISMATCH,
    CAUSE_SIZE_MISMATCH,
    CAUSE_DTYPE_MISMATCH,
    CAUSE_CYCLIC_WAIT,
    CAUSE_UNMATCHED_P2P,
    CAUSE_SLOW_RANK,
    CAUSE_DEAD_RANK,
    CAUSE_LINK_DOWN,
    CAUSE_BUFFER_DEADLOCK,
    CAUSE_PAUSE_STORM,
    CAUSE_CROSSED_MESSAGES,
    CAUSE_GROUP_CREATION,
    CAUSE_UNBALANCED_GROUP_CALL,
    CAUSE_DROPPED_SCALE,
    CAUSE_DEVICE_COUNT,
    CAUSE_DUPLICATE_DEVICE,
    CAUSE_BLOCKED_ABORT,
    CAUSE_CLOSED_GROUP,
    CAUSE_EXCEPTION,
    CAUSE_FALSE_SUSPICION,
    CAUSE_WRONG_VALUE,
    CAUSE_UNKNOWN,
    NULL,
};

struct findings findings_start(const struct wait_graph *stopped)
{
    return (struct findings){stopped->arena, stopped->job, stopped->state,
                             .blamed = NEW_ARRAY(stopped->arena, bool, stopped->job->ranks.count)};
}

int32_t findings_blamed(const struct findings *findings, int32_vec ranks)
{
    int32_t count = 0;
    VEC_EACH(rank, &ranks)
        count += findings->blamed[*rank];
    return count;
}

struct finding *finding_add(struct findings *findings, const char *cause, int32_vec ranks, int32_t group,
                            int64_t since_ps)
{
    struct arena *arena = findings->arena;
    ranks_sort(&ranks);
    struct finding *finding = NEW(arena, struct finding);
    *finding =
        (struct finding){cause, ranks, {0}, group, since_ps, findings->all.count, {.arena = arena}, {.arena = arena}};
    VEC_PUSH(arena, &findings->all, finding);
    VEC_EACH(rank, &ranks)
        findings->blamed[*rank] = true;
    return finding;
}

static int by_time(const void *left, const void *right)
{
    const struct finding *a = *(const struct finding *const *)left, *b = *(const struct finding *const *)right;
    return a->since_ps != b->since_ps ? (a->since_ps > b->since_ps) - (a->since_ps < b->since_ps) : a->order - b->order;
}

static uint64_t blame_key(const char *cause, int32_t rank)
{
    return hash_text(0, cause) << 32 | (uint32_t)rank;
}

/* Whether one finding of that cause names all of this one's ranks. */
static bool is_covered(const struct map *blamed, const char *cause, const struct finding *finding)
{
    const struct finding *cover = NULL;
    VEC_EACH(rank, &finding->ranks) {
        const struct finding *other = map_get(blamed, blame_key(cause, *rank));
        if (!other || (cover && other != cover))
            return false;
        cover = other;
    }
    return cover;
}

void findings_settle(struct findings *findings)
{
    VEC_SORT(&findings->all, by_time);
    struct map blamed = {0};
    int32_t kept = 0;
    VEC_EACH(finding, &findings->all) {
        ranks_sort(&(*finding)->ranks);
        int32_vec suspects = ranks_common(findings->arena, &(*finding)->ranks, &findings->job->suspects);
        (*finding)->ranks = ranks_without(findings->arena, &(*finding)->ranks, &suspects);
        VEC_EXTEND(findings->arena, &(*finding)->other_side, &suspects);
        ranks_sort(&(*finding)->other_side);
        if (is_covered(&blamed, (*finding)->cause, *finding))
            continue;
        VEC_EACH(rank, &(*finding)->ranks)
            *map_slot(findings->arena, &blamed, blame_key((*finding)->cause, *rank)) = *finding;
        findings->all.items[kept++] = *finding;
    }
    findings->all.count = kept;

    /* A rank that calls on the wrong group is missing from one and extra in the other, and that is one mistake. */
    VEC_KEEP(finding, &findings->all,
             strcmp((*finding)->cause, CAUSE_EXTRA_CALL) != 0 || !is_covered(&blamed, CAUSE_MISSING_CALL, *finding));
}

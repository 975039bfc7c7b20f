/* Who is wrong when the members of a call disagree. Nothing names a call, so a rank that skips one pairs its later
 * calls with its peers' earlier ones, and the skip shows only when two of those differ. */
#include "base/ranks.h"
#include "scenarios/import/flight_recorder/dump_blame.h"

#include <stdlib.h>

enum { SKIPPED_MAX = 8, VERSIONS_MAX = 64 };

/* The members that agree on one version of the call. */
struct version {
    const struct dump_entry *entry;
    int32_vec ranks;
};

/* One rank's collectives on the group; `at` is the disputed one. */
struct history {
    VEC(const struct dump_entry *) entries;
    int32_t at;
};

static struct history history_of(const struct dump_job *job, const struct version *version)
{
    struct history history = {0};
    const struct dump *dump = job->dumps[version->ranks.items[0]];
    VEC_EACH(entry, &dump->entries) {
        if (entry == version->entry)
            history.at = history.entries.count;
        if (entry->group == version->entry->group && !dump_is_p2p(entry))
            VEC_PUSH(job->arena, &history.entries, entry);
    }
    ASSERT(history.entries.items);
    return history;
}

static bool same(const struct history *a, int32_t in_a, const struct history *b, int32_t in_b)
{
    return dump_compare(a->entries.items[in_a], b->entries.items[in_b]) == DUMP_SAME;
}

static int32_t queued_count(const struct history *history)
{
    return history->entries.count - history->at;
}

/* Whether the queues agree, as far as both go, from that many calls after the disputed one. */
static bool queues_agree(const struct history *a, int32_t from_a, const struct history *b, int32_t from_b)
{
    int32_t overlap = MIN(queued_count(a) - from_a, queued_count(b) - from_b), i = 0;
    while (i < overlap && same(a, a->at + from_a + i, b, b->at + from_b + i))
        i++;
    return overlap > 0 && i == overlap;
}

/* Whether what `ahead` has queued is what `other` has queued a few calls later. */
static bool queues_show_skip(const struct history *ahead, const struct history *other)
{
    for (int32_t skipped = 1; skipped <= SKIPPED_MAX; skipped++)
        if (queues_agree(ahead, 0, other, skipped))
            return true;
    return false;
}

/* Whether, the last time that `other` came this way, its call was followed by the one that `ahead` makes now. */
static bool past_shows_skip(const struct history *ahead, const struct history *other)
{
    for (int32_t then = other->at - 2; then > 0; then--)
        if (same(other, then - 1, other, other->at - 1) && same(other, then, other, other->at) &&
            same(other, then + 1, ahead, ahead->at))
            return true;
    return false;
}

enum evidence { EVIDENCE_NONE, EVIDENCE_BARRIER, EVIDENCE_OVERLAP, EVIDENCE_PAST, EVIDENCE_SAME_END };

/* How strongly the dumps suggest that one version is a later call than the other. Programs repeat, so queues often
 * overlap by chance; but hosts run on to the same place, so the queues of ranks that are in step are equally long. */
static enum evidence skip_evidence(const struct history *ahead, const struct history *other)
{
    int32_t fewer = queued_count(other) - queued_count(ahead);
    bool swapped = !fewer && queues_agree(ahead, 2, other, 2) && same(ahead, ahead->at, other, other->at + 1) &&
                   same(ahead, ahead->at + 1, other, other->at);
    if (swapped || (!fewer && queues_agree(ahead, 1, other, 1)))
        return EVIDENCE_NONE;
    if (fewer > 0 && queues_agree(ahead, 0, other, fewer))
        return EVIDENCE_SAME_END;
    if (past_shows_skip(ahead, other))
        return EVIDENCE_PAST;
    if (queues_show_skip(ahead, other))
        return EVIDENCE_OVERLAP;
    /* A barrier ends a phase, so a rank that reaches one early has left something out. */
    return ahead->entries.items[ahead->at]->op == CALL_BARRIER ? EVIDENCE_BARRIER : EVIDENCE_NONE;
}

static int compare_versions(const void *a, const void *b)
{
    const struct version *left = a, *right = b;
    return left->ranks.count != right->ranks.count ? right->ranks.count - left->ranks.count
                                                   : left->ranks.items[0] - right->ranks.items[0];
}

void dump_blame_mismatch(const struct dump_job *job, const struct dump_call *call, struct dump_finding *finding)
{
    struct version versions[VERSIONS_MAX] = {0};
    int32_t count = 0;
    int32_vec all = {0};
    VEC_EACH(part, &call->parts) {
        VEC_PUSH(job->arena, &all, part->rank);
        int32_t i = 0;
        while (i < count && dump_compare(versions[i].entry, part->entry) != DUMP_SAME)
            i++;
        if (i == VERSIONS_MAX || !job->dumps[part->rank])
            continue;
        count = MAX(count, i + 1);
        versions[i].entry = versions[i].entry ? versions[i].entry : part->entry;
        VEC_PUSH(job->arena, &versions[i].ranks, part->rank);
    }
    qsort(versions, (size_t)count, sizeof *versions, compare_versions);
    bool tie = count < 2 || versions[0].ranks.count == versions[1].ranks.count;
    finding->sign = SIGN_MISMATCH;
    finding->ranks = tie ? all : ranks_without(job->arena, &all, &versions[0].ranks);
    if (count != 2 || call->is_p2p)
        return;
    struct history first = history_of(job, &versions[0]), second = history_of(job, &versions[1]);
    enum evidence for_second = skip_evidence(&second, &first), for_first = skip_evidence(&first, &second);
    if (!tie && for_first > MAX(for_second, EVIDENCE_BARRIER)) {
        finding->sign = SIGN_INSERTED;
    } else if (tie ? for_first != for_second : for_second != EVIDENCE_NONE) {
        finding->sign = SIGN_SHIFTED;
        finding->ranks = versions[!tie || for_second > for_first].ranks;
    }
}

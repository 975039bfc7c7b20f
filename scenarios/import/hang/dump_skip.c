/* Nothing names a call, so a rank that skips one pairs its later calls with its peers' earlier ones. A dump ends
 * wherever its host happened to be, so counting does not show that; the calls before and after may. */
#include "scenarios/import/hang/dump_job.h"

enum { SKIPPED_MAX = 8 };

/* One rank's collectives on the group: `call[0]` is the disputed one, with `past` before it and `queued` from it on. */
struct history {
    const struct dump_entry **call;
    int32_t past, queued;
};

static struct history history_of(const struct dump_job *job, const struct dump_version *version)
{
    VEC(const struct dump_entry *) entries = {0};
    int32_t at = 0;
    VEC_EACH(entry, &job->dumps[version->ranks.items[0]]->entries) {
        at = entry == version->entry ? entries.count : at;
        if (entry->group == version->entry->group && !dump_is_p2p(entry))
            VEC_PUSH(job->arena, &entries, entry);
    }
    ASSERT(entries.items);
    return (struct history){entries.items + at, at, entries.count - at};
}

/* Whether the queues agree, as far as both go, from that many calls after the disputed one. */
static bool queues_agree(const struct history *a, int32_t from_a, const struct history *b, int32_t from_b)
{
    int32_t overlap = MIN(a->queued - from_a, b->queued - from_b), i = 0;
    while (i < overlap && dump_agree(a->call[from_a + i], b->call[from_b + i]))
        i++;
    return overlap > 0 && i == overlap;
}

enum evidence { EVIDENCE_NONE, EVIDENCE_BARRIER, EVIDENCE_OVERLAP, EVIDENCE_PAST, EVIDENCE_SAME_END };

/* How strongly the dumps suggest that `other` would go on to the call that `ahead` is in. Programs repeat, so queues
 * often overlap by chance; but hosts run on to the same place, so the queues of ranks in step are equally long. */
static enum evidence skip_evidence(const struct history *ahead, const struct history *other)
{
    int32_t fewer = other->queued - ahead->queued;
    if (!fewer && queues_agree(ahead, 1, other, 1))
        return EVIDENCE_NONE;
    if (fewer > 0 && queues_agree(ahead, 0, other, fewer))
        return EVIDENCE_SAME_END;
    for (const struct dump_entry **then = other->call - 2; then > other->call - other->past; then--)
        if (dump_agree(then[-1], other->call[-1]) && dump_agree(then[0], other->call[0]) &&
            dump_agree(then[1], ahead->call[0]))
            return EVIDENCE_PAST;
    for (int32_t skipped = 1; skipped <= SKIPPED_MAX; skipped++)
        if (queues_agree(ahead, 0, other, skipped))
            return EVIDENCE_OVERLAP;
    /* A barrier ends a phase, so every member comes to it in the end. */
    return ahead->call[0]->op == CALL_BARRIER ? EVIDENCE_BARRIER : EVIDENCE_NONE;
}

void dump_find_next_calls(const struct dump_job *job, struct dump_version *one, struct dump_version *other)
{
    struct history a = history_of(job, one), b = history_of(job, other);
    if (a.queued == b.queued && a.queued > 1 && dump_agree(a.call[0], b.call[1]) && dump_agree(a.call[1], b.call[0]) &&
        (a.queued == 2 || queues_agree(&a, 2, &b, 2))) {
        one->next = a.call[1];
        other->next = b.call[1];
        return;
    }
    enum evidence for_one = skip_evidence(&a, &b), for_other = skip_evidence(&b, &a);
    int32_t lead = for_one != for_other ? (int32_t)for_one - (int32_t)for_other
                   : for_one            ? other->ranks.count - one->ranks.count
                                        : 0;
    one->next = lead < 0 ? other->entry : NULL;
    other->next = lead > 0 ? one->entry : NULL;
}

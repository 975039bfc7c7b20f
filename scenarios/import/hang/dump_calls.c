/* Matches the entries of a job's dumps into calls, and works out where each member stands in those still open. */
#include "base/ranks.h"
#include "scenarios/import/hang/dump_job.h"

#include <string.h>

bool dump_op_joins_all(int32_t op)
{
    return op <= CALL_ALL_TO_ALL || op == CALL_BARRIER;
}

bool dump_agree(const struct dump_entry *a, const struct dump_entry *b)
{
    if (dump_is_p2p(a) != dump_is_p2p(b) || (!dump_is_p2p(a) && a->op != b->op))
        return false;
    if (a->op == CALL_BARRIER || a->op >= TORCH_COALESCED)
        return true;
    bool sizes_may_differ =
        a->op == CALL_ALL_TO_ALL || a->op == TORCH_GATHER || a->op == TORCH_SCATTER || strstr(a->name, "sparse");
    return (!*a->dtype || !*b->dtype || a->dtype == b->dtype) && (sizes_may_differ || a->elements == b->elements);
}

static bool parts_disagree(const struct dump_call *call)
{
    VEC_EACH(part, &call->parts)
        if (!dump_agree(call->parts.items[0].entry, part->entry))
            return true;
    return false;
}

const struct dump_entry *dump_call_entry(const struct dump_call *call, int32_t rank)
{
    const struct dump_part *part = call->parts.items;
    while (part->rank != rank)
        part++;
    return part->entry;
}

int64_t dump_overdue_ms(const struct dump_job *job, const struct dump_call *call, const struct dump_part *part)
{
    const struct dump *dump = job->dumps[part->rank];
    const struct dump_entry *entry = part->entry;
    if (call->is_p2p || !call->deadline_ms || !dump || entry == dump->entries.items)
        return 0;
    /* Hosts' clocks may differ, so its own must show a pause too. */
    bool paused = entry->created_ms - entry[-1].created_ms > entry->timeout_ms / 2;
    return paused ? MAX(entry->created_ms - call->deadline_ms, 0) : 0;
}

static void add_part(struct dump_job *job, struct dump_call *call, int32_t rank, struct dump_entry *entry)
{
    VEC_PUSH(job->arena, &call->parts, (struct dump_part){rank, entry});
    if (entry->created_ms <= 0 || entry->timeout_ms <= 0)
        return;
    int64_t deadline_ms = entry->created_ms + MIN(entry->timeout_ms, INT32_MAX);
    call->deadline_ms = call->deadline_ms ? MIN(call->deadline_ms, deadline_ms) : deadline_ms;
}

static struct dump_call *new_call(struct dump_job *job, dump_call_vec *calls, struct dump_call contents)
{
    struct dump_call *call = arena_copy(job->arena, &contents, 1, sizeof contents);
    call->index = calls->count;
    VEC_PUSH(job->arena, calls, call);
    return call;
}

/* Null if the entry's peer is unknown. Sends and receives pair in order: from the first where both dumps reach back
 * to it, and otherwise from the oldest that is pending. */
static struct dump_call *p2p_call(struct dump_job *job, dump_call_vec *calls, struct map *index, int32_t rank,
                                  const struct dump_entry *entry)
{
    const int32_vec *order = entry->group->listed.count ? &entry->group->listed : &entry->group->members;
    if (entry->peer < 0 || entry->peer >= order->count || order->items[entry->peer] == rank)
        return NULL;
    int32_t peer = order->items[entry->peer];
    if (!entry->pending && !(job->dumps[rank]->whole && job->dumps[peer] && job->dumps[peer]->whole))
        return NULL;
    bool sends = entry->op == TORCH_SEND;
    uint64_t route =
        hash_mix(hash_mix(1, (uint64_t)entry->group->index), sends ? pair_key(rank, peer) : pair_key(peer, rank));
    uint64_t *counter = MAP_ITEM(job->arena, index, hash_mix(route, UINT64_MAX - sends), uint64_t);
    void **slot = map_slot(job->arena, index, hash_mix(route, (*counter)++));
    if (!*slot) {
        int32_t pair[] = {MIN(rank, peer), MAX(rank, peer)};
        int32_vec members = {arena_copy(job->arena, pair, 2, sizeof *pair), 2, 2};
        *slot = new_call(job, calls, (struct dump_call){.group = entry->group, .members = members, .is_p2p = true});
    }
    return *slot;
}

static struct dump_call *collective_call(struct dump_job *job, dump_call_vec *calls, struct map *index,
                                         const struct dump_entry *entry)
{
    struct dump_group *group = entry->group;
    void **slot = map_slot(job->arena, index, hash_mix(hash_mix(2, (uint64_t)group->index), (uint64_t)entry->sequence));
    if (!*slot)
        *slot = new_call(job, calls,
                         (struct dump_call){.group = group, .sequence = entry->sequence, .members = group->members});
    return *slot;
}

static dump_call_vec match_entries(struct dump_job *job)
{
    dump_call_vec calls = {0};
    struct map index = {0};
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        if (!job->dumps[rank])
            continue;
        VEC_EACH(entry, &job->dumps[rank]->entries) {
            /* A call that timed out may be retired, but a group's collectives complete in order. */
            bool passed =
                !dump_is_p2p(entry) && entry->sequence < dump_standing_of(entry->group, rank)->completed_sequence;
            entry->pending = entry->state != DUMP_COMPLETED && !passed && (entry->group->has_events || !entry->retired);
            struct dump_call *call = dump_is_p2p(entry) ? p2p_call(job, &calls, &index, rank, entry)
                                                        : collective_call(job, &calls, &index, entry);
            if (call && (!call->parts.count || call->parts.items[call->parts.count - 1].rank != rank))
                add_part(job, call, rank, entry);
            else
                entry->pending = false;
        }
    }
    return calls;
}

/* Whether the rank's dump proves that it had not made the collective. */
static bool surely_unissued(const struct dump_job *job, const struct dump_call *call, int32_t member)
{
    const struct dump *dump = job->dumps[call->members.items[member]];
    int64_t last = call->group->standings[member].last_sequence;
    return dump && last < call->sequence && (last > 0 || dump->whole);
}

/* With no device events, a call that failed is retired like one that succeeded, and only the other ranks show which
 * it was. It also stays unretired for a moment after it has succeeded. */
static void settle_retired(const struct dump_job *job, const struct dump_call *call)
{
    bool unissued = false, absent = false, any_retired = false, any_pending = false, late = false;
    int32_t dumps_ended = 0;
    for (int32_t member = 0; member < call->members.count; member++) {
        unissued |= surely_unissued(job, call, member);
        absent |= !job->dumps[call->members.items[member]];
    }
    VEC_EACH(part, &call->parts) {
        const struct dump *dump = job->dumps[part->rank];
        any_retired |= part->entry->retired;
        any_pending |= part->entry->pending;
        late |= dump_overdue_ms(job, call, part) > 0;
        dumps_ended += part->entry == &dump->entries.items[dump->entries.count - 1];
    }
    /* Where members were inferred, a rank with no dump may be one; it shows in that none of the others went on. */
    absent |= !call->group->listed.count && job->dump_count < job->rank_count && dumps_ended == call->members.count;
    bool is_last = call->sequence == call->group->top_sequence;
    /* A job that ends well ends in a barrier; then a missing dump is more likely lost than never written. */
    bool may_have_lost_peer =
        absent && (any_pending || (is_last && dumps_ended && call->parts.items[0].entry->op != CALL_BARRIER));
    bool failed = unissued || may_have_lost_peer || ((dumps_ended || any_pending) && (late || parts_disagree(call)));
    VEC_EACH(part, &call->parts)
        part->entry->pending = failed || (part->entry->pending && !any_retired);
}

/* A rank that never made a call which others completed must have made it after its dump. */
static void find_stale(struct dump_job *job, const dump_call_vec *calls)
{
    int32_vec stale = {0};
    VEC_EACH(at, calls) {
        const struct dump_call *call = *at;
        const struct dump_entry *entry = call->parts.items[0].entry;
        if (call->is_p2p || entry->state != DUMP_COMPLETED || !dump_op_joins_all(entry->op) ||
            call->parts.count == call->members.count)
            continue;
        for (int32_t member = 0; member < call->members.count; member++) {
            const struct dump_status *status = call->group->standings[member].status;
            if (surely_unissued(job, call, member) && !(status && status->enqueued >= call->sequence)) {
                VEC_PUSH(job->arena, &stale, call->members.items[member]);
                job->dumps[call->members.items[member]] = NULL;
            }
        }
    }
    job->stale = ranks_sorted(job->arena, &stale);
}

/* A host runs ahead of its device, which works through the calls in order. So a rank has reached its oldest pending
 * call, and any that a later, finished one has overtaken. Calls on the host do not hold each other back. */
static void mark_reached(struct dump_job *job, int32_t rank, int32_t *busy_on)
{
    struct dump_entry *entries = job->dumps[rank]->entries.items;
    int32_t count = job->dumps[rank]->entries.count, head = 0;
    for (int32_t i = 0; i < count; i++)
        head = !entries[i].pending ? i + 1 : entries[i].follows_gap ? i : head;
    for (int32_t i = 0; i < count; i++) {
        struct dump_entry *entry = &entries[i];
        if (!entry->pending)
            continue;
        bool in_head_batch = i > head && dump_is_p2p(entry) && dump_is_p2p(&entries[head]) &&
                             entry->group == entries[head].group && entry->batch == entries[head].batch;
        entry->reached = i <= head || in_head_batch || entry->state == DUMP_STARTED || entry->group->on_host;
        if (!dump_is_p2p(entry)) {
            entry->reached &= busy_on[entry->group->index] != rank + 1;
            busy_on[entry->group->index] = rank + 1;
        }
    }
}

static bool pending_in_batch(const struct dump *dump, int32_t at, const struct dump_entry *entry)
{
    if (at < 0 || at >= dump->entries.count)
        return false;
    const struct dump_entry *other = &dump->entries.items[at];
    return other->pending && dump_is_p2p(other) && other->group == entry->group && other->batch == entry->batch;
}

/* A batch is pending until all of its parts have ended. One whose peer has finished is not what holds it up. */
static void settle_delivered(const struct dump_job *job, const struct dump_call *call)
{
    for (int32_t end = 0; call->is_p2p && call->parts.count == 2 && end < 2; end++) {
        const struct dump_part *part = &call->parts.items[end];
        const struct dump *dump = job->dumps[part->rank];
        if (!dump || call->parts.items[!end].entry->state != DUMP_COMPLETED)
            continue;
        int32_t at = (int32_t)(part->entry - dump->entries.items);
        if (pending_in_batch(dump, at - 1, part->entry) || pending_in_batch(dump, at + 1, part->entry))
            part->entry->pending = false;
    }
}

/* For a member that does not list the collective: it may have completed, or fallen out of the buffer. */
static int32_vec *unlisted_stance(struct dump_call *call, const struct dump_standing *standing)
{
    const struct dump_group *group = call->group;
    const struct dump_status *status = standing->status;
    /* Sends and receives put their own count in the status. */
    bool counts_collectives = status && group->has_events && !group->has_p2p && status->enqueued <= group->top_sequence;
    if (counts_collectives && status->enqueued >= call->sequence)
        return status->completed >= call->sequence || standing->completed_sequence > call->sequence ? &call->done
                                                                                                    : &call->queued;
    return standing->last_sequence > call->sequence ? &call->done : &call->unissued;
}

static void find_stances(struct dump_job *job, struct dump_call *call)
{
    const struct dump_part *part = call->parts.items, *end = part + call->parts.count;
    for (int32_t member = 0; member < call->members.count; member++) {
        int32_t rank = call->members.items[member];
        const struct dump_entry *entry = part < end && part->rank == rank ? part++->entry : NULL;
        int32_vec *stance = &call->absent;
        if (job->dumps[rank] && entry)
            stance = !entry->pending ? &call->done : entry->reached ? &call->waiting : &call->queued;
        else if (job->dumps[rank])
            stance = call->is_p2p ? &call->unissued : unlisted_stance(call, &call->group->standings[member]);
        VEC_PUSH(job->arena, stance, rank);
    }
}

/* Where members were inferred from who logs the group, any rank with no dump may be the one that a call lacks. */
static void add_unlisted_members(struct dump_job *job, struct dump_call *call, const int32_vec *missing)
{
    if (call->is_p2p || call->group->listed.count || call->absent.count || call->disputed || !dump_call_is_ready(call))
        return;
    call->absent = *missing;
    VEC_UNSHARE(job->arena, &call->members);
    VEC_EXTEND(job->arena, &call->members, missing);
    ranks_sort(&call->members);
}

static void place_ranks(struct dump_job *job)
{
    job->ranks = NEW_ARRAY(job->arena, struct dump_rank, job->rank_count);
    int32_vec missing = {0};
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (!job->dumps[rank])
            VEC_PUSH(job->arena, &missing, rank);
    int32_t disputed_group = -1;
    for (int32_t i = 0; i < job->open.count; i++) {
        struct dump_call *call = job->open.items[i];
        call->index = i;
        find_stances(job, call);
        call->out_of_step = call->group->index == disputed_group;
        /* Sends and receives that are still queued may have been paired wrongly. */
        call->disputed = !call->out_of_step && !(call->is_p2p && call->queued.count) && parts_disagree(call);
        disputed_group = call->disputed && !call->is_p2p ? call->group->index : disputed_group;
        add_unlisted_members(job, call, &missing);
        VEC_EACH(rank, &call->waiting)
            job->ranks[*rank].held_in = call;
        VEC_EACH(rank, &call->queued)
            job->ranks[*rank].held_in = job->ranks[*rank].held_in ? job->ranks[*rank].held_in : call;
    }
}

static int compare_calls(const void *a, const void *b)
{
    const struct dump_call *left = *(const struct dump_call *const *)a, *right = *(const struct dump_call *const *)b;
    if (left->group != right->group)
        return left->group->index - right->group->index;
    if (left->sequence != right->sequence)
        return left->sequence < right->sequence ? -1 : 1;
    return left->index - right->index;
}

static bool is_open(const struct dump_job *job, const struct dump_call *call)
{
    VEC_EACH(part, &call->parts)
        if (part->entry->pending && job->dumps[part->rank])
            return true;
    return false;
}

/* Calls that disagree do not always hang: int32 against float32 ends with wrong numbers. So in a job with nothing else
 * wrong, the first such call is opened again. */
static void reopen_mismatch(const struct dump_job *job, const dump_call_vec *calls)
{
    VEC_EACH(call, calls)
        if (is_open(job, *call))
            return;
    VEC_EACH(call, calls)
        if (parts_disagree(*call)) {
            (*call)->finished = true;
            VEC_EACH(part, &(*call)->parts)
                part->entry->pending = true;
            return;
        }
}

void dump_job_find_calls(struct dump_job *job)
{
    dump_call_vec calls = match_entries(job);
    VEC_EACH(call, &calls)
        if (!(*call)->is_p2p && !(*call)->group->has_events)
            settle_retired(job, *call);
    find_stale(job, &calls);
    reopen_mismatch(job, &calls);
    int32_t *busy_on = NEW_ARRAY(job->arena, int32_t, job->groups.count);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (job->dumps[rank])
            mark_reached(job, rank, busy_on);
    VEC_EACH(call, &calls) {
        if (!(*call)->finished)
            settle_delivered(job, *call);
        if (is_open(job, *call))
            VEC_PUSH(job->arena, &job->open, *call);
    }
    VEC_SORT(&job->open, compare_calls);
    place_ranks(job);
}

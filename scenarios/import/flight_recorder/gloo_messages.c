#include "scenarios/import/flight_recorder/gloo_messages.h"

#include "base/ranks.h"

#include <stdlib.h>

/* The rank's entry before this one on its group, or null. */
static const struct dump_entry *previous(const struct dump *dump, const struct dump_entry *entry)
{
    for (const struct dump_entry *other = entry; other-- > dump->entries.items;)
        if (other->group == entry->group)
            return other;
    return NULL;
}

/* Between this entry and that one. */
static int64_t messages_before(const struct dump *dump, const struct dump_entry *entry)
{
    const struct dump_entry *last = entry->group->on_host && entry->op_id ? previous(dump, entry) : NULL;
    return last ? entry->op_id - last->op_id - (entry->sequence - last->sequence) : 0;
}

static bool passes_messages(const struct dump *dump)
{
    VEC_EACH(entry, &dump->entries)
        if (entry->group->on_host && entry->op_id > entry->sequence)
            return true;
    return false;
}

/* Whether it came to this call with fewer messages than to the last two like it. */
static bool is_short(const struct dump *dump, const struct dump_entry *entry)
{
    int64_t usual[2], found = 0;
    for (const struct dump_entry *other = entry; found < 2 && (other = previous(dump, other));)
        if (dump_agree(other, entry))
            usual[found++] = messages_before(dump, other);
    return found == 2 && usual[0] == usual[1] && messages_before(dump, entry) < usual[0];
}

/* In a pipeline, the message is to or from the nearest stage that never arrived. */
static void add_lost_message(struct import *import, struct dump_job *job, const struct dump_call *call, int32_t sender,
                             const int32_vec *idle)
{
    int32_t peer = idle->items[0];
    VEC_EACH(rank, idle)
        peer = abs(*rank - sender) < abs(peer - sender) ? *rank : peer;
    if (job->ranks[peer].held_in || !ranks_contain(&call->members, peer))
        return;
    struct dump_entry *entry = NEW(job->arena, struct dump_entry);
    *entry = (struct dump_entry){.op = TORCH_RECV, .dtype = "", .elements = 1, .group = call->group, .pending = true};
    struct dump_call *message = NEW(job->arena, struct dump_call);
    *message = (struct dump_call){.group = call->group, .is_p2p = true, .skipped = true, .index = job->open.count};
    VEC_PUSH(job->arena, &message->parts, (struct dump_part){peer, entry});
    VEC_PUSH(job->arena, &message->members, MIN(peer, sender));
    VEC_PUSH(job->arena, &message->members, MAX(peer, sender));
    VEC_PUSH(job->arena, &message->waiting, peer);
    VEC_PUSH(job->arena, &message->unissued, sender);
    VEC_PUSH(job->arena, &job->open, message);
    job->ranks[peer] = (struct dump_rank){.held_in = message};
    IMPORT_NOTE(import,
                "By its op_id, rank %d made fewer sends and receives than in its earlier steps. Rank %d is the nearest "
                "rank that never arrived, and is taken to wait for one of them.",
                sender, peer);
}

void gloo_find_messages(struct import *import, struct dump_job *job)
{
    int32_vec idle = {0};
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        const struct dump *dump = job->dumps[rank];
        if (dump && !job->ranks[rank].held_in && passes_messages(dump) &&
            (job->open.count || dump->entries.items[dump->entries.count - 1].op != CALL_BARRIER))
            VEC_PUSH(job->arena, &idle, rank);
    }
    if (!idle.count)
        return;
    IMPORT_NOTE(import,
                "gloo lists no sends or receives, but op_id shows that this job makes them. So the dumps cannot tell "
                "whether %s waited in one; `podsim record` can.",
                ranks_phrase(job->arena, &idle));
    job->hides_wait = !job->open.count;
    VEC_EACH(rank, &idle)
        job->ranks[*rank].suspect = idle.count > 1;
    for (int32_t i = 0, count = job->open.count; i < count; i++) {
        const struct dump_call *call = job->open.items[i];
        VEC_EACH(part, &call->parts)
            if (job->dumps[part->rank] && part->entry->pending && is_short(job->dumps[part->rank], part->entry))
                add_lost_message(import, job, call, part->rank, &idle);
    }
}

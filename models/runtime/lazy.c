/* Lazy communicators: the first call on one holds the host, unwatched, until every member has reached such a call. */
#include "models/runtime/actor.h"

struct rendezvous {
    bool ready;
    VEC(struct actor *) waiting;
};

bool lazy_pair_is_apart(const struct actor *actor, const struct op *op, bool batched)
{
    const struct run *run = actor->run;
    return run->options.lazy && !batched && op->kind != OP_COLLECTIVE &&
           !run->job->groups.items[actor_group(actor, op)].on_host;
}

static bool connect(struct actor *actor, const struct op *op, bool batched)
{
    struct run *run = actor->run;
    struct membership membership = actor->spec->memberships.items[op->slot];
    const struct group *group = &run->job->groups.items[membership.group];
    if (group->on_host)
        return true;
    uint64_t key = hash_mix(0, (uint64_t)membership.group);
    int32_t size = group->ranks.count;
    if (lazy_pair_is_apart(actor, op, batched)) {
        key = hash_mix(key,
                       (uint64_t)MIN(membership.member, op->peer) << 32 | (uint64_t)MAX(membership.member, op->peer));
        size = membership.member == op->peer ? 1 : 2;
    }
    void **slot = map_slot(run->arena, &run->rendezvous, key);
    if (!*slot)
        *slot = NEW(run->arena, struct rendezvous);
    struct rendezvous *rendezvous = *slot;
    if (rendezvous->ready)
        return true;

    if (rendezvous->waiting.count + 1 < size) {
        VEC_PUSH(run->arena, &rendezvous->waiting, actor);
        actor->creating = op;
        actor->last_ps = run_now(run);
        return false;
    }
    rendezvous->ready = true;
    VEC_EACH(waiting, &rendezvous->waiting) {
        (*waiting)->creating = NULL;
        actor_advance_soon(*waiting);
    }
    return true;
}

bool lazy_connect(struct actor *actor, const struct op *op)
{
    if (op->kind != OP_BATCH)
        return !op_communicates(op) || connect(actor, op, false);
    VEC_EACH(part, &op->block->ops)
        if (!connect(actor, part, true))
            return false;
    return true;
}

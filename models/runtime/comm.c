#include "models/runtime/comm.h"

#include "models/fabric/detours.h"
#include "models/runtime/hooks.h"

#include <string.h>

struct comm_id comm_of_call(const struct job *job, const struct rank *rank, const struct op *op, int32_t *member)
{
    ASSERT(op->slot >= 0 && op->slot < rank->memberships.count);
    struct membership own = rank->memberships.items[op->slot];
    if (op->kind == OP_COLLECTIVE) {
        *member = own.member;
        return (struct comm_id){own.group, -1, -1, false};
    }
    ASSERT(op->peer >= 0 && op->peer < job->groups.items[own.group].ranks.count);
    *member = op->kind == OP_RECV;
    return (struct comm_id){own.group, *member ? op->peer : own.member, *member ? own.member : op->peer, false};
}

uint64_t comm_key(struct comm_id id)
{
    return hash_mix(hash_mix(id.apart, (uint64_t)id.group << 1), pair_key(id.from, id.to));
}

int32_t comm_size(const struct job *job, struct comm_id id)
{
    return id.from < 0 ? job->groups.items[id.group].ranks.count : 2;
}

int32_t comm_rank(const struct job *job, struct comm_id id, int32_t member)
{
    return job->groups.items[id.group].ranks.items[id.from < 0 ? member : member ? id.to : id.from];
}

uint64_t comm_flow_key(uint64_t seed, struct comm_id id)
{
    return hash_mix(hash_text(seed, "route"), (uint64_t)id.group);
}

uint64_t call_hash(const struct call *call, int32_t member_count)
{
    const int64_t fields[] = {call->op,     call->dtype, call->algorithm, call->reduction, call->root,
                              call->chunks, call->bytes, call->combine,   call->repeats};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        hash = hash_mix(hash, (uint64_t)fields[i]);
    for (int64_t i = 0; call->matrix && i < (int64_t)member_count * member_count; i++)
        hash = hash_mix(hash, (uint64_t)call->matrix[i]);
    return hash;
}

bool calls_agree(const struct call *a, const struct call *b, int32_t member_count)
{
    if (a == b)
        return true;
    if (a->op != b->op || a->root != b->root || a->repeats != b->repeats || a->reduction != b->reduction ||
        a->algorithm != b->algorithm || (a->dtype != b->dtype && a->dtype != DTYPE_BYTES && b->dtype != DTYPE_BYTES))
        return false;
    if (!a->matrix || !b->matrix)
        return a->matrix == b->matrix && a->bytes == b->bytes;
    return a->matrix == b->matrix ||
           memcmp(a->matrix, b->matrix, (size_t)member_count * (size_t)member_count * sizeof *a->matrix) == 0;
}

static bool only_so_many_work(const struct job *job, int32_t ranks)
{
    for (int32_t rank = 0; rank < job->ranks.count && ranks >= 0; rank++)
        ranks -= job->ranks.items[rank].program && job->ranks.items[rank].program->ops.count > 0;
    return ranks == 0 && job->traffic.count == 0;
}

static const int32_t *list_chips(struct arena *arena, const struct job *job, struct comm_id id)
{
    int32_t *chips = NEW_ARRAY(arena, int32_t, comm_size(job, id));
    for (int32_t member = 0; member < comm_size(job, id); member++)
        chips[member] = job->ranks.items[comm_rank(job, id, member)].chip;
    return chips;
}

const struct comm_plan *comm_plan(struct arena *arena, const struct run *run, struct comm_id id,
                                  const struct call *call, const int32_t *chips, struct error *error)
{
    const struct job *job = run->job;
    int32_t size = comm_size(job, id);
    struct comm_plan *made = NEW(arena, struct comm_plan);
    made->chips = chips ? chips : list_chips(arena, job, id);
    struct plan_request request = {.system = run->system,
                                   .library = run->options.library,
                                   .call = call,
                                   .chips = made->chips,
                                   .member_count = size,
                                   .on_host = job->groups.items[id.group].on_host,
                                   .alone = fabric_has_detours(run->system->fabric) && only_so_many_work(job, size)};
    return plan_build(arena, &request, &made->plan, error) ? made : NULL;
}

const struct comm_plan *comm_plan_early(struct run *run, struct comm_id id, const struct call *call, uint64_t hash,
                                        struct error *error)
{
    const struct comm_plan *made = comm_plan(run->arena, run, id, call, NULL, error);
    return *map_slot(run->arena, &run->early_plans, hash_mix(comm_key(id), hash)) = (void *)made;
}

struct place comm_find_place(struct run *run, struct comm_id id, int32_t member)
{
    struct comm found = {
        .run = run, .id = id, .member_count = comm_size(run->job, id), .endpoint_count = comm_size(run->job, id)};
    if (run->shortcuts)
        run->shortcuts->fold_comm(run, &found, &member);
    void **slot = map_slot(run->arena, &run->comms, comm_key(found.id));
    if (!*slot) {
        found.timeout_ps = group_timeout_ps(run->job, found.id.group);
        struct comm *comm = *slot =
            arena_alloc(run->arena, 1, sizeof found + (size_t)found.endpoint_count * sizeof(int64_t));
        *comm = found;
        comm->calls_made = (int64_t *)(comm + 1);
    }
    return (struct place){*slot, member, NULL};
}

static struct place *remembered_place(struct actor *actor, const struct op *op, bool batched)
{
    if (op->kind == OP_COLLECTIVE)
        return &actor->places[op->slot];
    uint64_t key = comm_pair_key(op, batched);
    struct recent_pair *recent = comm_recent_pair(actor, op, batched);
    for (int32_t tried = 0; tried < RECENT_PAIRS && recent->key != key && recent->place.comm; tried++)
        recent = &actor->recent_pairs[(recent - actor->recent_pairs + 1) % RECENT_PAIRS];
    if (recent->key != key)
        *recent = (struct recent_pair){.key = key};
    return &recent->place;
}

struct place *comm_place(struct actor *actor, const struct op *op, bool batched)
{
    struct place *place = remembered_place(actor, op, batched);
    if (!place->comm) {
        int32_t member;
        struct comm_id id = comm_of_call(actor->run->job, actor->spec, op, &member);
        id.apart = lazy_pair_is_apart(actor, op, batched);
        *place = comm_find_place(actor->run, id, member);
    }
    return place;
}

static struct wiring *copy_or_route(struct comm *comm, const struct call *call, const struct wiring_request *request)
{
    struct run *run = comm->run;
    if (comm->id.from >= 0)
        return wiring_create(run->arena, &run->view, request, run->error);
    struct wiring **model = &comm->latest_routed[call->combine];
    if (*model && wiring_suits(*model, request))
        return wiring_copy(*model, request);
    return *model = wiring_create(run->arena, &run->view, request, run->error);
}

static struct wiring *wire_call(struct comm *comm, const struct op *op, uint64_t hash)
{
    struct run *run = comm->run;
    struct wiring_request request = {.flow_key = comm_flow_key(run->options.seed, comm->id),
                                     .caller = hash,
                                     .priority = run->job->groups.items[comm->id.group].priority,
                                     .endpoint_count = comm->endpoint_count,
                                     .endpoint_of_member = comm->endpoint_of_member};
    if (comm->endpoint_of_member && !run->shortcuts->fold_lanes(comm, hash, &request))
        return NULL;
    struct wiring *wiring = NULL;
    const struct comm_plan *planned = map_get(&run->early_plans, hash_mix(comm_key(comm->id), hash));
    if (!planned)
        planned = comm_plan(run->arena, run, comm->id, op->call, comm->chips, run->error);
    if (planned) {
        request.plan = &planned->plan;
        request.chips = comm->chips = planned->chips;
        wiring = copy_or_route(comm, op->call, &request);
    }
    if (!wiring) {
        error_prefix(run->error, "%s on group %s: ", call_op_names[op->call->op],
                     run->job->groups.items[comm->id.group].name);
        if (op->line)
            error_prefix(run->error, "line %d: ", op->line);
        run_fail(run);
    }
    return wiring;
}

static struct wiring *find_wiring(struct comm *comm, const struct op *op)
{
    struct wiring *wiring = map_get(&comm->wirings, (uintptr_t)op->call);
    if (wiring || comm->run->failed)
        return wiring;
    uint64_t hash = call_hash(op->call, comm->member_count);
    wiring = map_get(&comm->wirings, hash);
    if (!wiring)
        wiring = wire_call(comm, op, hash);
    *map_slot(comm->run->arena, &comm->wirings, hash) = wiring;
    *map_slot(comm->run->arena, &comm->wirings, (uintptr_t)op->call) = wiring;
    return wiring;
}

struct wiring *comm_wiring(struct comm *comm, const struct op *op)
{
    if (comm->recent_call != op->call) {
        comm->recent_call = op->call;
        comm->recent_wiring = find_wiring(comm, op);
    }
    return comm->recent_wiring;
}

#include "models/runtime/team.h"

#include "models/runtime/hooks.h"

#include <string.h>

struct team_id team_of_call(const struct job *job, const struct rank *rank, const struct op *op, int32_t *member)
{
    ASSERT(op->slot >= 0 && op->slot < rank->memberships.count);
    struct membership own = rank->memberships.items[op->slot];
    if (op->kind == OP_COLLECTIVE) {
        *member = own.member;
        return (struct team_id){own.group, -1, -1, false};
    }
    ASSERT(op->peer >= 0 && op->peer < job->groups.items[own.group].ranks.count);
    *member = op->kind == OP_RECV;
    return (struct team_id){own.group, *member ? op->peer : own.member, *member ? own.member : op->peer, false};
}

uint64_t team_key(struct team_id id)
{
    return hash_mix(hash_mix(id.apart, (uint64_t)id.group << 1), (uint64_t)(uint32_t)id.from << 32 | (uint32_t)id.to);
}

int32_t team_size(const struct job *job, struct team_id id)
{
    return id.from < 0 ? job->groups.items[id.group].ranks.count : 2;
}

int32_t team_rank(const struct job *job, struct team_id id, int32_t member)
{
    return job->groups.items[id.group].ranks.items[id.from < 0 ? member : member ? id.to : id.from];
}

uint64_t team_flow_key(uint64_t seed, struct team_id id)
{
    return hash_mix(hash_text(seed, "route"), (uint64_t)id.group);
}

uint64_t call_hash(const struct call *call, int32_t member_count)
{
    const int64_t fields[] = {call->op,   call->dtype,  call->algorithm, call->reduction,
                              call->root, call->chunks, call->bytes,     call->combine};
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
    if (a->op != b->op || a->root != b->root || a->reduction != b->reduction || a->algorithm != b->algorithm ||
        (a->dtype != b->dtype && a->dtype != DTYPE_BYTES && b->dtype != DTYPE_BYTES))
        return false;
    if (!a->matrix || !b->matrix)
        return a->matrix == b->matrix && a->bytes == b->bytes;
    return a->matrix == b->matrix ||
           memcmp(a->matrix, b->matrix, (size_t)member_count * (size_t)member_count * sizeof *a->matrix) == 0;
}

bool team_plan(struct arena *arena, const struct system *system, const struct job *job, const struct library *library,
               struct team_id id, const struct call *call, struct plan *plan, const int32_t **chips,
               struct error *error)
{
    int32_t size = team_size(job, id);
    if (!*chips) {
        int32_t *found = NEW_ARRAY(arena, int32_t, size);
        for (int32_t member = 0; member < size; member++)
            found[member] = job->ranks.items[team_rank(job, id, member)].chip;
        *chips = found;
    }
    struct plan_request request = {.system = system,
                                   .library = library,
                                   .call = call,
                                   .chips = *chips,
                                   .member_count = size,
                                   .on_host = job->groups.items[id.group].on_host};
    return plan_build(arena, &request, plan, error);
}

struct place team_find_place(struct run *run, struct team_id id, int32_t member)
{
    struct team found = {
        .run = run, .id = id, .member_count = team_size(run->job, id), .seat_count = team_size(run->job, id)};
    if (run->shortcuts)
        run->shortcuts->fold_team(run, &found, &member);
    void **slot = map_slot(run->arena, &run->teams, team_key(found.id));
    if (!*slot) {
        int64_t timeout_ps = run->job->groups.items[found.id.group].timeout_ps;
        found.timeout_ps = timeout_ps > 0 ? timeout_ps : TIME_NEVER;
        found.calls_made = NEW_ARRAY(run->arena, int64_t, found.seat_count);
        *slot = arena_copy(run->arena, &found, 1, sizeof found);
    }
    return (struct place){*slot, member};
}

static struct place *remembered_place(struct actor *actor, const struct op *op, bool batched)
{
    if (op->kind == OP_COLLECTIVE)
        return &actor->places[op->slot];
    uint64_t key = (uint64_t)op->slot << 33 | (uint64_t)batched << 32 | (uint64_t)op->peer << 1 | (op->kind == OP_SEND);
    struct recent_pair *recent = &actor->recent_pairs[key % RECENT_PAIRS];
    if (recent->key != key)
        *recent = (struct recent_pair){.key = key};
    return &recent->place;
}

struct place team_place(struct actor *actor, const struct op *op, bool batched)
{
    struct place *place = remembered_place(actor, op, batched);
    if (!place->team) {
        int32_t member;
        struct team_id id = team_of_call(actor->run->job, actor->spec, op, &member);
        id.apart = lazy_pair_is_apart(actor, op, batched);
        *place = team_find_place(actor->run, id, member);
    }
    return *place;
}

static struct wiring *wire_call(struct team *team, const struct op *op, uint64_t hash)
{
    struct run *run = team->run;
    struct plan *plan = NEW(run->arena, struct plan);
    struct wiring_request request = {.plan = plan,
                                     .flow_key = team_flow_key(run->options.seed, team->id),
                                     .seat_count = team->seat_count,
                                     .seat_of_member = team->seat_of_member};
    if (team->seat_of_member && !run->shortcuts->fold_lanes(team, hash, &request))
        return NULL;
    struct wiring *wiring = NULL;
    if (team_plan(run->arena, run->system, run->job, run->options.library, team->id, op->call, plan, &team->chips,
                  run->error)) {
        request.chips = team->chips;
        wiring = wiring_create(run->arena, &run->view, &request, run->error);
    }
    if (!wiring) {
        error_prefix(run->error, "%s on group %s: ", call_op_names[op->call->op],
                     run->job->groups.items[team->id.group].name);
        if (op->line)
            error_prefix(run->error, "line %d: ", op->line);
        run_fail(run);
    }
    return wiring;
}

struct wiring *team_wiring(struct team *team, const struct op *op)
{
    struct wiring *wiring = map_get(&team->wirings, (uintptr_t)op->call);
    if (wiring || team->run->failed)
        return wiring;
    uint64_t hash = call_hash(op->call, team->member_count);
    wiring = map_get(&team->wirings, hash);
    if (!wiring)
        wiring = wire_call(team, op, hash);
    *map_slot(team->run->arena, &team->wirings, hash) = wiring;
    *map_slot(team->run->arena, &team->wirings, (uintptr_t)op->call) = wiring;
    return wiring;
}

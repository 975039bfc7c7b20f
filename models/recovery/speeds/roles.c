#include "models/recovery/speeds/roles.h"

#include "base/map.h"

#include <math.h>

enum { NARROW_ROLES_MAX = 256, TIME_STEPS = 50 };

uint64_t log_step(double number, double ratio)
{
    return number > 0 ? (uint64_t)llround(log(number) / log(ratio)) : INT64_MAX;
}

static uint64_t time_step(const struct run_result *result, int64_t time_ps)
{
    return (uint64_t)llround(TIME_STEPS * (double)time_ps / (double)MAX(1, result->time_ps));
}

static uint64_t traffic_step(const struct fabric *fabric, const struct run_result *result, int32_t chip)
{
    double sent = 0, received = 0;
    for (int32_t out = fabric->first_out[chip]; out < fabric->first_out[chip + 1]; out++) {
        sent += (double)result->meter->total_bytes[result->meter_link[fabric->out_links[out]]];
        received += (double)result->meter->total_bytes[result->meter_link[fabric->out_links[out] ^ 1]];
    }
    return hash_mix(log_step(sent, 2), log_step(received, 2));
}

static void find_rank_roles(struct arena *scratch, const struct system *system, const struct trial *healthy,
                            struct roles *roles)
{
    const struct run_result *result = healthy->result;
    struct rank *ranks = healthy->job->ranks.items;
    struct map first_with_program = {0};
    for (int32_t rank = 0; rank < healthy->job->ranks.count; rank++) {
        const struct rank_result *did = result->ranks[rank];
        void **first = map_slot(scratch, &first_with_program, (uintptr_t)ranks[rank].program);
        *first = *first ? *first : &ranks[rank];
        int64_t idle_ps = 0;
        for (enum account account = 0; account < ACCOUNT_COUNT; account++)
            idle_ps += did->idle_ps[account];
        uint64_t chip_kind = (uint64_t)(system_chip(system, ranks[rank].chip) - system->chip_kinds.items);
        uint64_t role = hash_mix(hash_mix('r', chip_kind), log_step((double)did->compute_ps, 1.05));
        role = hash_mix(role, traffic_step(system->fabric, result, ranks[rank].chip));
        roles->of_rank[ROLE_BROAD][rank] = role;
        role = hash_mix(role, (uint64_t)((struct rank *)*first - ranks));
        roles->of_rank[ROLE_NARROW][rank] =
            hash_mix(hash_mix(role, time_step(result, idle_ps)), time_step(result, did->end_ps));
    }
}

/* A chip has its rank's role, and a switch the sum of those below it. Switches are numbered from the leaves up. */
static uint64_t *find_node_roles(struct arena *scratch, const struct fabric *fabric, const struct job *job,
                                 const uint64_t *of_rank)
{
    uint64_t *of_node = NEW_ARRAY(scratch, uint64_t, fabric->node_count);
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        of_node[job->ranks.items[rank].chip] = of_rank[rank];
    for (int32_t node = fabric->chip_count; node < fabric->node_count; node++)
        for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
            int32_t below = fabric->links.items[fabric->out_links[out]].to;
            of_node[node] += below < node ? hash_mix(0, of_node[below]) : 0;
        }
    return of_node;
}

static void find_link_roles(struct arena *scratch, const struct fabric *fabric, const struct trial *healthy,
                            struct roles *roles)
{
    const struct run_result *result = healthy->result;
    const uint64_t *broad = find_node_roles(scratch, fabric, healthy->job, roles->of_rank[ROLE_BROAD]);
    const uint64_t *narrow = find_node_roles(scratch, fabric, healthy->job, roles->of_rank[ROLE_NARROW]);
    for (int32_t i = 0; i < fabric->links.count; i++) {
        const struct fabric_link *link = &fabric->links.items[i];
        uint64_t role = hash_mix(hash_mix('l', (uint64_t)link->tier), link->bytes_per_s);
        role = hash_mix(role, link->from < fabric->chip_count ? broad[link->from] : 1);
        role = hash_mix(role, log_step((double)result->meter->total_bytes[result->meter_link[i]], 1.05));
        roles->of_link[ROLE_BROAD][i / 2] += role;
        roles->of_link[ROLE_NARROW][i / 2] += hash_mix(role, narrow[link->from]);
    }
}

static bool are_few(struct arena *scratch, const uint64_t *roles, int32_t count)
{
    struct map seen = {0};
    for (int32_t i = 0; i < count && seen.count <= NARROW_ROLES_MAX; i++)
        map_slot(scratch, &seen, roles[i]);
    return seen.count <= NARROW_ROLES_MAX;
}

struct roles roles_find(struct arena *arena, const struct system *system, const struct trial *healthy)
{
    int32_t ranks = system->fabric->chip_count, links = system->fabric->links.count / 2;
    struct roles roles = {0};
    for (enum role_grain grain = 0; grain < ROLE_GRAINS; grain++) {
        roles.of_rank[grain] = NEW_ARRAY(arena, uint64_t, ranks);
        roles.of_link[grain] = NEW_ARRAY(arena, uint64_t, links);
    }
    struct arena *scratch = arena_create(arena);
    find_rank_roles(scratch, system, healthy, &roles);
    find_link_roles(scratch, system->fabric, healthy, &roles);
    roles.symmetric =
        are_few(scratch, roles.of_rank[ROLE_NARROW], ranks) && are_few(scratch, roles.of_link[ROLE_NARROW], links);
    if (!roles.symmetric) {
        roles.of_rank[ROLE_NARROW] = roles.of_rank[ROLE_BROAD];
        roles.of_link[ROLE_NARROW] = roles.of_link[ROLE_BROAD];
    }
    arena_destroy(scratch);
    return roles;
}

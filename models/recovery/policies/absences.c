#include "models/recovery/policies/absences.h"

#include <math.h>
#include <stdlib.h>

int32_t absences_count(const struct rank_map *map, enum policy_id id)
{
    int32_t count = 0;
    VEC_EACH(rank, &map->absent)
        count += map->absent_by[*rank] == id;
    return count;
}

int32_t absences_stage_ranks(const struct home *home)
{
    return home->replica_ranks / home->pp;
}

static int most_first(const void *left, const void *right)
{
    return *(const int32_t *)right - *(const int32_t *)left;
}

static int32_vec count_by_unit(struct arena *arena, const struct rank_map *map, enum policy_id id)
{
    int32_t size = policy_kinds[id]->unit_ranks(map->home);
    int32_t count = map->home->busy_ranks / size, *lost = NEW_ARRAY(arena, int32_t, count);
    VEC_EACH(rank, &map->absent)
        lost[map->home->place_of_rank[*rank] / size] += map->absent_by[*rank] == id;
    int32_vec units = {0};
    for (int32_t unit = 0; unit < count; unit++)
        if (lost[unit])
            VEC_PUSH(arena, &units, lost[unit]);
    VEC_SORT(&units, most_first);
    return units;
}

struct question {
    const struct policy_kind *kind;
    struct losses losses;
};

/* A failure never earns goodput. */
static double answer(const void *context)
{
    const struct question *question = context;
    return fmax(1, question->kind->slowdown(&question->losses));
}

static double slowdown_by(const struct reconfig *reconfig, enum policy_id id)
{
    const struct rank_map *map = reconfig->rank_map;
    const struct policy_kind *kind = policy_kinds[id];
    struct variant layout = kind->takes_layout ? reconfig->layout : (struct variant){0};
    if (!kind->slowdown || (!layout.dp && !absences_count(map, id)))
        return 1;
    struct arena *scratch = arena_create(map->arena);
    struct question question = {kind,
                                {reconfig, speeds_variants(reconfig->speeds), map->home,
                                 map->home->replica_count - map->dropped.count, count_by_unit(scratch, map, id)}};
    uint64_t key = hash_text(0, policy_names[id]);
    const int32_t sizes[] = {question.losses.replicas, layout.tp, layout.pp, layout.dp};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        key = hash_mix(key, (uint64_t)sizes[i]);
    VEC_EACH(lost, &question.losses.units)
        key = hash_mix(key, (uint64_t)*lost);
    double slowdown = variants_remember(question.losses.variants, key, answer, &question);
    arena_destroy(scratch);
    return slowdown;
}

bool absences_add(struct reconfig *reconfig, enum policy_id id, int32_t rank, bool whole_unit)
{
    struct rank_map *map = reconfig->rank_map;
    const struct home *home = map->home;
    int32_t size = policy_kinds[id]->unit_ranks(home), unit = home->place_of_rank[rank] / size,
            before = map->absent.count;
    for (int32_t place = unit * size; whole_unit && place < (unit + 1) * size; place++)
        rank_map_leave_out(map, home->ranks_by_replica[place], id);
    VEC_EACH(chip, &reconfig->suspects)
        if (map->rank_of_chip[*chip] >= 0 && home->place_of_rank[map->rank_of_chip[*chip]] / size == unit)
            rank_map_leave_out(map, map->rank_of_chip[*chip], id);
    if (isinf(slowdown_by(reconfig, id)))
        rank_map_take_back(map, before);
    return map->absent.count > before;
}

void absences_weigh(struct reconfig *reconfig)
{
    struct rank_map *map = reconfig->rank_map;
    map->slowdown = 1;
    map->has_holes = false;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        map->slowdown *= slowdown_by(reconfig, id);
    VEC_EACH(rank, &map->absent)
        map->has_holes |= !policy_kinds[map->absent_by[*rank]]->stands_in;
}

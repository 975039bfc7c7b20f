#include "models/recovery/ranks/rank_map.h"

static void set_rank(struct rank_map *rank_map, int32_t chip, int32_t rank)
{
    uint64_t bit = UINT64_C(1) << chip % 64, *word = &rank_map->vacant[chip / 64];
    rank_map->rank_of_chip[chip] = rank;
    *word = rank < 0 ? *word | bit : *word & ~bit;
}

struct rank_map *rank_map_create(struct arena *arena, const struct home *home)
{
    int32_t chips = home->system->fabric->chip_count;
    struct rank_map *rank_map = NEW(arena, struct rank_map);
    *rank_map = (struct rank_map){
        .arena = arena,
        .home = home,
        .chip_of_rank = arena_copy(arena, home->chip_of_rank, (size_t)home->rank_count, sizeof(int32_t)),
        .rank_of_chip = NEW_ARRAY(arena, int32_t, chips),
        .vacant = NEW_ARRAY(arena, uint64_t, chips / 64 + 1),
        .is_dropped = NEW_ARRAY(arena, bool, home->replica_count),
        .absent_by = NEW_ARRAY(arena, uint8_t, home->rank_count),
        .slowdown = 1,
        .marks = NEW_ARRAY(arena, bool, home->rank_count),
    };
    for (int32_t chip = 0; chip < chips; chip++)
        set_rank(rank_map, chip, home->rank_of_chip[chip]);
    return rank_map;
}

static void remove_from(int32_vec *list, int32_t item)
{
    int32_t kept = 0;
    VEC_EACH(other, list)
        if (*other != item)
            list->items[kept++] = *other;
    list->count = kept;
}

void rank_map_lift(struct rank_map *rank_map, int32_t rank)
{
    if (!rank_map_runs(rank_map, rank))
        return;
    set_rank(rank_map, rank_map->chip_of_rank[rank], -1);
    if (rank_map->absent_by[rank])
        remove_from(&rank_map->absent, rank);
    rank_map->absent_by[rank] = POLICY_NONE;
    if (rank_map->chip_of_rank[rank] != rank_map->home->chip_of_rank[rank])
        remove_from(&rank_map->moved, rank);
    rank_map->chip_of_rank[rank] = rank_map->home->chip_of_rank[rank];
}

void rank_map_move(struct rank_map *rank_map, int32_t rank, int32_t chip)
{
    rank_map_lift(rank_map, rank);
    ASSERT(rank_map->rank_of_chip[chip] < 0);
    if (chip != rank_map->home->chip_of_rank[rank])
        VEC_PUSH(rank_map->arena, &rank_map->moved, rank);
    rank_map->chip_of_rank[rank] = chip;
    set_rank(rank_map, chip, rank);
}

void rank_map_leave_out(struct rank_map *rank_map, int32_t rank, enum policy_id policy)
{
    if (rank_map->absent_by[rank] || !rank_map_runs(rank_map, rank))
        return;
    rank_map->absent_by[rank] = (uint8_t)policy;
    VEC_PUSH(rank_map->arena, &rank_map->absent, rank);
}

void rank_map_stand_in(struct rank_map *rank_map, int32_t rank, int32_t chip)
{
    ASSERT(rank_map->rank_of_chip[chip] < 0);
    set_rank(rank_map, chip, rank);
    VEC_PUSH(rank_map->arena, &rank_map->stand_ins, (struct stand_in){rank, chip});
}

void rank_map_take_back(struct rank_map *rank_map, int32_t kept)
{
    while (rank_map->absent.count > kept)
        rank_map->absent_by[rank_map->absent.items[--rank_map->absent.count]] = POLICY_NONE;
    while (!kept && rank_map->stand_ins.count)
        set_rank(rank_map, rank_map->stand_ins.items[--rank_map->stand_ins.count].chip, -1);
}

void rank_map_drop(struct rank_map *rank_map, int32_t replica)
{
    for (int32_t i = 0; i < rank_map->home->replica_ranks; i++)
        rank_map_lift(rank_map, home_replica_ranks(rank_map->home, replica)[i]);
    rank_map->is_dropped[replica] = true;
    VEC_PUSH(rank_map->arena, &rank_map->dropped, replica);
}

void rank_map_undrop(struct rank_map *rank_map, int32_t replica)
{
    rank_map->is_dropped[replica] = false;
    remove_from(&rank_map->dropped, replica);
}

/* Makes the entries of the rank, and of the chips that it has in either map, those of `from`. */
static void copy_rank(struct rank_map *rank_map, const struct rank_map *from, int32_t rank)
{
    int32_t chips[] = {rank_map->home->chip_of_rank[rank], rank_map->chip_of_rank[rank], from->chip_of_rank[rank]};
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        set_rank(rank_map, chips[i], rank_map_own_rank(from, chips[i]));
    rank_map->chip_of_rank[rank] = from->chip_of_rank[rank];
}

/* Two maps differ only in ranks that one of them has moved or dropped. */
static void copy_changes(struct rank_map *rank_map, const struct rank_map *from, const struct rank_map *changed)
{
    VEC_EACH(rank, &changed->moved)
        copy_rank(rank_map, from, *rank);
    VEC_EACH(replica, &changed->dropped) {
        if (rank_map->is_dropped[*replica] == from->is_dropped[*replica])
            continue;
        rank_map->is_dropped[*replica] = from->is_dropped[*replica];
        for (int32_t i = 0; i < rank_map->home->replica_ranks; i++)
            copy_rank(rank_map, from, home_replica_ranks(rank_map->home, *replica)[i]);
    }
}

void rank_map_copy(struct rank_map *rank_map, const struct rank_map *from)
{
    rank_map_take_back(rank_map, 0);
    copy_changes(rank_map, from, rank_map);
    copy_changes(rank_map, from, from);
    rank_map->moved.count = rank_map->dropped.count = rank_map->detours.count = 0;
    VEC_EACH(rank, &from->moved)
        VEC_PUSH(rank_map->arena, &rank_map->moved, *rank);
    VEC_EACH(replica, &from->dropped)
        VEC_PUSH(rank_map->arena, &rank_map->dropped, *replica);
    VEC_EACH(incident, &from->detours)
        VEC_PUSH(rank_map->arena, &rank_map->detours, *incident);
    VEC_EACH(rank, &from->absent)
        rank_map_leave_out(rank_map, *rank, from->absent_by[*rank]);
    VEC_EACH(stand_in, &from->stand_ins)
        rank_map_stand_in(rank_map, stand_in->rank, stand_in->chip);
    rank_map->slowdown = from->slowdown;
    rank_map->has_holes = from->has_holes;
}

bool rank_map_holds(const struct rank_map *rank_map, int32_t chip)
{
    return chip < rank_map->home->system->fabric->chip_count && rank_map->rank_of_chip[chip] >= 0 &&
           !rank_map_ignores(rank_map, chip);
}

bool rank_map_ignores(const struct rank_map *rank_map, int32_t chip)
{
    int32_t rank = rank_map_own_rank(rank_map, chip);
    return rank >= 0 && rank_map->absent_by[rank];
}

bool rank_map_avoids(const struct rank_map *rank_map, const struct incident *incident)
{
    return incidents_include(&rank_map->detours, incident);
}

int32_vec rank_map_chips(struct arena *arena, const struct rank_map *rank_map)
{
    int32_vec chips = {0};
    int32_t vacant = 0;
    for (int32_t rank = 0; rank < rank_map->home->rank_count; rank++) {
        if (rank_map_runs(rank_map, rank)) {
            VEC_PUSH(arena, &chips, rank_map->chip_of_rank[rank]);
        } else if (rank_map->home->replica_of_rank[rank] < 0) {
            while (rank_map->rank_of_chip[vacant] >= 0)
                vacant++;
            VEC_PUSH(arena, &chips, vacant++);
        }
    }
    return chips;
}

int32_vec rank_map_free(struct arena *arena, const struct rank_map *rank_map, int32_t size, bool spares,
                        const int32_t *unfit)
{
    int32_vec firsts = {0};
    int32_t run = 0, last = -1;
    for (int32_t word = 0; word <= rank_map->home->system->fabric->chip_count / 64; word++) {
        for (uint64_t bits = rank_map->vacant[word]; bits; bits &= bits - 1) {
            int32_t chip = word * 64 + __builtin_ctzll(bits);
            if (unfit[chip] || (!spares && rank_map->home->rank_of_chip[chip] < 0))
                continue;
            run = chip % size && chip == last + 1 ? run + 1 : 1;
            last = chip;
            if (run == size)
                VEC_PUSH(arena, &firsts, chip + 1 - size);
        }
    }
    return firsts;
}

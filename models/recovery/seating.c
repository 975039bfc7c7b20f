#include "models/recovery/seating.h"

static void set_rank(struct seating *seating, int32_t chip, int32_t rank)
{
    uint64_t bit = UINT64_C(1) << chip % 64, *word = &seating->vacant[chip / 64];
    seating->rank_of_chip[chip] = rank;
    *word = rank < 0 ? *word | bit : *word & ~bit;
}

struct seating *seating_create(struct arena *arena, const struct home *home)
{
    int32_t chips = home->system->fabric->chip_count;
    struct seating *seating = NEW(arena, struct seating);
    *seating = (struct seating){
        .arena = arena,
        .home = home,
        .chip_of_rank = arena_copy(arena, home->chip_of_rank, (size_t)home->rank_count, sizeof(int32_t)),
        .rank_of_chip = NEW_ARRAY(arena, int32_t, chips),
        .vacant = NEW_ARRAY(arena, uint64_t, chips / 64 + 1),
        .is_dropped = NEW_ARRAY(arena, bool, home->replica_count),
        .marks = NEW_ARRAY(arena, bool, home->rank_count),
    };
    for (int32_t chip = 0; chip < chips; chip++)
        set_rank(seating, chip, home->rank_of_chip[chip]);
    return seating;
}

static void remove_from(int32_vec *list, int32_t item)
{
    int32_t kept = 0;
    VEC_EACH(other, list)
        if (*other != item)
            list->items[kept++] = *other;
    list->count = kept;
}

void seating_lift(struct seating *seating, int32_t rank)
{
    if (!seating_runs(seating, rank))
        return;
    set_rank(seating, seating->chip_of_rank[rank], -1);
    if (seating->chip_of_rank[rank] != seating->home->chip_of_rank[rank])
        remove_from(&seating->moved, rank);
    seating->chip_of_rank[rank] = seating->home->chip_of_rank[rank];
}

void seating_move(struct seating *seating, int32_t rank, int32_t chip)
{
    seating_lift(seating, rank);
    ASSERT(seating->rank_of_chip[chip] < 0);
    if (chip != seating->home->chip_of_rank[rank])
        VEC_PUSH(seating->arena, &seating->moved, rank);
    seating->chip_of_rank[rank] = chip;
    set_rank(seating, chip, rank);
}

void seating_drop(struct seating *seating, int32_t replica)
{
    for (int32_t i = 0; i < seating->home->replica_ranks; i++)
        seating_lift(seating, home_replica_ranks(seating->home, replica)[i]);
    seating->is_dropped[replica] = true;
    VEC_PUSH(seating->arena, &seating->dropped, replica);
}

void seating_undrop(struct seating *seating, int32_t replica)
{
    seating->is_dropped[replica] = false;
    remove_from(&seating->dropped, replica);
}

/* Makes the entries of the rank, and of the chips that it has in either seating, those of `from`. */
static void copy_rank(struct seating *seating, const struct seating *from, int32_t rank)
{
    int32_t chips[] = {seating->home->chip_of_rank[rank], seating->chip_of_rank[rank], from->chip_of_rank[rank]};
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        set_rank(seating, chips[i], from->rank_of_chip[chips[i]]);
    seating->chip_of_rank[rank] = from->chip_of_rank[rank];
}

/* Two seatings differ only in ranks that one of them has moved or dropped. */
static void copy_changes(struct seating *seating, const struct seating *from, const struct seating *changed)
{
    VEC_EACH(rank, &changed->moved)
        copy_rank(seating, from, *rank);
    VEC_EACH(replica, &changed->dropped) {
        if (seating->is_dropped[*replica] == from->is_dropped[*replica])
            continue;
        seating->is_dropped[*replica] = from->is_dropped[*replica];
        for (int32_t i = 0; i < seating->home->replica_ranks; i++)
            copy_rank(seating, from, home_replica_ranks(seating->home, *replica)[i]);
    }
}

void seating_copy(struct seating *seating, const struct seating *from)
{
    copy_changes(seating, from, seating);
    copy_changes(seating, from, from);
    seating->moved.count = seating->dropped.count = seating->detours.count = 0;
    VEC_EACH(rank, &from->moved)
        VEC_PUSH(seating->arena, &seating->moved, *rank);
    VEC_EACH(replica, &from->dropped)
        VEC_PUSH(seating->arena, &seating->dropped, *replica);
    VEC_EACH(incident, &from->detours)
        VEC_PUSH(seating->arena, &seating->detours, *incident);
}

bool seating_holds(const struct seating *seating, int32_t chip)
{
    return chip < seating->home->system->fabric->chip_count && seating->rank_of_chip[chip] >= 0;
}

bool seating_avoids(const struct seating *seating, const struct incident *incident)
{
    return incidents_include(&seating->detours, incident);
}

int32_vec seating_chips(struct arena *arena, const struct seating *seating)
{
    int32_vec chips = {0};
    int32_t vacant = 0;
    for (int32_t rank = 0; rank < seating->home->rank_count; rank++) {
        if (seating_runs(seating, rank)) {
            VEC_PUSH(arena, &chips, seating->chip_of_rank[rank]);
        } else if (seating->home->replica_of_rank[rank] < 0) {
            while (seating->rank_of_chip[vacant] >= 0)
                vacant++;
            VEC_PUSH(arena, &chips, vacant++);
        }
    }
    return chips;
}

int32_vec seating_free(struct arena *arena, const struct seating *seating, int32_t size, bool spares,
                       const int32_t *unfit)
{
    int32_vec firsts = {0};
    int32_t run = 0, last = -1;
    for (int32_t word = 0; word <= seating->home->system->fabric->chip_count / 64; word++) {
        for (uint64_t bits = seating->vacant[word]; bits; bits &= bits - 1) {
            int32_t chip = word * 64 + __builtin_ctzll(bits);
            if (unfit[chip] || (!spares && seating->home->rank_of_chip[chip] < 0))
                continue;
            run = chip % size && chip == last + 1 ? run + 1 : 1;
            last = chip;
            if (run == size)
                VEC_PUSH(arena, &firsts, chip + 1 - size);
        }
    }
    return firsts;
}

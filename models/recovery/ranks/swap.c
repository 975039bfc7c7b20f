#include "models/recovery/ranks/swap.h"

#include "base/ranks.h"

/* The ranks that are not dropped, and whose homes are in the same runs of `size` chips as those of `ranks`. */
static int32_vec with_neighbours(struct arena *arena, const struct rank_map *rank_map, const int32_vec *ranks,
                                 int32_t size)
{
    const struct home *home = rank_map->home;
    int32_vec firsts = {0}, all = {0};
    VEC_EACH(rank, ranks)
        VEC_PUSH(arena, &firsts, home->chip_of_rank[*rank] / size * size);
    ranks_sort(&firsts);
    VEC_EACH(first, &firsts) {
        for (int32_t chip = *first; chip < MIN(*first + size, home->system->fabric->chip_count); chip++) {
            int32_t rank = home->rank_of_chip[chip];
            if (rank >= 0 && !rank_map->is_dropped[home->replica_of_rank[rank]])
                VEC_PUSH(arena, &all, rank);
        }
    }
    return all;
}

static bool has(const int32_vec *list, int32_t item)
{
    VEC_EACH(other, list)
        if (*other == item)
            return true;
    return false;
}

static int32_vec with_groups(struct arena *arena, const struct home *home, const int32_vec *ranks,
                             enum locality locality)
{
    int32_vec all = {0};
    VEC_EACH(rank, ranks) {
        if (has(&all, *rank))
            continue;
        int32_t member = *rank;
        do
            VEC_PUSH(arena, &all, member);
        while ((member = home->next_in_group[locality][member]) != *rank);
    }
    return all;
}

/* Where some ranks may go. */
struct room {
    int32_t slots;  /* runs of chips that they need... */
    int32_t tier;   /* ...in one domain of this tier, which holds their groups at home... */
    int32_t anchor; /* ...and this chip, where a member of those groups stays; or -1 */
};

static struct room room_for(struct arena *arena, const struct rank_map *rank_map, const int32_vec *ranks, int32_t size,
                            enum locality locality)
{
    const struct home *home = rank_map->home;
    const int32_t *chips = home->chip_of_rank;
    struct room room = {.tier = -1, .anchor = -1};
    for (int32_t i = 0; i < ranks->count; i++)
        room.slots += i == 0 || chips[ranks->items[i]] / size != chips[ranks->items[i - 1]] / size;
    int32_vec members = with_groups(arena, home, ranks, locality);
    VEC_EACH(member, &members) {
        room.tier = MAX(room.tier, fabric_common_tier(home->system->fabric, chips[members.items[0]], chips[*member]));
        if (room.anchor < 0 && rank_map_runs(rank_map, *member) && !has(ranks, *member))
            room.anchor = rank_map->chip_of_rank[*member];
    }
    return room;
}

/* Moves the ranks, which are in the order of their homes, to the nearest free runs of `size` chips that suit them.
 * On a grid a group moves only whole, since its messages would otherwise cross those of others. */
static bool move_together(struct arena *arena, struct rank_map *rank_map, const int32_vec *ranks, int32_t size,
                          enum locality locality, const int32_vec *slots)
{
    const struct system *system = rank_map->home->system;
    const struct fabric *fabric = system->fabric;
    const int32_t *chips = rank_map->home->chip_of_rank, *best = NULL;
    struct room room = room_for(arena, rank_map, ranks, size, locality);
    if (room.anchor >= 0 && tier_is_grid(&fabric->tiers.items[room.tier]))
        return false;
    ASSERT(ranks->items);
    int32_t origin = chips[ranks->items[0]] / size * size, least = INT32_MAX;
    for (int32_t i = 0; i + room.slots <= slots->count; i++) {
        const int32_t *first = &slots->items[i];
        bool other_rail = (*first - origin) % system->chips_per_node != 0;
        int32_t distance = 2 * fabric_common_tier(fabric, origin, *first) + other_rail;
        if (distance < least &&
            (room.slots == 1 || fabric_common_tier(fabric, *first, first[room.slots - 1]) <= room.tier) &&
            (room.anchor < 0 || fabric_common_tier(fabric, *first, room.anchor) <= room.tier)) {
            best = first;
            least = distance;
        }
    }
    for (int32_t i = 0; best && i < ranks->count; i++) {
        best += i > 0 && chips[ranks->items[i]] / size != chips[ranks->items[i - 1]] / size;
        rank_map_move(rank_map, ranks->items[i], *best + chips[ranks->items[i]] % size);
    }
    return best != NULL;
}

/* The rank's own run of `size` chips moves alone if its groups allow, and otherwise they move with it. */
static bool move_by(struct rank_map *rank_map, int32_t rank, int32_t size, enum locality locality,
                    const struct swap_rule *rule)
{
    struct arena *arena = arena_create(rank_map->arena);
    int32_vec slots = rank_map_free(arena, rank_map, size, rule->spares, rule->unfit);
    int32_vec own = with_neighbours(arena, rank_map, &(int32_vec){&rank, 1, 1}, size);
    bool moved = slots.count && move_together(arena, rank_map, &own, size, locality, &slots);
    if (slots.count && !moved) {
        int32_vec groups = with_groups(arena, rank_map->home, &own, locality);
        int32_vec all = with_neighbours(arena, rank_map, &groups, size);
        moved = move_together(arena, rank_map, &all, size, locality, &slots);
    }
    arena_destroy(arena);
    return moved;
}

bool swap_out(struct rank_map *rank_map, int32_t rank, const struct swap_rule *rule)
{
    const struct home *home = rank_map->home;
    if (rule->unit == SPARE_CHIP)
        return move_by(rank_map, rank, 1, LOCALITY_NONE, rule);
    for (enum locality locality = 0; locality < (rule->stretches ? LOCALITY_COUNT : LOCALITY_TP); locality++) {
        bool splits_node = locality == LOCALITY_NONE && home->tensor_parallel && home->has_spare_node;
        if (move_by(rank_map, rank, home->system->chips_per_node, locality, rule) ||
            (rule->unit == SPARE_AUTO && !splits_node && move_by(rank_map, rank, 1, locality, rule)))
            return true;
    }
    return false;
}

static void keep_away(struct arena *arena, struct rank_map *rank_map, int32_t rank, int32_vec *staying)
{
    if (rank >= 0 && rank_map->chip_of_rank[rank] != rank_map->home->chip_of_rank[rank] && !rank_map->marks[rank]) {
        rank_map->marks[rank] = true;
        VEC_PUSH(arena, staying, rank);
    }
}

/* A rank whose home is unfit keeps away the rest of its node and group, and the rank whose home it has. */
static int32_vec ranks_going_home(struct arena *arena, struct rank_map *rank_map, const struct swap_rule *rule)
{
    const struct home *home = rank_map->home;
    bool alone = rule->unit == SPARE_CHIP;
    int32_t size = alone ? 1 : home->system->chips_per_node;
    int32_vec staying = {0}, going = {0};
    VEC_EACH(rank, &rank_map->moved)
        if (rule->unfit[home->chip_of_rank[*rank]])
            keep_away(arena, rank_map, *rank, &staying);
    for (int32_t i = 0; i < staying.count; i++) {
        int32_t rank = staying.items[i], first = home->chip_of_rank[rank] / size * size;
        for (int32_t chip = first; chip < MIN(first + size, home->system->fabric->chip_count); chip++)
            keep_away(arena, rank_map, home->rank_of_chip[chip], &staying);
        keep_away(arena, rank_map, home->next_in_group[alone ? LOCALITY_NONE : LOCALITY_SCALE_UP][rank], &staying);
        keep_away(arena, rank_map, home->rank_of_chip[rank_map->chip_of_rank[rank]], &staying);
    }
    VEC_EACH(rank, &rank_map->moved) {
        if (!rank_map->marks[*rank])
            VEC_PUSH(arena, &going, *rank);
        rank_map->marks[*rank] = false;
    }
    return going;
}

void swap_home(struct rank_map *rank_map, const struct swap_rule *rule)
{
    struct arena *arena = arena_create(rank_map->arena);
    int32_vec going = ranks_going_home(arena, rank_map, rule);
    VEC_EACH(rank, &going)
        rank_map_lift(rank_map, *rank);
    VEC_EACH(rank, &going)
        rank_map_move(rank_map, *rank, rank_map->home->chip_of_rank[*rank]);
    arena_destroy(arena);
}

static bool take_back(struct rank_map *rank_map, int32_t replica, const struct swap_rule *rule, bool anywhere)
{
    const struct home *home = rank_map->home;
    const int32_t *ranks = home_replica_ranks(home, replica);
    for (int32_t i = 0; i < home->replica_ranks && !anywhere; i++)
        if (!rank_map_is_free(rank_map, home->chip_of_rank[ranks[i]], rule->unfit))
            return false;
    rank_map_undrop(rank_map, replica);
    for (int32_t i = 0; i < home->replica_ranks; i++)
        if (rank_map_is_free(rank_map, home->chip_of_rank[ranks[i]], rule->unfit))
            rank_map_move(rank_map, ranks[i], home->chip_of_rank[ranks[i]]);
    for (int32_t i = 0; i < home->replica_ranks; i++) {
        if (!rank_map_runs(rank_map, ranks[i]) && !swap_out(rank_map, ranks[i], rule)) {
            rank_map_drop(rank_map, replica);
            return false;
        }
    }
    return true;
}

void swap_regrow(struct rank_map *rank_map, const struct swap_rule *rule, bool anywhere)
{
    for (int32_t i = 0; i < rank_map->dropped.count;)
        i += !take_back(rank_map, rank_map->dropped.items[i], rule, false);
    while (anywhere && rank_map->dropped.count)
        anywhere = take_back(rank_map, rank_map->dropped.items[rank_map->dropped.count - 1], rule, true);
}

#include "models/recovery/swap.h"

#include "base/ranks.h"

/* The ranks that are not dropped, and whose homes are in the same runs of `size` chips as those of `ranks`. */
static int32_vec with_neighbours(struct arena *arena, const struct seating *seating, const int32_vec *ranks,
                                 int32_t size)
{
    const struct home *home = seating->home;
    int32_vec firsts = {0}, all = {0};
    VEC_EACH(rank, ranks)
        VEC_PUSH(arena, &firsts, home->chip_of_rank[*rank] / size * size);
    ranks_sort(&firsts);
    VEC_EACH(first, &firsts) {
        for (int32_t chip = *first; chip < MIN(*first + size, home->system->fabric->chip_count); chip++) {
            int32_t rank = home->rank_of_chip[chip];
            if (rank >= 0 && !seating->is_dropped[home->replica_of_rank[rank]])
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

static struct room room_for(struct arena *arena, const struct seating *seating, const int32_vec *ranks, int32_t size,
                            enum locality locality)
{
    const struct home *home = seating->home;
    const int32_t *chips = home->chip_of_rank;
    struct room room = {.tier = -1, .anchor = -1};
    for (int32_t i = 0; i < ranks->count; i++)
        room.slots += i == 0 || chips[ranks->items[i]] / size != chips[ranks->items[i - 1]] / size;
    int32_vec members = with_groups(arena, home, ranks, locality);
    VEC_EACH(member, &members) {
        room.tier = MAX(room.tier, fabric_common_tier(home->system->fabric, chips[members.items[0]], chips[*member]));
        if (room.anchor < 0 && seating_runs(seating, *member) && !has(ranks, *member))
            room.anchor = seating->chip_of_rank[*member];
    }
    return room;
}

/* Moves the ranks, which are in the order of their homes, to the nearest free runs of `size` chips that suit them.
 * On a grid a group moves only whole, since its messages would otherwise cross those of others. */
static bool move_together(struct arena *arena, struct seating *seating, const int32_vec *ranks, int32_t size,
                          enum locality locality, const int32_vec *slots)
{
    const struct system *system = seating->home->system;
    const struct fabric *fabric = system->fabric;
    const int32_t *chips = seating->home->chip_of_rank, *best = NULL;
    struct room room = room_for(arena, seating, ranks, size, locality);
    if (room.anchor >= 0 && tier_is_grid(&fabric->tiers.items[room.tier]))
        return false;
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
        seating_move(seating, ranks->items[i], *best + chips[ranks->items[i]] % size);
    }
    return best != NULL;
}

/* The rank's own run of `size` chips moves alone if its groups allow, and otherwise they move with it. */
static bool move_by(struct seating *seating, int32_t rank, int32_t size, enum locality locality,
                    const struct swap_rule *rule)
{
    struct arena *arena = arena_create(seating->arena);
    int32_vec slots = seating_free(arena, seating, size, rule->spares, rule->unfit);
    int32_vec own = with_neighbours(arena, seating, &(int32_vec){&rank, 1, 1}, size);
    bool moved = slots.count && move_together(arena, seating, &own, size, locality, &slots);
    if (slots.count && !moved) {
        int32_vec groups = with_groups(arena, seating->home, &own, locality);
        int32_vec all = with_neighbours(arena, seating, &groups, size);
        moved = move_together(arena, seating, &all, size, locality, &slots);
    }
    arena_destroy(arena);
    return moved;
}

bool swap_out(struct seating *seating, int32_t rank, const struct swap_rule *rule)
{
    const struct home *home = seating->home;
    if (rule->unit == SPARE_CHIP)
        return move_by(seating, rank, 1, LOCALITY_NONE, rule);
    for (enum locality locality = 0; locality < (rule->stretches ? LOCALITY_COUNT : LOCALITY_TP); locality++) {
        bool splits_node = locality == LOCALITY_NONE && home->tensor_parallel && home->has_spare_node;
        if (move_by(seating, rank, home->system->chips_per_node, locality, rule) ||
            (rule->unit == SPARE_AUTO && !splits_node && move_by(seating, rank, 1, locality, rule)))
            return true;
    }
    return false;
}

static void keep_away(struct arena *arena, struct seating *seating, int32_t rank, int32_vec *staying)
{
    if (rank >= 0 && seating->chip_of_rank[rank] != seating->home->chip_of_rank[rank] && !seating->marks[rank]) {
        seating->marks[rank] = true;
        VEC_PUSH(arena, staying, rank);
    }
}

/* A rank whose home is unfit keeps away the rest of its node and group, and the rank whose home it has. */
static int32_vec ranks_going_home(struct arena *arena, struct seating *seating, const struct swap_rule *rule)
{
    const struct home *home = seating->home;
    bool alone = rule->unit == SPARE_CHIP;
    int32_t size = alone ? 1 : home->system->chips_per_node;
    int32_vec staying = {0}, going = {0};
    VEC_EACH(rank, &seating->moved)
        if (rule->unfit[home->chip_of_rank[*rank]])
            keep_away(arena, seating, *rank, &staying);
    for (int32_t i = 0; i < staying.count; i++) {
        int32_t rank = staying.items[i], first = home->chip_of_rank[rank] / size * size;
        for (int32_t chip = first; chip < MIN(first + size, home->system->fabric->chip_count); chip++)
            keep_away(arena, seating, home->rank_of_chip[chip], &staying);
        keep_away(arena, seating, home->next_in_group[alone ? LOCALITY_NONE : LOCALITY_SCALE_UP][rank], &staying);
        keep_away(arena, seating, home->rank_of_chip[seating->chip_of_rank[rank]], &staying);
    }
    VEC_EACH(rank, &seating->moved) {
        if (!seating->marks[*rank])
            VEC_PUSH(arena, &going, *rank);
        seating->marks[*rank] = false;
    }
    return going;
}

void swap_home(struct seating *seating, const struct swap_rule *rule)
{
    struct arena *arena = arena_create(seating->arena);
    int32_vec going = ranks_going_home(arena, seating, rule);
    VEC_EACH(rank, &going)
        seating_lift(seating, *rank);
    VEC_EACH(rank, &going)
        seating_move(seating, *rank, seating->home->chip_of_rank[*rank]);
    arena_destroy(arena);
}

static bool take_back(struct seating *seating, int32_t replica, const struct swap_rule *rule, bool anywhere)
{
    const struct home *home = seating->home;
    const int32_t *ranks = home_replica_ranks(home, replica);
    for (int32_t i = 0; i < home->replica_ranks && !anywhere; i++)
        if (!seating_is_free(seating, home->chip_of_rank[ranks[i]], rule->unfit))
            return false;
    seating_undrop(seating, replica);
    for (int32_t i = 0; i < home->replica_ranks; i++)
        if (seating_is_free(seating, home->chip_of_rank[ranks[i]], rule->unfit))
            seating_move(seating, ranks[i], home->chip_of_rank[ranks[i]]);
    for (int32_t i = 0; i < home->replica_ranks; i++) {
        if (!seating_runs(seating, ranks[i]) && !swap_out(seating, ranks[i], rule)) {
            seating_drop(seating, replica);
            return false;
        }
    }
    return true;
}

void swap_regrow(struct seating *seating, const struct swap_rule *rule, bool anywhere)
{
    for (int32_t i = 0; i < seating->dropped.count;)
        i += !take_back(seating, seating->dropped.items[i], rule, false);
    while (anywhere && seating->dropped.count)
        anywhere = take_back(seating, seating->dropped.items[seating->dropped.count - 1], rule, true);
}

/* A solve levels disturbed links until none is left. To level a link is to find where it fills if the flows held
 * elsewhere keep their rates, to hold the flows that are faster, and to disturb the links whose load that changes.
 *
 * Water-filling is the only state in which no link would act, and any order reaches it: the lowest bottleneck is right
 * once each link has had a turn, and stays so; then the next; and so on. Taking low links first only saves work. */
#include "sim/network/fair/maxmin.h"

#include "sim/network/fair/level.h"

/* Alarms that always ring, for a bottleneck, and that never do, for a link that is disturbed already. */
#define ALARM_ALWAYS INT64_MAX
#define ALARM_OFF INT64_MIN

void maxmin_init(struct maxmin *solver, struct arena *arena, int32_t link_count)
{
    solver->arena = arena;
    solver->capacities = NEW_ARRAY(arena, uint64_t, link_count);
    solver->links = arena_alloc_aligned(arena, (size_t)link_count * sizeof *solver->links);
    solver->flows = NEW_ALIGNED(arena, struct maxmin_flows, link_count);
    solver->releveled = (int32_vec){NEW_ARRAY(arena, int32_t, link_count + 1), 0, link_count + 1};
    worklist_init(&solver->disturbed, arena, link_count);
    for (int32_t link = 0; link < link_count; link++)
        solver->links[link].level = solver->links[link].held_ceiling = RATE_UNBOUNDED;
}

/* A link that holds nothing is safe while it can afford a step for every flow. One flow alone never overfills it. */
static int64_t alarm_of(const struct maxmin *solver, int32_t index)
{
    const struct maxmin_link *link = &solver->links[index];
    return link->held_weight ? ALARM_ALWAYS : solver->flows[index].uses.count > 1 ? (int64_t)link->weight : 0;
}

static inline void disturb(struct maxmin *solver, int32_t index, uint64_t rate)
{
    const struct maxmin_flows *flows = &solver->flows[index];
    solver->links[index].alarm = ALARM_OFF;
    worklist_push(&solver->disturbed, index, rate);
    prefetch(solver->links[index].held_weight ? (void *)flows->held_hops.items : flows->uses.items, 2 * CACHE_LINE);
}

/* When a link that holds nothing takes its turn, once it is overfilled. */
enum turn {
    TURN_FIRST, /* many flows may be starting, so nothing is known of its level */
    TURN_LATE,  /* at its fastest flow's rate, by when other flows may have made room */
};

/* Adds `step`, modulo 2^64, to the others' load on each hop, for flows that now have this rate. No flow takes more of a
 * link than it has, so the alarm rings before `left` can wrap round. */
static inline void add_load(struct maxmin *solver, const struct hop *hops, int32_t count, uint64_t step, uint64_t rate,
                            enum turn turn)
{
    struct maxmin_link *links = solver->links;
    for (const struct hop *hop = hops, *end = hop + count; hop < end; hop++) {
        struct maxmin_link *link = &links[(uint32_t)hop->link];
        link->left -= step * (uint32_t)hop->weight;
        link->others_rate = MAX(link->others_rate, rate);
        if (__builtin_expect((int64_t)link->left < link->alarm, 0))
            disturb(solver, (int32_t)(link - links),
                    link->held_weight   ? link->level
                    : turn == TURN_LATE ? link->others_rate
                                        : 0);
    }
}

static inline void note_move(struct maxmin *solver, struct demand *demand)
{
    if (!demand->moved_place) {
        VEC_PUSH(solver->arena, &solver->moved, demand);
        demand->moved_place = solver->moved.count;
    }
}

static inline void list_hops(struct maxmin *solver, struct maxmin_flows *flows, struct held_flow *held)
{
    const struct demand *demand = held->demand;
    int32_t count = held->first_hop = flows->held_hops.count, bottleneck = demand->bottleneck;
    while (count + demand->hop_count > flows->held_hops.capacity)
        flows->held_hops.items =
            vec_grow(solver->arena, flows->held_hops.items, &flows->held_hops.capacity, sizeof *demand->hops);
    struct hop *listed = flows->held_hops.items;
    for (const struct hop *hop = demand->hops, *end = hop + demand->hop_count; hop < end; hop++) {
        listed[count] = *hop;
        count += hop->link != bottleneck;
    }
    flows->held_hops.count = count;
}

/* Before the last of the held flows takes its place. Closing up a long list each time would take quadratic time. */
static void unlist_hops(struct maxmin_flows *flows, struct held_flow gone)
{
    enum { CLOSED_UP_MAX = 16 };
    struct held_flow *last = &flows->held.items[flows->held.count - 1];
    struct hop *hole = flows->held_hops.items + gone.first_hop;
    int32_t count = flows->held_hops.count -= gone.hop_count;
    if (last->hop_count == gone.hop_count && last->first_hop == count) {
        for (int32_t i = 0; i < gone.hop_count; i++)
            hole[i] = flows->held_hops.items[count + i];
        last->first_hop = gone.first_hop;
    } else if (flows->held.count <= CLOSED_UP_MAX) {
        memmove(hole, hole + gone.hop_count, (size_t)(count - gone.first_hop) * sizeof *hole);
        for (struct held_flow *held = flows->held.items; held <= last; held++)
            held->first_hop -= held->first_hop > gone.first_hop ? gone.hop_count : 0;
    } else {
        flows->hops_are_stale = true;
    }
}

/* Makes a flow that has no bottleneck, and has had this rate so far, move with the level of one of its links. */
static void hold(struct maxmin *solver, struct demand *demand, uint64_t old_rate, struct hop hop)
{
    struct maxmin_link *link = &solver->links[hop.link];
    struct maxmin_flows *flows = &solver->flows[hop.link];
    uint64_t others_rate = link->others_rate;
    add_load(solver, demand->hops, demand->hop_count, link->level - old_rate, link->level, TURN_LATE);
    link->others_rate = others_rate;
    link->left += link->level * (uint32_t)hop.weight;
    link->held_weight += (uint32_t)hop.weight;
    link->held_ceiling = MIN(link->held_ceiling, demand->ceiling);
    demand->rate = &link->level;
    demand->bottleneck = hop.link;
    demand->held_weight = hop.weight;
    demand->held_place = flows->held.count;
    VEC_PUSH(solver->arena, &flows->held, (struct held_flow){demand, .hop_count = demand->hop_count - 1});
    if (!flows->hops_are_stale)
        list_hops(solver, flows, &flows->held.items[demand->held_place]);
    note_move(solver, demand);
}

/* Likewise, but it goes to its ceiling. */
static void set_free(struct maxmin *solver, struct demand *demand, uint64_t old_rate)
{
    add_load(solver, demand->hops, demand->hop_count, demand->ceiling - old_rate, demand->ceiling, TURN_FIRST);
    demand->rate = &demand->ceiling;
    demand->bottleneck = NO_LINK;
    note_move(solver, demand);
}

/* Parts the flow from its bottleneck, if it has one. Returns its rate, at which it still loads its links. */
static uint64_t let_go(struct maxmin *solver, const struct demand *demand)
{
    uint64_t rate = *demand->rate;
    if (demand->bottleneck == NO_LINK)
        return rate;
    struct maxmin_link *link = &solver->links[demand->bottleneck];
    struct maxmin_flows *flows = &solver->flows[demand->bottleneck];
    if (link->alarm != ALARM_OFF)
        disturb(solver, demand->bottleneck, link->level);
    link->left -= rate * (uint32_t)demand->held_weight;
    link->held_weight -= (uint32_t)demand->held_weight;
    if (!link->held_weight)
        link->level = link->held_ceiling = RATE_UNBOUNDED;
    if (!flows->hops_are_stale && demand->hop_count > 1)
        unlist_hops(flows, flows->held.items[demand->held_place]);
    struct held_flow last = flows->held.items[--flows->held.count];
    flows->held.items[last.demand->held_place = demand->held_place] = last;
    return rate;
}

/* It starts at the lowest level on its way, which is usually close to where it will end. */
void maxmin_add(struct maxmin *solver, struct demand *demand)
{
    uint64_t lowest = demand->ceiling = maxmin_ceiling(solver, demand->hops, demand->hop_count, demand->limit);
    int32_t tightest = -1;
    demand->places.count = 0;
    for (int32_t i = 0; i < demand->hop_count; i++) {
        struct hop hop = demand->hops[i];
        struct maxmin_link *link = &solver->links[hop.link];
        struct maxmin_flows *flows = &solver->flows[hop.link];
        VEC_PUSH(solver->arena, &demand->places, flows->uses.count);
        VEC_PUSH(solver->arena, &flows->uses, (struct maxmin_use){demand, hop.weight, i});
        link->weight += (uint32_t)hop.weight;
        int64_t alarm = flows->uses.count > 1 ? (int64_t)link->weight : 0;
        link->alarm = link->alarm == ALARM_OFF || link->alarm == ALARM_ALWAYS ? link->alarm : alarm;
        tightest = link->level < lowest ? i : tightest;
        lowest = MIN(lowest, link->level);
    }
    if (tightest < 0)
        set_free(solver, demand, 0);
    else
        hold(solver, demand, 0, demand->hops[tightest]);
}

void maxmin_remove(struct maxmin *solver, struct demand *demand)
{
    uint64_t rate = let_go(solver, demand);
    for (int32_t i = 0; i < demand->hop_count; i++) {
        struct hop hop = demand->hops[i];
        add_load(solver, &hop, 1, -rate, 0, TURN_LATE);
        struct maxmin_flows *flows = &solver->flows[hop.link];
        struct maxmin_use last = flows->uses.items[--flows->uses.count];
        flows->uses.items[demand->places.items[i]] = last;
        last.demand->places.items[last.hop] = demand->places.items[i];
        solver->links[hop.link].weight -= (uint32_t)hop.weight;
    }
    if (demand->moved_place)
        solver->moved.items[demand->moved_place - 1] = NULL;
    demand->moved_place = 0;
}

void maxmin_set_capacity(struct maxmin *solver, int32_t index, uint64_t capacity)
{
    struct maxmin_link *link = &solver->links[index];
    link->left += capacity - solver->capacities[index];
    solver->capacities[index] = capacity;
    if (link->weight && link->alarm != ALARM_OFF)
        disturb(solver, index, 0);
    VEC_EACH(use, &solver->flows[index].uses) {
        struct demand *demand = use->demand;
        uint64_t old_rate = let_go(solver, demand);
        demand->ceiling = maxmin_ceiling(solver, demand->hops, demand->hop_count, demand->limit);
        set_free(solver, demand, old_rate);
    }
}

static void list_held_hops(struct maxmin *solver, struct maxmin_flows *flows)
{
    flows->held_hops.count = 0;
    VEC_EACH(held, &flows->held)
        list_hops(solver, flows, held);
    flows->hops_are_stale = false;
}

/* Moves all the flows that the link holds. */
static inline __attribute__((always_inline)) void set_level(struct maxmin *solver, int32_t index, uint64_t level)
{
    struct maxmin_link *link = &solver->links[index];
    struct maxmin_flows *flows = &solver->flows[index];
    uint64_t step = level - link->level;
    if (!step)
        return;
    link->level = level;
    solver->releveled.items[solver->releveled.count] = index;
    solver->releveled.count += !link->releveled;
    link->releveled = true;
    if (flows->hops_are_stale)
        list_held_hops(solver, flows);
    add_load(solver, flows->held_hops.items, flows->held_hops.count, step, level, TURN_LATE);
}

/* Lets go of the flows whose ceilings come first. Returns whether there were any. */
static bool release_capped(struct maxmin *solver, int32_t index, uint64_t level)
{
    const struct maxmin_flows *flows = &solver->flows[index];
    int32_t count = flows->held.count;
    uint64_t held_ceiling = RATE_UNBOUNDED;
    for (int32_t i = count - 1; i >= 0; i--) {
        struct demand *demand = flows->held.items[i].demand;
        if (demand->ceiling > level) {
            held_ceiling = MIN(held_ceiling, demand->ceiling);
            continue;
        }
        set_free(solver, demand, let_go(solver, demand));
    }
    solver->links[index].held_ceiling = held_ceiling;
    return flows->held.count < count;
}

static inline void fetch_held(const struct maxmin_flows *flows)
{
    prefetch(flows->held.items, 1);
    prefetch(flows->held_hops.items, 2 * CACHE_LINE);
}

/* What its owner keeps of its progress lies just before it. */
static inline void fetch_for_move(const struct maxmin *solver, const struct demand *demand)
{
    prefetch(demand->hops, 2 * CACHE_LINE);
    prefetch((const char *)demand - CACHE_LINE / 2, 3 * CACHE_LINE);
    fetch_held(&solver->flows[MAX(demand->bottleneck, 0)]);
}

/* Gives the link this level, and the contenders that are faster. */
static void take_hold(struct maxmin *solver, int32_t index, uint64_t level)
{
    struct maxmin_link *link = &solver->links[index];
    VEC_EACH(contender, &solver->contenders)
        fetch_for_move(solver, contender->demand);
    fetch_held(&solver->flows[index]);
    set_level(solver, index, level);
    VEC_EACH(contender, &solver->contenders) {
        struct hop hop = {index, (int32_t)contender->weight};
        if (contender->rate > level)
            hold(solver, contender->demand, let_go(solver, contender->demand), hop);
        else
            link->others_rate = level;
    }
    if (!link->held_weight)
        link->level = RATE_UNBOUNDED;
}

static void put_off(struct maxmin *solver, int32_t index, uint64_t rate)
{
    struct maxmin_link *link = &solver->links[index];
    VEC_EACH(contender, &solver->contenders)
        link->others_rate = MAX(link->others_rate, contender->rate);
    disturb(solver, index, rate);
}

/* Levels a link that may have to hold other flows than it does. One that holds none lets lower links act first. */
static void regroup(struct maxmin *solver, int32_t index, uint64_t floor)
{
    struct maxmin_link *link = &solver->links[index];
    uint64_t level;
    do
        level = level_find(solver, index, floor);
    while (link->held_weight && level >= link->held_ceiling && release_capped(solver, index, level));
    if (level != RATE_UNBOUNDED && !link->held_weight && worklist_has_lower(&solver->disturbed, level)) {
        put_off(solver, index, level);
        return;
    }
    if (level != RATE_UNBOUNDED)
        take_hold(solver, index, level);
    link->alarm = alarm_of(solver, index);
}

/* The link's `left`, or -1 if the others' load is so great that it may have wrapped round. */
static int64_t surely_left(const struct maxmin_link *link)
{
    return (uint128)link->others_rate * link->weight < RATE_UNBOUNDED ? (int64_t)link->left : -1;
}

static void level_link(struct maxmin *solver, int32_t index)
{
    struct maxmin_link *link = &solver->links[index];
    int64_t left = surely_left(link);
    if (link->held_weight && left > 0) {
        /* The margin pays for the step that the others would ask for as they stop. */
        uint64_t level = (uint64_t)left / link->held_weight, floor = level - MIN(level, link->weight);
        if (floor <= link->others_rate || level >= link->held_ceiling) {
            regroup(solver, index, floor);
            return;
        }
        set_level(solver, index, level); /* the usual case: it goes on holding just the same flows */
        link->alarm = ALARM_ALWAYS;
    } else if (link->weight && left < alarm_of(solver, index) &&
               (left < 0 || link->held_weight || level_may_tie(solver, index))) {
        uint64_t floor = solver->capacities[index] / link->weight;
        if (worklist_has_lower(&solver->disturbed, floor))
            disturb(solver, index, floor); /* by then a lower link may have made room */
        else
            regroup(solver, index, floor);
    } else {
        link->alarm = alarm_of(solver, index);
    }
}

void maxmin_solve(struct maxmin *solver)
{
    while (!worklist_is_empty(&solver->disturbed))
        level_link(solver, worklist_pop(&solver->disturbed));
}

void maxmin_clear_changes(struct maxmin *solver)
{
    VEC_EACH(demand, &solver->moved)
        if (*demand)
            (*demand)->moved_place = 0;
    VEC_EACH(link, &solver->releveled)
        solver->links[*link].releveled = false;
    solver->moved.count = solver->releveled.count = 0;
}

uint64_t maxmin_load(const struct maxmin *solver, int32_t index)
{
    const struct maxmin_link *link = &solver->links[index];
    return solver->capacities[index] - link->left + link->level * link->held_weight;
}

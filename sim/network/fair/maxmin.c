/* Each flow remembers its bottleneck. A solve replays water-filling from the bottom up on disturbed links only: it
 * finds the level at which a link fills if flows held elsewhere keep their rates, moves its flows to that level, and
 * disturbs the other links of those that moved. Levels below the one in hand are final, so the sweep ends. */
#include "sim/network/fair/maxmin.h"

void maxmin_init(struct maxmin *solver, struct arena *arena, int32_t link_count)
{
    char *room = arena_alloc(arena, (size_t)link_count + 1, sizeof *solver->links);
    *solver = (struct maxmin){.arena = arena, .links = (void *)(room + -(uintptr_t)room % CACHE_LINE)};
    for (int32_t link = 0; link < link_count; link++)
        solver->links[link].due = solver->links[link].level = RATE_UNBOUNDED;
}

/* Out of line, so that the loops that rarely call it keep their values in registers. */
static __attribute__((noinline)) void set_due(struct maxmin *solver, struct maxmin_link *link, uint64_t due)
{
    link->due = due;
    heap_set(solver->arena, &solver->disturbed, &link->node, due);
}

static inline void revisit(struct maxmin *solver, struct maxmin_link *link, uint64_t bound)
{
    if (__builtin_expect(bound < link->due, 0))
        set_due(solver, link, bound);
}

static inline bool has_room(const struct maxmin_link *link)
{
    return !link->held && (link->uses.count <= 1 || link->load + link->weight <= link->capacity);
}

/* Its load fell, so its own flows may rise. */
static inline void relieved(struct maxmin *solver, struct maxmin_link *link)
{
    revisit(solver, link, link->level);
}

/* A flow on it rose, so any flow above where that was may have to fall. This is the hottest spot of a busy fabric, and
 * its cases are unpredictable, so it is written with one branch. */
static inline void burdened(struct maxmin *solver, struct maxmin_link *link, uint64_t from, uint64_t to)
{
    link->others_rate = MAX(link->others_rate, to);
    bool tight = (link->load + link->weight > link->capacity) | (link->held != NULL);
    revisit(solver, link, MIN(from, link->level) | (uint64_t)!tight * RATE_UNBOUNDED);
}

static inline void note_change(struct maxmin *solver, struct demand *demand)
{
    if (!demand->changed_place) {
        VEC_PUSH(solver->arena, &solver->changed, demand);
        demand->changed_place = solver->changed.count;
    }
}

static void let_go(struct demand *demand)
{
    struct maxmin_link *link = demand->bottleneck;
    if (!link)
        return;
    *demand->held_by = demand->next_held;
    if (demand->next_held)
        demand->next_held->held_by = demand->held_by;
    link->held_weight -= (uint32_t)demand->held_weight;
    link->others_rate = MAX(link->others_rate, demand->rate);
    if (!link->held)
        link->level = RATE_UNBOUNDED;
    demand->bottleneck = NULL;
}

static void hold(struct maxmin_link *link, const struct maxmin_use *use)
{
    struct demand *demand = use->demand;
    let_go(demand);
    demand->bottleneck = link;
    demand->held_weight = use->weight;
    demand->held_by = &link->held;
    demand->next_held = link->held;
    if (link->held)
        link->held->held_by = &demand->next_held;
    link->held = demand;
    link->held_weight += (uint32_t)use->weight;
}

static inline __attribute__((always_inline)) void set_rate(struct maxmin *solver, struct demand *demand, uint64_t rate)
{
    uint64_t old = demand->rate;
    if (rate == old)
        return;
    demand->rate = rate;
    note_change(solver, demand);
    struct maxmin_link *links = solver->links;
    const struct hop *hop = demand->hops, *end = hop + demand->hop_count;
    /* No flow takes more of a link than it has, so these products fit. */
    if (rate > old)
        for (; hop < end; hop++) {
            links[hop->link].load += (uint64_t)((rate - old) * (uint32_t)hop->weight);
            burdened(solver, &links[hop->link], old, rate);
        }
    else
        for (; hop < end; hop++) {
            links[hop->link].load -= (uint64_t)((old - rate) * (uint32_t)hop->weight);
            relieved(solver, &links[hop->link]);
        }
}

uint64_t maxmin_ceiling(const struct maxmin *solver, const struct demand *demand)
{
    uint64_t ceiling = demand->limit;
    for (const struct hop *hop = demand->hops, *end = hop + demand->hop_count; hop < end; hop++) {
        uint64_t capacity = solver->links[hop->link].capacity;
        uint64_t alone = hop->weight <= 1 ? capacity : capacity / (uint32_t)hop->weight;
        ceiling = MIN(ceiling, alone);
    }
    return ceiling;
}

void maxmin_add(struct maxmin *solver, struct demand *demand)
{
    demand->rate = demand->ceiling = maxmin_ceiling(solver, demand);
    demand->places.count = 0;
    note_change(solver, demand);
    for (int32_t i = 0; i < demand->hop_count; i++) {
        struct hop hop = demand->hops[i];
        struct maxmin_link *link = &solver->links[hop.link];
        VEC_PUSH(solver->arena, &demand->places, link->uses.count);
        VEC_PUSH(solver->arena, &link->uses, (struct maxmin_use){demand, hop.weight, i});
        link->weight += (uint32_t)hop.weight;
        link->load += (uint128)demand->rate * (uint32_t)hop.weight;
        link->others_rate = MAX(link->others_rate, demand->rate);
        if (!has_room(link)) /* no flow falls below an equal share */
            revisit(solver, link, MIN(link->capacity / link->weight, link->level));
    }
}

void maxmin_remove(struct maxmin *solver, struct demand *demand)
{
    let_go(demand);
    for (int32_t i = 0; i < demand->hop_count; i++) {
        struct hop hop = demand->hops[i];
        struct maxmin_link *link = &solver->links[hop.link];
        if (--link->uses.count) {
            struct maxmin_use last = link->uses.items[link->uses.count];
            link->uses.items[demand->places.items[i]] = last;
            last.demand->places.items[last.hop] = demand->places.items[i];
        }
        link->weight -= (uint32_t)hop.weight;
        link->load -= (uint128)demand->rate * (uint32_t)hop.weight;
        relieved(solver, link);
    }
    if (demand->changed_place)
        solver->changed.items[demand->changed_place - 1] = NULL;
    demand->changed_place = 0;
}

void maxmin_set_capacity(struct maxmin *solver, int32_t index, uint64_t capacity)
{
    struct maxmin_link *link = &solver->links[index];
    link->capacity = capacity;
    VEC_EACH(use, &link->uses) {
        struct demand *demand = use->demand;
        let_go(demand);
        demand->ceiling = maxmin_ceiling(solver, demand);
        set_rate(solver, demand, demand->ceiling);
        for (int32_t i = 0; i < demand->hop_count; i++)
            revisit(solver, &solver->links[demand->hops[i].link], 0);
    }
}

/* The rate at which the link stops its flows, or RATE_UNBOUNDED if all of them stop earlier. */
static uint64_t find_level(const struct maxmin_link *link)
{
    uint64_t level = link->capacity / link->weight;
    for (uint64_t rising = link->weight;;) {
        uint64_t left = link->capacity, still_rising = link->weight, next_stop = RATE_UNBOUNDED;
        for (const struct maxmin_use *use = link->uses.items, *end = use + link->uses.count; use < end; use++) {
            const struct demand *demand = use->demand;
            uint64_t stop = demand->bottleneck == link ? demand->ceiling : demand->rate;
            uint64_t stopped = stop < level ? (uint32_t)use->weight : 0;
            left -= stopped * stop;
            still_rising -= stopped;
            next_stop = stop >= level && stop < next_stop ? stop : next_stop;
        }
        if (still_rising == rising)
            return level;
        if (!still_rising)
            return RATE_UNBOUNDED;
        rising = still_rising;
        level = left / rising;
        if (level <= next_stop)
            return level;
    }
}

/* The usual case, with no scan: the link goes on holding just the flows that it holds. 0 if that is not certain. */
static uint64_t level_of_same_flows(const struct maxmin_link *link)
{
    if (!link->held)
        return 0;
    uint128 others = link->load - (uint128)link->level * link->held_weight;
    uint64_t level = others < link->capacity ? (link->capacity - (uint64_t)others) / link->held_weight : 0;
    /* The margin pays for the step that the others would ask for as they stop. */
    return level > link->others_rate + link->weight && level < link->held_ceiling ? level : 0;
}

static void move_held_flows(struct maxmin *solver, struct maxmin_link *link, uint64_t level)
{
    uint64_t others_rate = link->others_rate;
    link->level = link->held ? level : RATE_UNBOUNDED;
    for (struct demand *demand = link->held; demand; demand = demand->next_held)
        set_rate(solver, demand, level);
    link->others_rate = others_rate;
}

static void apply_level(struct maxmin *solver, struct maxmin_link *link, uint64_t level)
{
    uint64_t others_rate = 0, held_ceiling = RATE_UNBOUNDED;
    VEC_EACH(use, &link->uses) {
        struct demand *demand = use->demand;
        if (demand->bottleneck == link && demand->ceiling <= level) {
            let_go(demand);
            set_rate(solver, demand, demand->ceiling);
        } else if (demand->bottleneck != link && demand->rate > level) {
            hold(link, use);
        }
        if (demand->bottleneck == link)
            held_ceiling = MIN(held_ceiling, demand->ceiling);
        else
            others_rate = MAX(others_rate, demand->rate);
    }
    link->others_rate = others_rate;
    link->held_ceiling = held_ceiling;
    move_held_flows(solver, link, level);
}

/* The link has left the disturbed, and goes back if it need not act before the next of them. */
static void level_link(struct maxmin *solver, struct maxmin_link *link)
{
    uint64_t same = level_of_same_flows(link), level = same ? same : find_level(link);
    uint64_t acts_at = MIN(level, link->level);
    if (acts_at == RATE_UNBOUNDED)
        return;
    if (solver->disturbed.count && acts_at > solver->disturbed.items[0].key) {
        set_due(solver, link, acts_at);
        return;
    }
    link->due = 0;
    (same ? move_held_flows : apply_level)(solver, link, level);
    link->due = RATE_UNBOUNDED;
}

void maxmin_solve(struct maxmin *solver)
{
    while (solver->disturbed.count) {
        struct maxmin_link *link =
            (void *)((char *)solver->disturbed.items[0].node - offsetof(struct maxmin_link, node));
        heap_remove(&solver->disturbed, &link->node);
        link->due = RATE_UNBOUNDED;
        if (!has_room(link))
            level_link(solver, link);
    }
}

void maxmin_clear_changed(struct maxmin *solver)
{
    VEC_EACH(demand, &solver->changed)
        if (*demand)
            (*demand)->changed_place = 0;
    solver->changed.count = 0;
}

#include "models/fabric/search.h"

#include "sim/random.h"

#include <math.h>
#include <string.h>

enum side { FROM_START, FROM_END };

struct search_node {
    uint64_t seen[2]; /* the search in which each side last reached it */
    int32_t hops[2];
    /* Over its shortest paths to the end: how many there are, and an estimate of what they can carry together. */
    double paths, capacity;
};

struct search {
    const struct fabric *fabric;
    const struct search_bounds *bounds;
    struct arena *arena;
    struct route_scratch *scratch;
    int32_t frontier[2]; /* where each queue's last level starts */
    int64_t cost[2];     /* the links that leave that level */
    int32_t depth[2];
    bool met;
};

static bool allowed(const struct fabric *fabric, const struct search_bounds *bounds, int32_t link)
{
    return fabric->links.items[link].tier <= bounds->last_tier && !(bounds->avoid && bounds->avoid[link]);
}

int32_t search_onward(const struct fabric *fabric, const bool *avoid, int32_t source, int32_t *hops, int32_t *queue)
{
    int32_t count = 0;
    hops[source] = 0;
    queue[count++] = source;
    for (int32_t head = 0; head < count; head++) {
        int32_t node = queue[head];
        for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
            int32_t link = fabric->out_links[out], next = fabric->links.items[link].to;
            if (hops[next] < 0 && !(avoid && avoid[link])) {
                hops[next] = hops[node] + 1;
                queue[count++] = next;
            }
        }
    }
    return count;
}

int32_t search_distances(const struct fabric *fabric, int32_t source, int32_t *hops, int32_t *queue)
{
    return search_onward(fabric, NULL, source, memset(hops, -1, (size_t)fabric->node_count * sizeof *hops), queue);
}

static bool seen(const struct search *search, int32_t node, enum side side)
{
    return search->scratch->nodes[node].seen[side] == search->scratch->search;
}

static void label(struct search *search, int32_t node, enum side side, int32_t hops)
{
    struct search_node *state = &search->scratch->nodes[node];
    state->seen[side] = search->scratch->search;
    state->hops[side] = hops;
    if (side == FROM_END)
        state->paths = state->capacity = 0;
}

static void reach(struct search *search, int32_t node, enum side side)
{
    label(search, node, side, search->depth[side]);
    VEC_PUSH(search->arena, &search->scratch->queues[side], node);
    search->cost[side] += fabric_degree(search->fabric, node);
    search->met |= seen(search, node, !side);
}

static double carried(const struct search *search, int32_t link)
{
    const struct fabric_link *own = &search->fabric->links.items[link];
    return MIN((double)own->bytes_per_s, search->scratch->nodes[own->to].capacity);
}

/* Credits the link's first node with the paths that go on through it. */
static void count_paths(struct search *search, int32_t link)
{
    const struct fabric_link *own = &search->fabric->links.items[link];
    struct search_node *nodes = search->scratch->nodes;
    nodes[own->from].paths = MIN(nodes[own->from].paths + nodes[own->to].paths, 1e300);
    nodes[own->from].capacity += carried(search, link);
}

/* Adds one whole level to a side. False if there was none to add. */
static bool expand(struct search *search, enum side side)
{
    const struct fabric *fabric = search->fabric;
    const int32_vec *queue = &search->scratch->queues[side];
    int32_t first = search->frontier[side], end = queue->count;
    search->frontier[side] = end;
    search->cost[side] = 0;
    search->depth[side]++;
    for (int32_t index = first; index < end; index++) {
        int32_t node = queue->items[index];
        for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
            int32_t link = fabric->out_links[out], next = fabric->links.items[link].to;
            if (!allowed(fabric, search->bounds, side == FROM_END ? link ^ 1 : link))
                continue;
            if (!seen(search, next, side))
                reach(search, next, side);
            if (side == FROM_END && search->scratch->nodes[next].hops[side] == search->depth[side])
                count_paths(search, link ^ 1);
        }
    }
    return queue->count > end;
}

/* Whether the link leads from a node `hops` from the end to one that is nearer. */
static bool leads_on(const struct search *search, int32_t link, int32_t hops)
{
    int32_t next = search->fabric->links.items[link].to;
    return seen(search, next, FROM_END) && search->scratch->nodes[next].hops[FROM_END] == hops - 1 &&
           allowed(search->fabric, search->bounds, link);
}

/* Once the sides have met, carries the labels of the end's side back to the start. */
static void label_back(struct search *search)
{
    const struct fabric *fabric = search->fabric;
    int32_t length = search->depth[FROM_START] + search->depth[FROM_END];
    for (int32_t index = search->frontier[FROM_START] - 1; index >= 0; index--) {
        int32_t node = search->scratch->queues[FROM_START].items[index];
        int32_t hops = length - search->scratch->nodes[node].hops[FROM_START];
        for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++) {
            if (!leads_on(search, fabric->out_links[out], hops))
                continue;
            if (!seen(search, node, FROM_END))
                label(search, node, FROM_END, hops);
            count_paths(search, fabric->out_links[out]);
        }
    }
}

/* Adds the path at `point` in [0, 1), with all paths laid side by side, each as wide as its share by capacity or else
 * all equally wide. Returns its share by capacity. */
static double add_path(const struct search *search, struct leg *leg, double point, bool by_capacity)
{
    const struct fabric *fabric = search->fabric;
    const struct search_node *nodes = search->scratch->nodes;
    double share = 1;
    leg_open(leg, 0);
    while (leg->at != leg->to) {
        const struct search_node *here = &nodes[leg->at];
        double rest = point * (by_capacity ? here->capacity : here->paths);
        int32_t chosen = -1;
        for (int32_t out = fabric->first_out[leg->at]; out < fabric->first_out[leg->at + 1] && rest >= 0; out++) {
            int32_t link = fabric->out_links[out];
            if (!leads_on(search, link, here->hops[FROM_END]))
                continue;
            double width = by_capacity ? carried(search, link) : nodes[fabric->links.items[link].to].paths;
            chosen = link;
            point = rest / width;
            rest -= width;
        }
        ASSERT(chosen >= 0);
        share *= carried(search, chosen) / here->capacity;
        leg_take(leg, chosen);
    }
    return share;
}

static void add_paths(const struct search *search, struct leg *leg, enum search_spread spread)
{
    double paths = search->scratch->nodes[leg->from].paths;
    int32_t count = spread == SPREAD_FIRST || spread == SPREAD_HASHED ? 1 : (int32_t)MIN(paths, ROUTE_PATHS_MAX);
    bool sampled = count < paths;
    double offset = spread == SPREAD_FIRST ? 0 : sampled ? random_at(leg->hash) : 0.5;
    for (int32_t index = 0; index < count; index++) {
        double share = add_path(search, leg, (index + offset) / count, sampled && spread == SPREAD_BY_CAPACITY);
        leg->route->paths.items[leg->route->paths.count - 1].share =
            !sampled && spread == SPREAD_BY_CAPACITY ? share : 1.0 / count;
    }
}

void search_paths(struct leg *leg, const struct search_bounds *bounds, enum search_spread spread)
{
    struct route_scratch *scratch = leg->scratch;
    struct search search = {.fabric = leg->fabric, .bounds = bounds, .arena = leg->route->arena, .scratch = scratch};
    if (scratch->node_count < leg->fabric->node_count) {
        arena_free(scratch->nodes);
        scratch->node_count = leg->fabric->node_count;
        scratch->nodes = NEW_ARRAY(search.arena, struct search_node, scratch->node_count);
    }
    scratch->search++;
    scratch->queues[FROM_START].count = scratch->queues[FROM_END].count = 0;
    reach(&search, leg->from, FROM_START);
    reach(&search, leg->to, FROM_END);
    scratch->nodes[leg->to].paths = 1;
    scratch->nodes[leg->to].capacity = INFINITY;
    while (!search.met) {
        if (!expand(&search, search.cost[FROM_START] <= search.cost[FROM_END] ? FROM_START : FROM_END)) {
            leg->broken = true;
            return;
        }
    }
    label_back(&search);
    add_paths(&search, leg, spread);
}

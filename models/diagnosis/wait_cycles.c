/* Tarjan's strongly connected components, with its own stack, since a chain of waiters may span every rank. */
#include "models/diagnosis/wait_graph.h"

struct visit {
    int32_t order; /* from 1; 0 is not yet visited */
    int32_t lowest, next_edge;
    bool open; /* its component is not yet known */
};

struct search {
    struct arena *arena;
    const struct wait_graph *graph;
    struct visit *visits;
    int32_vec path, open;
    int32_t visited, cycle_count;
    int32_t *cycle_of;
};

static void enter(struct search *search, int32_t node)
{
    search->visited++;
    search->visits[node] = (struct visit){search->visited, search->visited, 0, true};
    VEC_PUSH(search->arena, &search->path, node);
    VEC_PUSH(search->arena, &search->open, node);
}

static void close_component(struct search *search, int32_t root)
{
    int32_t cycle = search->open.items[search->open.count - 1] == root ? -1 : search->cycle_count++;
    int32_t node;
    do {
        node = search->open.items[--search->open.count];
        search->visits[node].open = false;
        search->cycle_of[node] = cycle;
    } while (node != root);
}

static void advance(struct search *search)
{
    int32_t node = search->path.items[search->path.count - 1];
    struct visit *visit = &search->visits[node];
    const int32_vec *edges = &search->graph->nodes.items[node].edges;
    const struct match *match = search->graph->nodes.items[node].match;
    if (!(match && match->explained) && visit->next_edge < edges->count) {
        int32_t next = edges->items[visit->next_edge++];
        if (!search->visits[next].order)
            enter(search, next);
        else if (search->visits[next].open)
            visit->lowest = MIN(visit->lowest, search->visits[next].order);
        return;
    }
    if (visit->lowest == visit->order)
        close_component(search, node);
    if (--search->path.count) {
        struct visit *parent = &search->visits[search->path.items[search->path.count - 1]];
        parent->lowest = MIN(parent->lowest, visit->lowest);
    }
}

int32_t *wait_graph_cycles(const struct wait_graph *graph, int32_t *count)
{
    struct arena *arena = graph->arena;
    struct search search = {.arena = arena, .graph = graph};
    search.visits = NEW_ARRAY(arena, struct visit, graph->nodes.count);
    search.cycle_of = NEW_ARRAY(arena, int32_t, graph->nodes.count);
    for (int32_t node = 0; node < graph->nodes.count; node++)
        if (!search.visits[node].order)
            for (enter(&search, node); search.path.count;)
                advance(&search);
    *count = search.cycle_count;
    return search.cycle_of;
}

/* Puts a Chakra graph in an order that streams can run. Collectives go lowest ready id first, whatever the timing, so
 * that the members of a group agree. Everything else goes in the order in which it would roughly become ready, so that
 * work which could overlap a collective is not queued behind work that needs its result. */
#include "base/ranks.h"
#include "scenarios/import/chakra/chakra_graph.h"

#include <inttypes.h>

/* Only for guessing that order. */
#define GUESSED_CALL_PS 10e6
#define GUESSED_PS_PER_BYTE 10.0
#define GUESSED_PS_PER_FLOP 2e-3

struct orderer {
    struct chakra_graph *graph;
    struct arena *arena;
    int32_t count;
    struct map by_id;
    int32_vec *before, *after; /* by node */
    double *ready_ps;          /* by node; all zero to go by id alone */
    int32_vec heap;
};

static void index_nodes(struct orderer *orderer)
{
    struct chakra_graph *graph = orderer->graph;
    VEC_EACH(node, &graph->nodes) {
        void **slot = map_slot(orderer->arena, &orderer->by_id, node->id);
        if (*slot)
            recording_flaw(graph->recording, FLAW_DUPLICATE_ID, "node %" PRIu64 " on rank %d", node->id,
                           graph->rank->rank);
        else
            *slot = node;
    }
}

static void note_dependency(struct orderer *orderer, enum flaw flaw, int32_t node, uint64_t needed_id)
{
    struct chakra_graph *graph = orderer->graph;
    recording_flaw(graph->recording, flaw, "node %" PRIu64 " on rank %d needs %" PRIu64, graph->nodes.items[node].id,
                   graph->rank->rank, needed_id);
}

static void add_dependencies(struct orderer *orderer, bool control)
{
    const struct chakra_node *nodes = orderer->graph->nodes.items;
    for (int32_t node = 0; node < orderer->count; node++) {
        int32_vec found = orderer->before[node];
        VEC_EACH(id, control ? &nodes[node].control : &nodes[node].data) {
            const struct chakra_node *other = map_get(&orderer->by_id, *id);
            if (other)
                VEC_PUSH(orderer->arena, &found, (int32_t)(other - nodes));
            else
                note_dependency(orderer, FLAW_DANGLING_DEPENDENCY, node, *id);
        }
        orderer->before[node] = ranks_sorted(orderer->arena, &found);
        arena_free(found.items);
    }
}

static void mirror_edges(struct orderer *orderer)
{
    for (int32_t node = 0; node < orderer->count; node++)
        orderer->after[node].count = 0;
    for (int32_t node = 0; node < orderer->count; node++)
        VEC_EACH(other, &orderer->before[node])
            VEC_PUSH(orderer->arena, &orderer->after[*other], node);
}

static void drop_edge(struct orderer *orderer, int32_t node, int32_t edge)
{
    int32_vec *edges = &orderer->before[node];
    note_dependency(orderer, FLAW_CYCLE, node, orderer->graph->nodes.items[edges->items[edge]].id);
    edges->items[edge] = edges->items[--edges->count];
}

/* A depth-first search along `before`, which may drop each edge that leads back into its own path. Returns the nodes
 * in the order in which it finished with them. */
static int32_vec search(struct orderer *orderer, bool break_cycles)
{
    enum { UNSEEN, ON_PATH, FINISHED };
    uint8_t *states = NEW_ARRAY(orderer->arena, uint8_t, orderer->count);
    int32_t *next_edge = NEW_ARRAY(orderer->arena, int32_t, orderer->count);
    int32_vec path = {0}, finished = {0};
    for (int32_t root = orderer->count - 1; root >= 0; root--) {
        if (states[root] == UNSEEN)
            VEC_PUSH(orderer->arena, &path, root);
        while (path.count) {
            int32_t node = path.items[path.count - 1];
            states[node] = ON_PATH;
            if (next_edge[node] == orderer->before[node].count) {
                states[node] = FINISHED;
                VEC_PUSH(orderer->arena, &finished, node);
                path.count--;
                continue;
            }
            int32_t other = orderer->before[node].items[next_edge[node]];
            if (states[other] == ON_PATH && break_cycles)
                drop_edge(orderer, node, next_edge[node]);
            else
                next_edge[node]++;
            if (states[other] == UNSEEN)
                VEC_PUSH(orderer->arena, &path, other);
        }
    }
    return finished;
}

/* By node, a number that it shares with just those that it is on a cycle with (Kosaraju's method). */
static const int32_t *find_components(struct orderer *orderer)
{
    int32_vec finished = search(orderer, false), open = {0};
    int32_t *components = NEW_ARRAY(orderer->arena, int32_t, orderer->count);
    for (; finished.count; finished.count--) {
        VEC_PUSH(orderer->arena, &open, finished.items[finished.count - 1]);
        while (open.count) {
            int32_t node = open.items[--open.count];
            if (components[node])
                continue;
            components[node] = finished.count;
            VEC_EXTEND(orderer->arena, &open, &orderer->after[node]);
        }
    }
    return components;
}

static bool goes_first(const struct orderer *orderer, int32_t a, int32_t b)
{
    const struct chakra_node *nodes = orderer->graph->nodes.items;
    if (orderer->ready_ps[a] != orderer->ready_ps[b])
        return orderer->ready_ps[a] < orderer->ready_ps[b];
    return nodes[a].id != nodes[b].id ? nodes[a].id < nodes[b].id : a < b;
}

static void heap_push(struct orderer *orderer, int32_t node)
{
    VEC_PUSH(orderer->arena, &orderer->heap, node);
    int32_t *items = orderer->heap.items, at = orderer->heap.count - 1;
    for (; at && goes_first(orderer, node, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = node;
}

static int32_t heap_pop(struct orderer *orderer)
{
    int32_t *items = orderer->heap.items, top = items[0], count = --orderer->heap.count, last = items[count], at = 0;
    for (int32_t child = 1; child < count; at = child, child = at * 2 + 1) {
        child += child + 1 < count && goes_first(orderer, items[child + 1], items[child]);
        if (!goes_first(orderer, items[child], last))
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return top;
}

static bool is_call(const struct trace_row *row)
{
    return row->action == TRACE_COLLECTIVE || trace_is_p2p(row);
}

static double guess_ps(const struct trace_row *row)
{
    if (is_call(row))
        return GUESSED_CALL_PS + (double)MAX(row->bytes, 0) * GUESSED_PS_PER_BYTE;
    return (double)row->time_ps + row->flops * GUESSED_PS_PER_FLOP;
}

/* Every node after those that it needs. */
static int32_vec sort_nodes(struct orderer *orderer, bool by_time)
{
    int32_t *unmet = NEW_ARRAY(orderer->arena, int32_t, orderer->count);
    double *free_ps = NEW_ARRAY(orderer->arena, double, orderer->graph->rank->streams.count);
    for (int32_t node = 0; node < orderer->count; node++)
        VEC_EACH(next, &orderer->after[node])
            unmet[*next]++;
    for (int32_t node = 0; node < orderer->count; node++)
        if (!unmet[node])
            heap_push(orderer, node);
    int32_vec order = {0};
    while (orderer->heap.count) {
        int32_t node = heap_pop(orderer);
        const struct trace_row *row = &orderer->graph->nodes.items[node].recorded.row;
        VEC_PUSH(orderer->arena, &order, node);
        if (by_time)
            free_ps[row->stream] = MAX(free_ps[row->stream], orderer->ready_ps[node]) + guess_ps(row);
        VEC_EACH(next, &orderer->after[node]) {
            orderer->ready_ps[*next] = MAX(orderer->ready_ps[*next], free_ps[row->stream]);
            if (--unmet[*next] == 0)
                heap_push(orderer, *next);
        }
    }
    ASSERT(order.count == orderer->count);
    return order;
}

/* Converted PyTorch traces have sound data dependencies, and control dependencies that contradict them. So within a
 * cycle, those that run against the order of the data are the ones to go. */
static void link_nodes(struct orderer *orderer)
{
    index_nodes(orderer);
    add_dependencies(orderer, false);
    search(orderer, true);
    mirror_edges(orderer);
    int32_vec order = sort_nodes(orderer, false);
    int32_t *place = NEW_ARRAY(orderer->arena, int32_t, orderer->count);
    for (int32_t i = 0; i < order.count; i++)
        place[order.items[i]] = i;

    add_dependencies(orderer, true);
    mirror_edges(orderer);
    const int32_t *components = find_components(orderer);
    for (int32_t node = 0; node < orderer->count; node++)
        for (int32_t edge = orderer->before[node].count - 1; edge >= 0; edge--) {
            int32_t other = orderer->before[node].items[edge];
            if (components[other] == components[node] && place[other] >= place[node])
                drop_edge(orderer, node, edge);
        }
    mirror_edges(orderer);
}

static void chain_calls(struct orderer *orderer)
{
    int32_vec order = sort_nodes(orderer, false);
    int32_t *last_call = NEW_ARRAY(orderer->arena, int32_t, orderer->graph->rank->streams.count); /* plus 1 */
    VEC_EACH(node, &order) {
        const struct trace_row *row = &orderer->graph->nodes.items[*node].recorded.row;
        if (!is_call(row))
            continue;
        if (last_call[row->stream])
            VEC_PUSH(orderer->arena, &orderer->after[last_call[row->stream] - 1], *node);
        last_call[row->stream] = *node + 1;
    }
}

void chakra_make_rows(struct chakra_graph *graph)
{
    int32_t count = graph->nodes.count;
    struct orderer orderer = {.graph = graph,
                              .arena = graph->arena,
                              .count = count,
                              .before = NEW_ARRAY(graph->arena, int32_vec, count),
                              .after = NEW_ARRAY(graph->arena, int32_vec, count),
                              .ready_ps = NEW_ARRAY(graph->arena, double, count)};
    link_nodes(&orderer);
    chain_calls(&orderer);
    int32_vec order = sort_nodes(&orderer, true);
    int32_t *row_of = NEW_ARRAY(graph->arena, int32_t, count);
    VEC_EACH(node, &order) {
        struct recorded_row recorded = graph->nodes.items[*node].recorded;
        VEC_EACH(other, &orderer.before[*node])
            if (graph->nodes.items[*other].recorded.row.stream != recorded.row.stream)
                VEC_PUSH(graph->recording->arena, &recorded.row.after, row_of[*other]);
        row_of[*node] = graph->rank->rows.count;
        VEC_PUSH(graph->recording->arena, &graph->rank->rows, recorded);
    }
}

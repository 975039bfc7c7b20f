/* Hopcroft's refinement. A node's edges into the splitting class are summed as 63-bit hashes of their labels. */
#include "sim/partition.h"

#include "base/map.h"
#include "sim/prefetch.h"

#include <stdlib.h>

enum { MEMBERS_AT_ONCE = 32, NEIGHBOURS_FETCHED = 8 };

/* Set in a signature, so that no sum is 0. */
#define TOUCHED ((uint64_t)1 << 63)

struct neighbour {
    int32_t node;
    uint32_t label; /* doubled, plus one against the edge's direction */
};

struct node {
    uint64_t signature; /* 0 unless touched by the present splitter */
    int32_t cell, place;
};

/* A stretch of `order`. If it is to be split, its touched nodes gather at its end. */
struct cell {
    int32_t start, size, touched, gathered;
    uint64_t signature; /* of one of those */
    bool mixed;         /* another's differs */
    bool queued;
};

struct keyed_node {
    uint64_t signature;
    int32_t node;
};

struct refinement {
    struct arena *arena;
    int32_t *first_neighbour;
    struct neighbour *neighbours;
    struct node *nodes;
    int32_t *order;
    VEC(struct cell) cells;
    int32_vec splitters, touched_cells;
    int32_t *touched; /* by the present splitter */
    int32_t touched_count;
    struct keyed_node *scratch;
};

static void index_edges(struct refinement *work, const struct graph *graph)
{
    int32_t count = graph->colours.count;
    int32_t *first = work->first_neighbour = NEW_ALIGNED(work->arena, int32_t, count + 1);
    VEC_EACH(edge, &graph->edges) {
        first[edge->from]++;
        first[edge->to]++;
    }
    for (int32_t node = 1; node <= count; node++)
        first[node] += first[node - 1];
    work->neighbours = NEW_ALIGNED(work->arena, struct neighbour, first[count]);
    VEC_EACH(edge, &graph->edges) {
        work->neighbours[--first[edge->from]] = (struct neighbour){edge->to, 2 * edge->label};
        work->neighbours[--first[edge->to]] = (struct neighbour){edge->from, 2 * edge->label + 1};
    }
}

static void enqueue(struct refinement *work, int32_t cell)
{
    if (!work->cells.items[cell].queued)
        VEC_PUSH(work->arena, &work->splitters, cell);
    work->cells.items[cell].queued = true;
}

static void put(struct refinement *work, int32_t node, int32_t place)
{
    work->order[place] = node;
    work->nodes[node].place = place;
}

static void group_by_colour(struct refinement *work, const struct graph *graph)
{
    struct map first_with_colour = {0};
    void **slot = NULL;
    for (int32_t index = 0; index < graph->colours.count; index++) {
        struct node *node = &work->nodes[index];
        if (!slot || graph->colours.items[index] != graph->colours.items[index - 1])
            slot = map_slot(work->arena, &first_with_colour, graph->colours.items[index]);
        if (!*slot) {
            *slot = node;
            node->cell = work->cells.count;
            VEC_PUSH(work->arena, &work->cells, (struct cell){0});
            enqueue(work, node->cell);
        }
        ASSERT(work->cells.items);
        node->cell = ((const struct node *)*slot)->cell;
        node->place = work->cells.items[node->cell].size++;
    }
    for (int32_t cell = 1; cell < work->cells.count; cell++)
        work->cells.items[cell].start = work->cells.items[cell - 1].start + work->cells.items[cell - 1].size;
    for (int32_t index = 0; index < graph->colours.count; index++)
        put(work, index, work->cells.items[work->nodes[index].cell].start + work->nodes[index].place);
}

static int by_signature(const void *a, const void *b)
{
    const struct keyed_node *x = a, *y = b;
    return x->signature != y->signature ? (x->signature < y->signature ? -1 : 1) : x->node - y->node;
}

/* Leaves the touched nodes of a cell in `scratch` and in `order`, with equal signatures side by side. */
static void sort_touched(struct refinement *work, int32_t start, int32_t count, bool mixed)
{
    for (int32_t i = 0; i < count; i++) {
        struct node *node = &work->nodes[work->order[start + i]];
        work->scratch[i] = (struct keyed_node){node->signature, work->order[start + i]};
        node->signature = 0;
    }
    if (!mixed)
        return;
    qsort(work->scratch, (size_t)count, sizeof *work->scratch, by_signature);
    for (int32_t i = 0; i < count; i++)
        put(work, work->scratch[i].node, start + i);
}

static void split(struct refinement *work, int32_t index)
{
    struct cell old = work->cells.items[index];
    int32_t start = old.start + old.size - old.touched, first_new = work->cells.count;
    sort_touched(work, start, old.touched, old.mixed);

    /* Runs of equal signatures leave from the end; the cell keeps whatever is first. */
    for (int32_t end = old.touched, from; end > 0; end = from) {
        for (from = end - 1; from > 0 && work->scratch[from - 1].signature == work->scratch[end - 1].signature;)
            from--;
        if (start + from == old.start)
            break;
        for (int32_t i = from; i < end; i++)
            work->nodes[work->scratch[i].node].cell = work->cells.count;
        VEC_PUSH(work->arena, &work->cells, (struct cell){.start = start + from, .size = end - from});
        work->cells.items[index].size -= end - from;
    }

    /* Once a cell has been a splitter, all but one of its parts say all that there is to say. */
    int32_t spared = index;
    for (int32_t cell = first_new; cell < work->cells.count && !old.queued; cell++)
        if (work->cells.items[cell].size > work->cells.items[spared].size)
            spared = cell;
    if (spared != index)
        enqueue(work, index);
    for (int32_t cell = first_new; cell < work->cells.count; cell++)
        if (cell != spared)
            enqueue(work, cell);
}

static void fetch_neighbours(const struct refinement *work, const int32_t *members, int32_t count)
{
    const int32_t *first = work->first_neighbour;
    for (int32_t i = 0; i < count; i++)
        prefetch(&first[members[i]], 1);
    for (int32_t i = 0; i < count; i++) {
        prefetch(&work->neighbours[first[members[i]]], 1);
        prefetch(&work->neighbours[first[members[i] + 1]], 1);
    }
    for (int32_t i = 0; i < count; i++)
        for (int32_t edge = first[members[i]];
             edge < MIN(first[members[i] + 1], first[members[i]] + NEIGHBOURS_FETCHED); edge++)
            prefetch(&work->nodes[work->neighbours[edge].node], 1);
}

static void touch_neighbours(struct refinement *work, const int32_t *members, int32_t count)
{
    const int32_t *first = work->first_neighbour;
    int32_t touched = work->touched_count;
    for (int32_t i = 0; i < count; i++) {
        const struct neighbour *end = work->neighbours + first[members[i] + 1];
        for (const struct neighbour *edge = work->neighbours + first[members[i]]; edge < end; edge++) {
            struct node *node = &work->nodes[edge->node];
            work->touched[touched] = edge->node;
            touched += !node->signature;
            node->signature = (node->signature + hash_mix(0, edge->label)) | TOUCHED;
        }
    }
    work->touched_count = touched;
}

static void count_touched(struct refinement *work)
{
    work->touched_cells.count = 0;
    for (int32_t i = 0; i < work->touched_count; i++) {
        const struct node *node = &work->nodes[work->touched[i]];
        struct cell *cell = &work->cells.items[node->cell];
        if (!cell->touched++) {
            VEC_PUSH(work->arena, &work->touched_cells, node->cell);
            cell->signature = node->signature;
        }
        cell->mixed |= node->signature != cell->signature;
    }
}

static bool must_split(const struct cell *cell)
{
    return cell->mixed || cell->touched < cell->size;
}

static void gather_touched(struct refinement *work)
{
    for (int32_t i = 0; i < work->touched_count; i++) {
        struct node *node = &work->nodes[work->touched[i]];
        struct cell *cell = &work->cells.items[node->cell];
        if (!must_split(cell)) {
            node->signature = 0;
            continue;
        }
        int32_t place = cell->start + cell->size - ++cell->gathered;
        put(work, work->order[place], node->place);
        put(work, work->touched[i], place);
    }
}

static void split_by(struct refinement *work, int32_t index)
{
    struct cell *splitter = &work->cells.items[index];
    splitter->queued = false;
    work->touched_count = 0;
    for (int32_t done = 0; done < splitter->size; done += MEMBERS_AT_ONCE) {
        const int32_t *members = work->order + splitter->start + done;
        fetch_neighbours(work, members, MIN(splitter->size - done, MEMBERS_AT_ONCE));
        touch_neighbours(work, members, MIN(splitter->size - done, MEMBERS_AT_ONCE));
    }
    count_touched(work);
    gather_touched(work);
    VEC_EACH(touched, &work->touched_cells) {
        if (must_split(&work->cells.items[*touched]))
            split(work, *touched);
        struct cell *cell = &work->cells.items[*touched];
        *cell = (struct cell){cell->start, cell->size, .queued = cell->queued};
    }
}

struct partition partition_graph(struct arena *arena, const struct graph *graph)
{
    int32_t count = graph->colours.count;
    ASSERT(count > 0 && graph->edges.count <= INT32_MAX / 2);
    struct refinement work = {.arena = arena_create_packed(NULL)};
    work.nodes = NEW_ALIGNED(work.arena, struct node, count);
    work.touched = NEW_ALIGNED(work.arena, int32_t, count + 1);
    work.order = NEW_ALIGNED(work.arena, int32_t, count);
    work.scratch = NEW_ALIGNED(work.arena, struct keyed_node, count);
    index_edges(&work, graph);
    group_by_colour(&work, graph);
    while (work.splitters.count)
        split_by(&work, work.splitters.items[--work.splitters.count]);

    struct partition partition = {.class_of = NEW_ARRAY(arena, int32_t, count),
                                  .first = NEW_ARRAY(arena, int32_t, work.cells.count),
                                  .size = NEW_ARRAY(arena, int32_t, work.cells.count)};
    int32_t *number_plus_one = NEW_ARRAY(work.arena, int32_t, work.cells.count);
    for (int32_t node = 0; node < count; node++) {
        int32_t *number = &number_plus_one[work.nodes[node].cell];
        if (!*number) {
            partition.first[partition.class_count] = node;
            *number = ++partition.class_count;
        }
        partition.class_of[node] = *number - 1;
        partition.size[*number - 1]++;
    }
    arena_destroy(work.arena);
    return partition;
}

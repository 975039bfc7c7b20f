/* A heap whose items know their place, so that a key can change. Ties leave in no set order, but a repeatable one. */
#pragma once

#include "base/vec.h"

/* Part of each item. Zeroed, it is in no heap. */
struct heap_node {
    int32_t place; /* its index plus one */
};

struct heap_entry {
    uint64_t key;
    struct heap_node *node;
};

typedef VEC(struct heap_entry) heap;

enum { HEAP_ARITY = 4 };

static inline void heap_put(heap *items, int32_t at, struct heap_entry entry)
{
    items->items[at] = entry;
    entry.node->place = at + 1;
}

/* The least of the entries from `first` on that share a parent. Which it is cannot be predicted, so a full set takes no
 * branch. */
static inline int32_t heap_least(const heap *items, int32_t first)
{
    const struct heap_entry *entries = items->items;
    if (first + HEAP_ARITY <= items->count) {
        int32_t left = first + (entries[first + 1].key < entries[first].key);
        int32_t right = first + 2 + (entries[first + 3].key < entries[first + 2].key);
        return left + ((right - left) & -(entries[right].key < entries[left].key));
    }
    int32_t least = first;
    for (int32_t child = first + 1; child < items->count; child++)
        least = entries[child].key < entries[least].key ? child : least;
    return least;
}

/* Fills the hole at `at` with the entry, moved to where it belongs. */
static inline void heap_settle(heap *items, int32_t at, struct heap_entry entry)
{
    const struct heap_entry *entries = items->items;
    int32_t start = at;
    for (; at > 0 && entry.key < entries[(at - 1) / HEAP_ARITY].key; at = (at - 1) / HEAP_ARITY)
        heap_put(items, at, entries[(at - 1) / HEAP_ARITY]);
    for (bool sinking = at == start; sinking && HEAP_ARITY * (int64_t)at + 1 < items->count;) {
        int32_t least = heap_least(items, HEAP_ARITY * at + 1);
        sinking = entries[least].key < entry.key;
        if (sinking) {
            heap_put(items, at, entries[least]);
            at = least;
        }
    }
    heap_put(items, at, entry);
}

/* Adds the item, or changes its key. */
static inline void heap_set(struct arena *arena, heap *items, struct heap_node *node, uint64_t key)
{
    struct heap_entry entry = {key, node};
    if (!node->place) {
        VEC_PUSH(arena, items, entry);
        node->place = items->count;
    }
    heap_settle(items, node->place - 1, entry);
}

static inline void heap_remove(heap *items, struct heap_node *node)
{
    int32_t at = node->place - 1;
    node->place = 0;
    if (at < --items->count)
        heap_settle(items, at, items->items[items->count]);
}

/* Lists some of the items whose keys are no greater, without reading them. Returns how many. */
static inline int32_t heap_list_up_to(const heap *items, uint64_t key, const struct heap_node **nodes,
                                      int32_t count_max)
{
    enum { LISTED_MAX = 64 };
    int32_t places[LISTED_MAX + HEAP_ARITY], count = items->count && items->items[0].key <= key;
    count_max = MIN(count_max, LISTED_MAX);
    places[0] = 0;
    for (int32_t i = 0; i < count && count < count_max; i++) {
        int32_t first = HEAP_ARITY * places[i] + 1;
        for (int32_t child = first, end = MIN(first + HEAP_ARITY, items->count); child < end; child++) {
            places[count] = child;
            count += items->items[child].key <= key;
        }
    }
    count = MIN(count, count_max);
    for (int32_t i = 0; i < count; i++)
        nodes[i] = items->items[places[i]].node;
    return count;
}

/* A priority queue for entries that mostly come in order. Nearly all of a busy fabric's events lie one of a few delays
 * ahead, a chunk's time or a link's latency, and those with one delay are already sorted. So each common delay has a
 * FIFO, and only the rest go to a heap. */
#pragma once

#include "base/vec.h"

enum { AGENDA_FIFOS = 4, AGENDA_FIFO_ENTRIES = 4096 };

/* An entry leaves this many low bits free, to say where it is kept. */
enum { AGENDA_PLACE_BITS = 3 };

#define AGENDA_EMPTY (~(uint128)0)

struct agenda_fifo {
    int64_t delay;
    uint32_t first, end; /* they wrap round */
    uint128 entries[AGENDA_FIFO_ENTRIES];
};

struct agenda {
    uint128 firsts[AGENDA_FIFOS + 1]; /* of each FIFO, and then of the heap */
    uint128 first;                    /* the least of those */
    VEC(uint128) heap;
    struct agenda_fifo *fifos;
};

static inline void agenda_clear(struct arena *arena, struct agenda *agenda)
{
    if (!agenda->fifos)
        agenda->fifos = NEW_ARRAY(arena, struct agenda_fifo, AGENDA_FIFOS);
    for (int32_t i = 0; i < AGENDA_FIFOS; i++) {
        agenda->fifos[i].first = agenda->fifos[i].end;
        agenda->firsts[i] = AGENDA_EMPTY;
    }
    agenda->heap.count = 0;
    agenda->first = agenda->firsts[AGENDA_FIFOS] = AGENDA_EMPTY;
}

static inline void agenda_rise(uint128 *heap, int32_t at, uint128 entry)
{
    for (; at > 0 && entry < heap[(at - 1) / 2]; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

/* The FIFO for that delay, or else an empty one; AGENDA_FIFOS if there is neither. */
static inline int32_t agenda_fifo_for(const struct agenda *agenda, int64_t delay)
{
    for (int32_t i = 0; i < AGENDA_FIFOS; i++)
        if (agenda->fifos[i].delay == delay)
            return i;
    for (int32_t i = 0; i < AGENDA_FIFOS; i++)
        if (agenda->firsts[i] == AGENDA_EMPTY)
            return i;
    return AGENDA_FIFOS;
}

/* `delay` is only a hint, and is negative for an entry that is like no other. */
static inline __attribute__((always_inline)) void agenda_add(struct arena *arena, struct agenda *agenda, uint128 entry,
                                                             int64_t delay)
{
    int32_t place = delay < 0 ? AGENDA_FIFOS : agenda_fifo_for(agenda, delay);
    struct agenda_fifo *fifo = place < AGENDA_FIFOS ? &agenda->fifos[place] : NULL;
    uint32_t count = fifo ? fifo->end - fifo->first : AGENDA_FIFO_ENTRIES;
    if (count < AGENDA_FIFO_ENTRIES &&
        (!count || fifo->entries[(fifo->end - 1) % AGENDA_FIFO_ENTRIES] <= (entry | (uint32_t)place))) {
        fifo->delay = delay;
        entry |= (uint32_t)place;
        fifo->entries[fifo->end++ % AGENDA_FIFO_ENTRIES] = entry;
    } else {
        place = AGENDA_FIFOS;
        entry |= AGENDA_FIFOS;
        VEC_PUSH(arena, &agenda->heap, entry);
        agenda_rise(agenda->heap.items, agenda->heap.count - 1, entry);
    }
    agenda->first = MIN(agenda->first, entry);
    agenda->firsts[place] = MIN(agenda->firsts[place], entry);
}

/* The hole sinks to the bottom with no branch to mispredict, and the last entry rises from there. */
static inline uint128 agenda_pop_heap(struct agenda *agenda)
{
    uint128 *heap = agenda->heap.items;
    int32_t count = --agenda->heap.count, at = 0;
    for (int32_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += heap[child + 1] < heap[child] && child + 1 < count;
        heap[at] = heap[child];
    }
    agenda_rise(heap, at, heap[count]);
    return count ? heap[0] : AGENDA_EMPTY;
}

static inline __attribute__((always_inline)) void agenda_drop_first(struct agenda *agenda)
{
    uint32_t place = (uint32_t)agenda->first % (1U << AGENDA_PLACE_BITS);
    uint128 *firsts = agenda->firsts;
    if (place == AGENDA_FIFOS) {
        firsts[place] = agenda_pop_heap(agenda);
    } else {
        struct agenda_fifo *fifo = &agenda->fifos[place];
        firsts[place] = ++fifo->first == fifo->end ? AGENDA_EMPTY : fifo->entries[fifo->first % AGENDA_FIFO_ENTRIES];
    }
    _Static_assert(AGENDA_FIFOS == 4, "the comparisons below name each");
    uint128 low = MIN(firsts[0], firsts[1]), high = MIN(firsts[2], firsts[3]);
    low = MIN(low, firsts[AGENDA_FIFOS]);
    agenda->first = MIN(low, high);
}

/* The event queue. Events leave in order of time, then phase, then insertion. Simulations of symmetric machines put
 * thousands of events on one instant, so those share a heap entry and cost constant time each. */
#pragma once

#include "sim/calendar.h"

enum phase {
    PHASE_NORMAL,
    PHASE_LATE, /* after every normal event of the instant */
};

struct event {
    void (*handle)(void *object, int64_t argument);
    void *object;
    int64_t argument;
};

enum { QUEUE_CHUNK_EVENTS = 10 };

/* Events lie side by side, so that what the next few refer to can be fetched ahead. */
struct queue_chunk {
    struct queue_chunk *next;
    int16_t first, end; /* of the events that have not left */
    bool fetched;       /* what they refer to has been asked for */
    struct event events[QUEUE_CHUNK_EVENTS];
};

/* Where a batch ends. */
struct queue_tail {
    int64_t time_ps;
    struct queue_chunk *chunk; /* or null */
};

enum { QUEUE_RECENT = 256, QUEUE_FETCHED_MAX = 40 };

/* Start one as `{.arena = arena}`. */
struct queue {
    struct arena *arena;
    batch_vec heap;     /* the first batches, or all of a short queue's */
    int32_t heap_limit; /* beyond which the later ones go into the calendar */
    /* If set, it hears of events shortly before they leave, once their objects have been asked for. */
    void (*fetch_ahead)(const struct event *events, int32_t count);
    struct queue_chunk *spare;
    uint64_t serial;
    struct queue_tail latest;               /* of the batch that was added to last, unless that is late */
    struct queue_tail recent[QUEUE_RECENT]; /* of the newest batches, by hash of time and phase */
    struct calendar calendar;
};

/* These two are only for the functions below. */
struct queue_chunk *queue_make_room(struct queue *queue, int64_t time_ps, enum phase phase);
void queue_drop_chunk(struct queue *queue);

static inline void queue_push(struct queue *queue, int64_t time_ps, enum phase phase, struct event event)
{
    struct queue_chunk *chunk = queue->latest.chunk;
    if (queue->latest.time_ps != time_ps || phase != PHASE_NORMAL || !chunk || chunk->end == QUEUE_CHUNK_EVENTS)
        chunk = queue_make_room(queue, time_ps, phase);
    chunk->events[chunk->end++] = event;
}

/* The queue must not be empty. */
static inline const struct event *queue_peek(const struct queue *queue)
{
    const struct queue_chunk *chunk = queue->heap.items[0].head;
    return &chunk->events[chunk->first];
}

static inline struct event queue_pop(struct queue *queue)
{
    struct queue_chunk *chunk = queue->heap.items[0].head;
    struct event event = chunk->events[chunk->first++];
    if (chunk->first == chunk->end)
        queue_drop_chunk(queue);
    return event;
}

static inline int64_t queue_next_ps(const struct queue *queue)
{
    return queue->heap.count ? queue->heap.items[0].time_ps : TIME_NEVER;
}

/* Moves every event into `to`. */
void queue_move(struct queue *from, struct queue *to);
void queue_shift(struct queue *queue, int64_t later_ps);

/* Equal for two queues that hold the same events at the same distances from their `now_ps`. */
uint64_t queue_fingerprint(const struct queue *queue, int64_t now_ps);

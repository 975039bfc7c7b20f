/* Bytes carried by each link, in all and by window of time, and how long it was busy in each window. The windows are
 * equal, and double in width whenever the run outgrows them. */
#pragma once

#include "base/arena.h"

struct queue_use {
    int64_t peak_bytes; /* the most that waited to be sent on a link */
    int64_t paused_ps;
};

static inline void queue_use_add(struct queue_use *total, struct queue_use use)
{
    *total = (struct queue_use){MAX(total->peak_bytes, use.peak_bytes), total->paused_ps + use.paused_ps};
}

struct meter {
    struct arena *arena;
    int32_t link_count;
    int64_t *total_bytes;   /* by link */
    int32_t window_count;   /* 0 keeps totals only */
    int64_t window_ps;      /* window w starts at w * window_ps */
    int64_t *window_bytes;  /* [window * link_count + link] */
    double *window_busy_ps; /* likewise: spent sending those bytes, or holding flows while down */
    double *ps_per_byte;    /* by link, at present; infinite if it is down */
    struct meter_span {
        int64_t from_ps, to_ps;
    } * spans;               /* by link, if the owner supplies them: widened to hold every charge */
    struct meter_span *held; /* by link: the latest time for which it was charged while down */
    struct queue_use *total_queues, *window_queues; /* like the bytes; null unless the network has queues */
};

/* `window_count` is even. */
struct meter *meter_create(struct arena *arena, int32_t link_count, int32_t window_count);
void meter_keep_queues(struct meter *meter);
/* Into a meter with as many windows. Each link gets the record of its `source`, or its own if that is null. */
void meter_copy(struct meter *to, const struct meter *from, const int32_t *source);

/* Widens the windows until they reach `time_ps`. */
void meter_cover(struct meter *meter, int64_t time_ps);

static inline bool meter_keeps_only_totals(const struct meter *meter)
{
    return !meter->spans && !meter->window_count;
}

/* Only for meter_add. */
void meter_add_to_windows(struct meter *meter, int32_t link, int64_t from_ps, int64_t to_ps, int64_t bytes);

/* Charges bytes that passed at an even rate between the two times. */
static inline void meter_add(struct meter *meter, int32_t link, int64_t from_ps, int64_t to_ps, int64_t bytes)
{
    meter->total_bytes[link] += bytes;
    if (meter->spans) {
        struct meter_span *span = &meter->spans[link];
        *span = (struct meter_span){MIN(span->from_ps, from_ps), MAX(span->to_ps, to_ps)};
    }
    if (meter->window_count)
        meter_add_to_windows(meter, link, from_ps, to_ps, bytes);
}

/* The peak counts for all the time between the two, and the pauses are spread evenly over it. */
void meter_add_queue(struct meter *meter, int32_t link, int64_t from_ps, int64_t to_ps, struct queue_use use);

/* How far each flow has come, and which finishes next.
 *
 * Flows that have one rate share a virtual clock, which counts the work that each of them is served, and a flow knows
 * only the reading at which it will finish. So a change of rate costs the same however many flows it moves. Work is
 * rate times picoseconds, in integers, so nothing drifts. */
#pragma once

#include "sim/heap.h"
#include "sim/network/fair/maxmin.h"

/* Part of each flow. */
struct progress {
    uint128 finish; /* on its clock */
    struct clock *clock;
    int64_t joined_ps;
    uint64_t earlier_rate; /* its own, just before it joined */
    int32_t place;         /* among the clock's flows */
};

struct clock {
    uint128 served;              /* at `set_ps` */
    uint64_t rate, earlier_rate; /* in force since `set_ps`, and just before */
    int64_t set_ps;
    /* Its place among the finishes is exact if `exact`, and otherwise early enough for any rate up to `safe_rate`. */
    uint64_t safe_rate;
    bool exact;
    bool first_has_left; /* then `first_finish` is only a bound */
    bool steady;         /* its rate never changes, and its flows all finish together */
    struct heap_node node;
    uint128 first_finish;
    VEC(struct progress *) flows;
    struct clock **home; /* where it is looked up, to be cleared with its last flow */
};

enum { RECENT_CLOCKS = 16 };

/* Start them as `{.arena = arena}`. */
struct clocks {
    struct arena *arena;
    heap finishes;                       /* the clocks that have flows, by when the first of those may finish */
    struct clock *recent[RECENT_CLOCKS]; /* the newest steady ones, by hash of rate and work */
    size_t latest;                       /* the index of the one that was joined last */
    VEC(struct clock *) spare;
    bool out_of_range; /* a flow was to finish beyond the range of time */
};

/* A flow's state at one time, apart from any clock. */
struct pace {
    int64_t time_ps;
    uint128 work;                /* that is left */
    uint64_t rate, earlier_rate; /* from then on, and just before */
};

static inline struct clock *clock_of_node(const struct heap_node *node)
{
    return (struct clock *)((char *)node - offsetof(struct clock, node));
}

static inline int64_t work_duration_ps(uint128 work, uint64_t rate)
{
    uint128 ps = !rate ? TIME_NEVER : rate >= RATE_UNBOUNDED ? 0 : (work + rate - 1) / rate;
    return ps < TIME_NEVER ? (int64_t)ps : TIME_NEVER;
}

static inline uint128 clock_reading(const struct clock *clock, int64_t now_ps)
{
    return clock->served + (uint128)clock->rate * (uint64_t)(now_ps - clock->set_ps);
}

/* Its rate must not have changed after `now_ps`. */
static inline struct pace progress_at(const struct progress *flow, int64_t now_ps)
{
    const struct clock *clock = flow->clock;
    uint128 served = clock_reading(clock, now_ps);
    uint64_t earlier_rate = clock->set_ps < now_ps ? clock->rate : clock->earlier_rate;
    return (struct pace){now_ps, served < flow->finish ? flow->finish - served : 0, clock->rate,
                         flow->joined_ps < now_ps ? earlier_rate : flow->earlier_rate};
}

/* Puts a flow that has no clock on the one at `home`, at that clock's rate. If there is none, it makes one. */
void clocks_join(struct clocks *clocks, struct clock **home, struct progress *flow, const struct pace *pace);
/* The same, but on a steady one. */
void clocks_join_steady(struct clocks *clocks, struct progress *flow, const struct pace *pace);
void clocks_leave(struct clocks *clocks, struct progress *flow);

static inline bool clock_keeps_pace(const struct clock *clock, const struct pace *pace)
{
    return clock && clock->set_ps == pace->time_ps && clock->rate == pace->rate && clock->first_finish == pace->work;
}

/* Many flows that start together are alike. Returns the steady clock that was joined last, if it has that pace and room
 * for one more; otherwise null. */
static inline struct clock *clocks_latest_at(const struct clocks *clocks, const struct pace *pace)
{
    struct clock *latest = clocks->recent[clocks->latest];
    return clock_keeps_pace(latest, pace) && latest->flows.count < latest->flows.capacity ? latest : NULL;
}

/* It must have room. */
static inline void clock_add_flow(struct clock *clock, struct progress *flow, const struct pace *pace, uint128 finish)
{
    int32_t place = clock->flows.count++;
    clock->flows.items[place] = flow;
    *flow = (struct progress){finish, clock, pace->time_ps, pace->earlier_rate, place};
}

/* Only for clocks_set_rate. */
void clocks_file_early(struct clocks *clocks, struct clock *clock);

static inline void clocks_set_rate(struct clocks *clocks, struct clock *clock, int64_t now_ps, uint64_t rate)
{
    clock->earlier_rate = clock->set_ps < now_ps ? clock->rate : clock->earlier_rate;
    clock->served = clock_reading(clock, now_ps);
    clock->set_ps = now_ps;
    clock->rate = rate;
    clock->exact = false;
    if (rate > clock->safe_rate)
        clocks_file_early(clocks, clock);
}

/* When a flow next finishes, or TIME_NEVER. */
int64_t clocks_next_ps(struct clocks *clocks);

/* Takes some of the flows that finish at clocks_next_ps off their clock, and returns how many; it may be none. */
int32_t clocks_take_finished(struct clocks *clocks, struct progress **finished, int32_t count_max);

/* Puts off every time in a heap of finishes. */
void finishes_shift(heap *finishes, int64_t later_ps);

/* Moves the clocks, but not their flows' `joined_ps`. */
void clocks_shift(struct clocks *clocks, int64_t later_ps);

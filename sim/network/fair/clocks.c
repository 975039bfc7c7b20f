#include "sim/network/fair/clocks.h"

static struct clock *clock_at(const struct clocks *clocks, int32_t place)
{
    return clock_of_node(clocks->finishes.items[place].node);
}

/* A dead link is a state for the hang report to explain, not an error. */
static inline void file(struct clocks *clocks, struct clock *clock, uint64_t rate)
{
    uint128 work = clock->first_finish - MIN(clock->first_finish, clock->served);
    int64_t finish_ps = time_add(clock->set_ps, work_duration_ps(work, rate));
    clocks->out_of_range |= rate && finish_ps == TIME_NEVER;
    clock->safe_rate = rate;
    heap_set(clocks->arena, &clocks->finishes, &clock->node, (uint64_t)finish_ps);
}

/* A busy fabric nudges most rates at every event, so a clock that has been nudged is filed with room to spare. */
void clocks_file_early(struct clocks *clocks, struct clock *clock)
{
    clock->exact = false;
    file(clocks, clock, clock->rate + clock->rate / 4);
}

static void file_exactly(struct clocks *clocks, struct clock *clock)
{
    if (clock->first_has_left) {
        uint128 first_finish = clock->flows.items[0]->finish;
        VEC_EACH(flow, &clock->flows)
            first_finish = MIN(first_finish, (*flow)->finish);
        clock->first_finish = first_finish;
        clock->first_has_left = false;
    }
    clock->exact = true;
    file(clocks, clock, clock->rate);
}

static struct clock *open_clock(struct clocks *clocks, struct clock **home, const struct pace *pace, bool steady)
{
    struct clock *clock =
        clocks->spare.count ? clocks->spare.items[--clocks->spare.count] : NEW_ALIGNED(clocks->arena, struct clock, 1);
    clock->served = 0;
    clock->rate = pace->rate;
    clock->set_ps = pace->time_ps;
    clock->first_has_left = false;
    clock->steady = steady;
    clock->first_finish = pace->work;
    clock->home = home;
    file_exactly(clocks, clock);
    return *home = clock;
}

static void close_clock(struct clocks *clocks, struct clock *clock)
{
    if (*clock->home == clock)
        *clock->home = NULL;
    heap_remove(&clocks->finishes, &clock->node);
    VEC_PUSH(clocks->arena, &clocks->spare, clock);
}

static void drop_flow(struct clock *clock, int32_t place)
{
    if (place < --clock->flows.count) {
        clock->flows.items[place] = clock->flows.items[clock->flows.count];
        clock->flows.items[place]->place = place;
    }
}

void clocks_join(struct clocks *clocks, struct clock **home, struct progress *flow, const struct pace *pace)
{
    struct clock *clock = *home ? *home : open_clock(clocks, home, pace, false);
    VEC_MAKE_ROOM(clocks->arena, &clock->flows);
    clock_add_flow(clock, flow, pace, clock_reading(clock, pace->time_ps) + pace->work);
    if (flow->finish < clock->first_finish) {
        clock->first_finish = flow->finish;
        clock->first_has_left = false;
        clocks_file_early(clocks, clock);
    }
}

void clocks_join_steady(struct clocks *clocks, struct progress *flow, const struct pace *pace)
{
    clocks->latest = (((uint64_t)pace->work + pace->rate) * 0x9e3779b97f4a7c15U >> 56) % RECENT_CLOCKS;
    struct clock **home = &clocks->recent[clocks->latest];
    struct clock *clock = clock_keeps_pace(*home, pace) ? *home : open_clock(clocks, home, pace, true);
    VEC_MAKE_ROOM(clocks->arena, &clock->flows);
    clock_add_flow(clock, flow, pace, pace->work);
}

void clocks_leave(struct clocks *clocks, struct progress *flow)
{
    struct clock *clock = flow->clock;
    drop_flow(clock, flow->place);
    if (!clock->flows.count) {
        close_clock(clocks, clock);
    } else if (!clock->steady && flow->finish == clock->first_finish) {
        clock->first_has_left = true;
        clock->exact = false;
    }
}

int64_t clocks_next_ps(struct clocks *clocks)
{
    if (!clocks->finishes.count)
        return TIME_NEVER;
    while (!clock_at(clocks, 0)->exact)
        file_exactly(clocks, clock_at(clocks, 0));
    return (int64_t)clocks->finishes.items[0].key;
}

static int32_t take_last(struct clock *clock, struct progress **finished, int32_t count_max)
{
    int32_t count = MIN(count_max, clock->flows.count);
    for (int32_t i = 0; i < count; i++)
        finished[i] = clock->flows.items[--clock->flows.count];
    return count;
}

/* Until a pass has seen every flow, the clock stays filed as due. */
static int32_t take_served(struct clock *clock, uint128 served, struct progress **finished, int32_t count_max)
{
    int32_t count = 0, place = clock->flows.count;
    uint128 first_finish = ~(uint128)0;
    while (place > 0 && count < count_max) {
        struct progress *flow = clock->flows.items[--place];
        if (flow->finish <= served) {
            finished[count++] = flow;
            drop_flow(clock, place);
        } else {
            first_finish = MIN(first_finish, flow->finish);
        }
    }
    if (!place) {
        clock->first_finish = first_finish;
        clock->exact = false;
    }
    return count;
}

int32_t clocks_take_finished(struct clocks *clocks, struct progress **finished, int32_t count_max)
{
    struct clock *clock = clock_at(clocks, 0);
    int64_t now_ps = (int64_t)clocks->finishes.items[0].key;
    int32_t count = clock->steady ? take_last(clock, finished, count_max)
                                  : take_served(clock, clock_reading(clock, now_ps), finished, count_max);
    if (!clock->flows.count)
        close_clock(clocks, clock);
    return count;
}

void finishes_shift(heap *finishes, int64_t later_ps)
{
    VEC_EACH(finish, finishes)
        finish->key = (uint64_t)time_add((int64_t)finish->key, later_ps);
}

void clocks_shift(struct clocks *clocks, int64_t later_ps)
{
    finishes_shift(&clocks->finishes, later_ps);
    for (int32_t place = 0; place < clocks->finishes.count; place++)
        clock_at(clocks, place)->set_ps += later_ps;
}

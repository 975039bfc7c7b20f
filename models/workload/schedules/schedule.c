#include "models/workload/schedules/schedule.h"

/* Micro-batches go through the chunks in rounds. A round has at least one for each stage, if there are that many, so
 * that the first is back from the last stage when its next chunk is due. The first rounds take those left over. */
struct rounds {
    int32_t size, longer;
};

static struct rounds rounds_of(const struct schedule *schedule)
{
    int32_t count = MAX(schedule->micro_batches / schedule->stages, 1);
    return (struct rounds){schedule->micro_batches / count, schedule->micro_batches % count};
}

/* The stage's turn number `index` of that pass. */
static struct turn turn_at(const struct schedule *schedule, enum pass pass, int32_t index)
{
    struct rounds rounds = rounds_of(schedule);
    int32_t size = rounds.size + 1, first = 0, in_longer = rounds.longer * size * schedule->chunks;
    if (index >= in_longer) {
        first = rounds.longer * size;
        index -= in_longer;
        size--;
    }
    ASSERT(size > 0 && schedule->chunks > 0);
    int32_t round = index / size / schedule->chunks, chunk = index / size % schedule->chunks;
    return (struct turn){pass, pass == PASS_FORWARD ? chunk : schedule->chunks - 1 - chunk,
                         first + round * size + index % size};
}

/* The forward turns before the stage starts to alternate. */
static int32_t warm_up_turns(const struct schedule *schedule, int32_t stage)
{
    int32_t total = schedule->micro_batches * schedule->chunks, later_stages = schedule->stages - 1 - stage;
    if (schedule->kind == SCHEDULE_GPIPE || schedule->forward_only)
        return total;
    if (schedule->chunks == 1)
        return MIN(later_stages, total);
    if (schedule->micro_batches < schedule->stages)
        return total;
    struct rounds rounds = rounds_of(schedule);
    return MIN(2 * later_stages + (schedule->chunks - 1) * (rounds.size + (rounds.longer > 0)), total);
}

turn_vec schedule_turns(struct arena *arena, const struct schedule *schedule, int32_t stage)
{
    int32_t total = schedule->micro_batches * schedule->chunks, warm_up = warm_up_turns(schedule, stage);
    turn_vec turns = {0};
    for (int32_t index = 0; index < warm_up; index++)
        VEC_PUSH(arena, &turns, turn_at(schedule, PASS_FORWARD, index));
    if (schedule->forward_only)
        return turns;

    /* ZB-H1 (Qi et al., 2023): stage s puts its weight gradients off by s turns, and fills the drain with them. */
    bool split = schedule->kind == SCHEDULE_ZERO_BUBBLE;
    int32_t lag = split ? stage : 0;
    for (int32_t index = 0; index < total + lag; index++) {
        if (warm_up + index < total)
            VEC_PUSH(arena, &turns, turn_at(schedule, PASS_FORWARD, warm_up + index));
        if (index < total)
            VEC_PUSH(arena, &turns, turn_at(schedule, PASS_BACKWARD, index));
        if (split && index >= lag)
            VEC_PUSH(arena, &turns, turn_at(schedule, PASS_WEIGHTS, index - lag));
    }
    return turns;
}

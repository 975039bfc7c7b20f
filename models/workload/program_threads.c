/* Two threads of a rank that call one group race for the next sequence number. A program lists one outcome of each
 * race; this gives the other. */
#include "models/workload/program_lower.h"

#include <string.h>

enum { MAIN_THREAD = -1 };

static int32_t thread_of(const struct program_step *step)
{
    return step->line->side_thread ? step->stream : MAIN_THREAD;
}

static bool joins(const struct program_step *step, int32_t thread)
{
    return step->line->kind == LINE_WAIT && (step->line->stream == STREAM_DEFAULT || step->stream == thread);
}

/* Whether the thread has run a line since it was last joined. */
static bool is_running(const struct program_step *steps, int32_t before, int32_t thread)
{
    for (int32_t i = before; thread != MAIN_THREAD && i-- > 0 && !joins(&steps[i], thread);)
        if (thread_of(&steps[i]) == thread)
            return true;
    return thread == MAIN_THREAD;
}

/* The next collective on the group of the one at `first`, if that may come before it; otherwise -1. */
static int32_t find_rival(const struct program_step *steps, int32_t count, int32_t first)
{
    for (int32_t i = first + 1; i < count && steps[i].line->kind < LINE_GROUP_START; i++) {
        if (steps[first].line->side_thread && joins(&steps[i], thread_of(&steps[first])))
            return -1;
        if (steps[i].line->kind != LINE_COLLECTIVE || steps[i].slot != steps[first].slot)
            continue;
        int32_t thread = thread_of(&steps[i]);
        bool forked =
            steps[first].line->side_thread || (is_running(steps, first, thread) && is_running(steps, i, thread));
        return thread != thread_of(&steps[first]) && forked ? i : -1;
    }
    return -1;
}

void program_swap_threads(struct program_step *steps, int32_t count)
{
    for (int32_t first = 0; first < count; first++) {
        int32_t rival = steps[first].line->kind == LINE_COLLECTIVE ? find_rival(steps, count, first) : -1;
        if (rival < 0)
            continue;
        /* One side thread's steps go last or first, and each thread keeps its own order. */
        bool delays = steps[first].line->side_thread;
        int32_t thread = thread_of(&steps[delays ? first : rival]);
        for (int32_t i = first + 1, front = first; i <= rival; i++) {
            struct program_step step = steps[i];
            if ((thread_of(&step) == thread) == delays)
                continue;
            memmove(steps + front + 1, steps + front, (size_t)(i - front) * sizeof *steps);
            steps[front++] = step;
        }
        first = rival;
    }
}

#include "models/runtime/shortcuts/periods/probe.h"

enum { RANKS_LOOKED_AT = 32 };

/* Where iterations are short, watching them all would be much of the work. So after this many, the run goes unwatched
 * for that many operations. */
enum { ITERATIONS_WATCHED = 1 << 13, OPS_UNWATCHED = 1 << 21 };

/* When the probe was last seen to start an iteration in one way. */
struct iteration {
    int64_t time_ps, times_left, work;
};

struct probing {
    struct run *run;
    int64_t begins_at;  /* when the run has issued so many operations */
    int32_t next_probe; /* the actors before it have finished */

    VEC(struct cursor_frame) frames; /* the probe's, when it last went on */
    struct send_sums sends;          /* the run's, when it last started an iteration */
    struct arena *arena;             /* of the map below */
    struct map iterations;
    int32_t watched;
};

struct probing *probing_create(struct run *run)
{
    return arena_copy(run->arena, &(struct probing){.run = run}, 1, sizeof(struct probing));
}

void probing_begin(struct probing *probing)
{
    struct run *run = probing->run;
    while (probing->next_probe < run->actors.count && run->actors.items[probing->next_probe].finished)
        probing->next_probe++;
    if (run->issued < probing->begins_at || probing->next_probe == run->actors.count)
        return;
    run->probe = &run->actors.items[probing->next_probe];
    probing->arena = arena_create(run->arena);
    probing->iterations = (struct map){0};
    probing->watched = probing->frames.count = 0;
}

/* The depth of the loop that the probe has gone round since it last went on; -1 if there is none. */
static int32_t find_loop(struct probing *probing, const struct cursor *cursor)
{
    int32_t depth = 0, known = MIN(probing->frames.count, cursor_depth(cursor));
    const struct cursor_frame *frames = probing->frames.items;
    while (depth < known && frames[depth].times_left == cursor_frame(cursor, depth)->times_left &&
           frames[depth].next == cursor_frame(cursor, depth)->next)
        depth++;
    int32_t loop = depth < known && frames[depth].times_left > cursor_frame(cursor, depth)->times_left ? depth : -1;
    for (probing->frames.count = depth; depth < cursor_depth(cursor); depth++)
        VEC_PUSH(probing->run->arena, &probing->frames, *cursor_frame(cursor, depth));
    return loop;
}

/* Equal for two iterations of one loop if a few ranks last acted equally long before them, and if all the sends since
 * the previous one add up to the same age. The sends show a lone pipeline that keeps a pace of its own. */
static uint64_t iteration_key(const struct probing *probing, int32_t loop)
{
    const struct run *run = probing->run;
    uint64_t key = (run->sends.count - probing->sends.count) * (uint64_t)run_now(run) -
                   (run->sends.issued_ps - probing->sends.issued_ps);
    VEC_EACH(frame, &probing->frames)
        key = HASH_OF(key, (uintptr_t)frame->next,
                      frame == &probing->frames.items[loop] ? 0 : (uint64_t)frame->times_left);
    for (int32_t i = 0; i < run->actors.count; i += 1 + run->actors.count / RANKS_LOOKED_AT)
        if (!run->actors.items[i].finished)
            key = hash_mix(key, (uint64_t)(run_now(run) - run->actors.items[i].last_ps));
    return key;
}

/* A probe that was ahead of the clock may be put back, and then start an iteration twice. */
struct period_guess probing_guess(struct probing *probing)
{
    struct run *run = probing->run;
    if (run->probe->finished || probing->watched == ITERATIONS_WATCHED) {
        arena_destroy(probing->arena);
        probing->begins_at = run->issued + OPS_UNWATCHED;
        run->probe = NULL;
        return (struct period_guess){0};
    }
    int32_t loop = find_loop(probing, &run->probe->cursor);
    if (loop < 0)
        return (struct period_guess){0};
    uint64_t key = iteration_key(probing, loop);
    struct iteration *like = MAP_ITEM(probing->arena, &probing->iterations, key, struct iteration), earlier = *like;
    *like = (struct iteration){run_now(run), probing->frames.items[loop].times_left, run_work(run)};
    probing->sends = run->sends;
    probing->watched++;
    if (earlier.times_left <= like->times_left)
        return (struct period_guess){0};
    return (struct period_guess){like->time_ps - earlier.time_ps,
                                 (like->times_left - 1) / (earlier.times_left - like->times_left),
                                 like->work - earlier.work};
}

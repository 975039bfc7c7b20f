#include "models/runtime/shortcuts/periods/periods.h"

#include "models/runtime/hooks.h"
#include "models/runtime/shortcuts/periods/snapshot.h"
#include "models/runtime/shortcuts/shortcuts.h"

/* The guess looks at so many ranks, and forgets all when it has seen so many iterations. */
enum { RANKS_LOOKED_AT = 32, ITERATIONS_KEPT = 1 << 12 };

/* In operations: what a message costs, and what a snapshot does for each rank. */
enum { MESSAGE_COST = 4, RANK_COST = 96 };

enum { FAILURES_MAX = 20 };

/* When the probe was last seen to start an iteration in one way. */
struct iteration {
    int64_t time_ps, times_left, work;
};

struct periods {
    struct run *run;
    VEC(struct cursor_frame) frames; /* the probe's, when it last went on */
    struct send_sums sends;          /* the run's, when it last started an iteration */
    struct arena *arena;             /* of the map below; null while that is empty */
    struct map iterations;

    int64_t next_ps, period_ps; /* of the guess that is being tried */
    bool has_first;
    struct snapshot first, second;
    int32_t failures;    /* in a row */
    int64_t rests_until; /* the run has done this much work */
};

struct periods *periods_create(struct run *run)
{
    return arena_copy(run->arena, &(struct periods){run, .next_ps = TIME_NEVER}, 1, sizeof(struct periods));
}

int64_t periods_next_ps(const struct periods *periods)
{
    return periods->next_ps;
}

/* A timeline would have to be written out, jitter and traffic never repeat, and a cosimulator, lazy communicators and
 * queues have states of their own. */
static bool may_skip(const struct run *run)
{
    return run->watching && !run->options.record_timeline && run->job->jitter <= 0 && !run->job->traffic.count &&
           !run->options.cosimulator && !run->options.lazy && !run->view.lossless && !run->openings;
}

/* The depth of the loop that the probe has gone round since it last went on; -1 if there is none. */
static int32_t find_loop(struct periods *periods, const struct cursor *cursor)
{
    int32_t depth = 0, known = MIN(periods->frames.count, cursor_depth(cursor));
    const struct cursor_frame *frames = periods->frames.items;
    while (depth < known && frames[depth].times_left == cursor_frame(cursor, depth)->times_left &&
           frames[depth].next == cursor_frame(cursor, depth)->next)
        depth++;
    int32_t loop = depth < known && frames[depth].times_left > cursor_frame(cursor, depth)->times_left ? depth : -1;
    for (periods->frames.count = depth; depth < cursor_depth(cursor); depth++)
        VEC_PUSH(periods->run->arena, &periods->frames, *cursor_frame(cursor, depth));
    return loop;
}

/* Equal for two iterations of one loop if a few ranks last acted equally long before them, and if all the sends
 * since the previous one add up to the same age. The sends show a lone pipeline that keeps a pace of its own. */
static uint64_t iteration_key(const struct periods *periods, int32_t loop)
{
    const struct run *run = periods->run;
    uint64_t key = (run->sends.count - periods->sends.count) * (uint64_t)run_now(run) -
                   (run->sends.issued_ps - periods->sends.issued_ps);
    VEC_EACH(frame, &periods->frames)
        key = HASH_OF(key, (uintptr_t)frame->next,
                      frame == &periods->frames.items[loop] ? 0 : (uint64_t)frame->times_left);
    for (int32_t i = 0; i < run->actors.count; i += 1 + run->actors.count / RANKS_LOOKED_AT)
        if (!run->actors.items[i].finished)
            key = hash_mix(key, (uint64_t)(run_now(run) - run->actors.items[i].last_ps));
    return key;
}

static struct iteration *iteration_like(struct periods *periods, uint64_t key)
{
    if (periods->iterations.count == ITERATIONS_KEPT) {
        arena_destroy(periods->arena);
        periods->iterations = (struct map){0};
    }
    if (!periods->iterations.count)
        periods->arena = arena_create(periods->run->arena);
    return MAP_ITEM(periods->arena, &periods->iterations, key, struct iteration);
}

static int64_t work_done(const struct run *run)
{
    int64_t work = run->issued;
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        work += MESSAGE_COST * run->status.tallies[account].simulated;
    return work;
}

/* The calls that are under way go on as messages. */
static double snapshot_cost(const struct run *run)
{
    double cost = RANK_COST * (double)run->actors.count + run->view.count / 4.0;
    MAP_EACH(entry, &run->comms) {
        const struct comm *comm = entry->value;
        if (comm->recent_wiring && (comm->matches.count || comm->lease_is_active))
            cost += MESSAGE_COST * (double)comm->recent_wiring->message_count;
    }
    return cost;
}

static void rest(struct periods *periods, double work)
{
    periods->rests_until = work_done(periods->run) + (int64_t)MIN(work, (double)(INT64_MAX / 4));
}

/* One more period goes to the comparison. The snapshots are taken just after the probe acts, when likely nothing does.
 */
static void try_period(struct periods *periods, struct iteration earlier, struct iteration now)
{
    struct run *run = periods->run;
    int64_t period_ps = now.time_ps - earlier.time_ps;
    int64_t left = MIN((now.times_left - 1) / (earlier.times_left - now.times_left),
                       (conditions_next_ps(run->conditions) - now.time_ps - 1) / period_ps);
    double gain = (double)(left - 1) * (double)(now.work - earlier.work);
    if (gain <= 2 * RANK_COST * (double)run->actors.count)
        return;
    double cost = 2 * snapshot_cost(run);
    if (gain <= cost) {
        rest(periods, (double)run->comms.count);
        return;
    }
    rest(periods, cost * (1 << periods->failures));
    periods->failures = MIN(periods->failures + 1, FAILURES_MAX);
    periods->period_ps = period_ps;
    periods->next_ps = now.time_ps + 1;
    periods->has_first = false;
    run->review_ps = MIN(run->review_ps, periods->next_ps);
}

/* A probe that was ahead of the clock may be put back, and then start an iteration twice. */
void periods_note_probe(struct actor *probe)
{
    struct run *run = probe->run;
    struct periods *periods = run->shortcut_state->periods;
    if (!may_skip(run)) {
        run->probe = NULL;
        return;
    }
    int32_t loop = find_loop(periods, &probe->cursor);
    if (loop < 0)
        return;
    struct iteration *like = iteration_like(periods, iteration_key(periods, loop)), earlier = *like;
    *like = (struct iteration){run_now(run), periods->frames.items[loop].times_left, work_done(run)};
    periods->sends = run->sends;
    if (earlier.times_left > like->times_left && earlier.time_ps < like->time_ps && periods->next_ps == TIME_NEVER &&
        like->work >= periods->rests_until)
        try_period(periods, earlier, *like);
}

void periods_sample(struct periods *periods, int64_t until_ps)
{
    struct run *run = periods->run;
    engine_advance(run->engine, periods->next_ps);
    periods->next_ps = TIME_NEVER;
    if (!may_skip(run))
        return;
    run->shortcuts->give_way(run);
    if (!periods->has_first) {
        periods->has_first = snapshot_take(run, &(struct snapshot){0}, &periods->first);
        periods->next_ps = periods->has_first ? time_add(run_now(run), periods->period_ps) : TIME_NEVER;
        return;
    }
    struct snapshot *second = &periods->second;
    if (!snapshot_take(run, &periods->first, second) || second->fingerprint != periods->first.fingerprint)
        return;
    int64_t count = MIN(second->periods_left, (until_ps - run_now(run) - 1) / periods->period_ps);
    if (count <= 0)
        return;
    snapshot_skip(run, &periods->first, count);
    run->status.skipped_ps += count * periods->period_ps;
    periods->failures = 0;
}

#include "models/recovery/campaign/runner.h"

#include "base/os/parallel.h"
#include "base/ranks.h"

enum {
    BATCH_MAX = 256,
    BATCH_BYTES = 1 << 30,
    BYTES_PER_FAILURE = 600,
    BYTES_PER_CHIP = 64,
    BYTES_PER_COOLED_CHIP = 200,
    EVENTS_MAX = 1000000, /* shared out among the repeats */
};

typedef VEC(struct repeat *) repeat_vec;

/* How many repeats are alive at once. Results depend on it, so it must not depend on the machine. */
static int32_t batch_size(const struct setup *setup)
{
    double bytes = hazards_expected(setup->hazards, false) * BYTES_PER_FAILURE +
                   (double)setup->experiment->system->fabric->chip_count *
                       (setup->hazards->climate ? BYTES_PER_COOLED_CHIP : BYTES_PER_CHIP) +
                   (recovery_lists(setup->recovery, POLICY_SCRIPT) ? INTERPRETER_BYTES_MAX : 0);
    return (int32_t)MAX(1, MIN(BATCH_MAX, BATCH_BYTES / bytes / setup->jobs.count));
}

static void run_one(void *context, int32_t index)
{
    repeat_run(((repeat_vec *)context)->items[index]);
}

/* In rounds: every repeat runs as far as the known speeds allow, then the missing ones are simulated. */
static bool run_batch(const struct setup *setup, const repeat_vec *batch, const struct run_options *progress,
                      struct arena *scratch, struct error *error)
{
    repeat_vec running = {arena_copy(scratch, batch->items, (size_t)batch->count, sizeof *batch->items), batch->count,
                          batch->count};
    while (running.count) {
        parallel_for(running.count, setup->threads, run_one, &running);
        int32_t kept = 0;
        double done = batch->items[0]->index + batch->count - running.count;
        VEC_EACH(item, &running) {
            struct repeat *repeat = *item;
            if (repeat->failed) {
                *error = repeat->error;
                return false;
            }
            done += (double)repeat->now_ns / (double)setup->duration_ns;
            if (!repeat->ended) {
                speeds_order(repeat->lacking, &repeat->health->state);
                running.items[kept++] = repeat;
            }
        }
        running.count = kept;
        done /= setup->repeats;
        if (progress->on_progress &&
            !progress->on_progress(progress->context, time_from_s(done * ns_to_s(setup->duration_ns)), done))
            return FAIL(error, "the campaign was cancelled");
        VEC_EACH(job, &setup->jobs)
            if (!speeds_simulate((*job)->speeds, setup->threads, error))
                return false;
    }
    return true;
}

static void add_counts(struct arena *arena, struct job_totals *all, const struct job_totals *job)
{
    all->interruptions += job->interruptions;
    all->restarts += job->restarts;
    all->reroutes += job->reroutes;
    all->planned_stops += job->planned_stops;
    all->checkpoints += job->checkpoints;
    all->lost |= job->lost;
    all->finished &= job->finished;
    all->corrupt |= job->corrupt;
    all->capped |= job->capped;
    all->rank_died |= job->rank_died;
    all->link_unnoticed |= job->link_unnoticed;
    all->first_stop_ns = MIN(all->first_stop_ns, job->first_stop_ns);
    all->lacked_memory |= job->lacked_memory;
    all->stranded_by_link |= job->stranded_by_link;
    VEC_EACH(rank, &job->stranded)
        VEC_PUSH(arena, &all->stranded, *rank);
}

static struct repeat_totals keep_totals(struct arena *arena, const struct repeat *repeat)
{
    const struct setup *setup = repeat->setup;
    struct repeat_totals totals = {repeat->totals,
                                   NEW_ARRAY(arena, struct job_totals, setup->jobs.count),
                                   {.finished = true, .first_stop_ns = NS_NEVER}};
    VEC_UNSHARE(arena, &totals.system.loads);
    VEC_UNSHARE(arena, &totals.system.caps);
    int64_t *spent_ns = totals.all.spent_ns, left_ns = repeat->now_ns;
    for (int32_t i = 0; i < repeat->jobs.count; i++) {
        const struct job_state *job = repeat->jobs.items[i];
        totals.jobs[i] = job->totals;
        totals.jobs[i].stranded = (int32_vec){0};
        add_counts(arena, &totals.all, &job->totals);
        totals.all.borrowed_ns += (int64_t)((double)job->totals.borrowed_ns * job->setup->share);
        for (enum spent account = 0; account < SPENT_COUNT; account++) {
            if (setup->experiment->campaign)
                spent_ns[account] +=
                    (int64_t)((uint128)job->totals.spent_ns[account] * (uint32_t)job->setup->home->busy_ranks /
                              (uint32_t)setup->home->busy_ranks);
            else if (job->progress.now_ns == repeat->now_ns)
                spent_ns[account] = job->totals.spent_ns[account];
        }
    }
    for (enum spent account = 0; account < SPENT_COUNT; account++)
        left_ns -= spent_ns[account];
    spent_ns[SPENT_USEFUL] += left_ns; /* what rounding has left over */
    ranks_sort(&totals.all.stranded);
    return totals;
}

static void keep_events(struct arena *arena, const struct repeat *repeat, event_vec *events)
{
    VEC_EACH(event, &repeat->events)
        VEC_PUSH(arena, events,
                 (struct logged_event){event->repeat, event->time_s, event->kind, arena_text(arena, event->target),
                                       arena_text(arena, event->detail)});
}

struct repeat_totals *repeats_run(struct arena *arena, const struct setup *setup, const struct run_options *progress,
                                  event_vec *events, struct ledger *ledger, struct error *error)
{
    struct repeat_totals *totals = NEW_ARRAY(arena, struct repeat_totals, setup->repeats);
    int32_t size = batch_size(setup);
    bool ok = true;
    for (int32_t first = 0; ok && first < setup->repeats; first += size) {
        struct arena *scratch = arena_create(arena);
        repeat_vec batch = {0};
        for (int32_t index = first; index < MIN(first + size, setup->repeats); index++)
            VEC_PUSH(scratch, &batch, repeat_create(setup, index, EVENTS_MAX / setup->repeats));
        ok = run_batch(setup, &batch, progress, scratch, error);
        VEC_EACH(repeat, &batch) {
            totals[(*repeat)->index] = keep_totals(arena, *repeat);
            keep_events(arena, *repeat, events);
            ledger_add(ledger, &(*repeat)->ledger);
            repeat_destroy(*repeat);
        }
        arena_destroy(scratch);
    }
    return ok ? totals : NULL;
}

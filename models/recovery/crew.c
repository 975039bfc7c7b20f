#include "models/recovery/crew.h"

#include "base/os/parallel.h"

enum {
    BATCH_MAX = 256,
    BATCH_BYTES = 1 << 30,
    BYTES_PER_FAILURE = 400,
    BYTES_PER_CHIP = 64,
    BYTES_PER_COOLED_CHIP = 200,
    EVENTS_MAX = 1000000, /* shared out among the replicas */
};

typedef VEC(struct replica *) replica_vec;

/* How many replicas are alive at once. Results depend on it, so it must not depend on the machine. */
static int32_t batch_size(const struct ground *ground)
{
    double bytes = hazards_expected(ground->hazards, false) * BYTES_PER_FAILURE +
                   (double)ground->experiment->system->fabric->chip_count *
                       (ground->hazards->climate ? BYTES_PER_COOLED_CHIP : BYTES_PER_CHIP) +
                   (recovery_lists(ground->recovery, POLICY_SCRIPT) ? INTERPRETER_BYTES_MAX : 0);
    return (int32_t)MAX(1, MIN(BATCH_MAX, BATCH_BYTES / bytes));
}

static void run_one(void *context, int32_t index)
{
    replica_run(((replica_vec *)context)->items[index]);
}

/* In rounds: every replica runs as far as the known speeds allow, then the missing ones are simulated. */
static bool run_batch(const struct ground *ground, const replica_vec *batch, const struct run_options *progress,
                      struct arena *scratch, struct error *error)
{
    replica_vec running = {arena_copy(scratch, batch->items, (size_t)batch->count, sizeof *batch->items), batch->count,
                           batch->count};
    while (running.count) {
        parallel_for(running.count, ground->threads, run_one, &running);
        int32_t kept = 0;
        double done = batch->items[0]->index + batch->count - running.count;
        VEC_EACH(item, &running) {
            struct replica *replica = *item;
            if (replica->failed) {
                *error = replica->error;
                return false;
            }
            done += (double)replica->progress.now_ns / (double)ground->duration_ns;
            if (!replica->ended) {
                speeds_order(ground->speeds, &replica->health->state);
                running.items[kept++] = replica;
            }
        }
        running.count = kept;
        done /= ground->replicas;
        if (progress->on_progress &&
            !progress->on_progress(progress->context, time_from_s(done * ns_to_s(ground->duration_ns)), done))
            return FAIL(error, "the campaign was cancelled");
        if (!speeds_simulate(ground->speeds, ground->threads, error))
            return false;
    }
    return true;
}

static struct replica_tally keep_tally(struct arena *arena, const struct replica *replica)
{
    struct replica_tally tally = replica->tally;
    VEC_UNSHARE(arena, &tally.stranded);
    VEC_UNSHARE(arena, &tally.loads);
    return tally;
}

static void keep_events(struct arena *arena, const struct replica *replica, event_vec *events)
{
    VEC_EACH(event, &replica->events)
        VEC_PUSH(arena, events,
                 (struct logged_event){event->replica, event->time_s, event->kind, arena_text(arena, event->target),
                                       arena_text(arena, event->detail)});
}

struct replica_tally *crew_run(struct arena *arena, const struct ground *ground, const struct run_options *progress,
                               event_vec *events, struct error *error)
{
    struct replica_tally *tallies = NEW_ARRAY(arena, struct replica_tally, ground->replicas);
    int32_t size = batch_size(ground);
    bool ok = true;
    for (int32_t first = 0; ok && first < ground->replicas; first += size) {
        struct arena *scratch = arena_create(arena);
        replica_vec batch = {0};
        for (int32_t index = first; index < MIN(first + size, ground->replicas); index++)
            VEC_PUSH(scratch, &batch, replica_create(ground, index, EVENTS_MAX / ground->replicas));
        ok = run_batch(ground, &batch, progress, scratch, error);
        VEC_EACH(replica, &batch) {
            tallies[(*replica)->index] = keep_tally(arena, *replica);
            keep_events(arena, *replica, events);
            replica_destroy(*replica);
        }
        arena_destroy(scratch);
    }
    return ok ? tallies : NULL;
}

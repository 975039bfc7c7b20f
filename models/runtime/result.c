/* The result of a run at its first stop. */
#include "models/runtime/actor.h"

static void report_unfinished_messages(struct run *run)
{
    struct map reported = {0};
    for (int32_t i = 0; i < engine_flow_count(run->engine, ALL_LINKS); i++) {
        void *lane = engine_flow(run->engine, ALL_LINKS, i)->owner;
        void **slot = map_slot(run->arena, &reported, (uintptr_t)lane);
        if (*slot)
            continue;
        *slot = lane;
        struct message_record record = message_of_lane(lane);
        run->options.on_message(run->options.context, &record);
    }
}

/* Takes a copy of the rank's marks, too, which the run could move if it goes on. */
static void note_marks(struct arena *arena, int64_vec *latest_ps, int64_vec *marks_ps)
{
    VEC_UNSHARE(arena, marks_ps);
    for (int32_t i = 0; i < marks_ps->count; i++) {
        if (i == latest_ps->count)
            VEC_PUSH(arena, latest_ps, 0);
        latest_ps->items[i] = MAX(latest_ps->items[i], marks_ps->items[i]);
    }
}

static void collect_ranks(struct run *run)
{
    struct rank_result *results = NEW_ARRAY(run->arena, struct rank_result, run->actors.count);
    for (int32_t i = 0; i < run->actors.count; i++) {
        const struct actor *actor = &run->actors.items[i];
        results[i] = actor->result;
        results[i].compute_ps = actor_compute_ps(actor);
        if (!actor->finished)
            results[i].end_ps = run->status.stop_ps;
        note_marks(run->arena, &run->result.marks_ps, &results[i].marks_ps);
    }
    run->result.ranks = NEW_ARRAY(run->arena, struct rank_result *, run->job->ranks.count);
    for (int32_t rank = 0; rank < run->job->ranks.count; rank++)
        run->result.ranks[rank] = &results[run->actor_of_rank[rank] - run->actors.items];
}

void result_collect(struct run *run)
{
    const struct meter *meter = run->engine->network->meter;
    engine_meter(run->engine, run_now(run), ALL_LINKS);
    if (run->options.on_message)
        report_unfinished_messages(run);

    struct run_result *result = &run->result;
    *result = (struct run_result){
        .stop = run->status.stop, .time_ps = run->status.stop_ps, .first_algorithm = run->status.first_algorithm};
    for (int account = 0; account < ACCOUNT_COUNT; account++) {
        result->messages += run->status.tallies[account].messages;
        result->simulated_messages += run->status.tallies[account].simulated;
        result->bytes_by_account[account] = run->status.tallies[account].bytes;
    }
    result->simulated_messages = MIN(result->simulated_messages, result->messages);
    result->skipped_ps = run->status.skipped_ps;
    result->simulated_ranks = run->actors.count;
    collect_ranks(run);
    result->meter = meter;
    if (result->stop == STOP_TIMEOUT) { /* the run may be resumed */
        struct meter *copy = meter_create(run->arena, meter->link_count, meter->window_count);
        meter_copy(copy, meter, NULL);
        result->meter = copy;
    }
    result->spread_evenly = run->shortcuts != NULL;
    result->holdups = run->holdup_records;
    result->meter_link = run->view.class_of;
    run->recording = false;
    run->options.on_message = NULL;
}

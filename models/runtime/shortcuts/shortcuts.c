/* When a run is folded, unfolded or started over. */
#include "models/runtime/shortcuts/shortcuts.h"

#include "models/runtime/comm.h"
#include "models/runtime/hooks.h"
#include "models/runtime/shortcuts/chains.h"
#include "models/runtime/shortcuts/components/split.h"
#include "models/runtime/shortcuts/fetch_ahead.h"
#include "models/runtime/shortcuts/folding/unfold.h"
#include "models/runtime/shortcuts/lookahead/lookahead.h"
#include "models/runtime/shortcuts/pairs/pairs.h"
#include "models/runtime/shortcuts/pairs/shift.h"
#include "models/runtime/shortcuts/periods/periods.h"
#include "models/runtime/shortcuts/reuse.h"
#include "models/runtime/shortcuts/rings/pacing.h"

static const struct fold *choose_fold(struct run *run, const effect_vec *effects, enum folding folding)
{
    effect_vec allowed_for = {0};
    int64_t ends_ps = TIME_NEVER;
    VEC_EACH(effect, effects)
        if (folding == FOLD_AROUND_FAULTS || effect->disturbance.from_ps == 0)
            VEC_PUSH(run->arena, &allowed_for, *effect);
        else
            ends_ps = MIN(ends_ps, effect->disturbance.from_ps);
    const struct fold *fold = fold_job(run, &allowed_for, folding == FOLD_UNTIL_FAULT);
    if (fold) {
        run->review_ps = ends_ps;
        run->first_rank_like = fold->first_rank_like;
        run->openings = fold->openings.programs;
        run->view.count = fold->link_count;
        run->view.class_of = fold->class_of_link;
        run->view.first_link = fold->first_link;
        run->view.class_size = fold->link_class_size;
    }
    return fold;
}

static void begin(struct run *run, const effect_vec *effects)
{
    enum folding folding = run->shortcut_state ? run->shortcut_state->next_folding : FOLD_UNTIL_FAULT;
    struct shortcuts *state = run->shortcut_state = NEW(run->arena, struct shortcuts);
    state->fold = folding == FOLD_NOTHING ? NULL : choose_fold(run, effects, folding);
    state->fold_ends_ps = run->review_ps;
    state->periods = periods_create(run);
    state->claims = claims_create(run);
    state->outcomes = outcomes_create(run);
    state->hot = arena_create_packed(run->arena);
    state->charges.run = run;
    state->loads = link_loads_create(run->arena, run->view.count);
    state->rings = rings_create(state->claims, state->loads);
    state->chains = chains_create(run);
}

static void fold_comm(const struct run *run, struct comm *comm, int32_t *member)
{
    if (!run->shortcut_state->fold)
        return;
    const struct fold_comm *folded = fold_find_comm(run->shortcut_state->fold, comm->id, member);
    comm->id = folded->id;
    comm->endpoint_count = folded->endpoint_count;
    comm->endpoint_of_member = folded->endpoint_of_member;
}

static bool fold_lanes(const struct comm *comm, uint64_t hash, struct wiring_request *request)
{
    struct shortcuts *state = comm->run->shortcut_state;
    request->class_of_lane = fold_lane_classes(state->fold, comm->id, hash);
    request->class_size = state->fold->partition.size;
    if (!request->class_of_lane)
        comm->run->status.stopped = state->must_start_over = true;
    return request->class_of_lane;
}

/* Acting on only some ranks of a class breaks a fold. */
static bool requests_keep_fold(const struct run *run)
{
    if (!run->requests.count)
        return true;
    int32_t rank_count = run->job->ranks.count;
    double *clocks = NEW_ARRAY(run->parent, double, rank_count);
    for (int32_t rank = 0; rank < rank_count; rank++)
        clocks[rank] = run->actor_of_rank[rank]->clock;
    bool alike = true;
    VEC_EACH(request, &run->requests) {
        alike &= !request->down;
        if (!request->down)
            clocks[run->rank_of_chip[request->chip]] = request->clock;
    }
    for (int32_t rank = 0; rank < rank_count; rank++)
        alike &= clocks[rank] == clocks[run->actor_of_rank[rank]->rank];
    arena_free(clocks);
    return alike;
}

static struct run *start_over(struct run *old)
{
    old->shortcut_state->next_folding = FOLD_NOTHING;
    struct run *run = run_start(old->parent, old->system, old->job, &old->options, old->shortcut_state, old->error);
    arena_destroy(old->arena);
    return run;
}

static void sample_period(struct run *run)
{
    const struct shortcuts *state = run->shortcut_state;
    periods_sample(state->periods, MIN(state->fold_ends_ps, conditions_next_ps(run->conditions)));
    run->review_ps = MIN(state->fold_ends_ps, periods_next_ps(state->periods));
}

static struct run *review(struct run *run, bool due)
{
    if (!run->probe)
        periods_choose_probe(run->shortcut_state->periods);
    if (due && run->review_ps < run->shortcut_state->fold_ends_ps) {
        sample_period(run);
        due = false;
    }
    if (!run->shortcut_state->fold || run->failed)
        return run;
    if (run->shortcut_state->must_start_over || run_crossed(run))
        return start_over(run);
    if (due)
        return run_unfold(run, FOLD_AROUND_FAULTS);
    return !run->opening_ended && requests_keep_fold(run) ? run : run_unfold(run, FOLD_NOTHING);
}

static bool take_over(struct match *match, int32_t first, int32_t end)
{
    return (match->op->kind == OP_COLLECTIVE && chains_take_over(match)) || reuse_take_over(match, first, end);
}

static void pace(struct run *run, struct exchange *exchange)
{
    rings_pace(run->shortcut_state->rings, exchange, false);
}

static void give_way(struct run *run)
{
    claims_give_way(run->shortcut_state->claims);
    charges_flush(&run->shortcut_state->charges);
}

static void make_way(struct run *run, const struct path *path, const struct pacer *pacer)
{
    claims_make_way(run->shortcut_state->claims, path, pacer);
}

static void link_changing(struct run *run, int32_t link, double bytes_per_s)
{
    give_way(run);
    claims_note_use(run->shortcut_state->claims, link);
    run->shortcut_state->link_epoch++;
    outcomes_link_changing(run->shortcut_state->outcomes, link, bytes_per_s);
}

static void catch_up(struct run *run, struct lease *lease)
{
    if (lease)
        lookahead_catch_up(lease);
    else
        lookahead_catch_up_all(run);
}

static bool event_lapsed(const struct event *event)
{
    return reuse_event_lapsed(event) || lookahead_event_lapsed(event) || chains_event_lapsed(event) ||
           rings_event_lapsed(event) || split_event_lapsed(event) || pairs_event_lapsed(event);
}

/* The state and the totals are those of messages, down to the ones that start in this last instant. An operation
 * that has given way may end in it, and the next be taken by a shortcut again. */
static struct run *finish(struct run *run)
{
    do {
        give_way(run);
        engine_run_instant(run->engine);
    } while (run->shortcut_state->claims->holders.count);
    charges_flush(&run->shortcut_state->charges);
    return run->shortcut_state->fold && run->status.stop != STOP_COMPLETED ? run_unfold(run, FOLD_NOTHING) : run;
}

const struct shortcut_hooks exact_shortcuts = {
    .begin = begin,
    .fold_comm = fold_comm,
    .fold_lanes = fold_lanes,
    .review = review,
    .note_probe = periods_note_probe,
    .finish = finish,
    .take_over = take_over,
    .hold = pairs_hold,
    .start_held = pairs_start,
    .post = pairs_post,
    .settle = pairs_settle,
    .await = pairs_await,
    .post_batch = shift_post,
    .pace = pace,
    .give_way = give_way,
    .make_way = make_way,
    .link_changing = link_changing,
    .event_lapsed = event_lapsed,
    .fetch_ahead = fetch_ranks_ahead,
    .fetch_owners = fetch_flow_owners_ahead,
    .run_ahead = lookahead_begin,
    .catch_up = catch_up,
};

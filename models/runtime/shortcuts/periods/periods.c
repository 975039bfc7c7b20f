#include "models/runtime/shortcuts/periods/periods.h"

#include "models/runtime/hooks.h"
#include "models/runtime/shortcuts/periods/probe.h"
#include "models/runtime/shortcuts/periods/snapshot.h"
#include "models/runtime/shortcuts/shortcuts.h"

/* In operations: what a snapshot costs for each message that it adds, and for each rank. */
enum { MESSAGE_COST = 4, RANK_COST = 96 };

/* Each wrong guess doubles the rest before the next, up to so many times. */
enum { FAILURES_MAX = 20 };

struct periods {
    struct run *run;
    struct probing *probing; /* null if the run cannot skip */
    int32_t failures;        /* in a row */
    int64_t rests_until;     /* the run has done this much work */

    int64_t next_ps, period_ps; /* of the guess that is being tried */
    bool has_first;
    struct snapshot first, second;
    int64_t first_issued, first_work;
};

/* A timeline would have to be written out, jitter and traffic never repeat, and a cosimulator, lazy communicators and
 * queues have states of their own. */
static bool may_skip(const struct run *run)
{
    return !run->options.record_timeline && run->job->jitter <= 0 && !run->job->traffic.count &&
           !run->options.cosimulator && !run->options.lazy && !run->view.lossless && !run->openings;
}

struct periods *periods_create(struct run *run)
{
    struct periods *periods = NEW(run->arena, struct periods);
    *periods = (struct periods){run, may_skip(run) ? probing_create(run) : NULL, .next_ps = TIME_NEVER};
    return periods;
}

void periods_choose_probe(struct periods *periods)
{
    if (periods->probing)
        probing_begin(periods->probing);
}

int64_t periods_next_ps(const struct periods *periods)
{
    return periods->next_ps;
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
    periods->rests_until = run_work(periods->run) + (int64_t)MIN(work, (double)(INT64_MAX / 4));
}

/* One more period goes to the comparison. It starts just after the probe has acted, when likely nothing does. */
static void try_guess(struct periods *periods, struct period_guess guess)
{
    struct run *run = periods->run;
    int64_t left = MIN(guess.periods_left, (conditions_next_ps(run->conditions) - run_now(run) - 1) / guess.period_ps);
    double gain = (double)(left - 1) * (double)guess.work;
    if (gain <= 2 * RANK_COST * (double)run->actors.count)
        return;
    double cost = 2 * snapshot_cost(run);
    if (gain <= cost) {
        rest(periods, (double)run->comms.count);
        return;
    }
    rest(periods, cost * (1 << periods->failures));
    periods->failures = MIN(periods->failures + 1, FAILURES_MAX);
    periods->period_ps = guess.period_ps;
    periods->next_ps = run_now(run) + 1;
    periods->has_first = false;
    run->review_ps = MIN(run->review_ps, periods->next_ps);
}

void periods_note_probe(struct run *run)
{
    struct periods *periods = run->shortcut_state->periods;
    struct period_guess guess = probing_guess(periods->probing);
    if (guess.period_ps && periods->next_ps == TIME_NEVER && run_work(run) >= periods->rests_until)
        try_guess(periods, guess);
}

static void take_first(struct periods *periods)
{
    struct run *run = periods->run;
    periods->first_issued = run->issued;
    periods->first_work = run_work(run);
    periods->has_first = snapshot_take(run, &(struct snapshot){0}, &periods->first);
    if (periods->has_first)
        periods->next_ps = time_add(run_now(run), periods->period_ps);
}

static void skip_if_repeated(struct periods *periods, int64_t until_ps)
{
    struct run *run = periods->run;
    struct snapshot *second = &periods->second;
    if (!snapshot_take(run, &periods->first, second) || second->fingerprint != periods->first.fingerprint)
        return;
    int64_t count = MIN(second->periods_left, (until_ps - run_now(run) - 1) / periods->period_ps);
    if (count <= 0)
        return;
    struct run_status *status = &run->status;
    status->skipped_work = count_add_product(status->skipped_work, count, run_work(run) - periods->first_work);
    status->skipped_ops += count * (run->issued - periods->first_issued);
    status->skipped_ps += count * periods->period_ps;
    snapshot_skip(run, &periods->first, count);
    periods->failures = 0;
}

void periods_sample(struct periods *periods, int64_t until_ps)
{
    struct run *run = periods->run;
    engine_advance(run->engine, periods->next_ps);
    periods->next_ps = TIME_NEVER;
    run->shortcuts->give_way(run);
    if (periods->has_first)
        skip_if_repeated(periods, until_ps);
    else
        take_first(periods);
}

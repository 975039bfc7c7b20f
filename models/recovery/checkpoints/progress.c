#include "models/recovery/checkpoints/progress.h"

#include <math.h>

const char *const spent_names[] = {"useful",    "degraded", "lost", "checkpoint", "detection",
                                   "diagnosis", "restart",  "idle", NULL};

int64_t whole_steps_ns(int64_t work_ns, int64_t step_ns)
{
    /* Work that passes a whole number of steps only by rounding does not call for one more. */
    int64_t steps = MAX(1, divide_up(work_ns - MIN(work_ns / 1000000000, step_ns / 2), step_ns)), total_ns;
    return work_ns == NS_NEVER || __builtin_mul_overflow(steps, step_ns, &total_ns) ? NS_NEVER : total_ns;
}

struct job_progress progress_start(const struct checkpointing *rule, int64_t goal_ns)
{
    return (struct job_progress){
        .rule = *rule, .goal_ns = goal_ns, .due_ns = rule->every_ns, .saving_left_ns = -1, .written_ns = NS_NEVER};
}

static int64_t time_for_ns(struct pace pace, int64_t work_ns)
{
    uint128 healthy = (uint64_t)pace.healthy_ps;
    uint128 time_ns = ((uint128)work_ns * (uint64_t)pace.actual_ps + healthy - 1) / healthy;
    return work_ns == NS_NEVER || time_ns > NS_NEVER ? NS_NEVER : (int64_t)time_ns;
}

static void add_work(struct job_progress *progress, int64_t work_ns, int64_t time_ns)
{
    progress->spent_ns[SPENT_USEFUL] += work_ns;
    progress->spent_ns[SPENT_DEGRADED] += time_ns - work_ns;
    progress->now_ns += time_ns;
}

void progress_wait(struct job_progress *progress, enum spent account, int64_t until_ns)
{
    ASSERT(until_ns >= progress->now_ns);
    progress->spent_ns[account] += until_ns - progress->now_ns;
    progress->now_ns = until_ns;
}

static void land_write(struct job_progress *progress)
{
    if (progress->written_ns <= progress->now_ns) {
        progress->saved_ns = progress->writing_ns;
        progress->written_ns = NS_NEVER;
    }
}

/* One write at a time: a checkpoint first waits for the last. Before a stop it also waits for its own. */
static void begin_checkpoint(struct job_progress *progress)
{
    int64_t wait_ns = progress->written_ns == NS_NEVER ? 0 : MAX(0, progress->written_ns - progress->now_ns);
    progress->saving_left_ns =
        wait_ns + progress->rule.cost_ns + (progress->saves_at_stop ? progress->rule.write_ns : 0);
}

static void end_checkpoint(struct job_progress *progress)
{
    land_write(progress);
    progress->writing_ns = progress->spent_ns[SPENT_USEFUL];
    progress->written_ns = progress->now_ns + (progress->saves_at_stop ? 0 : progress->rule.write_ns);
    land_write(progress);
    progress->due_ns = ns_add(progress->writing_ns, progress->rule.every_ns);
    progress->saving_left_ns = -1;
    progress->checkpoints++;
}

/* Just after a checkpoint: jumps over all the whole rounds of work and checkpoint that fit, but for the last
 * checkpoint, which it leaves at its end. */
static void skip_rounds(struct job_progress *progress, struct pace pace, int64_t until_ns)
{
    const struct checkpointing *rule = &progress->rule;
    int64_t run_ns = time_for_ns(pace, rule->every_ns);
    int64_t period_ns = ns_add(MAX(run_ns, rule->write_ns), rule->cost_ns);
    int64_t left_ns = progress->goal_ns - progress->spent_ns[SPENT_USEFUL];
    int64_t rounds = MIN((until_ns - progress->now_ns) / period_ns, (left_ns - 1) / rule->every_ns);
    if (rounds <= 0)
        return;
    add_work(progress, rounds * rule->every_ns, rounds * run_ns);
    progress_wait(progress, SPENT_CHECKPOINT, progress->now_ns + rounds * (period_ns - run_ns));
    progress->saved_ns = progress->spent_ns[SPENT_USEFUL] - rule->every_ns;
    progress->written_ns = NS_NEVER;
    progress->checkpoints += rounds - 1;
    end_checkpoint(progress);
}

/* These two return whether they came to their end in time. */
static bool save(struct job_progress *progress, int64_t until_ns)
{
    int64_t time_ns = MIN(progress->saving_left_ns, until_ns - progress->now_ns);
    progress_wait(progress, SPENT_CHECKPOINT, progress->now_ns + time_ns);
    progress->saving_left_ns -= time_ns;
    return progress->saving_left_ns == 0;
}

static bool work(struct job_progress *progress, struct pace pace, int64_t until_ns)
{
    int64_t left_ns = MIN(progress->due_ns, progress->goal_ns) - progress->spent_ns[SPENT_USEFUL];
    int64_t needed_ns = time_for_ns(pace, left_ns), time_ns = until_ns - progress->now_ns;
    if (needed_ns <= time_ns) {
        add_work(progress, left_ns, needed_ns);
        return true;
    }
    add_work(progress, (int64_t)((uint128)time_ns * (uint64_t)pace.healthy_ps / (uint64_t)pace.actual_ps), time_ns);
    return false;
}

static enum reached stop(struct job_progress *progress)
{
    land_write(progress);
    progress->stopping = progress->saves_at_stop = false;
    return REACHED_STOP;
}

enum reached progress_run(struct job_progress *progress, struct pace pace, int64_t until_ns)
{
    for (;;) {
        if (progress->saving_left_ns < 0) {
            if (!work(progress, pace, until_ns))
                break;
            if (progress->spent_ns[SPENT_USEFUL] == progress->goal_ns)
                return REACHED_GOAL;
            if (progress->stopping && !progress->saves_at_stop)
                return stop(progress);
            begin_checkpoint(progress);
        }
        if (!save(progress, until_ns))
            break;
        end_checkpoint(progress);
        if (progress->stopping)
            return stop(progress);
        skip_rounds(progress, pace, until_ns);
    }
    land_write(progress);
    return REACHED_TIME;
}

int64_t progress_next_turn_ns(const struct job_progress *progress, struct pace pace)
{
    if (progress->saving_left_ns >= 0)
        return progress->now_ns + progress->saving_left_ns;
    int64_t left_ns = progress->due_ns == NS_NEVER ? NS_NEVER : progress->due_ns - progress->spent_ns[SPENT_USEFUL];
    return ns_add(progress->now_ns, time_for_ns(pace, left_ns));
}

static int64_t end_of_step_ns(const struct job_progress *progress)
{
    return divide_up(progress->spent_ns[SPENT_USEFUL], progress->rule.step_ns) * progress->rule.step_ns;
}

void progress_plan_stop(struct job_progress *progress, bool saves)
{
    if (progress->saves_at_stop)
        return;
    progress->stopping = true;
    progress->saves_at_stop = saves;
    if (progress->saving_left_ns >= 0)
        progress->saving_left_ns += saves ? progress->rule.write_ns : 0;
    else
        progress->due_ns = end_of_step_ns(progress);
}

void progress_save_soon(struct job_progress *progress)
{
    if (progress->saving_left_ns < 0 && end_of_step_ns(progress) > progress->saved_ns)
        progress->due_ns = MIN(progress->due_ns, end_of_step_ns(progress));
}

static void schedule_checkpoint(struct job_progress *progress)
{
    progress->due_ns = MAX(ns_add(progress->saved_ns, progress->rule.every_ns), end_of_step_ns(progress));
}

void progress_set_interval(struct job_progress *progress, int64_t every_ns)
{
    progress->rule.every_ns = whole_steps_ns(every_ns, progress->rule.step_ns);
    schedule_checkpoint(progress);
}

int64_t progress_roll_back(struct job_progress *progress, enum survivor survivor)
{
    const struct checkpointing *rule = &progress->rule;
    if (survivor == SURVIVES_STORAGE)
        progress->saved_ns -= progress->saved_ns % rule->store_every_ns;
    int64_t work_ns = progress->spent_ns[SPENT_USEFUL];
    int64_t lost_ns = survivor == SURVIVES_STEP ? work_ns % rule->step_ns : work_ns - progress->saved_ns;
    progress->spent_ns[SPENT_USEFUL] -= lost_ns;
    progress->spent_ns[SPENT_LOST] += lost_ns;
    progress->saving_left_ns = -1;
    progress->written_ns = NS_NEVER;
    progress->stopping = progress->saves_at_stop = false;
    schedule_checkpoint(progress);
    return lost_ns;
}

double daly_interval_s(double cost_s, double mtbf_s)
{
    if (isinf(mtbf_s) || cost_s >= 2 * mtbf_s)
        return mtbf_s;
    double x = cost_s / (2 * mtbf_s);
    return sqrt(2 * cost_s * mtbf_s) * (1 + sqrt(x) / 3 + x / 9) - cost_s;
}

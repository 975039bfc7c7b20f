#include "cli/sweep.h"

#include "analysis/catalog.h"
#include "base/os/clock.h"
#include "base/os/parallel.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "models/recovery/settings.h"

#include <pthread.h>
#include <stdatomic.h>

/* Finished runs wait in memory for their turn to be written. A run's memory goes with the time that it took, so many
 * may wait if they were quick or keep only a summary, and otherwise a few for each thread. */
enum { WAITING_PER_THREAD = 4, WAITING_MAX = 512 };
static const double WAITING_COST_PER_THREAD_S = 1, WRITE_EVERY_S = 0.1, WRITTEN_COST_S = 0.03;

struct result {
    struct arena *arena;
    const char *key;
    struct finished_run run; /* has no trial if the database has it already */
    double cost_s;
};

struct pool {
    const struct sweep *sweep;
    struct catalog catalog;
    point_vec points;
    atomic_bool failed;

    pthread_mutex_t lock; /* of all below */
    pthread_cond_t changed;
    struct result **results;
    int32_t started, finished, written; /* the first and last count from the first point, with no gaps */
    int32_t writing;                    /* how many are being written */
    double waiting_cost_s, written_at_s;
    struct progress progress;
    struct error *error;
};

static bool stopping(struct pool *pool)
{
    return pool->failed || interrupted();
}

/* With the lock. */
static void fail(struct pool *pool, const struct error *error)
{
    if (!pool->failed)
        *pool->error = *error;
    pool->failed = true;
}

static void result_destroy(struct result *result)
{
    recording_end(result->run.recording);
    arena_destroy(result->arena);
}

/* Another sweep may have stored a point since the catalog was read, and two points may be the same. */
static bool add_runs(struct store *store, void *context)
{
    struct pool *pool = context;
    for (int32_t index = pool->written; index < pool->written + pool->writing && !store->failed; index++) {
        struct result *result = pool->results[index];
        if (!result->run.trial)
            continue;
        result->run.run_id = catalog_find_stored(store, result->key, pool->sweep->detail);
        if (!result->run.run_id)
            store_add_run(store, &result->run);
        pool->points.items[index].run_id = result->run.run_id;
    }
    return !store->failed;
}

/* With the lock, which it lets go of meanwhile. False if there is nothing to write, or another thread is at it. */
static bool write_ready(struct pool *pool)
{
    int32_t ready = 0;
    bool any_new = false;
    for (; !pool->writing && pool->written + ready < pool->started && pool->results[pool->written + ready]; ready++)
        any_new |= pool->results[pool->written + ready]->run.trial != NULL;
    if (ready == 0 || pool->failed)
        return false;
    pool->writing = ready;
    pthread_mutex_unlock(&pool->lock);
    struct error error;
    bool good = !any_new || store_write(pool->sweep->database, add_runs, pool, NULL, &error);
    pthread_mutex_lock(&pool->lock);
    if (!good)
        fail(pool, &error);
    struct result **results = pool->results + pool->written;
    for (int32_t index = 0; index < ready; index++)
        pool->waiting_cost_s -= results[index]->cost_s;
    pool->written += ready;
    pool->writing = 0;
    pool->written_at_s = clock_wall_s();
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (int32_t index = 0; index < ready; index++)
        result_destroy(results[index]);
    pthread_mutex_lock(&pool->lock);
    return true;
}

/* Quick points share a transaction, which would otherwise cost more than they do. But only one thread can write, and a
 * backlog would leave the others idle at the end. */
static bool write_is_due(const struct pool *pool)
{
    return clock_wall_s() - pool->written_at_s >= WRITE_EVERY_S ||
           (pool->sweep->jobs > 1 && pool->waiting_cost_s >= WRITTEN_COST_S);
}

/* With the lock. */
static void keep_up(struct pool *pool)
{
    progress_show(&pool->progress, (double)pool->finished / pool->points.count, "%s of %s points",
                  format_count(pool->finished).text, format_count(pool->points.count).text);
    while (write_is_due(pool) && write_ready(pool))
        continue;
}

/* What a simulation's callbacks reach. */
struct watcher {
    struct pool *pool;
    struct recording *recording;
};

static bool on_progress(void *context, int64_t now_ps, double done)
{
    (void)now_ps, (void)done;
    struct watcher *watcher = context;
    struct error error;
    pthread_mutex_lock(&watcher->pool->lock);
    if (!recording_check(watcher->recording, &error))
        fail(watcher->pool, &error);
    keep_up(watcher->pool);
    pthread_mutex_unlock(&watcher->pool->lock);
    return !stopping(watcher->pool);
}

static void on_message(void *context, const struct message_record *message)
{
    const struct watcher *watcher = context;
    recording_add(watcher->recording, message);
}

/* A campaign has threads of its own, and gets its share of the sweep's. */
static void share_threads(struct arena *arena, const struct pool *pool, struct experiment *experiment)
{
    if (!experiment->campaign || experiment->campaign->threads > 0)
        return;
    struct campaign *campaign = arena_copy(arena, experiment->campaign, 1, sizeof *campaign);
    campaign->threads = MAX(pool->sweep->jobs / pool->points.count, 1);
    experiment->campaign = campaign;
}

static bool simulate(struct arena *arena, struct pool *pool, struct scenario *scenario, struct finished_run *run,
                     struct error *error)
{
    struct trial_options options = {.run.no_shortcuts = pool->sweep->no_shortcuts};
    run->recording = recording_start(arena, pool->sweep->database, pool->sweep->detail, &options.run, error);
    if (!run->recording)
        return false;
    struct watcher watcher = {pool, run->recording};
    options.run.context = &watcher;
    options.run.on_progress = on_progress;
    options.run.on_message = options.run.on_message ? on_message : NULL;
    share_threads(arena, pool, &scenario->experiment);
    struct trial *trial = NEW(arena, struct trial);
    run->trial = trial;
    run->system = scenario->experiment.system;
    return scenario_run(arena, scenario, &options, trial, error);
}

static struct trial invalid_trial(struct arena *arena, const struct scenario *scenario, const char *message)
{
    struct value *summary = value_create(arena, VALUE_MAP);
    value_put_text(summary, "name", scenario->name);
    if (scenario->case_name)
        value_put_text(summary, "case", scenario->case_name);
    value_put_number(summary, "seed", (double)scenario->experiment.seed);
    value_put_text(summary, "outcome", outcome_names[OUTCOME_INVALID]);
    value_put_text(summary, "error", message);
    return (struct trial){.verdict.outcome = OUTCOME_INVALID, .summary = summary};
}

/* A run that needs nothing outside the arena. */
static struct finished_run summary_alone(struct arena *arena, const struct scenario *scenario, struct trial whole)
{
    struct trial *trial = NEW(arena, struct trial);
    *trial = (struct trial){.verdict.outcome = whole.verdict.outcome,
                            .figures = whole.figures,
                            .summary = value_copy(arena, whole.summary)};
    struct run_inputs inputs = {arena_text(arena, scenario->name), scenario->experiment.seed,
                                value_copy(arena, scenario->root), .params = value_copy(arena, scenario->params)};
    VEC_EACH(file, &scenario->files) {
        struct file *copy = NEW(arena, struct file);
        copy->path = copy->name = arena_text(arena, (*file)->name);
        copy->size = (*file)->size;
        copy->data = arena_copy(arena, (*file)->data, copy->size + 1, 1);
        VEC_PUSH(arena, &inputs.files, copy);
    }
    return (struct finished_run){.inputs = inputs, .trial = trial};
}

/* False if the point is neither run nor invalid; then `error` is set. */
static bool run_point(struct pool *pool, struct sweep_point *point, struct result *result, struct error *error)
{
    double started_s = clock_thread_s();
    struct arena *arena = arena_create(result->arena);
    struct scenario scenario;
    bool valid = grid_resolve(arena, pool->sweep->grid, point->index, &scenario, error);
    result->run.inputs = command_run_inputs(&scenario);
    result->key = catalog_key(result->arena, &result->run.inputs, scenario.case_name);
    point->run_id = catalog_find(&pool->catalog, result->key);
    point->resumed = point->run_id != 0;
    if (point->resumed) {
        arena_destroy(arena);
        return true;
    }
    valid = valid && simulate(arena, pool, &scenario, &result->run, error);
    if (!valid && (stopping(pool) || error->status != STATUS_BAD_INPUT))
        return false;
    if (valid && pool->sweep->detail != DETAIL_SUMMARY) {
        result->cost_s = clock_thread_s() - started_s;
        return true;
    }
    recording_end(result->run.recording);
    result->run = summary_alone(result->arena, &scenario,
                                valid ? *result->run.trial : invalid_trial(arena, &scenario, error->message));
    arena_destroy(arena);
    return true;
}

static bool has_room(const struct pool *pool)
{
    int32_t waiting = pool->started - pool->written;
    return waiting < WAITING_PER_THREAD * pool->sweep->jobs ||
           (waiting < WAITING_MAX && pool->waiting_cost_s < WAITING_COST_PER_THREAD_S * pool->sweep->jobs);
}

/* With the lock, which it lets go of meanwhile. */
static void run_next(struct pool *pool)
{
    int32_t index = pool->started++;
    pthread_mutex_unlock(&pool->lock);
    struct arena *arena = arena_create(NULL);
    struct result *result = NEW(arena, struct result);
    struct error error;
    result->arena = arena;
    bool good = run_point(pool, &pool->points.items[index], result, &error);
    pthread_mutex_lock(&pool->lock);
    if (good) {
        pool->results[index] = result;
        pool->waiting_cost_s += result->cost_s;
        pool->finished++;
        keep_up(pool);
    } else {
        if (!interrupted())
            fail(pool, &error);
        result_destroy(result);
    }
    pthread_cond_broadcast(&pool->changed);
}

static void work(void *context, int32_t thread)
{
    (void)thread;
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!stopping(pool) && pool->started < pool->points.count) {
        if (has_room(pool))
            run_next(pool);
        else if (!write_ready(pool))
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    while (write_ready(pool))
        ;
    pthread_mutex_unlock(&pool->lock);
}

static bool add_nothing(struct store *store, void *context)
{
    (void)store, (void)context;
    return true;
}

bool sweep_run(struct arena *arena, const struct sweep *sweep, point_vec *points, struct error *error)
{
    struct pool pool = {.sweep = sweep,
                        .catalog = {.arena = arena, .detail = sweep->detail},
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER,
                        .error = error};
    for (int32_t index = sweep->shard; index < grid_point_count(sweep->grid); index += sweep->shards)
        VEC_PUSH(arena, &pool.points, (struct sweep_point){.index = index});
    *points = pool.points;
    /* A shard with no points still leaves a database, for the merge that names it. */
    if (pool.points.count == 0)
        return store_write(sweep->database, add_nothing, NULL, NULL, error);
    if (!catalog_read(&pool.catalog, sweep->database, error))
        return false;

    pool.results = NEW_ARRAY(arena, struct result *, pool.points.count);
    parallel_for(MIN(sweep->jobs, pool.points.count), sweep->jobs, work, &pool);
    progress_clear(&pool.progress);
    for (int32_t index = pool.written; index < pool.started; index++)
        if (pool.results[index])
            result_destroy(pool.results[index]);
    return !pool.failed &&
           (pool.written == pool.points.count ||
            FAIL(error, "the first %s of %s points are in %s; the same command goes on from there",
                 format_count(pool.written).text, format_count(pool.points.count).text, sweep->database));
}

#include "models/runtime/shortcuts/outcomes.h"

#include "models/runtime/conditions.h"
#include "models/runtime/match.h"
#include "models/runtime/shortcuts/shortcuts.h"
#include "models/runtime/shortcuts/signature.h"

/* A table has a bucket for each wiring that shares it, up to a limit. */
enum { BUCKET_OUTCOMES = 16, BUCKETS_MAX = 64 };

struct bucket {
    int32_t count, next;            /* to be filled or replaced */
    uint64_t keys[BUCKET_OUTCOMES]; /* of the starts */
    struct outcome *outcomes[BUCKET_OUTCOMES];
};

struct outcome_table {
    struct arena *arena;
    struct wiring *model; /* one that has the signature as of `epoch`; learning on it alone keeps it in the cache */
    uint32_t epoch;
    VEC(struct bucket) buckets;
    VEC(struct outcome *) spare;
    struct lane_components *components;
};

struct outcomes {
    struct run *run;
    struct sandbox *sandbox; /* made on first use */
    struct map tables;       /* by signature */
    int64_vec equal_starts;  /* scratch */
};

struct outcomes *outcomes_create(struct run *run)
{
    return arena_copy(run->arena, &(struct outcomes){.run = run}, 1, sizeof(struct outcomes));
}

static bool on_sandbox_progress(void *context, double done)
{
    struct run *run = context;
    run_report_progress(run, done);
    return !run->failed;
}

struct sandbox *outcomes_sandbox(struct outcomes *outcomes)
{
    struct run *run = outcomes->run;
    if (!outcomes->sandbox) {
        outcomes->sandbox = sandbox_create(run->arena, run->engine->network->model, &run->view,
                                           run->shortcut_state->rings, run->shortcut_state->loads);
        outcomes->sandbox->on_progress = run->options.on_progress ? on_sandbox_progress : NULL;
        outcomes->sandbox->context = run;
        for (int32_t link = 0; link < run->view.count; link++)
            sandbox_set_bandwidth(outcomes->sandbox, link, conditions_bandwidth(run->conditions, link));
    }
    return outcomes->sandbox;
}

void outcomes_abandon_sandbox(struct outcomes *outcomes)
{
    outcomes->sandbox = NULL;
}

void outcome_charge_holdups(struct match *match, const wire_holdup_vec *holdups)
{
    for (int32_t i = 0; match->comm->run->recording && i < holdups->count; i++)
        match_held_up(match, holdups->items[i].wire, &holdups->items[i].holdup);
}

/* What the sandbox has yet to do at this instant moves with it, so the exchange goes on as if it had never waited. */
void outcomes_take_over_sandbox(struct outcomes *outcomes, struct exchange_site site)
{
    struct sandbox *sandbox = outcomes->sandbox;
    struct network *network = site.engine->network;
    VEC_EACH(link, sandbox->links) {
        struct link_outcome use = sandbox_link(sandbox, *link, 0);
        claims_note_use(outcomes->run->shortcut_state->claims, *link);
        if (use.bytes)
            meter_add(network->meter, *link, use.from_ps, use.to_ps, use.bytes);
        if (sandbox->meter->total_queues)
            meter_add_queue(network->meter, *link, use.from_ps, use.to_ps, sandbox->meter->total_queues[*link]);
    }
    sandbox->exchange->site = site;
    tally_add(site.tally, &sandbox->tally, 0);
    site.tally->simulated += sandbox->tally.simulated;
    queue_move(&sandbox->engine->queue, &site.engine->queue);
    network->model->move(sandbox->engine->network, network);
    site.engine->out_of_range |= sandbox->engine->out_of_range || sandbox->engine->network->out_of_range;
}

void outcome_replay(struct outcomes *outcomes, struct match *match)
{
    struct sandbox *sandbox = outcomes_sandbox(outcomes);
    sandbox_run(sandbox, match->wiring, match->sequence, match->start_ps, run_now(outcomes->run), NULL);
    outcome_charge_holdups(match, &sandbox->holdups);
    match->exchange = sandbox->exchange;
    outcomes_take_over_sandbox(outcomes, match_site(match));
}

static inline struct outcome_table *table_of(struct outcomes *outcomes, struct wiring *wiring)
{
    struct memo *memo = memo_of(wiring);
    uint32_t epoch = outcomes->run->shortcut_state->link_epoch;
    if (!memo->table || memo->epoch != epoch) {
        struct arena *arena = outcomes->run->arena;
        struct outcome_table *table =
            MAP_ITEM(arena, &outcomes->tables, wiring_signature(outcomes->run, wiring), struct outcome_table);
        if (table->buckets.count < (memo->table ? 1 : BUCKETS_MAX))
            VEC_PUSH(arena, &table->buckets, (struct bucket){0});
        if (!table->model || table->epoch != epoch)
            table->model = wiring;
        table->arena = arena;
        table->epoch = epoch;
        if (memo->even)
            outcome_release(memo->even);
        memo->even = NULL;
        memo->table = table;
        memo->epoch = epoch;
    }
    return memo->table;
}

static struct bucket *bucket_of(const struct outcome_table *table, uint64_t key)
{
    uint32_t usable = 1U << (31 - __builtin_clz((uint32_t)table->buckets.count));
    return &table->buckets.items[key >> 32 & (usable - 1)];
}

struct lane_components **outcomes_components(struct outcomes *outcomes, struct wiring *wiring)
{
    return &table_of(outcomes, wiring)->components;
}

void outcome_release(struct outcome *outcome)
{
    if (!--outcome->users)
        VEC_PUSH(outcome->table->arena, &outcome->table->spare, outcome);
}

static struct outcome *take_outcome(const struct wiring *wiring)
{
    struct outcome_table *table = wiring->memo->table;
    if (table->spare.count)
        return table->spare.items[--table->spare.count];
    size_t size = sizeof(struct outcome) + (size_t)wiring->request.endpoint_count * sizeof(int64_t);
    struct outcome *outcome = arena_alloc(table->arena, 1, size);
    outcome->table = table;
    outcome->links = NEW_ARRAY(table->arena, struct link_outcome, wiring->links.count);
    return outcome;
}

static void keep(struct bucket *bucket, uint64_t key, struct outcome *outcome)
{
    int32_t index = bucket->next;
    if (index < bucket->count)
        outcome_release(bucket->outcomes[index]);
    bucket->count = MAX(bucket->count, index + 1);
    bucket->next = (index + 1) % BUCKET_OUTCOMES;
    bucket->keys[index] = key;
    bucket->outcomes[index] = outcome;
    outcome->users++;
}

static void keep_queues(const struct sandbox *sandbox, const struct wiring *wiring, struct outcome *outcome)
{
    outcome->queues =
        arena_resize(wiring->arena, outcome->queues, (size_t)wiring->links.count, sizeof *outcome->queues);
    for (int32_t i = 0; i < wiring->links.count; i++)
        outcome->queues[i] = sandbox->meter->total_queues[wiring->links.items[i]];
    outcome->holdups.count = 0;
    VEC_EACH(holdup, &sandbox->holdups)
        VEC_PUSH(wiring->arena, &outcome->holdups, *holdup);
}

static bool learn(struct outcomes *outcomes, struct wiring *wiring, const int64_t *start_ps, int64_t first_ps,
                  struct outcome *outcome)
{
    struct sandbox *sandbox = outcomes_sandbox(outcomes);
    sandbox_run(sandbox, wiring, 0, start_ps, TIME_NEVER, outcome->done_ps);
    if (sandbox->exchange) {
        outcomes_abandon_sandbox(outcomes);
        return false;
    }
    outcome->ends_together = true;
    for (int32_t endpoint = 0; endpoint < wiring->request.endpoint_count; endpoint++) {
        outcome->done_ps[endpoint] -= first_ps;
        outcome->ends_together &= outcome->done_ps[endpoint] == outcome->done_ps[0];
    }
    for (int32_t i = 0; i < wiring->links.count; i++)
        outcome->links[i] = sandbox_link(sandbox, wiring->links.items[i], first_ps);
    if (sandbox->meter->total_queues)
        keep_queues(sandbox, wiring, outcome);
    outcome->end_ps = sandbox->engine->now_ps - first_ps;
    outcome->tally = sandbox->tally;
    outcome->tally.last_arrival_ps -= first_ps;
    return true;
}

/* 0 if they are all equal. */
static uint64_t key_of_starts(const int64_t *start_ps, int32_t count, int64_t first_ps)
{
    uint64_t key = 0, differences = 0;
    for (int32_t endpoint = 0; endpoint < count; endpoint++) {
        key = hash_mix(key, (uint64_t)(start_ps[endpoint] - first_ps));
        differences |= (uint64_t)(start_ps[endpoint] - first_ps);
    }
    return differences ? key : 0;
}

static const int64_t *equal_starts(struct outcomes *outcomes, int32_t count, int64_t start_ps)
{
    for (outcomes->equal_starts.count = 0; outcomes->equal_starts.count < count;)
        VEC_PUSH(outcomes->run->arena, &outcomes->equal_starts, start_ps);
    return outcomes->equal_starts.items;
}

static struct outcome *find(struct outcomes *outcomes, struct outcome_table *table, uint64_t key,
                            const int64_t *start_ps, int64_t first_ps, enum account account, bool *learned)
{
    struct bucket *bucket = bucket_of(table, key);
    for (int32_t i = 0; i < bucket->count; i++)
        if (bucket->keys[i] == key)
            return bucket->outcomes[i];
    *learned = true;
    struct outcome *outcome = take_outcome(table->model);
    start_ps = start_ps ? start_ps : equal_starts(outcomes, table->model->request.endpoint_count, first_ps);
    if (!learn(outcomes, table->model, start_ps, first_ps, outcome))
        return NULL;
    keep(bucket, key, outcome);
    outcomes->run->status.tallies[account].simulated += outcome->tally.simulated;
    return outcome;
}

struct outcome *outcome_find(struct outcomes *outcomes, struct wiring *wiring, const int64_t *start_ps,
                             int64_t first_ps, enum account account, bool *learned)
{
    uint64_t key = start_ps ? key_of_starts(start_ps, wiring->request.endpoint_count, first_ps) : 0;
    struct outcome_table *table = table_of(outcomes, wiring);
    if (key)
        return find(outcomes, table, key, start_ps, first_ps, account, learned);
    struct memo *memo = wiring->memo;
    if (!memo->even && (memo->even = find(outcomes, table, key, start_ps, first_ps, account, learned)))
        memo->even->users++;
    return memo->even;
}

/* Waiting for late members is sound if no endpoint can be done without them, and every lane has an endpoint to claim
 * it. */
struct memo *memo_create(struct wiring *wiring)
{
    struct memo *memo = wiring->memo = NEW_ALIGNED(wiring->arena, struct memo, 1);
    memo->may_wait = wiring->request.plan->all_needed;
    VEC_EACH(wire, &wiring->wires)
        memo->may_wait &= !wire->count || wire->from_endpoint >= 0 || wire->to_endpoint >= 0;
    return memo;
}

void outcomes_link_changing(struct outcomes *outcomes, int32_t link, double bytes_per_s)
{
    if (outcomes->sandbox)
        sandbox_set_bandwidth(outcomes->sandbox, link, bytes_per_s);
}

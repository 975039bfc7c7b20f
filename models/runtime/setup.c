/* Builds a run. */
#include "models/runtime/actor.h"
#include "models/runtime/conditions.h"
#include "models/runtime/hooks.h"
#include "models/runtime/messages/buffers.h"

/* A timeline has up to this many windows of link use, and fewer where that would pass the number of cells. */
enum { WINDOWS_MAX = 128, WINDOWS_MIN = 8, WINDOW_CELLS_MAX = 1 << 21 };

enum { CACHED_ACTORS_MAX = 2048 };

/* In all, since a run may stop long before its programs end. */
enum { RECORDS_RESERVED_MAX = 1 << 22 };

static bool map_chips(struct run *run)
{
    int32_t chip_count = run->system->fabric->chip_count;
    run->rank_of_chip = NEW_ARRAY(run->arena, int32_t, chip_count);
    for (int32_t chip = 0; chip < chip_count; chip++)
        run->rank_of_chip[chip] = -1;
    for (int32_t rank = 0; rank < run->job->ranks.count; rank++) {
        int32_t chip = run->job->ranks.items[rank].chip;
        ASSERT(chip >= 0 && chip < chip_count);
        if (run->rank_of_chip[chip] >= 0)
            return FAIL(run->error, "ranks %d and %d are both on chip %d", run->rank_of_chip[chip], rank, chip);
        run->rank_of_chip[chip] = rank;
    }
    return true;
}

/* Only a way round a link between switches can go down a tree and up again, and so fill what no chips could. */
static bool may_reroute_between_switches(const struct run *run, const effect_vec *effects)
{
    const struct fabric *fabric = run->system->fabric;
    VEC_EACH(effect, effects) {
        const struct fabric_link *link = effect->on_link ? &fabric->links.items[effect->disturbance.target] : NULL;
        if (run->options.reroute && link && fabric_link_lower_end(link) >= fabric->chip_count)
            return true;
    }
    return false;
}

static void view_links(struct run *run, const effect_vec *effects, bool all_contended)
{
    const struct fabric *fabric = run->system->fabric;
    struct link_view *view = &run->view;
    if (!view->class_of) {
        int32_t *itself = NEW_ARRAY(run->arena, int32_t, view->count);
        for (int32_t link = 0; link < view->count; link++)
            itself[link] = link;
        view->class_of = view->first_link = itself;
    }
    view->marks = NEW_ARRAY(run->arena, int32_t, view->count);
    bool *contended = NEW_ARRAY(run->arena, bool, view->count);
    for (int32_t index = 0; index < fabric->links.count; index++) {
        const struct fabric_link *link = &fabric->links.items[index];
        contended[view->class_of[index]] |=
            all_contended || !link->never_full || fabric_link_lower_end(link) < fabric->chip_count;
    }
    VEC_EACH(effect, effects)
        if (effect->on_link)
            contended[view->class_of[effect->disturbance.target]] = true;
    view->contended = contended;
    struct link_spec *specs = NEW_ARRAY(run->arena, struct link_spec, view->count);
    for (int32_t link = 0; link < view->count; link++) {
        specs[link] = link_spec_of(fabric, view->first_link[link]);
        view->has_queueing |= specs[link].queueing_ps > 0;
    }
    view->specs = specs;
}

static void create_actors(struct run *run)
{
    const struct job *job = run->job;
    run->actor_of_rank = NEW_ARRAY(run->arena, struct actor *, job->ranks.count);
    run->actors.count = run->actors.capacity = 0;
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        run->actors.capacity += !run->first_rank_like || run->first_rank_like[rank] == rank;
    run->actors.items = NEW_ALIGNED(run->arena, struct actor, run->actors.capacity);
    for (int32_t rank = 0; rank < job->ranks.count; rank++) {
        int32_t first = run->first_rank_like ? run->first_rank_like[rank] : rank;
        if (first != rank) {
            run->actor_of_rank[rank] = run->actor_of_rank[first];
            continue;
        }
        const struct rank *spec = &job->ranks.items[rank];
        struct actor *actor = run->actor_of_rank[rank] = &run->actors.items[run->actors.count++];
        *actor = (struct actor){.run = run,
                                .spec = spec,
                                .rank = rank,
                                .awaited = NOT_WAITING,
                                .cursor = cursor_start(run->arena, run->openings ? run->openings[rank] : spec->program),
                                .places = NEW_ARRAY(run->arena, struct place, spec->memberships.count),
                                .fault_speed = 1,
                                .clock = 1,
                                .speed = 1};
    }
    VEC_EACH(actor, &run->actors)
        actor_make_room(actor);
    run->unfinished = run->actors.count;
}

static void count_ops(struct run *run)
{
    struct map known = {0};
    VEC_EACH(actor, &run->actors)
        run->total_ops += block_count_ops(run->arena, &known, actor->spec->program);
}

/* Only for a run that starts; one that unfolds another copies its records. */
static void reserve_records(struct run *run)
{
    struct map known = {0};
    double most = (double)RECORDS_RESERVED_MAX / run->actors.count;
    VEC_EACH(actor, &run->actors) {
        double count = block_count_ops(run->arena, &known, actor->spec->program);
        actor->result.ops.capacity = (int32_t)MIN(count, most);
        actor->result.ops.items =
            arena_alloc_packed(run->arena, (size_t)actor->result.ops.capacity, sizeof(struct op_record));
    }
}

static int32_t window_count(const struct run *run)
{
    int32_t count = WINDOWS_MAX;
    while (count > WINDOWS_MIN && (int64_t)count * run->system->fabric->links.count > WINDOW_CELLS_MAX)
        count /= 2;
    return run->options.record_timeline ? count : 0;
}

static bool reads_links(const struct run_options *options)
{
    return options->cosimulator && options->cosimulator->reads_links;
}

struct run *run_build(const struct run *model)
{
    struct arena *arena = arena_create_packed(model->parent);
    struct run *run = arena_copy(arena, model, 1, sizeof *model);
    const struct fabric *fabric = run->system->fabric;
    run->arena = arena;
    run->comms = run->early_plans = (struct map){0};
    run->spare_tasks = (__typeof__(run->spare_tasks)){0};
    run->open_tasks = run->match_endpoints = run->issued = 0;
    run->total_ops = 0;
    run->first_rank_like = NULL;
    run->openings = NULL;
    run->probe = NULL;
    run->opening_ended = false;
    run->review_ps = run->shortest_timeout_ps = TIME_NEVER;
    for (int32_t group = 0; group < run->job->groups.count; group++)
        run->shortest_timeout_ps = MIN(run->shortest_timeout_ps, group_timeout_ps(run->job, group));
    if (!map_chips(run))
        return NULL;
    run->view = (struct link_view){.fabric = fabric,
                                   .rank_of_chip = run->rank_of_chip,
                                   .count = fabric->links.count,
                                   .lossless = fabric_is_lossless(fabric),
                                   .route = {.arena = arena}};
    effect_vec effects = conditions_effects(arena, fabric, &run->options);
    run->options.reroute &= effects.count > 0 || run->options.cosimulator;
    if (run->shortcuts)
        run->shortcuts->begin(run, &effects);
    view_links(run, &effects,
               reads_links(&run->options) || may_reroute_between_switches(run, &effects) || run->view.lossless);
    run->engine = engine_create(arena, run->view.lossless ? &lossless_network : &fair_network,
                                meter_create(arena, run->view.count, window_count(run)), run->view.specs);
    run->engine->network->fetch_owners = exchange_fetch_owners;
    create_actors(run);
    if (run->options.on_progress)
        count_ops(run);
    if (run->shortcuts && run->actors.count > CACHED_ACTORS_MAX) {
        run->engine->queue.fetch_ahead = run->shortcuts->fetch_ahead;
        run->engine->network->fetch_owners = run->shortcuts->fetch_owners;
    }
    run->conditions = conditions_create(run, effects);
    return run;
}

struct run *run_start(struct arena *parent, const struct system *system, const struct job *job,
                      const struct run_options *options, struct shortcuts *shortcut_state, struct error *error)
{
    /* Whether a send finds room in a buffer may depend on the order within an instant, which shortcuts do not keep. */
    bool shortcuts = !options->no_shortcuts && !options->send_buffer_bytes && !options->observer &&
                     !options->on_message && !reads_links(options);
    struct run *run = run_build(&(struct run){.parent = parent,
                                              .system = system,
                                              .job = job,
                                              .options = *options,
                                              .error = error,
                                              .shortcuts = shortcuts ? &exact_shortcuts : NULL,
                                              .shortcut_state = shortcut_state,
                                              .jitter_key = hash_text(options->seed, "jitter"),
                                              .watching = true,
                                              .recording = options->record_timeline,
                                              .status = {.watchdog_ps = TIME_NEVER,
                                                         .cosimulator_ps = options->cosimulator ? 0 : TIME_NEVER,
                                                         .stop_rank = -1,
                                                         .stop_link = -1}});
    if (!run)
        return NULL;
    if (run->recording)
        reserve_records(run);
    VEC_EACH(actor, &run->actors)
        actor_advance_soon(actor);
    traffic_start(run);
    return run;
}

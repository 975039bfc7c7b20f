#include "models/runtime/conditions.h"

#include "models/runtime/actor.h"
#include "models/runtime/hooks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The effects that are in force on one chip or link, summed up so that a change takes no longer for there being many.
 */
struct in_force {
    int32_t stops[DISTURB_PAUSE_STORM + 1]; /* by kind, those that leave no speed */
    int32_t slowdowns;
    double mantissa; /* of the slowdowns' product, which may be too small for a double */
    int64_t exponent;
    int64_t stall_ends_ps; /* the latest end of a stall that has begun */
};

struct link_condition {
    struct in_force effects;
    double factor;
    bool faulty;                 /* down by a fault of its own */
    bool stuck;                  /* up, but in a pause storm */
    int64_t down_ps, waiting_ps; /* since when it has been down, and a message has waited; or TIME_NEVER */
};

struct change {
    int64_t time_ps;
    struct effect *effect;
    bool starts;
};

/* When routing learns that a link is down. */
struct notice {
    int64_t time_ps;
    int32_t link;
};

struct conditions {
    struct run *run;
    struct link_condition *links; /* by simulated link */
    struct in_force *on_actor;
    VEC(struct change) changes;
    VEC(struct notice) notices; /* in order of time */
    int32_t next_change, next_notice, links_down, ends_to_come;
    int64_t last_change_ps;
    bool *avoid;
};

static void add_link_effects(struct arena *arena, effect_vec *effects, struct disturbance disturbance, int32_t link)
{
    for (int32_t direction = 0; direction < 2; direction++) {
        disturbance.target = link ^ direction;
        VEC_PUSH(arena, effects, (struct effect){.on_link = true, .disturbance = disturbance});
    }
}

static void add_effects(struct arena *arena, const struct fabric *fabric, effect_vec *effects,
                        struct disturbance disturbance)
{
    if (disturbance.kind == DISTURB_LINK_SPEED) {
        add_link_effects(arena, effects, disturbance, disturbance.target);
        return;
    }
    VEC_PUSH(arena, effects, (struct effect){disturbance.kind == DISTURB_PAUSE_STORM, disturbance});
    if (disturbance.kind != DISTURB_CHIP_DOWN)
        return;
    disturbance.factor = 0;
    for (int32_t i = fabric->first_out[disturbance.target]; i < fabric->first_out[disturbance.target + 1]; i++)
        add_link_effects(arena, effects, disturbance, fabric->out_links[i]);
}

effect_vec conditions_effects(struct arena *arena, const struct fabric *fabric, const struct run_options *options)
{
    effect_vec effects = {0};
    for (int32_t i = 0; i < options->disturbance_count; i++)
        if (options->disturbances[i].from_ps < options->disturbances[i].until_ps)
            add_effects(arena, fabric, &effects, options->disturbances[i]);
    return effects;
}

static double bandwidth_at(const struct run *run, int32_t link, double factor)
{
    double bytes_per_s = (double)run->view.fabric->links.items[run->view.first_link[link]].bytes_per_s * factor;
    return factor > 0 ? MAX(bytes_per_s, 1) : 0;
}

double conditions_bandwidth(const struct conditions *conditions, int32_t link)
{
    return bandwidth_at(conditions->run, link, conditions->links[link].factor);
}

static struct actor *actor_on(const struct run *run, int32_t chip)
{
    int32_t rank = run->rank_of_chip[chip];
    return rank >= 0 && run->actor_of_rank[rank]->rank == rank ? run->actor_of_rank[rank] : NULL;
}

static bool is_simulated(const struct run *run, const struct effect *effect)
{
    int32_t target = effect->disturbance.target;
    return effect->on_link ? run->view.first_link[run->view.class_of[target]] == target : actor_on(run, target) != NULL;
}

static int by_time(const void *a, const void *b)
{
    const struct change *x = a, *y = b;
    if (x->time_ps != y->time_ps)
        return x->time_ps < y->time_ps ? -1 : 1;
    /* Starts come first, so that two outages that touch are one. */
    return x->starts != y->starts ? y->starts - x->starts : (x->effect > y->effect) - (x->effect < y->effect);
}

struct conditions *conditions_create(struct run *run, effect_vec effects)
{
    struct conditions *conditions = NEW(run->arena, struct conditions);
    conditions->run = run;
    conditions->links = NEW_ARRAY(run->arena, struct link_condition, run->view.count);
    conditions->on_actor = NEW_ARRAY(run->arena, struct in_force, run->actors.count);
    for (int32_t link = 0; link < run->view.count; link++) {
        conditions->links[link] = (struct link_condition){.factor = 1, .down_ps = TIME_NEVER, .waiting_ps = TIME_NEVER};
        engine_set_bandwidth(run->engine, link, conditions_bandwidth(conditions, link));
    }
    VEC_EACH(effect, &effects) {
        if (!is_simulated(run, effect))
            continue;
        VEC_PUSH(run->arena, &conditions->changes, (struct change){effect->disturbance.from_ps, effect, true});
        if (effect->disturbance.until_ps != TIME_NEVER)
            VEC_PUSH(run->arena, &conditions->changes, (struct change){effect->disturbance.until_ps, effect, false});
    }
    if (conditions->changes.count)
        qsort(conditions->changes.items, (size_t)conditions->changes.count, sizeof(struct change), by_time);
    return conditions;
}

static int64_t next_change_ps(const struct conditions *conditions)
{
    return conditions->next_change < conditions->changes.count
               ? conditions->changes.items[conditions->next_change].time_ps
               : TIME_NEVER;
}

static int64_t next_notice_ps(const struct conditions *conditions)
{
    return conditions->next_notice < conditions->notices.count
               ? conditions->notices.items[conditions->next_notice].time_ps
               : TIME_NEVER;
}

int64_t conditions_next_ps(const struct conditions *conditions)
{
    return MIN(next_change_ps(conditions), next_notice_ps(conditions));
}

bool conditions_will_ease(const struct conditions *conditions)
{
    return conditions->ends_to_come > 0 || next_notice_ps(conditions) != TIME_NEVER;
}

int64_t conditions_stall_ends_ps(const struct conditions *conditions, const struct actor *actor)
{
    if (!conditions->changes.count)
        return 0;
    return conditions->on_actor[actor - conditions->run->actors.items].stall_ends_ps;
}

int64_t conditions_last_change_ps(const struct conditions *conditions)
{
    return conditions->last_change_ps;
}

bool conditions_any_link_down(const struct conditions *conditions)
{
    return conditions->links_down > 0;
}

static void on_retries_spent(void *object, int64_t link)
{
    struct conditions *conditions = object;
    struct run *run = conditions->run;
    const struct link_condition *state = &conditions->links[link];
    if (run->status.stopped || !state->faulty ||
        time_add(state->waiting_ps, run->options.retry_budget_ps) != run_now(run))
        return;
    run->status.stop_link = run->view.first_link[link];
    run_stop(run, STOP_GAVE_UP);
}

static void set_retry_alarm(struct conditions *conditions, int32_t link)
{
    struct run *run = conditions->run;
    int64_t give_up_ps = time_add(conditions->links[link].waiting_ps, run->options.retry_budget_ps);
    if (conditions->links[link].faulty && run->options.retry_budget_ps > 0 && give_up_ps != TIME_NEVER &&
        give_up_ps >= run_now(run))
        engine_at(run->engine, give_up_ps, (struct event){on_retries_spent, conditions, link});
}

static void start_waiting(struct conditions *conditions, int32_t link)
{
    struct link_condition *state = &conditions->links[link];
    if (state->factor > 0 || state->waiting_ps != TIME_NEVER)
        return;
    state->waiting_ps = run_now(conditions->run);
    set_retry_alarm(conditions, link);
}

void conditions_note_flow(struct conditions *conditions, const struct path *path)
{
    for (int32_t i = 0; conditions->links_down && i < path->contended_count; i++)
        start_waiting(conditions, path->hops[i].link);
}

static bool is_blocked(const struct conditions *conditions, int32_t link)
{
    const struct engine *engine = conditions->run->engine;
    for (int32_t i = 0; conditions->links[link].factor == 0 && i < engine_flow_count(engine, link); i++)
        if (!engine->network->model->is_due(engine_flow(engine, link, i), run_now(conditions->run)))
            return true;
    return false;
}

static void set_avoided(struct conditions *conditions, int32_t link, bool avoided)
{
    struct run *run = conditions->run;
    if (!conditions->avoid)
        run->view.avoid = conditions->avoid = NEW_ARRAY(run->arena, bool, run->view.count);
    if (conditions->avoid[link] == avoided)
        return;
    if (run->shortcuts)
        run->shortcuts->link_changing(run, link, conditions_bandwidth(conditions, link));
    conditions->avoid[link] = avoided;
    run->view.route_epoch++;
    run->view.rerouted_ps = run_now(run);
}

static int by_message_and_path(const void *a, const void *b)
{
    const struct flow *x = *(struct flow *const *)a, *y = *(struct flow *const *)b;
    int64_t x_ps = ((const struct in_flight *)x->message)->start_ps;
    int64_t y_ps = ((const struct in_flight *)y->message)->start_ps;
    if (x_ps != y_ps)
        return x_ps < y_ps ? -1 : 1;
    int order = flow_order(x, y);
    return order ? order : (x->bytes > y->bytes) - (x->bytes < y->bytes);
}

/* With queues the order matters, and that of the link's flows follows from the order within earlier instants. */
static void move_flows(struct conditions *conditions, int32_t link)
{
    const struct engine *engine = conditions->run->engine;
    int32_t count = engine_flow_count(engine, link);
    struct flow **flows = NEW_ARRAY(conditions->run->arena, struct flow *, count);
    for (int32_t i = 0; i < count; i++)
        flows[i] = engine_flow(engine, link, i);
    if (network_has_queues(engine->network))
        qsort(flows, (size_t)count, sizeof *flows, by_message_and_path);
    for (int32_t i = 0; i < count; i++)
        if (!engine->network->model->is_due(flows[i], run_now(conditions->run)))
            exchange_reroute_flow(flows[i]);
    arena_free(flows);
}

/* A notice lapses if its link has come back since. */
static bool notice_holds(const struct conditions *conditions, const struct notice *notice)
{
    return time_add(conditions->links[notice->link].down_ps, conditions->run->options.reroute_after_ps) ==
           notice->time_ps;
}

/* Routes change before the job acts in an instant, or a message's route would depend on the order of the instant's
 * events. Links that went down together are all avoided before any flow moves. */
static void reroute_noticed(struct conditions *conditions)
{
    int32_t first = conditions->next_notice;
    while (next_notice_ps(conditions) <= run_now(conditions->run)) {
        const struct notice *notice = &conditions->notices.items[conditions->next_notice++];
        if (notice_holds(conditions, notice))
            set_avoided(conditions, notice->link, true);
    }
    bool moved = false;
    for (int32_t index = first; index < conditions->next_notice; index++) {
        const struct notice *notice = &conditions->notices.items[index];
        if (notice_holds(conditions, notice) && is_blocked(conditions, notice->link)) {
            move_flows(conditions, notice->link);
            moved = true;
        }
    }
    for (int32_t link = 0; moved && link < conditions->run->view.count; link++)
        if (!is_blocked(conditions, link))
            conditions->links[link].waiting_ps = TIME_NEVER;
}

static void switch_effect(struct in_force *effects, const struct disturbance *fault, bool starts)
{
    if (fault->kind == DISTURB_STALL && starts)
        effects->stall_ends_ps = MAX(effects->stall_ends_ps, fault->until_ps);
    if (fault->kind == DISTURB_STALL || fault->kind == DISTURB_CHIP_DOWN || fault->factor == 0) {
        effects->stops[fault->kind] += starts ? 1 : -1;
        return;
    }
    if (effects->slowdowns == 0) {
        effects->mantissa = 1;
        effects->exponent = 0;
    }
    int exponent;
    effects->mantissa =
        frexp(starts ? effects->mantissa * fault->factor : effects->mantissa / fault->factor, &exponent);
    effects->exponent += exponent;
    effects->slowdowns += starts ? 1 : -1;
}

/* Slowdowns alone never make a standstill. */
static double speed_left(const struct in_force *effects)
{
    return effects->slowdowns ? ldexp(effects->mantissa, (int)MAX(effects->exponent, DBL_MIN_EXP)) : 1;
}

static void update_link(struct conditions *conditions, int32_t link)
{
    struct run *run = conditions->run;
    struct link_condition *state = &conditions->links[link];
    state->faulty = state->effects.stops[DISTURB_LINK_SPEED] > 0;
    double factor = state->faulty || state->effects.stops[DISTURB_CHIP_DOWN] ? 0 : speed_left(&state->effects);
    bool stuck = factor > 0 && state->effects.stops[DISTURB_PAUSE_STORM];
    factor = stuck ? 0 : factor;
    if (factor == state->factor && stuck == state->stuck)
        return;
    if (run->shortcuts)
        run->shortcuts->link_changing(run, link, bandwidth_at(run, link, factor));
    engine_meter(run->engine, run_now(run), link);
    conditions->links_down += (factor == 0) - (state->factor == 0);
    state->factor = factor;
    state->stuck = stuck;
    if (run->view.specs[link].pause_bytes)
        run->engine->network->model->set_stuck(run->engine->network, link, stuck);
    state->down_ps = factor == 0 && !stuck ? run_now(run) : TIME_NEVER;
    state->waiting_ps = TIME_NEVER;
    engine_set_bandwidth(run->engine, link, conditions_bandwidth(conditions, link));
    if (is_blocked(conditions, link))
        start_waiting(conditions, link);
    int64_t noticed_ps = time_add(state->down_ps, run->options.reroute_after_ps);
    if (run->options.reroute && noticed_ps != TIME_NEVER)
        VEC_PUSH(run->arena, &conditions->notices, (struct notice){noticed_ps, link});
    else if (conditions->avoid)
        set_avoided(conditions, link, false);
}

static void update_actor(struct actor *actor, const struct in_force *effects)
{
    bool was_down = actor->down;
    actor->fault_speed = effects->stops[DISTURB_CHIP_SPEED] ? 0 : speed_left(effects);
    actor->stalled = effects->stops[DISTURB_STALL] > 0;
    actor->down = effects->stops[DISTURB_CHIP_DOWN] > 0;
    if (actor->down && !was_down)
        actor->down_ps = run_now(actor->run);
    if (was_down && !actor->down) /* its watchdog is back */
        actor->run->status.watchdog_ps = run_now(actor->run);
    actor_condition_changed(actor);
}

static void count_end(struct conditions *conditions, const struct effect *effect, bool starts)
{
    if (effect->disturbance.until_ps != TIME_NEVER)
        conditions->ends_to_come += starts ? 1 : -1;
}

static void apply_change(struct conditions *conditions, const struct effect *effect, bool starts)
{
    struct run *run = conditions->run;
    const struct disturbance *fault = &effect->disturbance;
    count_end(conditions, effect, starts);
    conditions->last_change_ps = run_now(run);
    if (effect->on_link) {
        int32_t link = run->view.class_of[fault->target];
        switch_effect(&conditions->links[link].effects, fault, starts);
        update_link(conditions, link);
    } else {
        struct actor *actor = actor_on(run, fault->target);
        struct in_force *effects = &conditions->on_actor[actor - run->actors.items];
        switch_effect(effects, fault, starts);
        update_actor(actor, effects);
    }
}

void conditions_carry_over(struct conditions *conditions, const struct conditions *old)
{
    struct run *run = conditions->run;
    const struct conditions fresh = *conditions;
    *conditions = *old;
    conditions->run = run;
    conditions->links = fresh.links;
    conditions->on_actor = fresh.on_actor;
    conditions->changes = fresh.changes;
    conditions->next_change = conditions->links_down = conditions->ends_to_come = 0; /* counted again below */
    ASSERT(!old->avoid && !old->notices.count);                                      /* no fold allows for a detour */
    while (next_change_ps(conditions) <= run_now(run)) {
        const struct change *change = &conditions->changes.items[conditions->next_change++];
        count_end(conditions, change->effect, change->starts);
    }
    VEC_EACH(actor, &run->actors)
        conditions->on_actor[actor - run->actors.items] =
            old->on_actor[old->run->actor_of_rank[actor->rank] - old->run->actors.items];
    for (int32_t link = 0; link < run->view.count; link++) {
        struct link_condition *state = &conditions->links[link];
        *state = old->links[old->run->view.class_of[run->view.first_link[link]]];
        conditions->links_down += state->factor == 0;
        if (state->factor != 1)
            engine_set_bandwidth(run->engine, link, conditions_bandwidth(conditions, link));
        set_retry_alarm(conditions, link);
    }
}

void conditions_apply(struct conditions *conditions)
{
    while (next_change_ps(conditions) <= run_now(conditions->run)) {
        const struct change *change = &conditions->changes.items[conditions->next_change++];
        apply_change(conditions, change->effect, change->starts);
    }
    reroute_noticed(conditions);
}

void conditions_kill_chip(struct conditions *conditions, int32_t chip)
{
    struct run *run = conditions->run;
    effect_vec effects = {0};
    add_effects(run->arena, run->view.fabric, &effects,
                (struct disturbance){DISTURB_CHIP_DOWN, chip, 0, run_now(run), TIME_NEVER});
    VEC_EACH(effect, &effects)
        if (is_simulated(run, effect))
            apply_change(conditions, effect, true);
}

bool conditions_blocked_link(const struct conditions *conditions, int32_t link, struct blocked_link *blocked)
{
    const struct link_condition *state = &conditions->links[link];
    *blocked = (struct blocked_link){.link = link,
                                     .by_dead_chip = !state->faulty && !state->stuck,
                                     .by_pause_storm = state->stuck,
                                     .since_ps = state->waiting_ps};
    return is_blocked(conditions, link);
}

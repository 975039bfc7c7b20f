#include "models/recovery/campaign/hooks.h"

#include "base/ranks.h"
#include "models/recovery/campaign/journal.h"

#include "models/recovery/campaign/services.h"

#include <math.h>

static void print(void *context, const char *text)
{
    const struct job_state *job = context;
    journal_note(job->repeat, "script", journal_job(job), "%s", text);
}

static void fail(struct job_state *job)
{
    job->repeat->failed = true;
    error_prefix(&job->repeat->error,
                 "recovery.policy, %s into replica %d: ", format_seconds(ns_to_s(job->progress.now_ns)).text,
                 job->repeat->index);
}

void hooks_open(struct job_state *job)
{
    const struct recovery *recovery = job->setup->recovery;
    uint64_t seed =
        hash_mix(hash_text(hash_mix(0, job->setup->experiment->seed), "policy"), (uint64_t)job->repeat->index);
    job->scripts = NEW_ARRAY(job->arena, struct script, recovery->policies.count);
    for (int32_t i = 0; i < recovery->policies.count && !job->repeat->failed; i++) {
        const struct policy *policy = &recovery->policies.items[i];
        struct interpreter_options options = {policy->name,  policy->source, hash_mix(seed, (uint64_t)i), job, print,
                                              service_names, services_serve};
        if (policy->id == POLICY_SCRIPT && !script_open(job->arena, &job->scripts[i], &options, &job->repeat->error))
            fail(job);
        job->scripts[i].tick_ns = job->scripts[i].has[HOOK_ON_TICK] ? 0 : NS_NEVER;
        job->tick_ns = MIN(job->tick_ns, job->scripts[i].tick_ns);
    }
}

void hooks_close(struct job_state *job)
{
    for (int32_t i = 0; job->scripts && i < job->setup->recovery->policies.count; i++)
        interpreter_close(job->scripts[i].interpreter);
}

static double present_speed(const struct job_state *job)
{
    bool runs = job->phase == JOB_UP && job->verdict.runs;
    return runs ? (double)job->setup->healthy_ps / (double)job->verdict.time_ps : 0;
}

static void put_numbers(struct value *list, const int32_vec *numbers)
{
    VEC_EACH(number, numbers)
        value_put_number(list, NULL, *number);
}

static void put_symptom(const struct job_state *job, struct value *symptom)
{
    value_put_text(symptom, "kind", symptom_kind(job));
    value_put_number(symptom, "age_s", job->phase == JOB_UP ? 0 : ns_to_s(job->progress.now_ns - job->since_ns));
    int32_vec chips = symptom_chips(symptom->arena, job), nodes = symptom_nodes(symptom->arena, job);
    ranks_put_list(symptom, "chips", &chips);
    ranks_put_list(symptom, "nodes", &nodes);
    int32_t links = 0;
    VEC_EACH(cause, &job->causes)
        links += incident_link_count(*cause);
    value_put_number(symptom, "links", links);
}

static void put_job(const struct job_state *job, struct value *fields)
{
    const struct setup *setup = job->setup;
    const struct job_progress *progress = &job->progress;
    value_put_number(fields, "time_s", ns_to_s(progress->now_ns));
    value_put_number(fields, "duration_s", setup->duration_ns == NS_NEVER ? INFINITY : ns_to_s(setup->duration_ns));
    value_put_number(fields, "work_s", ns_to_s(progress->spent_ns[SPENT_USEFUL]));
    value_put_number(fields, "unsaved_s", ns_to_s(progress->spent_ns[SPENT_USEFUL] - progress->saved_ns));
    value_put_number(fields, "speed", present_speed(job));
    value_put_number(fields, "step_s", time_to_s(setup->healthy_ps) / MAX(1, setup->experiment->workload.steps));
    value_put_number(fields, "checkpoint_cost_s", ns_to_s(progress->rule.cost_ns));
    value_put_number(fields, "restart_s", setup_usual_restart_s(setup));
    value_put_number(fields, "interruptions", (double)job->totals.interruptions);
    value_put_number(fields, "replicas", setup->home->replica_count - job->rank_map->dropped.count);
    value_put_number(fields, "full_replicas", setup->home->replica_count);
    value_put_text(fields, "name", journal_job(job));
    value_put_number(fields, "chips", setup->home->system->fabric->chip_count);
    value_put_number(fields, "chips_per_node", setup->home->system->chips_per_node);
    value_put_number(fields, "ranks", setup->home->rank_count);
    value_put_number(fields, "tp", setup->home->tp);
    value_put_number(fields, "pp", setup->home->pp);
    value_put_number(fields, "dp", variants_base(speeds_variants(setup->speeds))->dp);
    const int32_t *unfit = job->health->unfit, per_node = setup->home->system->chips_per_node;
    value_put_number(fields, "spare_chips", rank_map_free(fields->arena, job->rank_map, 1, true, unfit).count);
    value_put_number(fields, "spare_nodes", rank_map_free(fields->arena, job->rank_map, per_node, true, unfit).count);
}

static void ask_script(struct job_state *job, const struct script *script, enum hook hook, struct answer *answer)
{
    struct arena *scratch = arena_create(job->arena);
    struct value *arguments = value_create(scratch, VALUE_LIST);
    if (hook == HOOK_ON_FAILURE || hook == HOOK_ON_SLOW)
        put_symptom(job, value_put_map(arguments, NULL));
    if (hook == HOOK_ON_DIAGNOSIS)
        put_numbers(value_put_list(arguments, NULL), &job->tested);
    put_job(job, value_put_map(arguments, NULL));
    if (!script_ask(script, hook, arguments, answer, &job->repeat->error))
        fail(job);
    arena_destroy(scratch);
}

struct answer hooks_ask(struct job_state *job, enum hook hook)
{
    const struct recovery *recovery = job->setup->recovery;
    struct answer answer = {.regrow = true, .again_s = INFINITY, .every_s = NAN};
    bool built_in = hook == HOOK_ON_FAILURE || (hook == HOOK_ON_SLOW && present_speed(job) < recovery->evict_below);
    if (built_in && !recovery->policies.count)
        actions_add(&answer.actions, POLICY_NONE);
    for (int32_t i = 0; i < recovery->policies.count && !job->repeat->failed; i++) {
        enum policy_id id = recovery->policies.items[i].id;
        if (id != POLICY_SCRIPT && built_in)
            actions_add(&answer.actions, id);
        else if (job->scripts[i].has[hook])
            ask_script(job, &job->scripts[i], hook, &answer);
    }
    return answer;
}

void hooks_tick(struct job_state *job)
{
    int64_t now_ns = job->progress.now_ns;
    job->tick_ns = NS_NEVER;
    for (int32_t i = 0; i < job->setup->recovery->policies.count && !job->repeat->failed; i++) {
        struct script *script = &job->scripts[i];
        if (script->tick_ns <= now_ns) {
            struct answer answer = {.again_s = INFINITY};
            ask_script(job, script, HOOK_ON_TICK, &answer);
            script->tick_ns = ns_add(now_ns, ns_from_s(answer.again_s));
        }
        job->tick_ns = MIN(job->tick_ns, script->tick_ns);
    }
}

/* A cooling fault of a whole rack or loop is no node's. */
static bool is_on_node(const struct incident *incident, const struct system *system, int32_t node)
{
    int32_t size = system->chips_per_node;
    for (int32_t i = 0; i < incident_link_count(incident); i++) {
        const struct fabric_link *link = &system->fabric->links.items[incident->fault->links.items[i]];
        if (incident->fault->target != DOMAIN_SWITCH && fabric_link_lower_end(link) < system->fabric->chip_count &&
            fabric_link_lower_end(link) / size == node)
            return true;
    }
    return incident->fault && incident->first_chip < (node + 1) * size && incident->end_chip > node * size &&
           (incident->effect != EFFECT_HIDDEN || incident->end_chip - incident->first_chip <= size);
}

void hooks_end_test(struct job_state *job)
{
    struct repeat *repeat = job->repeat;
    struct arena *scratch = arena_create(job->arena);
    incident_refs active = job->health->active;
    int32_vec faulty = {0};
    VEC_UNSHARE(scratch, &active);
    VEC_EACH(item, &active) {
        const struct incident *incident = *item;
        int32_t before = faulty.count;
        if (repeat_random(repeat, "diagnostic", hash_mix((uint64_t)repeat->now_ns, (uint64_t)incident->order)) >=
            job->coverage)
            continue;
        VEC_EACH(node, &job->tested)
            if (is_on_node(incident, job->health->system, *node))
                VEC_PUSH(scratch, &faulty, *node);
        if (faulty.count > before && incident->effect == EFFECT_CHIPS_CORRUPT)
            repeat_end_incident(repeat, incident);
    }
    ranks_sort(&faulty);
    journal_note(repeat, "diagnostic", journal_job(job), "%d of %d nodes are faulty", faulty.count, job->tested.count);
    job->tested.count = 0;
    VEC_EACH(node, &faulty)
        VEC_PUSH(job->arena, &job->tested, *node);
    arena_destroy(scratch);
    job->asked &= job->phase != JOB_DOWN;
    hooks_ask(job, HOOK_ON_DIAGNOSIS);
}

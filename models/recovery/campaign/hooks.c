#include "models/recovery/campaign/hooks.h"

#include "models/recovery/campaign/journal.h"

#include <math.h>

static void print(void *context, const char *text)
{
    journal_note(context, "script", "job", "%s", text);
}

static void fail(struct repeat *repeat)
{
    repeat->failed = true;
    error_prefix(&repeat->error,
                 "recovery.policy, %s into replica %d: ", format_seconds(ns_to_s(repeat->progress.now_ns)).text,
                 repeat->index);
}

void hooks_open(struct repeat *repeat)
{
    const struct recovery *recovery = repeat->setup->recovery;
    uint64_t seed =
        hash_mix(hash_text(hash_mix(0, repeat->setup->experiment->seed), "policy"), (uint64_t)repeat->index);
    repeat->scripts = NEW_ARRAY(repeat->arena, struct script, recovery->policies.count);
    for (int32_t i = 0; i < recovery->policies.count && !repeat->failed; i++) {
        const struct policy *policy = &recovery->policies.items[i];
        struct interpreter_options options = {policy->name, policy->source, hash_mix(seed, (uint64_t)i), repeat, print};
        if (policy->id == POLICY_SCRIPT && !script_open(repeat->arena, &repeat->scripts[i], &options, &repeat->error))
            fail(repeat);
    }
}

void hooks_close(struct repeat *repeat)
{
    for (int32_t i = 0; repeat->scripts && i < repeat->setup->recovery->policies.count; i++)
        interpreter_close(repeat->scripts[i].interpreter);
}

static double present_speed(const struct repeat *repeat)
{
    bool runs = repeat->phase == JOB_UP && repeat->verdict.runs;
    return runs ? (double)repeat->setup->healthy_ps / (double)repeat->verdict.time_ps : 0;
}

static void put_symptom(const struct repeat *repeat, struct value *symptom)
{
    value_put_text(symptom, "kind", symptom_kind(repeat));
    value_put_number(symptom, "age_s",
                     repeat->phase == JOB_UP ? 0 : ns_to_s(repeat->progress.now_ns - repeat->since_ns));
    struct value *chips = value_put_list(symptom, "chips"), *nodes = value_put_list(symptom, "nodes");
    int32_vec suspects = symptom_chips(symptom->arena, repeat);
    int32_t last_node = -1, links = 0;
    VEC_EACH(chip, &suspects) {
        int32_t node = *chip / repeat->health->system->chips_per_node;
        value_put_number(chips, NULL, *chip);
        if (node != last_node)
            value_put_number(nodes, NULL, node);
        last_node = node;
    }
    VEC_EACH(cause, &repeat->causes)
        links += incident_link_count(*cause);
    value_put_number(symptom, "links", links);
}

static void put_job(const struct repeat *repeat, struct value *job)
{
    const struct setup *setup = repeat->setup;
    const struct job_progress *progress = &repeat->progress;
    value_put_number(job, "time_s", ns_to_s(progress->now_ns));
    value_put_number(job, "duration_s", setup->duration_ns == NS_NEVER ? INFINITY : ns_to_s(setup->duration_ns));
    value_put_number(job, "work_s", ns_to_s(progress->spent_ns[SPENT_USEFUL]));
    value_put_number(job, "unsaved_s", ns_to_s(progress->spent_ns[SPENT_USEFUL] - progress->saved_ns));
    value_put_number(job, "speed", present_speed(repeat));
    value_put_number(job, "step_s", time_to_s(setup->healthy_ps) / MAX(1, setup->experiment->workload.steps));
    value_put_number(job, "checkpoint_cost_s", ns_to_s(progress->rule.cost_ns));
    value_put_number(job, "restart_s", setup_usual_restart_s(setup));
    value_put_number(job, "interruptions", (double)repeat->totals.interruptions);
    value_put_number(job, "replicas", setup->home->replica_count - repeat->rank_map->dropped.count);
    value_put_number(job, "full_replicas", setup->home->replica_count);
    const int32_t *unfit = repeat->health->unfit, per_node = setup->home->system->chips_per_node;
    value_put_number(job, "spare_chips", rank_map_free(job->arena, repeat->rank_map, 1, true, unfit).count);
    value_put_number(job, "spare_nodes", rank_map_free(job->arena, repeat->rank_map, per_node, true, unfit).count);
}

static void ask_script(struct repeat *repeat, const struct script *script, enum hook hook, struct answer *answer)
{
    struct arena *scratch = arena_create(repeat->arena);
    struct value *arguments = value_create(scratch, VALUE_LIST);
    if (hook == HOOK_ON_FAILURE || hook == HOOK_ON_SLOW)
        put_symptom(repeat, value_put_map(arguments, NULL));
    put_job(repeat, value_put_map(arguments, NULL));
    if (!script_ask(script, hook, arguments, answer, &repeat->error))
        fail(repeat);
    arena_destroy(scratch);
}

struct answer hooks_ask(struct repeat *repeat, enum hook hook)
{
    const struct recovery *recovery = repeat->setup->recovery;
    struct answer answer = {.regrow = true, .again_s = INFINITY, .every_s = NAN};
    bool built_in = hook == HOOK_ON_FAILURE || (hook == HOOK_ON_SLOW && present_speed(repeat) < recovery->evict_below);
    if (built_in && !recovery->policies.count)
        actions_add(&answer.actions, POLICY_NONE);
    for (int32_t i = 0; i < recovery->policies.count && !repeat->failed; i++) {
        enum policy_id id = recovery->policies.items[i].id;
        if (id != POLICY_SCRIPT && built_in)
            actions_add(&answer.actions, id);
        else if (repeat->scripts[i].has[hook])
            ask_script(repeat, &repeat->scripts[i], hook, &answer);
    }
    return answer;
}

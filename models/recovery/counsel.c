#include "models/recovery/counsel.h"

#include "models/recovery/journal.h"

#include <math.h>

static void print(void *context, const char *text)
{
    journal_note(context, "script", "job", "%s", text);
}

static void fail(struct replica *replica)
{
    replica->failed = true;
    error_prefix(&replica->error,
                 "recovery.policy, %s into replica %d: ", format_seconds(ns_to_s(replica->progress.now_ns)).text,
                 replica->index);
}

void counsel_open(struct replica *replica)
{
    const struct recovery *recovery = replica->ground->recovery;
    uint64_t seed =
        hash_mix(hash_text(hash_mix(0, replica->ground->experiment->seed), "policy"), (uint64_t)replica->index);
    replica->scripts = NEW_ARRAY(replica->arena, struct script, recovery->policies.count);
    for (int32_t i = 0; i < recovery->policies.count && !replica->failed; i++) {
        const struct policy *policy = &recovery->policies.items[i];
        struct interpreter_options options = {policy->name, policy->source, hash_mix(seed, (uint64_t)i), replica,
                                              print};
        if (policy->kind == POLICY_SCRIPT &&
            !script_open(replica->arena, &replica->scripts[i], &options, &replica->error))
            fail(replica);
    }
}

void counsel_close(struct replica *replica)
{
    for (int32_t i = 0; replica->scripts && i < replica->ground->recovery->policies.count; i++)
        interpreter_close(replica->scripts[i].interpreter);
}

static double present_speed(const struct replica *replica)
{
    bool runs = replica->phase == JOB_UP && replica->verdict.runs;
    return runs ? (double)replica->ground->healthy_ps / (double)replica->verdict.time_ps : 0;
}

static void put_symptom(const struct replica *replica, struct value *symptom)
{
    value_put_text(symptom, "kind", symptom_kind(replica));
    value_put_number(symptom, "age_s",
                     replica->phase == JOB_UP ? 0 : ns_to_s(replica->progress.now_ns - replica->since_ns));
    struct value *chips = value_put_list(symptom, "chips"), *nodes = value_put_list(symptom, "nodes");
    int32_vec suspects = symptom_chips(symptom->arena, replica);
    int32_t last_node = -1, links = 0;
    VEC_EACH(chip, &suspects) {
        int32_t node = *chip / replica->health->system->chips_per_node;
        value_put_number(chips, NULL, *chip);
        if (node != last_node)
            value_put_number(nodes, NULL, node);
        last_node = node;
    }
    VEC_EACH(cause, &replica->causes)
        links += incident_link_count(*cause);
    value_put_number(symptom, "links", links);
}

static void put_job(const struct replica *replica, struct value *job)
{
    const struct ground *ground = replica->ground;
    const struct job_progress *progress = &replica->progress;
    value_put_number(job, "time_s", ns_to_s(progress->now_ns));
    value_put_number(job, "duration_s", ground->duration_ns == NS_NEVER ? INFINITY : ns_to_s(ground->duration_ns));
    value_put_number(job, "work_s", ns_to_s(progress->spent_ns[SPENT_USEFUL]));
    value_put_number(job, "unsaved_s", ns_to_s(progress->spent_ns[SPENT_USEFUL] - progress->saved_ns));
    value_put_number(job, "speed", present_speed(replica));
    value_put_number(job, "step_s", time_to_s(ground->healthy_ps) / MAX(1, ground->experiment->workload.steps));
    value_put_number(job, "checkpoint_cost_s", ns_to_s(progress->rule.cost_ns));
    value_put_number(job, "restart_s", ground_usual_restart_s(ground));
    value_put_number(job, "interruptions", (double)replica->tally.interruptions);
    value_put_number(job, "replicas", ground->home->replica_count - replica->seating->dropped.count);
    value_put_number(job, "full_replicas", ground->home->replica_count);
    const int32_t *unfit = replica->health->unfit, per_node = ground->home->system->chips_per_node;
    value_put_number(job, "spare_chips", seating_free(job->arena, replica->seating, 1, true, unfit).count);
    value_put_number(job, "spare_nodes", seating_free(job->arena, replica->seating, per_node, true, unfit).count);
}

static void ask_script(struct replica *replica, const struct script *script, enum hook hook, struct answer *answer)
{
    struct arena *scratch = arena_create(replica->arena);
    struct value *arguments = value_create(scratch, VALUE_LIST);
    if (hook == HOOK_ON_FAILURE || hook == HOOK_ON_SLOW)
        put_symptom(replica, value_put_map(arguments, NULL));
    put_job(replica, value_put_map(arguments, NULL));
    if (!script_ask(script, hook, arguments, answer, &replica->error))
        fail(replica);
    arena_destroy(scratch);
}

struct answer counsel_ask(struct replica *replica, enum hook hook)
{
    const struct recovery *recovery = replica->ground->recovery;
    struct answer answer = {.regrow = true, .again_s = INFINITY, .every_s = NAN};
    bool built_in = hook == HOOK_ON_FAILURE || (hook == HOOK_ON_SLOW && present_speed(replica) < recovery->evict_below);
    if (built_in && !recovery->policies.count)
        actions_add(&answer.actions, POLICY_NONE);
    for (int32_t i = 0; i < recovery->policies.count && !replica->failed; i++) {
        enum policy_kind kind = recovery->policies.items[i].kind;
        if (kind != POLICY_SCRIPT && built_in)
            actions_add(&answer.actions, kind);
        else if (replica->scripts[i].has[hook])
            ask_script(replica, &replica->scripts[i], hook, &answer);
    }
    return answer;
}

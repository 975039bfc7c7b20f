#include "models/recovery/campaign/restart.h"

#include "base/ranks.h"
#include "models/recovery/campaign/journal.h"

bool restart_copies_state(const struct job_state *job)
{
    const struct actions *actions = &job->reconfig.actions;
    bool copies = job->setup->copies_state;
    for (int32_t i = 0; i < actions->count; i++)
        copies |= job->setup->has_copies && !job->setup->recovery->of[actions->ids[i]].rollback;
    return copies;
}

void restart_relaunch_failed(struct job_state *job)
{
    const struct actions *actions = &job->reconfig.actions;
    int32_t first = 0;
    while (first < actions->count && policy_kinds[actions->ids[first]]->live)
        first++;
    if (first == actions->count || !policy_kinds[actions->ids[first]]->elastic || !restart_copies_state(job) ||
        job->waited)
        return;
    VEC_EACH(item, &job->causes) {
        const struct incident *cause = *item;
        int64_t ready_ns = incidents_include(&job->health->active, cause) ? cause->end_ns : job->progress.now_ns;
        if ((cause->effect == EFFECT_CHIPS_DOWN || cause->effect == EFFECT_CHIPS_STALLED) &&
            incidents_insert(job->arena, &job->relaunched, cause))
            repeat_hold(job->repeat, cause->first_chip, cause->end_chip,
                        ns_add(ready_ns, setup_restart_ns(job->setup, POLICY_RESTART, SOURCE_PEERS)), cause);
    }
}

struct phrase restart_speed(const struct job_state *job)
{
    return phrase_printf("at %.4g%% of full speed",
                         100 * (double)job->setup->healthy_ps / (double)job->reconfig.verdict.time_ps);
}

static void note_restart(struct job_state *job, int64_t lost_ns)
{
    for (enum policy_id id = 0; id < POLICY_COUNT; id++) {
        struct phrase detail;
        const char *kind = reconfig_report(&job->reconfig, id, &detail);
        if (kind && job->reconfig.took[id])
            journal_symptom(job, kind, detail.text);
        else if (kind)
            journal_note(job->repeat, kind, journal_job(job), "%s", detail.text);
    }
    journal_note(job->repeat, "restart", journal_job(job), "%s of work lost; resumes in %s %s",
                 format_seconds(ns_to_s(lost_ns)).text, format_seconds(ns_to_s(job->restart_left_ns)).text,
                 restart_speed(job).text);
}

/* Whether each part of the state is still on some rank that the outage has spared. */
static bool peers_hold_state(const struct job_state *job)
{
    const struct home *home = job->setup->home;
    const struct rank_map *rank_map = job->rank_map;
    if (!restart_copies_state(job) || job->waited || job->clean_ns != NS_NEVER ||
        (job->restart_left_ns > 0 && job->source != SOURCE_PEERS))
        return false;
    struct arena *scratch = arena_create(job->arena);
    int32_vec lost = {0};
    VEC_EACH(cause, &job->causes)
        if (incident_cuts(*cause) || (*cause)->effect == EFFECT_CHIPS_STALLED)
            incident_suspects(scratch, *cause, rank_map, &lost);
    ranks_sort(&lost);
    bool whole = true;
    for (int32_t place = 0; whole && place < home->replica_ranks; place++) {
        whole = false;
        for (int32_t peer = 0; !whole && peer < home->replica_count; peer++)
            whole = !rank_map->is_dropped[peer] && !rank_map->absent_by[home_replica_ranks(home, peer)[place]] &&
                    !ranks_contain(&lost, rank_map->chip_of_rank[home_replica_ranks(home, peer)[place]]);
    }
    arena_destroy(scratch);
    return whole;
}

enum state_source restart_source(const struct job_state *job)
{
    if (peers_hold_state(job))
        return SOURCE_PEERS;
    bool in_memory = job->setup->checkpoint_source == SOURCE_HOSTS && !job->memory_lost && job->clean_ns == NS_NEVER;
    return in_memory && !(job->restart_left_ns > 0 && job->source == SOURCE_STORAGE) ? SOURCE_HOSTS : SOURCE_STORAGE;
}

/* That of the slowest of the policies that have a part in it. Going back to a checkpoint stops every process. */
static int64_t restart_ns(const struct job_state *job, enum state_source source, bool loads)
{
    enum state_source loaded = loads ? source : SOURCE_PEERS;
    int64_t longest_ns = -1;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++) {
        const struct policy_kind *kind = policy_kinds[id];
        if (kind->live || !reconfig_report(&job->reconfig, id, &(struct phrase){0}))
            continue;
        longest_ns =
            MAX(longest_ns,
                setup_restart_ns(job->setup, kind->elastic && source != SOURCE_PEERS ? POLICY_RESTART : id, loaded));
        longest_ns = MAX(longest_ns, kind->elastic ? job->restart_left_ns : 0);
    }
    return longest_ns >= 0 ? longest_ns : setup_restart_ns(job->setup, POLICY_RESTART, loaded);
}

/* Whether some rank will run on a chip that does not have its state. */
static bool needs_copy(const struct job_state *job)
{
    const struct rank_map *before = job->rank_map, *after = job->reconfig.rank_map;
    bool needed = true;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        needed &= !(job->reconfig.took[id] && policy_kinds[id]->drops_replicas);
    VEC_EACH(dropped, &before->dropped)
        needed |= !after->is_dropped[*dropped];
    VEC_EACH(rank, &before->absent)
        needed |= !after->absent_by[*rank];
    VEC_EACH(rank, &after->moved)
        needed |= before->chip_of_rank[*rank] != after->chip_of_rank[*rank];
    return needed;
}

void restart_job(struct job_state *job)
{
    const struct setup *setup = job->setup;
    enum state_source source = job->source = restart_source(job);
    int64_t lost_ns = job_roll_back(job, source == SOURCE_PEERS);
    bool loads = job->progress.saved_ns > 0;
    job->restart_left_ns = restart_ns(job, source, loads);
    if (source == SOURCE_PEERS && needs_copy(job))
        job->restart_left_ns += setup->load_ns[SOURCE_PEERS];
    for (int32_t i = 0; setup->delays_ns && source == SOURCE_STORAGE && loads && i < job->repeat->jobs.count; i++)
        job->repeat->jobs.items[i]->delay_left_ns +=
            job->repeat->jobs.items[i]->phase == JOB_UP ? setup->delays_ns[i] : 0;
    note_restart(job, lost_ns);
    rank_map_copy(job->rank_map, job->reconfig.rank_map);
    job->totals.restarts++;
    job->repeat->changed |= job->repeat->jobs.count > 1; /* it may have left chips that another waits for */
}

bool restart_pays(const struct job_state *job, int64_t time_ps)
{
    const struct setup *setup = job->setup;
    const struct job_progress *progress = &job->progress;
    int64_t left_ns = MIN(setup->duration_ns - progress->now_ns, setup->goal_ns - progress->spent_ns[SPENT_USEFUL]);
    double cost_s =
        ns_to_s(restart_ns(job, restart_copies_state(job) ? SOURCE_PEERS : setup->checkpoint_source, true)) +
        ns_to_s(restart_copies_state(job) ? setup->load_ns[SOURCE_PEERS]
                                          : progress->rule.cost_ns + progress->rule.write_ns);
    return MIN(ns_to_s(left_ns), setup->mtbf_s) * (1 - (double)time_ps / (double)job->verdict.time_ps) > cost_s;
}

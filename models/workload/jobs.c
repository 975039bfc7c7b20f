#include "models/workload/jobs.h"

#include "base/map.h"

struct built_jobs {
    struct build_context context;
    struct built_workload *parts;
};

/* Ranks that shared a program still do; `delayed` has those made so far. */
static const struct block *delay_program(struct arena *arena, struct map *delayed, const struct block *program,
                                         int64_t start_ps)
{
    if (!program || !start_ps)
        return program;
    void **slot = map_slot(arena, delayed, (uintptr_t)program);
    if (!*slot) {
        struct block *block = *slot = NEW(arena, struct block);
        VEC_PUSH(arena, &block->ops,
                 (struct op){.kind = OP_COMPUTE,
                             .account = ACCOUNT_OTHER,
                             .on_host = true,
                             .name = "before the job",
                             .time_ps = start_ps});
        VEC_PUSH(arena, &block->ops, (struct op){.kind = OP_REPEAT, .block = program, .times = 1});
    }
    return *slot;
}

/* Operations name a group by the rank's own slot and a peer by its place in the group, so programs move unchanged. */
static void merge_job(struct job *all, const struct job *job, const struct workload_part *part)
{
    const int32_t *ranks = part->ranks;
    struct map delayed = {0};
    int32_t first_group = all->groups.count;
    VEC_EACH(own, &job->groups) {
        struct group group = *own;
        group.ranks = (int32_vec){0};
        group.priority = MAX(group.priority, part->priority);
        VEC_EACH(rank, &own->ranks)
            VEC_PUSH(all->arena, &group.ranks, ranks[*rank]);
        VEC_PUSH(all->arena, &all->groups, group);
    }
    for (int32_t index = 0; index < job->ranks.count; index++) {
        struct rank *rank = &all->ranks.items[ranks[index]];
        rank->program = delay_program(all->arena, &delayed, job->ranks.items[index].program, part->start_ps);
        VEC_EACH(own, &job->ranks.items[index].memberships)
            VEC_PUSH(all->arena, &rank->memberships, (struct membership){first_group + own->group, own->member});
    }
    VEC_EACH(own, &job->traffic) {
        struct traffic message = *own;
        message.from = ranks[own->from];
        message.to = ranks[own->to];
        message.start_ps = time_add(message.start_ps, part->start_ps);
        message.priority = MAX(message.priority, part->priority);
        VEC_PUSH(all->arena, &all->traffic, message);
    }
    all->overlap_slowdown = MAX(all->overlap_slowdown, job->overlap_slowdown);
    all->jitter = MAX(all->jitter, job->jitter);
    all->verify |= job->verify;
}

bool jobs_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                struct built_workload *built, struct error *error)
{
    struct built_jobs *details = NEW(arena, struct built_jobs);
    *details = (struct built_jobs){*context, NEW_ARRAY(arena, struct built_workload, workload->parts.count)};
    *built = (struct built_workload){.job = job_create(arena, workload->rank_count), .details = details};
    for (int32_t index = 0; index < workload->parts.count; index++) {
        const struct workload_part *part = &workload->parts.items[index];
        int32_t *chips = NEW_ARRAY(arena, int32_t, part->workload.rank_count);
        for (int32_t rank = 0; rank < part->workload.rank_count; rank++)
            chips[rank] = context->chip_of_rank[part->ranks[rank]];
        struct build_context own = *context;
        own.chip_of_rank = chips;
        if (!part->workload.kind->build(arena, &part->workload, &own, &details->parts[index], error)) {
            error_prefix(error, "job %s: ", part->name);
            return false;
        }
        struct job *job = details->parts[index].job;
        for (int32_t rank = 0; rank < job->ranks.count; rank++)
            job->ranks.items[rank].chip = chips[rank];
        merge_job(built->job, job, part);
    }
    for (int32_t index = 0; index < workload->parts.count; index++) {
        const struct job *job = details->parts[index].job;
        bool slowed_more = job->overlap_slowdown > 0 && job->overlap_slowdown < built->job->overlap_slowdown;
        if (!workload->parts.items[index].workload.kind->only_communicates &&
            (job->jitter < built->job->jitter || slowed_more))
            VEC_PUSH(arena, context->warnings,
                     arena_printf(arena, "jobs share one jitter and one overlap slowdown, so job %s gets the largest",
                                  workload->parts.items[index].name));
    }
    return true;
}

/* With no other job and no fault. Null unless it completes. */
static const struct run_result *run_alone(struct arena *arena, const struct runtime_settings *runtime,
                                          const struct build_context *context, struct job *job)
{
    struct run_options options = {.seed = context->seed};
    text_vec warnings = {0}; /* the shared run has given them already */
    struct error error;
    runtime_settings_apply(arena, runtime, job, &options, &warnings);
    const struct run *run = run_job(arena, context->system, job, &options, &error);
    return run && run_result(run)->stop == STOP_COMPLETED ? run_result(run) : NULL;
}

static struct rank_result *since_start(struct arena *arena, const struct rank_result *shared, int64_t start_ps)
{
    struct rank_result *own = arena_copy(arena, shared, 1, sizeof *shared);
    own->end_ps = MAX(0, own->end_ps - start_ps);
    own->blocked_ps[ACCOUNT_OTHER] = MAX(0, own->blocked_ps[ACCOUNT_OTHER] - start_ps);
    VEC_UNSHARE(arena, &own->marks_ps);
    VEC_EACH(mark_ps, &own->marks_ps)
        *mark_ps -= start_ps;
    return own;
}

/* The job's part of the shared run, timed from its own start. What it sends, and by which algorithm, is as when it runs
 * alone. */
static struct run_result own_result(struct arena *arena, const struct run_result *shared,
                                    const struct run_result *alone, const struct job *job,
                                    const struct workload_part *part)
{
    struct run_result own = *alone;
    own.time_ps = 0;
    own.marks_ps = (int64_vec){0};
    own.ranks = NEW_ARRAY(arena, struct rank_result *, job->ranks.count);
    for (int32_t rank = 0; rank < job->ranks.count; rank++) {
        own.ranks[rank] = since_start(arena, shared->ranks[part->ranks[rank]], part->start_ps);
        own.time_ps = MAX(own.time_ps, own.ranks[rank]->end_ps);
        const int64_vec *marks_ps = &own.ranks[rank]->marks_ps;
        for (int32_t mark = 0; mark < marks_ps->count; mark++) {
            if (mark == own.marks_ps.count)
                VEC_PUSH(arena, &own.marks_ps, 0);
            own.marks_ps.items[mark] = MAX(own.marks_ps.items[mark], marks_ps->items[mark]);
        }
    }
    return own;
}

struct step_figures jobs_summarize(const struct workload *workload, const struct built_workload *built,
                                   const struct run_result *result, struct value *summary)
{
    const struct built_jobs *details = built->details;
    struct value *list = value_put_list(summary, "jobs");
    for (int32_t index = 0; index < workload->parts.count; index++) {
        const struct workload_part *part = &workload->parts.items[index];
        const struct built_workload *built_part = &details->parts[index];
        struct value *entry = value_put_map(list, NULL);
        value_put_text(entry, "name", part->name);
        value_put_text(entry, "workload", part->workload.kind->kind.name);
        value_put_number(entry, "ranks", built_part->job->ranks.count);
        const struct run_result *alone = result->stop == STOP_COMPLETED ? run_alone(summary->arena, workload->settings,
                                                                                    &details->context, built_part->job)
                                                                        : NULL;
        if (!alone)
            continue;
        struct run_result own = own_result(summary->arena, result, alone, built_part->job, part);
        if (part->start_ps)
            value_put_number(entry, "start_s", time_to_s(part->start_ps));
        value_put_number(entry, "time_s", time_to_s(own.time_ps));
        value_put_number(entry, "alone_time_s", time_to_s(alone->time_ps));
        value_put_number(entry, "slowdown", alone->time_ps > 0 ? (double)own.time_ps / (double)alone->time_ps : 1);
        value_put_number(entry, "messages", (double)own.messages);
        if (part->workload.kind->summarize)
            part->workload.kind->summarize(&part->workload, built_part, &own, entry);
    }
    return (struct step_figures){0};
}

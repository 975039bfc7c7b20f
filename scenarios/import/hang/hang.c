#include "scenarios/import/hang/hang.h"

#include "base/ranks.h"
#include "models/diagnosis/diagnosis.h"
#include "scenarios/scenario.h"

#include <string.h>

/* `sign` follows the ranks' name. */
static void mark_failed(struct import *import, struct dump_job *job, int32_vec ranks, const char *sign)
{
    ranks_sort(&ranks);
    VEC_EACH(rank, &ranks)
        job->ranks[*rank].failed = true;
    if (ranks.count)
        IMPORT_NOTE(import, "Taken to have failed: %s, %s.", ranks_phrase(job->arena, &ranks), sign);
}

/* A member that completes such a call proves that every other member's device took part. */
static bool is_overtaken(const struct dump_call *call)
{
    return !call->disputed && !call->out_of_step && !call->is_p2p && call->done.count && call->group->has_events &&
           dump_op_joins_all(call->parts.items[0].entry->op);
}

/* One overtaken call may be a failure elsewhere that struck as the call was ending. With two, the rank did get past
 * the first, and its own record is what stopped. A late rank that was held up in its call before was not slow. */
static void read_clear_signs(struct import *import, struct dump_job *job)
{
    int32_t *overtaken = NEW_ARRAY(job->arena, int32_t, job->rank_count);
    int32_vec behind = {0};
    VEC_EACH(call, &job->open)
        VEC_EACH(part, &(*call)->parts) {
            if (part->entry->pending && job->dumps[part->rank] && is_overtaken(*call) && ++overtaken[part->rank] == 2)
                VEC_PUSH(job->arena, &behind, part->rank);
            int64_t overdue_ms = dump_overdue_ms(job, *call, part);
            if (overdue_ms && !part->entry[-1].pending && !(*call)->disputed && !(*call)->out_of_step)
                job->ranks[part->rank].late_ms = overdue_ms + MIN((*call)->group->timeout_ms, INT32_MAX);
        }
    mark_failed(import, job, behind, "where calls are still pending that the other members have completed");
}

static bool is_unexplained(const struct dump_job *job, const struct dump_call *call, const int32_vec *culprits)
{
    bool unexplained = dump_call_is_ready(call) && !call->disputed && !call->out_of_step;
    VEC_EACH(rank, &call->members)
        unexplained &= !ranks_contain(culprits, *rank) && !job->ranks[*rank].failed;
    return unexplained;
}

/* The ranks with no dump that are waited for, and their neighbours with none: a node that dies takes all of its dumps
 * along. */
static int32_vec find_vanished(const struct dump_job *job)
{
    bool *found = NEW_ARRAY(job->arena, bool, job->rank_count);
    VEC_EACH(call, &job->open)
        if (dump_call_is_ready(*call))
            VEC_EACH(rank, &(*call)->absent)
                found[*rank] = true;
    for (int32_t rank = 1; rank < job->rank_count; rank++)
        found[rank] |= found[rank - 1] && !job->dumps[rank];
    int32_vec ranks = {0};
    for (int32_t rank = job->rank_count; rank-- > 0;) {
        found[rank] |= rank + 1 < job->rank_count && found[rank + 1] && !job->dumps[rank];
        if (found[rank])
            VEC_PUSH(job->arena, &ranks, rank);
    }
    return ranks;
}

/* Signs that count only for a call which the `culprits` do not explain. False if there is none. */
static bool read_weak_signs(struct import *import, struct dump_job *job, const int32_vec *culprits)
{
    int32_vec unstarted = {0}, unfinished = {0}, vanished = {0};
    VEC_EACH(open, &job->open) {
        const struct dump_call *call = *open;
        if (!is_unexplained(job, call, culprits))
            continue;
        bool any_started = false;
        bool few = !call->absent.count && (call->waiting.count <= call->done.count || call->members.count == 1);
        VEC_EACH(part, &call->parts)
            any_started |= part->entry->state == DUMP_STARTED;
        VEC_EACH(part, &call->parts)
            if (part->entry->pending && any_started && part->entry->state == DUMP_SCHEDULED)
                VEC_PUSH(job->arena, &unstarted, part->rank);
            else if (part->entry->pending && few && (call->done.count || call->group->listed.count))
                VEC_PUSH(job->arena, &unfinished, part->rank);
    }
    if (job->every_rank_dumps && !culprits->count && !unstarted.count)
        vanished = find_vanished(job);
    mark_failed(import, job, unstarted, "where the device never started a call that the other members' did");
    mark_failed(import, job, vanished,
                "with no dump, since nothing else explains the wait; a dump that was only lost may clear its rank");
    if (!vanished.count)
        mark_failed(import, job, unfinished, "where a call never ended that no other member is still in");
    return unstarted.count || vanished.count || unfinished.count;
}

static bool replay(struct import *import, const struct dump_job *job, struct trial *trial)
{
    hang_write_program(import, job);
    return import_run(import, trial);
}

static void report(struct import *import, const struct dump_job *job, struct run_verdict verdict)
{
    struct arena *arena = import->arena;
    int32_vec missing = {0}, waiting = {0}, idle = {0}, culprits = verdict_culprits(arena, &verdict);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (!job->dumps[rank] && !ranks_contain(&job->stale, rank))
            VEC_PUSH(arena, &missing, rank);
        else if (job->ranks[rank].held_in && !ranks_contain(&culprits, rank))
            VEC_PUSH(arena, &waiting, rank);
        else if (!job->ranks[rank].held_in && !job->ranks[rank].failed && ranks_contain(&culprits, rank))
            VEC_PUSH(arena, &idle, rank);
    import->culprits = culprits;
    if (idle.count && job->every_rank_dumps)
        IMPORT_NOTE(import, "No call is pending on %s: such a host has stalled, or has skipped the call.",
                    ranks_phrase(arena, &idle));
    value_put_number(import->report, "ranks", job->rank_count);
    ranks_put_list(import->report, "missing_ranks", &missing);
    ranks_put_list(import->report, "waiting_ranks", &waiting);
    missing = ranks_without(arena, &missing, &culprits);
    if (missing.count && job->every_rank_dumps)
        IMPORT_WARN(import, "there is no dump of %s, so a fault there cannot be ruled out",
                    ranks_phrase(arena, &missing));

    const char *outcome = outcome_names[verdict.outcome];
    bool finished = job->open.count && job->open.items[0]->finished;
    if (finished)
        IMPORT_NOTE(import, "The calls that disagree ended all the same, so their results cannot be trusted.");
    value_put_text(import->report, "outcome",
                   finished                                                ? "wrong-result"
                   : job->open.count || job->timed_out || !job->hides_wait ? outcome
                                                                           : "unknown");
    struct value *expect = value_put_map(import->scenario, "expect");
    value_put_text(expect, "outcome", outcome);
    verdict.waiting.count = 0; /* those are the replay's, and not the job's */
    verdict_put(&verdict, ranks_put_list, import->report);
    struct value *list = verdict.diagnoses.count ? value_put_list(expect, "diagnoses") : NULL;
    VEC_EACH(diagnosis, &verdict.diagnoses) {
        struct value *entry = value_put_map(list, NULL);
        value_put_text(entry, "cause", diagnosis->cause);
        ranks_put_list(entry, "ranks", &diagnosis->ranks);
    }
}

bool hang_import(struct import *import, struct dump_job *job)
{
    struct trial trial;
    read_clear_signs(import, job);
    if (!replay(import, job, &trial))
        return false;
    int32_vec culprits = verdict_culprits(import->arena, &trial.verdict);
    bool again = read_weak_signs(import, job, &culprits);
    if (!again && job->open.count && !trial.verdict.diagnoses.count)
        again = job->hides_wait = true;
    if (again && !replay(import, job, &trial))
        return false;
    report(import, job, trial.verdict);
    return true;
}

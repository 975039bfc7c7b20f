/* Says where each rank of a log stands, as a flight recorder would have. A rank that timed out waits in that call.
 * Silence alone proves little, since launchers end ranks early and people keep one node's log: a silent rank is a
 * suspect, and counts as idle or dead only if the log shows it. */
#include "base/ranks.h"
#include "scenarios/import/hang/hang.h"
#include "scenarios/import/log/log_facts.h"

#include <string.h>

/* The watchdogs of one call fire within the first of these; a rank that lives for the second without one has none. */
enum { SPREAD_S = 5, OUTLIVED_S = 30 };

enum silence {
    SILENT_SUSPECT,
    SILENT_DEAD,
    SILENT_ACTIVE,
    SILENT_BEHIND,
    SILENT_OUTLIVED,
    SILENT_ALONE,
    SILENCE_COUNT
};

/* What the silent ranks are measured against. */
struct hang {
    int64_t timeout_s, default_sequence; /* the second is that of the default group's call, or 0 */
    int32_t waiting_count, silent_count;
    bool silent_is_awaited; /* HCCL names a silent rank as the one that a member waits for */
    bool waiters_print;     /* so output during the wait is no sign of anything */
};

/* Reports that give only the rank within the group count if there are no others. That rank is then the job's, unless
 * the launcher's labels can be. */
static void place_reports(struct log_facts *facts)
{
    bool any_placed = false;
    VEC_EACH(rank, &facts->ranks)
        any_placed |= (*rank)->call || (*rank)->tag;
    facts->unplaced_clash &= !any_placed;
    bool by_label = facts->label_count >= MAX(facts->stated_size, facts->least_size);
    VEC_EACH(report, &facts->unplaced) {
        bool labelled = by_label && (*report)->label >= 0;
        if (any_placed || (by_label && !labelled))
            continue;
        struct log_rank *rank = log_add_rank(facts, labelled ? (*report)->label : (*report)->rank);
        facts->unplaced_clash |=
            rank->call && (*report)->call && (labelled || rank->call->sequence != (*report)->call->sequence);
        rank->call = rank->call ? rank->call : (*report)->call;
        rank->tag = rank->tag ? rank->tag : (*report)->tag;
    }
}

/* A call that timed out long after the first belongs to a restart of the job. */
static void join_tags(struct log_facts *facts)
{
    VEC_EACH(each, &facts->ranks) {
        struct log_rank *rank = *each;
        struct log_call *call = rank->call = rank->call ? rank->call : rank->tag, *tag = rank->tag;
        if (tag && tag->sequence == call->sequence && tag->group_rank == call->group_rank) {
            call->group = tag->group;
            call->description = tag->description;
            call->local_group = tag->local_group;
        }
        if (call && call->timeout_ms > 0 &&
            log_seconds_between(facts->first_timeout_s, call->time_s) > call->timeout_ms / 1000 + 300)
            rank->call = NULL;
    }
}

static bool printed_during(const struct log_facts *facts, const struct hang *hang, const struct log_rank *rank)
{
    bool printed = false;
    for (size_t i = 0; i < COUNT_OF(rank->active_s); i++) {
        int32_t before_s = log_seconds_between(rank->active_s[i], facts->first_timeout_s);
        printed |= before_s > SPREAD_S && before_s < hang->timeout_s * 9 / 10 - SPREAD_S;
    }
    return printed;
}

static struct hang measure_hang(const struct log_facts *facts, int32_t rank_count)
{
    struct hang hang = {0};
    VEC_EACH(rank, &facts->ranks) {
        const struct log_call *call = (*rank)->call;
        hang.waiting_count += call != NULL;
        if (call && call->is_hccl && call->group_size == rank_count && call->remote_rank >= 0)
            hang.silent_is_awaited |=
                !log_rank_of(facts, call->remote_rank) || !log_rank_of(facts, call->remote_rank)->call;
        if (call && call->timeout_ms > 0)
            hang.timeout_s = hang.timeout_s ? MIN(hang.timeout_s, call->timeout_ms / 1000) : call->timeout_ms / 1000;
        if (call && call->op != TORCH_RECV && call->local_group >= 0 && call->group && strcmp(call->group, "0") == 0)
            hang.default_sequence = hang.default_sequence ? MIN(hang.default_sequence, call->sequence) : call->sequence;
    }
    VEC_EACH(rank, &facts->ranks)
        hang.waiters_print |= (*rank)->call && printed_during(facts, &hang, *rank);
    hang.silent_count = rank_count - hang.waiting_count;
    return hang;
}

/* The counters in a rank's answer to the dump signal may show that it is in the default group's call too. */
static void add_signalled_waiters(struct log_facts *facts, struct hang *hang)
{
    VEC_EACH(each, &facts->ranks) {
        struct log_rank *rank = *each;
        if (rank->call || !rank->signalled || !hang->default_sequence || rank->enqueued < hang->default_sequence ||
            MAX(rank->completed, 0) != hang->default_sequence - 1)
            continue;
        rank->call = NEW(facts->pool.arena, struct log_call);
        *rank->call = (struct log_call){TORCH_OTHER, rank->rank, .sequence = hang->default_sequence,
                                        .group = dump_intern(&facts->pool, "0")};
        hang->waiting_count++;
        hang->silent_count--;
    }
}

static enum silence judge_silence(const struct log_facts *facts, const struct hang *hang, const struct log_rank *rank)
{
    if (rank && rank->death)
        return SILENT_DEAD;
    if (facts->unplaced_clash || (rank && rank->signalled && rank->enqueued != rank->completed))
        return SILENT_SUSPECT;
    if (rank && !hang->waiters_print && printed_during(facts, hang, rank))
        return SILENT_ACTIVE;
    if (facts->folded)
        return SILENT_SUSPECT;
    if (rank && (rank->finished_calls ||
                 (rank->signalled && hang->default_sequence && rank->enqueued < hang->default_sequence)))
        return SILENT_BEHIND;
    if (rank && rank->signalled && hang->silent_count <= hang->waiting_count && !hang->default_sequence &&
        log_seconds_between(facts->first_timeout_s, facts->last_line_s) >= OUTLIVED_S)
        return SILENT_OUTLIVED;
    bool ended_early = facts->launcher_kill_s >= 0 && facts->first_timeout_s >= 0 && !hang->silent_is_awaited &&
                       log_seconds_between(facts->first_timeout_s, facts->launcher_kill_s) < SPREAD_S;
    return hang->silent_count == 1 && !ended_early ? SILENT_ALONE : SILENT_SUSPECT;
}

static struct dump *dump_of_call(struct log_facts *facts, const struct log_call *call, const struct log_call *like)
{
    struct arena *arena = facts->pool.arena;
    struct dump *dump = NEW(arena, struct dump);
    const char *description = call->description ? call->description : "";
    VEC_PUSH(arena, &dump->groups, (struct dump_listed_group){call->group, description, call->members});
    struct dump_entry entry = {.name = "",
                               .group_name = call->group,
                               .group_description = description,
                               .dtype = "",
                               .local_group = -1,
                               .sequence = call->sequence,
                               .elements = like->elements,
                               .timeout_ms = like->timeout_ms,
                               .op = like->op,
                               .peer = -1,
                               .state = call->started ? DUMP_STARTED : DUMP_SCHEDULED};
    if (like->op == TORCH_RECV || like->op == TORCH_OTHER) {
        entry.site = like->op == TORCH_RECV ? "a stand-in for waits on peers that the log does not name"
                                            : "a stand-in for a call that the log does not name";
        entry.op = TORCH_OTHER;
        entry.elements = 1;
    }
    VEC_PUSH(arena, &dump->entries, entry);
    return dump;
}

/* What the members that name a call say of it. */
struct reports {
    const struct log_call *example;
    bool differ;
};

static struct reports *reports_of(struct arena *arena, struct map *all, const struct log_call *call)
{
    void **slot = map_slot(arena, all, hash_mix(hash_mix(0, (uintptr_t)call->group), (uint64_t)call->sequence));
    return *slot = *slot ? *slot : NEW(arena, struct reports);
}

/* A call of which the log gives only the number is taken to be like its peers', if those agree. So are HCCL's, which
 * have no number, while some member is silent: they may be successive calls. */
static void add_waiters(struct log_facts *facts, const struct hang *hang, struct dump_job *job)
{
    struct map all = {0};
    VEC_EACH(rank, &facts->ranks) {
        const struct log_call *call = (*rank)->call;
        struct reports *reports = call && call->op != TORCH_OTHER ? reports_of(job->arena, &all, call) : NULL;
        if (reports && reports->example)
            reports->differ |= call->op != reports->example->op || call->elements != reports->example->elements;
        else if (reports)
            reports->example = call;
    }
    VEC_EACH(rank, &facts->ranks) {
        const struct log_call *call = (*rank)->call;
        const struct reports *reports = call ? reports_of(job->arena, &all, call) : NULL;
        if (!call || (call->op == TORCH_OTHER && reports->differ))
            continue;
        bool vague = call->op == TORCH_OTHER || (call->is_hccl && hang->silent_count);
        job->dumps[(*rank)->rank] = dump_of_call(facts, call, vague && reports->example ? reports->example : call);
    }
}

/* Members that disagree are convicted only by more than half of their group. */
static void doubt_split_votes(struct dump_job *job)
{
    VEC_EACH(call, &job->open) {
        const struct dump_entry *leader = NULL;
        int32_t lead = 0, votes = 0;
        VEC_EACH(part, &(*call)->parts) {
            leader = lead ? leader : part->entry;
            lead += dump_agree(leader, part->entry) ? 1 : -1;
        }
        VEC_EACH(part, &(*call)->parts)
            votes += dump_agree(leader, part->entry);
        VEC_EACH(part, &(*call)->parts)
            job->ranks[part->rank].suspect |= (*call)->disputed && 2 * votes <= (*call)->members.count;
    }
}

static void tell_silences(struct import *import, const struct log_facts *facts, const int32_vec *silences)
{
    static const char *const reasons[] = {
        [SILENT_ACTIVE] = "It printed other work while the rest waited.",
        [SILENT_BEHIND] = "Its own counters show no call pending.",
        [SILENT_OUTLIVED] = "It answered the dump signal, and went on for 30 s or more.",
        [SILENT_ALONE] = "Every other rank has one.",
    };
    for (enum silence silence = SILENT_ACTIVE; silence < SILENCE_COUNT; silence++)
        if (silences[silence].count)
            IMPORT_NOTE(import, "There is no timeout from %s. %s", ranks_phrase(import->arena, &silences[silence]),
                        reasons[silence]);
    if (silences[SILENT_DEAD].count)
        IMPORT_NOTE(import, "Before any timeout, %s ended: %s", ranks_phrase(import->arena, &silences[SILENT_DEAD]),
                    log_rank_of(facts, silences[SILENT_DEAD].items[0])->death);
}

static void advise(struct import *import, const struct log_facts *facts, const struct hang *hang)
{
    IMPORT_NOTE(import, "The log does not determine who is at fault.");
    if (facts->folded)
        IMPORT_NOTE(import, "Ray folded the lines of like ranks. Next time set RAY_DEDUP_LOGS=0.");
    else if (facts->unplaced_clash)
        IMPORT_NOTE(
            import,
            "Its ranks count within groups that it does not name. Next time label each line, as srun --label does.");
    else if (hang->silent_count)
        IMPORT_NOTE(import, "Give the logs of all nodes, if there are more.");
    else
        IMPORT_NOTE(
            import,
            "Every rank waits. If their calls agree, suspect the network or a device, and set NCCL_DEBUG=INFO.");
    IMPORT_NOTE(import, "Set TORCH_FR_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1 for `podsim import "
                        "flight-recorder`, or try `podsim record` on the script.");
}

static bool count_ranks(const struct import *import, const struct log_facts *facts, int32_t *count)
{
    *count = facts->least_size;
    if (!import->rank_count) {
        int32_t stated =
            facts->stated_size ? facts->stated_size : (int32_t)MIN(facts->processes.count, IMPORT_RANKS_MAX);
        *count = MAX(MAX(*count, stated), 1 + facts->timed_out);
    }
    return import_settle_rank_count(import, count);
}

bool log_diagnose(struct import *import, struct log_facts *facts)
{
    struct arena *arena = import->arena;
    place_reports(facts);
    join_tags(facts);
    struct dump_job job = {.arena = arena, .timed_out = facts->timed_out};
    if (!count_ranks(import, facts, &job.rank_count))
        return false;
    struct hang hang = measure_hang(facts, job.rank_count);
    add_signalled_waiters(facts, &hang);
    int32_vec silent = {0}, silences[SILENCE_COUNT] = {0};
    job.dumps = NEW_ARRAY(arena, struct dump *, job.rank_count);
    for (int32_t rank = 0; rank < job.rank_count; rank++) {
        const struct log_rank *state = log_rank_of(facts, rank);
        if (state && state->call)
            continue;
        enum silence silence = judge_silence(facts, &hang, state);
        if (hang.waiting_count || silence == SILENT_DEAD)
            VEC_PUSH(arena, &silences[silence], rank);
        VEC_PUSH(arena, &silent, rank);
        job.dumps[rank] = silence > SILENT_DEAD || !facts->timed_out ? NEW(arena, struct dump) : NULL;
    }
    log_find_groups(facts, job.rank_count, &silent);
    add_waiters(facts, &hang, &job);
    dump_job_find_groups(&job);
    dump_job_find_calls(&job);
    doubt_split_votes(&job);
    VEC_EACH(rank, &silences[SILENT_DEAD])
        job.ranks[*rank].failed = facts->timed_out;
    /* Who is idle and who is a member may both be inferred, so the idle do not outvote a rank that waits. */
    for (int32_t rank = 0; rank < job.rank_count; rank++) {
        const struct dump_call *call = job.ranks[rank].held_in;
        int32_t idle = silences[SILENT_ACTIVE].count + silences[SILENT_OUTLIVED].count;
        job.ranks[rank].suspect |=
            facts->unplaced_clash || (call && MIN(call->unissued.count, idle) > call->waiting.count);
    }
    job.hides_wait = facts->timed_out && !hang.waiting_count;
    tell_silences(import, facts, silences);
    if (hang.waiting_count)
        IMPORT_NOTE(import, "A log gives no types or roots, so fp32 and a group's first member stand for them. Calls "
                            "are counted from the hang; SeqNum is the job's own count.");
    if (!facts->timed_out)
        IMPORT_NOTE(
            import,
            "No watchdog, HCCL or Paddle timeout is in the log. A job that is ended before its timeout leaves none.");
    if (!hang_import(import, &job))
        return false;
    if (facts->timed_out && !import->culprits.count)
        advise(import, facts, &hang);
    if (hang.waiting_count && !facts->stated_size && !import->rank_count && !facts->processes.count &&
        !hang.silent_count)
        IMPORT_WARN(import, "the log may not give the job's size: if it was not %d ranks, give --ranks",
                    job.rank_count);
    return true;
}

/* From a folder of flight-recorder dumps to a job's joined dumps. */
#include "scenarios/import/flight_recorder/flight_recorder.h"
#include "base/ranks.h"
#include "scenarios/import/flight_recorder/gloo_messages.h"
#include "scenarios/import/flight_recorder/pickle.h"
#include "scenarios/import/folder.h"

#include <string.h>

/* A file that could not be read as a dump. */
struct reject {
    const char *path;
    const char *error; /* null if it is neither pickle nor JSON */
};

struct collector {
    struct import *import;
    struct dump_pool pool;
    dump_vec dumps;
    VEC(struct reject) rejects;
};

static bool visit(void *context, const char *path, bool *taken)
{
    struct collector *collector = context;
    struct import *import = collector->import;
    struct phrase start;
    if (!input_peek(path, &start, import->error))
        return false;
    if (!*start.text)
        IMPORT_WARN(import, "%s is empty, and counts as no dump", path);
    bool is_json = *start.text == '{' || strncmp(start.text, "\xff\xfe{", 3) == 0;
    if (!is_json && !pickle_may_start(start.text)) {
        if (*start.text)
            VEC_PUSH(import->arena, &collector->rejects, (struct reject){path, NULL});
        return true;
    }
    struct input input;
    struct dump *dump = NULL;
    bool ok =
        input_open(&input, path, import->error) && dump_read(&collector->pool, &input, is_json, &dump, import->error);
    input_close(&input);
    if (!ok)
        VEC_PUSH(import->arena, &collector->rejects,
                 (struct reject){path, arena_text(import->arena, import->error->message)});
    else if (dump)
        VEC_PUSH(import->arena, &collector->dumps, dump);
    else
        IMPORT_WARN(import, "%s is not a flight-recorder dump, and was passed over", path);
    *taken = ok ? dump != NULL : folder_may_be_of_rank(path);
    return true;
}

static uint64_t hash_without_digits(const char *path)
{
    uint64_t hash = 0;
    for (; *path; path++)
        if (*path < '0' || *path > '9')
            hash = hash_mix(hash, (unsigned char)*path);
    return hash;
}

/* Logs and notes are passed over, but a ruined dump must not be: its rank would be blamed for having left none. */
static bool check_rejects(const struct collector *collector)
{
    struct map patterns = {0};
    VEC_EACH(dump, &collector->dumps)
        *map_slot(collector->import->arena, &patterns, hash_without_digits((*dump)->path)) = *dump;
    VEC_EACH(reject, &collector->rejects) {
        bool alike = map_get(&patterns, hash_without_digits(reject->path));
        if (!reject->error && alike)
            return FAIL(collector->import->error,
                        "%s is named like the dumps, but is neither pickle nor JSON: remove it to go on without it",
                        reject->path);
        if (!reject->error)
            continue;
        if (!collector->dumps.count)
            return FAIL(collector->import->error, "%s", reject->error);
        if (alike || folder_may_be_of_rank(reject->path))
            return FAIL(collector->import->error, "%s; remove the file to go on without it", reject->error);
        IMPORT_WARN(collector->import, "passed over %s", reject->error);
    }
    return true;
}

/* The one rank that is in every group of the dump's table, or -1. */
static int32_t rank_in_tables(struct arena *arena, const struct dump *dump)
{
    struct arena *scratch = arena_create(arena);
    int32_vec common = {0};
    int32_t lists = 0;
    VEC_EACH(group, &dump->groups) {
        if (!group->ranks)
            continue;
        int32_vec set = ranks_sorted(scratch, group->ranks);
        common = lists++ ? ranks_common(scratch, &common, &set) : set;
    }
    bool on_host = dump->entries.count && dump_is_on_host(&dump->entries.items[0]);
    int32_t rank = common.count == 1 && !on_host ? common.items[0] : -1;
    arena_destroy(scratch);
    return rank;
}

static int32_t count_ranks(const struct dump *dump, int32_t rank)
{
    int32_t count = MAX(rank + 1, dump->last_group_size);
    VEC_EACH(group, &dump->groups)
        if (group->ranks)
            VEC_EACH(member, group->ranks)
                count = MAX(count, *member + 1);
    return count;
}

static bool place_dumps(struct import *import, const dump_vec *dumps, struct dump_job *job)
{
    text_vec paths = {0};
    VEC_EACH(dump, dumps)
        VEC_PUSH(import->arena, &paths, (*dump)->path);
    int32_t *ranks = folder_ranks(import->arena, import->path, &paths);
    for (int32_t i = 0; i < dumps->count; i++) {
        int32_t listed = rank_in_tables(import->arena, dumps->items[i]);
        ranks[i] = listed >= 0 ? listed : ranks[i];
        if (ranks[i] < 0)
            return FAIL(import->error, "%s: cannot tell whose dump this is: put the rank in its name, as in rank_3",
                        dumps->items[i]->path);
        job->rank_count = MAX(job->rank_count, count_ranks(dumps->items[i], ranks[i]));
    }
    if (!import_settle_rank_count(import, &job->rank_count))
        return false;
    job->dumps = NEW_ARRAY(import->arena, struct dump *, job->rank_count);
    for (int32_t i = 0; i < dumps->count; i++) {
        struct dump *dump = dumps->items[i], **slot = &job->dumps[ranks[i]];
        if (*slot && (*slot)->is_json == dump->is_json)
            return FAIL(import->error, "%s and %s are both dumps of rank %d: import one job's dumps at a time",
                        (*slot)->path, dump->path, ranks[i]);
        job->dump_count += !*slot;
        /* Only the pickle has stack frames. */
        if (!*slot || !dump->is_json)
            *slot = dump;
    }
    return true;
}

static void report_gaps(struct import *import, const struct dump_job *job)
{
    bool any_entry = false;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        any_entry |= job->dumps[rank] && job->dumps[rank]->entries.count;
    if (job->stale.count)
        IMPORT_WARN(import,
                    "set aside the dump of %s: peers completed calls that it does not have, so it was taken "
                    "too early, or theirs after an abort",
                    ranks_phrase(import->arena, &job->stale));
    if (!job->open.count && !job->hides_wait && job->groups.count && job->groups.items[0]->on_host)
        IMPORT_WARN(import, "gloo records no sends or receives, so a hang in one of those would not show");
    if (!any_entry)
        IMPORT_WARN(import, "no dump has an entry: was the recorder on (TORCH_FR_BUFFER_SIZE)?");
}

/* What the dumps left open, and the diagnosis rests on. */
static void report_guesses(struct import *import, const struct dump_job *job)
{
    bool sized = import->rank_count > 0;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        sized |= job->dumps[rank] && (job->dumps[rank]->groups.count || job->dumps[rank]->last_group_size);
    if (!sized)
        IMPORT_WARN(import, "no dump gives the job's size: if it was not %d ranks, give --ranks", job->rank_count);
    VEC_EACH(group, &job->groups)
        if ((*group)->guessed.count)
            IMPORT_WARN(import, "no dump lists the members of %s, which waits in its first call; %s may be among them",
                        (*group)->label, ranks_phrase(import->arena, &(*group)->guessed));
}

static bool join_dumps(struct import *import, const dump_vec *dumps, int32_t least_ranks, struct dump_job *job)
{
    *job = (struct dump_job){
        .arena = import->arena, .rank_count = MIN(least_ranks, IMPORT_RANKS_MAX), .every_rank_dumps = true};
    if (!place_dumps(import, dumps, job))
        return false;
    dump_job_find_groups(job);
    dump_job_find_calls(job);
    return true;
}

bool flight_recorder_diagnose(struct import *import, const dump_vec *dumps)
{
    struct dump_job job;
    if (!join_dumps(import, dumps, 0, &job))
        return false;
    int32_t unseen_count = MAX(job.unseen_count, job.has_lone_caller && job.open.count);
    if (unseen_count && !import->rank_count && job.dump_count == job.rank_count &&
        !join_dumps(import, dumps, job.rank_count + unseen_count, &job))
        return false;
    gloo_find_messages(import, &job);
    report_gaps(import, &job);
    report_guesses(import, &job);
    return hang_import(import, &job);
}

bool import_flight_recorder(struct import *import)
{
    struct collector collector = {.import = import, .pool = {.arena = import->arena}};
    bool found = folder_scan(import->arena, import->path, "flight-recorder dump, as pickle or JSON", visit, &collector,
                             import->error);
    return check_rejects(&collector) && found && flight_recorder_diagnose(import, &collector.dumps);
}

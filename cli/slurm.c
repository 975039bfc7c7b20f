#include "cli/slurm.h"

#include "analysis/catalog.h"
#include "base/os/output.h"
#include "base/ranks.h"
#include "cli/child.h"
#include "cli/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Many sites let a user queue only a few hundred jobs. */
enum { SHARDS_BY_DEFAULT = 100, SHARDS_MAX = 10000, JOBS_FILE_BYTES_MAX = 4096 };

struct submission {
    struct invocation *call;
    const struct sweep *sweep;
    text_vec keys; /* by point */
    int32_t shards;
    const char *here, *program, *folder; /* all absolute */
    int32_vec unfinished;                /* the shards to run */
    int32_vec unmerged;                  /* those, and finished ones with points that the output lacks */
    const char *array_job, *merge_job;   /* null if not submitted now */
    const char *earlier_jobs;            /* those of an earlier submission, if they are still in the queue */
};

static const char *in_folder(const struct submission *submission, const char *name)
{
    return arena_printf(submission->call->arena, "%s/%s", submission->folder, name);
}

static const char *shard_file(const struct submission *submission, int32_t shard)
{
    return arena_printf(submission->call->arena, "%s/shard-%d.db", submission->folder, shard);
}

/* Returns a hash of all that decides what the shards hold. */
static uint64_t list_points(struct submission *submission)
{
    const struct sweep *sweep = submission->sweep;
    struct arena *arena = submission->call->arena;
    struct progress progress = {0};
    int32_t count = grid_point_count(sweep->grid);
    uint64_t hash = hash_mix(hash_mix((uint64_t)submission->shards, sweep->detail), sweep->no_shortcuts);
    for (int32_t point = 0; point < count; point++) {
        progress_show(&progress, (double)point / count, "reading the points");
        struct arena *scratch = arena_create(NULL);
        struct scenario scenario;
        grid_resolve(scratch, sweep->grid, point, &scenario, &(struct error){0});
        const struct run_inputs inputs = command_run_inputs(&scenario);
        const char *key = catalog_key(arena, &inputs, scenario.case_name);
        VEC_PUSH(arena, &submission->keys, key);
        hash = hash_text(hash, key);
        arena_destroy(scratch);
    }
    progress_clear(&progress);
    return hash;
}

/* A sweep that differs in any way gets another folder, so that no stale shard is merged. */
static bool locate(struct submission *submission)
{
    struct invocation *call = submission->call;
    char here[PATH_MAX], program[PATH_MAX];
    if (!getcwd(here, sizeof here) || (!realpath("/proc/self/exe", program) && !realpath(call->program, program)))
        return FAIL(call->error, "--slurm: cannot find this folder, or podsim itself: %s", strerror(errno));
    submission->here = arena_text(call->arena, here);
    submission->program = arena_text(call->arena, program);
    const char *database =
        path_beside(call->arena, arena_printf(call->arena, "%s/", here), submission->sweep->database);
    submission->folder = arena_printf(call->arena, "%s.slurm-%012" PRIx64, database, list_points(submission) >> 16);
    return true;
}

static bool find_unfinished(struct submission *submission)
{
    struct invocation *call = submission->call;
    struct catalog merged = {.arena = call->arena, .detail = submission->sweep->detail};
    if (!catalog_read(&merged, submission->sweep->database, call->error))
        return false;
    for (int32_t shard = 0; shard < submission->shards; shard++) {
        struct catalog own = {.arena = call->arena, .detail = merged.detail};
        if (!catalog_read(&own, shard_file(submission, shard), call->error))
            return false;
        bool unmerged = false, unfinished = false;
        for (int32_t point = shard; point < submission->keys.count; point += submission->shards) {
            const char *key = submission->keys.items[point];
            unmerged |= !catalog_find(&merged, key);
            unfinished |= !catalog_find(&merged, key) && !catalog_find(&own, key);
        }
        if (unmerged)
            VEC_PUSH(call->arena, &submission->unmerged, shard);
        if (unfinished)
            VEC_PUSH(call->arena, &submission->unfinished, shard);
    }
    return true;
}

/* squeue fails for jobs that it has forgotten. A merge whose array has failed may linger, and does not count. */
static void find_earlier_jobs(struct submission *submission)
{
    struct arena *arena = submission->call->arena;
    struct error ignored;
    const struct file *file = file_read(arena, in_folder(submission, "jobs"), JOBS_FILE_BYTES_MAX, &ignored);
    if (!file)
        return;
    const char *jobs = arena_printf(arena, "%.*s", (int)strspn(file->data, "0123456789,"), file->data);
    const char *words[] = {"squeue", "--noheader", "--format=%r", arena_printf(arena, "--jobs=%s", jobs)};
    const char *reasons = *jobs ? child_output(arena, &(text_vec){words, COUNT_OF(words), 0}, true, &ignored) : NULL;
    if (reasons && *reasons && strcmp(reasons, "DependencyNeverSatisfied\n") != 0)
        submission->earlier_jobs = jobs;
}

/* Appends a space, and `word` quoted so that the shell takes none of it for code. */
static void add_word(struct text *script, const char *word)
{
    text_printf(script, " '");
    for (; *word; word++)
        text_printf(script, "%c%s", *word, *word == '\'' ? "\\''" : "");
    text_printf(script, "'");
}

static struct text start_script(const struct submission *submission, const char *command)
{
    struct text script = {.arena = submission->call->arena};
    text_printf(&script, "#!/bin/sh\nset -eu\ncd");
    add_word(&script, submission->here);
    text_printf(&script, "\nexec");
    add_word(&script, submission->program);
    text_printf(&script, " %s", command);
    return script;
}

static struct text shard_script(const struct submission *submission)
{
    static const char *const passed_on[] = {"vary", "set", "case", "seed", "detail", "no-shortcuts", NULL};
    const struct invocation *call = submission->call;
    struct text script = start_script(submission, "sweep");
    VEC_EACH(given, &call->given) {
        if (name_find(given->option->name, passed_on) < 0)
            continue;
        text_printf(&script, " --%s", given->option->name);
        if (given->value)
            add_word(&script, given->value);
    }
    text_printf(&script, " --jobs \"${SLURM_CPUS_PER_TASK:-1}\" --shard \"$SLURM_ARRAY_TASK_ID/%d\" --output",
                submission->shards);
    add_word(&script, in_folder(submission, "shard-"));
    text_printf(&script, "\"$SLURM_ARRAY_TASK_ID.db\" --");
    VEC_EACH(operand, &call->operands)
        add_word(&script, *operand);
    return script;
}

static struct text merge_script(const struct submission *submission)
{
    struct arena *arena = submission->call->arena;
    struct text script = start_script(submission, "merge --interleave --output");
    add_word(&script, path_beside(arena, "./", submission->sweep->database));
    VEC_EACH(shard, &submission->unmerged) {
        text_printf(&script, " \\\n ");
        add_word(&script, shard_file(submission, *shard));
    }
    return script;
}

/* Slurm expands % in a log's path. No spelling gives a backslash, so then the logs go where Slurm puts them. */
static void add_log_option(const struct submission *submission, const char *pattern, text_vec *words)
{
    struct text option = {.arena = submission->call->arena};
    if (strchr(submission->folder, '\\'))
        return;
    text_printf(&option, "--output=");
    for (const char *at = submission->folder; *at; at++)
        text_printf(&option, "%c%s", *at, *at == '%' ? "%" : "");
    text_printf(&option, "/%s", pattern);
    VEC_PUSH(option.arena, words, option.data);
}

/* Writes the script and submits it. `own` options come after the user's, and so prevail. Returns the job's id. */
static const char *submit(const struct submission *submission, const char *name, struct text script, const char *log,
                          const text_vec *own)
{
    struct invocation *call = submission->call;
    const char *path = in_folder(submission, arena_printf(call->arena, "%s.sh", name));
    text_printf(&script, "\n");
    if (!file_write(path, script.data, script.length, call->error))
        return NULL;
    text_vec words = {0}, options = option_texts(call, "sbatch");
    VEC_PUSH(call->arena, &words, "sbatch");
    VEC_PUSH(call->arena, &words, "--parsable");
    VEC_PRINTF(call->arena, &words, "--job-name=podsim-%s", name);
    add_log_option(submission, log, &words);
    VEC_EACH(option, &options)
        VEC_PRINTF(call->arena, &words, "--%s", *option);
    VEC_EXTEND(call->arena, &words, own);
    VEC_PUSH(call->arena, &words, path);

    const char *reply = child_output(call->arena, &words, false, call->error);
    const char *id = reply ? reply + strcspn(reply, "0123456789") : "";
    if (*id)
        return arena_printf(call->arena, "%.*s", (int)strspn(id, "0123456789"), id);
    if (reply)
        error_set(call->error, STATUS_BAD_INPUT, "sbatch gave no job id");
    error_prefix(call->error, "--slurm: %s was not submitted: ", path);
    return NULL;
}

static bool remember_jobs(const struct submission *submission)
{
    const char *array = submission->array_job, *merge = submission->merge_job;
    const char *jobs = arena_printf(submission->call->arena, "%s%s%s\n", array ? array : "", array && merge ? "," : "",
                                    merge ? merge : "");
    return file_write(in_folder(submission, "jobs"), jobs, strlen(jobs), submission->call->error);
}

static bool submit_jobs(struct submission *submission)
{
    struct invocation *call = submission->call;
    struct arena *arena = call->arena;
    text_vec for_array = {0}, for_merge = {0};
    if (mkdir(submission->folder, 0777) != 0 && errno != EEXIST)
        return FAIL_WRITE(call->error, "cannot make %s: %s", submission->folder, strerror(errno));
    if (submission->unfinished.count > 0) {
        VEC_PRINTF(arena, &for_array, "--array=%s", ranks_in_full(arena, &submission->unfinished));
        if (option_given(call, "jobs"))
            VEC_PRINTF(arena, &for_array, "--cpus-per-task=%d", submission->sweep->jobs);
        submission->array_job = submit(submission, "shard", shard_script(submission), "shard-%a.log", &for_array);
        if (!submission->array_job || !remember_jobs(submission))
            return false;
        VEC_PRINTF(arena, &for_merge, "--dependency=afterok:%s", submission->array_job);
        VEC_PUSH(arena, &for_merge, "--kill-on-invalid-dep=yes");
    }
    submission->merge_job = submit(submission, "merge", merge_script(submission), "merge.log", &for_merge);
    return submission->merge_job && remember_jobs(submission);
}

static void print_as_json(const struct submission *submission)
{
    struct value *result = value_create(submission->call->arena, VALUE_MAP);
    value_put_text(result, "database", submission->sweep->database);
    value_put_number(result, "points", submission->keys.count);
    struct value *slurm = value_put_map(result, "slurm");
    value_put_text(slurm, "state", submission->earlier_jobs ? "queued" : "submitted");
    value_put_text(slurm, "folder", submission->folder);
    value_put_number(slurm, "shards", submission->shards);
    ranks_put_list(slurm, "unfinished", &submission->unfinished);
    if (submission->array_job)
        value_put_number(slurm, "array_job", strtod(submission->array_job, NULL));
    if (submission->merge_job)
        value_put_number(slurm, "merge_job", strtod(submission->merge_job, NULL));
    print_json(result);
}

static void print_as_text(const struct submission *submission)
{
    struct text text = {.arena = submission->call->arena};
    const int32_vec *unfinished = &submission->unfinished;
    if (submission->earlier_jobs)
        text_printf(&text,
                    "Nothing was submitted: this sweep is still in the queue (squeue --jobs=%s), with %d of %d "
                    "shards finished.\n",
                    submission->earlier_jobs, submission->shards - unfinished->count, submission->shards);
    if (submission->array_job)
        text_printf(&text, "Job %s runs shard%s %s of %d; the sweep has %s points.\n", submission->array_job,
                    unfinished->count == 1 ? "" : "s", format_ranges(unfinished->items, unfinished->count).text,
                    submission->shards, format_count(submission->keys.count).text);
    if (submission->merge_job)
        text_printf(&text, "Job %s merges the shards into %s once all have succeeded.\n", submission->merge_job,
                    submission->sweep->database);
    text_printf(&text,
                "Scripts, logs and shards are in %s.\n"
                "When the jobs have ended, the same command reruns what failed, or prints the table.\n",
                submission->folder);
    print_text(&text);
}

bool slurm_submit(struct invocation *call, const struct sweep *sweep, bool *complete)
{
    int64_t shards = SHARDS_BY_DEFAULT;
    if (!option_integer(call, "shards", 1, SHARDS_MAX, &shards))
        return false;
    VEC_EACH(operand, &call->operands) {
        struct stat status;
        if (strncmp(*operand, "/dev/", strlen("/dev/")) == 0 && stat(*operand, &status) == 0 &&
            !S_ISREG(status.st_mode))
            return FAIL(call->error, "--slurm: the tasks cannot read %s; save the scenario in a file", *operand);
    }
    struct submission submission = {call, sweep, .shards = (int32_t)MIN(shards, grid_point_count(sweep->grid))};
    if (!locate(&submission))
        return false;
    /* The queue is asked first: a task that ends between the two looks then counts as running, not as failed. */
    find_earlier_jobs(&submission);
    if (!find_unfinished(&submission))
        return false;
    *complete = submission.unmerged.count == 0;
    if (*complete)
        return true;
    if (!submission.earlier_jobs && !submit_jobs(&submission))
        return false;
    (call->json ? print_as_json : print_as_text)(&submission);
    return true;
}

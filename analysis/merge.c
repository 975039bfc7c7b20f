#include "analysis/merge.h"

#include "analysis/store/run.h"
#include "base/map.h"

#include <string.h>

/* The summary as a whole would not do: its warnings name files by the folder that podsim ran in. */
static const char identities[] =
    "SELECT run_id, json_array(fingerprint, name, detail, outcome, time_s, json_extract(summary, '$.case'), "
    "json_extract(summary, '$.simulated_messages')) FROM runs WHERE ?1 IN (0, run_id) ORDER BY run_id";

/* Runs that are the same. */
struct duplicates {
    const char *identity;
    int32_t kept;            /* in the output */
    int32_t input, offered;  /* by the input that last had one */
    struct duplicates *next; /* with the same hash */
};

struct addition {
    int32_t turn, input;
    int64_t run_id;
};

struct merger {
    struct merge *merge;
    struct store *output;
    struct map duplicates;
    VEC(struct addition) additions;
};

static struct duplicates *duplicates_of(struct merger *merger, sqlite3_stmt *row)
{
    struct arena *arena = merger->output->arena;
    const char *identity = store_text(merger->output, row, 1);
    void **slot = map_slot(arena, &merger->duplicates, hash_text(0, identity));
    for (struct duplicates *known = *slot; known; known = known->next)
        if (strcmp(known->identity, identity) == 0)
            return known;
    *slot = arena_copy(arena, &(struct duplicates){identity, .input = -1, .next = *slot}, 1, sizeof(struct duplicates));
    return *slot;
}

static void choose_runs(struct merger *merger, struct store *from, int32_t index)
{
    struct merge_input *input = &merger->merge->inputs.items[index];
    input->runs = input->added = 0;
    if (input->run_id)
        store_find_run(from, input->run_id);
    for (sqlite3_stmt *row = store_query(from, identities, input->run_id); store_next(from, row); input->runs++) {
        struct duplicates *same = duplicates_of(merger, row);
        same->offered = same->input == index ? same->offered + 1 : 1;
        same->input = index;
        if (same->offered <= same->kept)
            continue;
        same->kept++;
        input->added++;
        int32_t turn = merger->merge->interleave ? (int32_t)input->runs : 0;
        VEC_PUSH(merger->output->arena, &merger->additions,
                 (struct addition){turn, index, sqlite3_column_int64(row, 0)});
    }
}

static bool survey_input(struct merger *merger, int32_t index)
{
    struct store *output = merger->output;
    const char *path = merger->merge->inputs.items[index].path;
    /* A second connection to the output would wait for the first. */
    if (file_is_same(path, output->path)) {
        choose_runs(merger, output, index);
        return !output->failed;
    }
    struct store *from = store_open(output->arena, path, output->error);
    if (from)
        choose_runs(merger, from, index);
    return from && store_close(from);
}

static int compare_additions(const void *first, const void *second)
{
    const struct addition *a = first, *b = second;
    if (a->turn != b->turn)
        return a->turn - b->turn;
    return a->input != b->input ? a->input - b->input : (a->run_id > b->run_id) - (a->run_id < b->run_id);
}

/* One input is open at a time, as there may be more than a process can open. */
static bool copy_runs(struct merger *merger)
{
    struct store *output = merger->output;
    const struct addition *next = merger->additions.items, *end = next + merger->additions.count;
    bool good = true;
    while (good && next < end) {
        int32_t input = next->input;
        struct arena *arena = arena_create(NULL);
        struct store *from = store_open(arena, merger->merge->inputs.items[input].path, output->error);
        for (good = from != NULL; good && next < end && next->input == input; next++)
            good = store_copy_run(output, from, next->run_id) != 0 &&
                   (!output->cancelled || !output->cancelled() || FAIL_WRITE(output->error, "interrupted"));
        good = from && store_close(from) && good;
        arena_destroy(arena);
    }
    return good;
}

static bool write_merged(struct store *output, void *context)
{
    struct merger merger = {.merge = context, .output = output};
    STORE_EACH(row, output, identities, 0)
        duplicates_of(&merger, row)->kept++;
    for (int32_t index = 0; index < merger.merge->inputs.count; index++)
        if (output->failed || !survey_input(&merger, index))
            return false;
    if (merger.additions.count > 0) {
        VEC_SORT(&merger.additions, compare_additions);
        if (!copy_runs(&merger))
            return false;
    }
    merger.merge->runs = store_integer(output, "SELECT count(*) FROM runs", 0);
    return true;
}

bool merge_databases(struct merge *merge, struct error *error)
{
    return store_check_writable(merge->output, error) &&
           store_write(merge->output, write_merged, merge, merge->cancelled, error);
}

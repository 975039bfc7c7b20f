/* From a folder of Chakra execution traces, with ASTRA-sim's file of groups if there is one, to a scenario. */
#include "scenarios/import/chakra/chakra.h"

#include "base/os/file.h"
#include "scenarios/import/folder.h"
#include "scenarios/import/json_stream.h"

#include <string.h>

bool chakra_add(struct chakra_job *job, struct input *input, int32_t rank)
{
    struct recording *recording = &job->recording;
    struct chakra_graph graph = {.recording = recording,
                                 .arena = arena_create(recording->arena),
                                 .rank = NEW(recording->arena, struct recorded_rank),
                                 .groups = &job->groups};
    *graph.rank = (struct recorded_rank){.path = input->path, .rank = rank};
    bool ok = chakra_read(&graph, input, recording->import->error);
    if (ok) {
        chakra_make_rows(&graph);
        VEC_PUSH(recording->arena, &recording->ranks, graph.rank);
    }
    arena_destroy(graph.arena);
    return ok;
}

bool chakra_finish(struct chakra_job *job)
{
    struct import *import = job->recording.import;
    if (!recording_settle(&job->recording))
        return false;
    import_put_switch(import, job->recording.rank_count, "100 GB/s");
    text_printf(&import->comment, "A Chakra trace names no machine, so `system` is only a starting point.\n");
    recording_write(&job->recording);
    /* As in ASTRA-sim's usual settings, so that the two can be compared. */
    value_put_text(value_get(import->scenario, "workload"), "algorithm", "ring");
    return true;
}

struct finder {
    struct chakra_job *job;
    text_vec traces;
};

static bool is_table_of_groups(struct arena *arena, const struct plain *root)
{
    bool ok = root->kind == PLAIN_MAP;
    for (int32_t i = 0; ok && i + 1 < root->items.count; i += 2) {
        int32_vec ranks;
        ok = plain_integer(root->items.items[i], -1) >= 0 && plain_ranks(arena, root->items.items[i + 1], &ranks);
    }
    return ok;
}

/* ASTRA-sim's other settings, and PyTorch's own traces, are JSON too: only a table of groups starts with a number. */
static bool read_groups(struct chakra_job *job, const char *path)
{
    struct import *import = job->recording.import;
    struct phrase start;
    if (!input_peek(path, &start, import->error))
        return false;
    const char *key = start.text + strspn(start.text, "{ \t\r\n");
    if (*start.text != '{' || key[0] != '"' || key[1] < '0' || key[1] > '9')
        return true;
    struct input input;
    const struct plain *root =
        input_open(&input, path, import->error) ? json_stream_read(import->arena, &input, NULL, import->error) : NULL;
    input_close(&input);
    if (!root)
        return false;
    if (!is_table_of_groups(import->arena, root))
        return FAIL(import->error, "%s: each group must be a list of different ranks, as in {\"1\": [0, 1]}", path);
    for (int32_t i = 0; i + 1 < root->items.count; i += 2) {
        int32_vec ranks;
        plain_ranks(import->arena, root->items.items[i + 1], &ranks);
        chakra_add_group(&job->recording, &job->groups, root->items.items[i]->text, &ranks);
    }
    return true;
}

static bool visit(void *context, const char *path, bool *taken)
{
    struct finder *finder = context;
    *taken = path_has_suffix(path, ".et") || path_has_suffix(path, ".et.gz");
    if (*taken)
        VEC_PUSH(finder->job->recording.arena, &finder->traces, path);
    return !path_has_suffix(path, ".json") || read_groups(finder->job, path);
}

bool import_chakra(struct import *import)
{
    struct chakra_job job = {0};
    struct finder finder = {.job = &job};
    recording_prepare(&job.recording, import);
    if (!folder_scan(import->arena, import->path, "Chakra trace (PREFIX.RANK.et, or .et.gz)", visit, &finder,
                     import->error))
        return false;
    const int32_t *ranks = folder_ranks(import->arena, import->path, &finder.traces);
    for (int32_t i = 0; i < finder.traces.count; i++) {
        const char *path = finder.traces.items[i];
        if (ranks[i] < 0 && finder.traces.count > 1)
            return FAIL(import->error, "%s: cannot tell whose trace this is: name it PREFIX.RANK.et", path);
        struct input input;
        bool ok = input_open(&input, path, import->error) && chakra_add(&job, &input, MAX(ranks[i], 0));
        input_close(&input);
        if (!ok)
            return false;
    }
    return chakra_finish(&job);
}

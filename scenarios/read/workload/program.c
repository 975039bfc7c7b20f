#include "scenarios/read/workload/program.h"

#include "base/ranks.h"
#include "models/diagnosis/cause.h"
#include "models/workload/runtime_settings.h"
#include "scenarios/read/workload/program_lines.h"

#include <string.h>

enum backend { BACKEND_NCCL, BACKEND_HCCL, BACKEND_GLOO };
static const char *const backend_names[] = {"nccl", "hccl", "gloo", NULL};

struct written_group {
    const struct value *ranks;
    int32_t size, stride;
    enum backend backend;
    int64_t timeout_ps;
};

#define GROUP(member) FIELD(struct written_group, member)

static const struct key group_keys[] = {
    {"ranks", KEY_VALUE, GROUP(ranks), "Its members, in order; default all.", .forms = FORM_RANKS},
    {"size", KEY_INTEGER, GROUP(size), "Splits those ranks into groups of this size, under one name.", .min = 1},
    {"stride", KEY_INTEGER, GROUP(stride), "With `size`: how far apart a group's members are; default 1.", .min = 1},
    {"backend", KEY_CHOICE, GROUP(backend), "gloo makes a CPU group; the others are the runtime's library.",
     .choices = backend_names},
    {"timeout", KEY_TIME, GROUP(timeout_ps), "Its own timeout.", .positive = true, .or_never = true},
    {0},
};

static const struct section group_section = {.keys = group_keys};

static const struct key program_keys[] = {
    {"groups", KEY_VALUE, NO_FIELD, "Process groups by name; `world` is always there.", .forms = FORM_NAMED,
     .section = &group_section},
    {"ops", KEY_VALUE, NO_FIELD, "The lines; each rank runs its own in order.", .required = true, .forms = FORM_LIST,
     .section = &program_line_section},
    {"verify", KEY_BOOL, FIELD(struct program, verify), "Values travel, and results are checked; default false."},
    {"visible_devices", KEY_INTEGER, FIELD(struct program, visible_devices),
     "How many devices the job sees in each node; default all.", .min = 1},
    {"serial_launch", KEY_VALUE, NO_FIELD, "Ranks whose device runs one call at a time, whatever its stream.",
     .forms = FORM_RANKS},
    {"swap_threads", KEY_VALUE, NO_FIELD,
     "Ranks on which two threads that race for a group call it in the other order.", .forms = FORM_RANKS},
    {"suspects", KEY_VALUE, NO_FIELD, "Ranks whose lines are only partly known; a diagnosis puts them in other_side.",
     .forms = FORM_RANKS},
    {"lazy_peers", KEY_BOOL, FIELD(struct program, lazy_peers),
     "A batch first connects to its new peers, one by one and unwatched; default as runtime.lazy."},
    {"jitter", KEY_FRACTION, FIELD(struct program, jitter), "The sigma of a lognormal factor on each compute."},
    {0},
};

static const struct section program_section = {.keys = program_keys};

static void add_group(struct arena *arena, struct program *program, const char *name,
                      const struct written_group *written, int32_vec ranks)
{
    struct program_group group = {.name = name, .timeout_ps = written->timeout_ps, .stream = STREAM_DEFAULT};
    group.on_host = written->backend == BACKEND_GLOO;
    VEC_PUSH(arena, &program->groups, group);

    int32_t size = written->size ? written->size : ranks.count, stride = MAX(written->stride, 1);
    for (int32_t part = 0; part < ranks.count / size; part++) {
        int32_t first = part / stride * stride * size + part % stride;
        int32_vec members = {NEW_ARRAY(arena, int32_t, size), size, size};
        for (int32_t member = 0; member < size; member++)
            members.items[member] = ranks.items[first + member * stride];
        program_add_part(arena, program, members);
    }
}

static bool read_world(struct reader *reader, const struct value *node, struct program *program)
{
    struct written_group written = {0};
    int32_vec ranks = {0};
    if (!read_section(reader, node, &group_section, &written) ||
        !read_ranks(reader, written.ranks, program->rank_count, &ranks))
        return false;
    if (written.size || written.stride || (written.ranks && ranks.count != program->rank_count))
        return FAIL_AT(reader, node, "the group world holds all %d ranks; to use fewer, set workload.chips",
                       program->rank_count);
    add_group(reader->arena, program, "world", &written, ranks_all(reader->arena, program->rank_count));
    return true;
}

static bool read_group(struct reader *reader, const struct value *node, struct program *program)
{
    if (!strcmp(node->key, CREATION_GROUP))
        return FAIL_AT(reader, node, "that is the name of an op; give the group another");
    struct written_group written = {0};
    int32_vec ranks = {0};
    if (!read_section(reader, node, &group_section, &written) ||
        !read_ranks(reader, written.ranks, program->rank_count, &ranks))
        return false;
    if (!written.ranks)
        ranks = program->groups.items[0].parts.items[0];
    if (written.stride && !written.size)
        return FAIL_AT(reader, value_at(node, "stride"), "needs `size`");
    if (written.size && ranks.count % ((int64_t)written.size * MAX(written.stride, 1)))
        return FAIL_AT(reader, value_at(node, "size"), "%d ranks do not split into groups of %d with a stride of %d",
                       ranks.count, written.size, MAX(written.stride, 1));
    add_group(reader->arena, program, node->key, &written, ranks);
    return true;
}

bool read_shared_devices(struct reader *reader, const struct value *chips, const struct workload *workload,
                         int32_t chip_count, bool *shared)
{
    struct program *program = workload->kind->build == program_build ? (struct program *)workload->settings : NULL;
    if (!program || !chips || chips->kind != VALUE_LIST || chips->children.count != program->rank_count)
        return true;
    VEC_EACH(chip, &chips->children)
        if ((*chip)->kind != VALUE_NUMBER)
            return true;
    struct map last_on_chip = {0};
    int32_t *twin = NEW_ARRAY(reader->arena, int32_t, program->rank_count);
    for (int32_t rank = 0, chip; rank < program->rank_count; rank++) {
        if (!read_int32(reader, chips->children.items[rank], 0, chip_count - 1, &chip))
            return false;
        void **slot = map_slot(reader->arena, &last_on_chip, (uint64_t)chip);
        int32_t *last = *slot;
        twin[rank] = last ? *last : rank;
        if (last) {
            *last = rank;
            program->device_twin = twin;
        }
        *slot = &twin[rank];
    }
    *shared = program->device_twin;
    return true;
}

static bool read_program(struct reader *reader, const struct value *node, const struct experiment *experiment,
                         struct workload *workload)
{
    struct program *program = NEW(reader->arena, struct program);
    program->rank_count = workload->rank_count;
    program->lazy_peers = experiment->runtime->lazy;
    program->slot_counts = NEW_ARRAY(reader->arena, int32_t, program->rank_count);
    workload->settings = program;

    const struct value *groups = value_get(node, "groups"), *world = value_get(groups, "world");
    if (!read_section(reader, node, &program_section, program) ||
        !read_ranks(reader, value_get(node, "serial_launch"), program->rank_count, &program->serial_launch) ||
        !read_ranks(reader, value_get(node, "suspects"), program->rank_count, &program->suspects) ||
        !read_ranks(reader, value_get(node, "swap_threads"), program->rank_count, &program->swap_threads) ||
        !read_world(reader, world, program))
        return false;
    if (groups)
        VEC_EACH(group, &groups->children)
            if (*group != world && !read_group(reader, *group, program))
                return false;
    if (!read_program_lines(reader, value_get(node, "ops"), program))
        return false;
    workload->has_threads = program->has_threads;
    workload->replica_ranks = program_is_data_parallel(program);
    return true;
}

const struct workload_kind program_kind = {
    {"program", "Explicit calls, rank by rank, for reproducing hangs.", &program_section},
    read_program,
    program_build,
    .resize = program_resize};

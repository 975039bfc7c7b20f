#include "scenarios/read/workload/workload.h"

#include "scenarios/read/workload/collective.h"
#include "scenarios/read/workload/grpo.h"
#include "scenarios/read/workload/jobs.h"
#include "scenarios/read/workload/program.h"
#include "scenarios/read/workload/trace.h"
#include "scenarios/read/workload/traffic.h"
#include "scenarios/read/workload/training.h"

const struct workload_reader *const workload_readers[] = {
    &traffic_reader, &collective_reader, &program_reader, &training_reader,
    &grpo_reader,    &trace_reader,      &jobs_reader,    NULL};

static const struct key workload_keys[] = {
    {"kind", KEY_TEXT, NO_FIELD, "What sort of work it is.", .required = true},
    {"chips", KEY_INTEGER, NO_FIELD, "How many chips it uses; default all. The rest are spares.", .min = 1},
    {0},
};
const struct section workload_section = {.keys = workload_keys};

static bool read_workload_kind(struct reader *reader, const struct value *node, int32_t *kind)
{
    const char *kinds[COUNT_OF(workload_readers)] = {0};
    for (size_t i = 0; workload_readers[i]; i++)
        kinds[i] = workload_readers[i]->kind;
    if (value_get(node, "kind"))
        return read_choice(reader, value_get(node, "kind"), kinds, kind);
    VEC_EACH(child, &node->children)
        if (name_nearest((*child)->key, (const char *const[]){"kind", NULL}))
            return FAIL_AT(reader, *child, "unknown key; did you mean 'kind'?");
    return FAIL_AT(reader, node, "missing key 'kind' (%s)", name_advice(reader->arena, "", kinds));
}

bool read_workload(struct reader *reader, const struct value *node, const struct experiment *experiment,
                   struct workload *workload)
{
    static const char *const shared_keys[] = {"kind", "chips", NULL};
    int32_t kind = 0, available = experiment->system->fabric->chip_count;
    *workload = (struct workload){.rank_count = available};
    if (!expect_map(reader, node) || !read_workload_kind(reader, node, &kind) ||
        !read_int32(reader, value_get(node, "chips"), 1, INT32_MAX, &workload->rank_count))
        return false;
    if (workload->rank_count > available)
        return FAIL_AT(reader, value_at(node, "chips"), "the workload asks for %d chips, but the system has %d",
                       workload->rank_count, available);
    VEC_EACH(child, &node->children) {
        const char *key = (*child)->key;
        if (!value_get(node, "chips") && !section_key(workload_readers[kind]->section, key) &&
            name_nearest(key, (const char *const[]){"chips", NULL}))
            return FAIL_AT(reader, *child, "unknown key; did you mean 'chips'?");
    }
    return workload_readers[kind]->read(reader, value_without(reader->arena, node, shared_keys), experiment, workload);
}

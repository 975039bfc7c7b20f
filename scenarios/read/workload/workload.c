#include "scenarios/read/workload/workload.h"

extern const struct workload_kind traffic_kind, collective_kind, program_kind, training_kind, grpo_kind, rollout_kind,
    trace_kind, jobs_kind;

const struct kind *const workloads[] = {&traffic_kind.kind,  &collective_kind.kind, &program_kind.kind,
                                        &training_kind.kind, &grpo_kind.kind,       &rollout_kind.kind,
                                        &trace_kind.kind,    &jobs_kind.kind,       NULL};

static const struct key workload_keys[] = {
    {"kind", KEY_TEXT, NO_FIELD, "What sort of work it is.", .required = true},
    {"chips", KEY_INTEGER, NO_FIELD, "How many chips it uses; default all. The rest are spares.", .min = 1},
    {0},
};
const struct section workload_section = {.keys = workload_keys};

static bool read_workload_kind(struct reader *reader, const struct value *node, int32_t *kind)
{
    const char *const *kinds = kind_names(reader->arena, workloads);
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
        if (!value_get(node, "chips") && !section_key(workloads[kind]->section, key) &&
            name_nearest(key, (const char *const[]){"chips", NULL}))
            return FAIL_AT(reader, *child, "unknown key; did you mean 'chips'?");
    }
    workload->kind = (const struct workload_kind *)workloads[kind];
    return workload->kind->read(reader, value_without(reader->arena, node, shared_keys), experiment, workload);
}

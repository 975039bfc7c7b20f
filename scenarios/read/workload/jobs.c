/* Reads `kind: jobs`. */
#include "models/workload/jobs.h"
#include "scenarios/read/workload/placement.h"
#include "scenarios/read/workload/workload.h"

#include <string.h>

enum { JOBS_MAX = 1024 };

struct job_entry {
    const char *name;
    const struct value *workload, *placement;
    int64_t start_ps;
    int32_t priority;
};

static const struct key job_keys[] = {
    {"name", KEY_TEXT, FIELD(struct job_entry, name), "For the summary; job0, job1 and so on by default."},
    {"workload", KEY_VALUE, FIELD(struct job_entry, workload),
     "Any other kind of workload. Its `chips` default to its placement's, or to an equal share of those still free.",
     .required = true, .forms = FORM_MAP, .section = &workload_section},
    {"placement", KEY_VALUE, FIELD(struct job_entry, placement),
     "By default, topology-aware among the chips that are still free.", .forms = FORM_RANKS | FORM_MAP,
     .section = &placement_section},
    {"start", KEY_TIME, FIELD(struct job_entry, start_ps), "When it starts; 0 by default."},
    {"priority", KEY_INTEGER, FIELD(struct job_entry, priority),
     "The traffic class of its messages; 0, the lowest, by default.", .max = PRIORITY_MAX},
    {0},
};
static const struct section job_section = {.keys = job_keys, .size = sizeof(struct job_entry)};

struct jobs_entry {
    VEC(struct job_entry) jobs;
};

static const struct key jobs_keys[] = {
    {"jobs", KEY_SECTIONS, FIELD(struct jobs_entry, jobs), "Each runs on chips of its own.", .required = true,
     .section = &job_section},
    {0},
};
static const struct section jobs_section = {.keys = jobs_keys, .size = sizeof(struct jobs_entry)};

struct allocation {
    const struct experiment *experiment;
    int32_t chip_count;
    const char **owners; /* by chip: a job's name, or null */
    int32_t waiting;     /* jobs that have no chips yet */
    slice_vec *slices;
};

static bool read_job_workload(struct reader *reader, const struct value *node, const struct experiment *experiment,
                              int32_t default_chips, struct workload *workload)
{
    if (name_matches(value_get_text(node, "kind", ""), "jobs"))
        return FAIL_AT(reader, value_at(node, "kind"), "jobs cannot be nested");
    struct value *defaults = value_create(reader->arena, VALUE_MAP);
    value_put_number(defaults, "chips", default_chips);
    struct value *chips = value_get(defaults, "chips");
    chips->text = arena_printf(reader->arena, "%d", default_chips);
    chips->file = node->file;
    chips->line = node->line;
    return read_workload(reader, value_overlay(reader->arena, defaults, node), experiment, workload);
}

static bool claim_chips(struct reader *reader, const struct value *at, const struct workload_part *part,
                        struct allocation *allocation)
{
    for (int32_t rank = 0; rank < part->workload.rank_count; rank++) {
        int32_t chip = part->ranks[rank];
        if (chip >= allocation->chip_count)
            return FAIL_AT(reader, at, "chip %d is not among the workload's %d chips", chip, allocation->chip_count);
        if (allocation->owners[chip])
            return FAIL_AT(reader, at, "chip %d already runs job %s", chip, allocation->owners[chip]);
        allocation->owners[chip] = part->name;
    }
    allocation->waiting--;
    return true;
}

static bool read_job(struct reader *reader, const struct job_entry *entry, struct placement *placement,
                     struct allocation *allocation, struct workload_part *part)
{
    const struct value *at = entry->placement ? entry->placement : entry->workload;
    int32_t share = placement->chips.count;
    if (share == 0) {
        for (int32_t chip = 0; chip < allocation->chip_count; chip++)
            if (!allocation->owners[chip])
                VEC_PUSH(reader->arena, &placement->chips, chip);
        if (placement->chips.count == 0)
            return FAIL_AT(reader, at, "the other jobs have taken all %d chips", allocation->chip_count);
        share = MAX(placement->chips.count / allocation->waiting, 1);
    }
    if (!read_job_workload(reader, entry->workload, allocation->experiment, share, &part->workload))
        return false;
    placement_take_slices(reader->arena, placement, allocation->experiment->system->fabric, part->workload.rank_count);
    VEC_EACH(slice, &placement->slices)
        VEC_PUSH(reader->arena, allocation->slices, *slice);
    part->ranks =
        placement_chips(reader->arena, placement, allocation->experiment->system, &part->workload, reader->error);
    if (!part->ranks) {
        reader_locate_error(reader, at);
        return false;
    }
    return claim_chips(reader, at, part, allocation);
}

/* Jobs that name their chips choose first, then those that give a count, and then those that take a share. */
static int32_t turn_of(const struct job_entry *entry, const struct placement *placement)
{
    return placement->chips.count > 0 ? 0 : value_get(entry->workload, "chips") ? 1 : 2;
}

static bool read_jobs(struct reader *reader, const struct value *node, const struct experiment *experiment,
                      struct workload *workload)
{
    struct jobs_entry entries = {0};
    if (!read_section(reader, node, &jobs_section, &entries))
        return false;
    int32_t count = entries.jobs.count;
    if (count < 1 || count > JOBS_MAX)
        return FAIL_AT(reader, value_at(node, "jobs"), "give 1 to %d jobs", JOBS_MAX);
    struct placement *placements = NEW_ARRAY(reader->arena, struct placement, count);
    int32_t *turns = NEW_ARRAY(reader->arena, int32_t, count);
    for (int32_t index = 0; index < count; index++) {
        const struct job_entry *entry = &entries.jobs.items[index];
        const char *name = entry->name ? entry->name : arena_printf(reader->arena, "job%d", index);
        VEC_EACH(earlier, &workload->parts)
            if (strcmp(earlier->name, name) == 0)
                return FAIL_AT(reader, value_at(entry->workload->parent, "name"), "another job is named %s", name);
        VEC_PUSH(reader->arena, &workload->parts,
                 (struct workload_part){.name = name, .start_ps = entry->start_ps, .priority = entry->priority});
        if (entry->placement && !read_placement_value(reader, entry->placement, experiment, &placements[index]))
            return false;
        turns[index] = turn_of(entry, &placements[index]);
    }
    struct allocation allocation = {experiment, workload->rank_count,
                                    NEW_ARRAY(reader->arena, const char *, workload->rank_count), count,
                                    NEW(reader->arena, slice_vec)};
    for (int32_t turn = 0; turn < 3; turn++)
        for (int32_t index = 0; index < count; index++)
            if (turns[index] == turn && !read_job(reader, &entries.jobs.items[index], &placements[index], &allocation,
                                                  &workload->parts.items[index]))
                return false;
    workload->settings = experiment->runtime;
    workload->slices = allocation.slices;
    VEC_EACH(part, &workload->parts)
        workload->checkpoint_bytes += part->workload.checkpoint_bytes;
    return true;
}

const struct workload_kind jobs_kind = {
    {"jobs", "Several workloads at once, each on its own chips of one fabric.", &jobs_section},
    read_jobs,
    jobs_build,
    .summarize = jobs_summarize};

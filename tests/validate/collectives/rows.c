#include "tests/validate/collectives/rows.h"

#include "models/workload/runtime_settings.h"
#include "scenarios/read/formats/table.h"
#include "scenarios/read/formats/yaml.h"

#include <stdio.h>
#include <string.h>

static const struct key columns[] = {
    {"series", KEY_TEXT, FIELD(struct row, series), "Rows of one run share it.", .required = true},
    {"source", KEY_TEXT, FIELD(struct row, source), "Where it was published."},
    {"gpu", KEY_TEXT, FIELD(struct row, gpu), "A chip preset.", .required = true},
    {"ranks", KEY_INTEGER, FIELD(struct row, ranks), "In the group.", .required = true, .min = 2},
    {"nodes", KEY_INTEGER, FIELD(struct row, nodes), "That they ran on.", .required = true, .min = 1},
    {"domain", KEY_INTEGER, FIELD(struct row, domain), "Chips in use in each scale-up domain, if not all.", .min = 1},
    {"nic_gbps_per_gpu", KEY_NUMBER, FIELD(struct row, nic_gbps), "0 within a node."},
    {"op", KEY_TEXT, FIELD(struct row, op), "The collective.", .required = true},
    {"bytes", KEY_BYTES, FIELD(struct row, bytes), "nccl-tests' size.", .required = true},
    {"time_us", KEY_NUMBER, FIELD(struct row, time_us), "As measured.", .required = true, .positive = true},
    {"notes", KEY_TEXT, FIELD(struct row, notes), "Names EFA or TCPXO if the network was one of those."},
    {0},
};
static const struct section column_section = {.keys = columns};

static const char *system_for(const char *gpu)
{
    static const char *const systems[][2] = {{"a100", "dgx-a100"},
                                             {"b200", "dgx-b200"},
                                             {"gb200", "gb200-nvl72"},
                                             {"h800", "dgx-h800"},
                                             {"mi300x", "mi300x-mesh"}};
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (!strncmp(gpu, systems[i][0], strlen(systems[i][0])))
            return systems[i][1];
    return "dgx-h100";
}

static struct value *scenario_for(struct arena *arena, const struct row *row)
{
    struct value *root = value_create(arena, VALUE_MAP), *system = value_put_map(root, "system");
    struct value *workload = value_put_map(root, "workload"), *ranks = value_put_list(workload, "ranks");
    int32_t node_size = strcmp(row->gpu, "gb200") ? 8 : 4, used = (int32_t)divide_up(row->ranks, row->nodes);
    value_put_text(system, "preset", system_for(row->gpu));
    value_put_text(system, "chip", row->gpu);
    value_put_number(system, "chips", row->nodes == 1 ? row->ranks : row->nodes * MAX(node_size, used));
    if (row->domain)
        value_put_number(system, "domain", row->domain);
    if (row->nic_gbps > 0)
        value_put_number(system, "nic_bandwidth", row->nic_gbps * 1e9 / 8);
    value_put_text(workload, "kind", "collective");
    value_put_text(workload, "op", row->op);
    value_put_number(workload, "size", (double)row->bytes);
    for (int32_t rank = 0; rank < row->ranks; rank++)
        value_put_number(ranks, NULL, (int32_t)(rank / used * MAX(node_size, used) + rank % used));
    return root;
}

struct selection {
    const char *only;
    row_vec *rows;
};

static bool add_row(struct reader *reader, const struct value *node, void *context)
{
    const struct selection *selection = context;
    struct arena *arena = reader->arena;
    struct row row = {.source = "", .notes = ""};
    if (!read_section(reader, node, &column_section, &row))
        return false;
    if (selection->only && !strstr(row.series, selection->only))
        return true;
    struct scenario_source source = {.path = "row.yaml", .root = scenario_for(arena, &row)};
    struct scenario scenario = {0};
    if (!scenario_resolve(arena, &source, NULL, &scenario, reader->error)) {
        reader_locate_error(reader, node);
        return false;
    }
    row.series = arena_text(arena, row.series);
    row.source = arena_text(arena, row.source);
    row.counted = !strstr(row.notes, "EFA") && !strstr(row.notes, "TCPXO");
    row.experiment = scenario.experiment;
    VEC_PUSH(arena, selection->rows, row);
    return true;
}

bool rows_read(struct arena *arena, const char *path, const char *only, row_vec *rows, struct error *error)
{
    struct reader reader = {.arena = arena, .error = error};
    const struct file *file = file_read(arena, path, YAML_BYTES_MAX, error);
    return file && read_table(&reader, file, &column_section, add_row, &(struct selection){only, rows});
}

bool row_predict(struct row *row, const struct library *library, struct error *error)
{
    struct arena *arena = arena_create(NULL);
    struct experiment experiment = row->experiment;
    struct runtime_settings runtime = *experiment.runtime;
    runtime.library = library ? library : runtime.library;
    experiment.runtime = &runtime;
    struct trial trial = {0};
    bool ran = trial_run(arena, &experiment, &(struct trial_options){0}, &trial, error);
    if (ran) {
        row->predicted_us = 1e6 * time_to_s(trial.result->time_ps);
        snprintf(row->algorithm, sizeof row->algorithm, "%s",
                 value_get_text(value_get(trial.summary, "collective"), "algorithm", ""));
    }
    arena_destroy(arena);
    return ran;
}

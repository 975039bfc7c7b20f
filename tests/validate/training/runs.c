#include "tests/validate/training/runs.h"

#include "base/os/parallel.h"
#include "models/workload/training/estimate.h"
#include "scenarios/read/formats/table.h"
#include "scenarios/read/formats/yaml.h"

#include <string.h>

static const char *const model_columns[] = {
    "layers", "hidden",    "ffn_hidden", "heads", "kv_heads",          "head_dim",
    "vocab",  "gated_mlp", "experts",    "top_k", "expert_ffn_hidden", NULL};
static const char *const parallel_columns[] = {"tp", "pp", "vpp", "cp", "ep", "etp", NULL};
static const char *const workload_columns[] = {
    "seq_len",   "global_batch",    "micro_batch", "sharding", "sequence_parallel",
    "recompute", "flash_attention", "tp_overlap",  "dtype",    NULL};
static const char *const other_columns[] = {"id", "gpu", "gpus", "nic_gbps_per_gpu", "step_time_s", "grade", NULL};

static const char *system_of(const char *chip)
{
    static const char *const systems[][2] = {
        {"a100", "dgx-a100"}, {"b200", "dgx-b200"}, {"gb200", "gb200-nvl72, domain: 64"}};
    for (size_t index = 0; index < COUNT_OF(systems); index++)
        if (strncmp(chip, systems[index][0], strlen(systems[index][0])) == 0)
            return systems[index][1];
    return "dgx-h100";
}

/* What a source is known to have used, beyond the columns, by the start of its runs' ids. The first match holds. */
static const struct software {
    const char *id, *model, *workload;
} software[] = {
    /* Megatron-LM's GPT has dropout unless it is turned off. */
    {"seqsel", "dropout: true, ", ""},
    {"sc21", "dropout: true, ", ""},
    {"mcore", "dropout: true, ", ""},
    {"vtrain", "dropout: true, ", ""},
    /* NVIDIA's benchmark recipes reduce gradients in 16 bits, and keep dropout for GPT-3 alone. */
    {"dgxc-h100-gpt", "dropout: true, ", "gradient_dtype: bf16, "},
    {"dgxc", "", "gradient_dtype: bf16, "},
    {"nemo-gpt", "dropout: true, ", "gradient_dtype: bf16, "},
    {"nemo", "", "gradient_dtype: bf16, "},
    {"bridge", "", "gradient_dtype: bf16, "},
    {"maxtext", "", "gradient_dtype: bf16, "},
    /* llm-foundry's `mixed_precision: PURE` and `attn_impl: triton`. */
    {"mpt", "", "gradient_dtype: bf16, legacy_attention: true, "},
    {"llama3", "", "cp_comm_type: all_gather, "},
    {"", "", ""},
};

static const char *cell(const struct value *row, const char *column)
{
    const struct value *value = value_get(row, column);
    return value && value->text ? value->text : "";
}

static void add_cells(struct text *yaml, const struct value *row, const char *const *columns)
{
    for (; *columns; columns++)
        text_printf(yaml, "%s: %s%s", *columns, cell(row, *columns), columns[1] ? ", " : "}");
}

static const char *scenario_of(struct arena *arena, const struct value *row)
{
    const struct software *used = software;
    while (strncmp(cell(row, "id"), used->id, strlen(used->id)) != 0)
        used++;
    struct text yaml = {.arena = arena};
    text_printf(&yaml, "system: {preset: %s, chip: %s, chips: %s", system_of(cell(row, "gpu")), cell(row, "gpu"),
                cell(row, "gpus"));
    if (strcmp(cell(row, "nic_gbps_per_gpu"), "0") != 0)
        text_printf(&yaml, ", nic_bandwidth: %s Gb/s", cell(row, "nic_gbps_per_gpu"));
    text_printf(&yaml, "}\nworkload: {kind: training, %smodel: {%s", used->workload, used->model);
    add_cells(&yaml, row, model_columns);
    text_printf(&yaml, ", parallel: {");
    add_cells(&yaml, row, parallel_columns);
    text_printf(&yaml, ", ");
    add_cells(&yaml, row, workload_columns);
    return yaml.data;
}

static bool add_run(struct reader *reader, const struct value *row, void *context)
{
    struct arena *arena = reader->arena;
    struct published_run *run = NEW(arena, struct published_run);
    run->arena = arena_create(arena);
    run->id = arena_text(arena, cell(row, "id"));
    run->source = arena_printf(arena, "%.*s", (int)strcspn(run->id, "-"), run->id);
    run->chip = arena_text(arena, cell(row, "gpu"));
    run->grade = arena_text(arena, cell(row, "grade"));

    struct scenario_source source;
    struct scenario scenario = {0};
    const struct value *root = value_from_yaml_text(arena, run->id, scenario_of(arena, row), reader->error);
    if (!root || !read_quantity(reader, value_get(row, "step_time_s"), QUANTITY_TIME, &run->measured_s) ||
        !scenario_open_tree(arena, run->id, root, &source, reader->error) ||
        !scenario_resolve(arena, &source, NULL, &scenario, reader->error))
        return false;
    run->experiment = scenario.experiment;
    run->training = *(const struct training *)scenario.experiment.workload.settings;
    run->efficiency = run->training.efficiencies[0];
    run->training.efficiencies = &run->efficiency;
    run->experiment.workload.settings = &run->training;
    VEC_PUSH(arena, (run_vec *)context, run);
    return true;
}

bool runs_read(struct arena *arena, const char *path, run_vec *runs, struct error *error)
{
    const char *const *const groups[] = {model_columns, parallel_columns, workload_columns, other_columns};
    VEC(struct key) keys = {0};
    for (size_t group = 0; group < COUNT_OF(groups); group++)
        for (const char *const *name = groups[group]; *name; name++)
            VEC_PUSH(arena, &keys, (struct key){*name, KEY_TEXT, NO_FIELD, .required = true});
    VEC_PUSH(arena, &keys, (struct key){0});

    struct reader reader = {.arena = arena, .error = error};
    struct value *name = value_create(arena, VALUE_TEXT);
    name->text = path;
    const struct file *file = reader_file(&reader, name);
    return file && read_table(&reader, file, &(struct section){.keys = keys.items}, add_run, runs);
}

static double bound_s(const struct published_run *run, const struct efficiency *efficiency)
{
    struct training training = run->training;
    training.efficiencies = efficiency;
    return training_step_bound_s(&training, run->experiment.workload.rank_count, run->experiment.system, 0);
}

/* At full speed. Blocks nest only a few deep. */
static double compute_ps(const struct block *block)
{
    double total = 0;
    VEC_EACH(op, &block->ops)
        total += op->kind == OP_COMPUTE  ? (double)op->time_ps
                 : op->kind == OP_REPEAT ? (double)op->times * compute_ps(op->block)
                                         : 0;
    return total;
}

static bool simulate(struct published_run *run, struct error *error)
{
    struct arena *scratch = arena_create(run->arena);
    struct trial trial = {0};
    if (!trial_run(scratch, &run->experiment, &(struct trial_options){0}, &trial, error))
        return false;
    if (trial.result->stop != STOP_COMPLETED)
        return FAIL(error, "%s did not complete", run->id);

    run->summary = value_copy(run->arena, trial.summary);
    run->predicted_s = value_get_number(trial.summary, "step_time_s", 0);
    run->bound_s = bound_s(run, &run->efficiency);
    int32_t rank = trial.job->ranks.count - 1;
    double slowed =
        (double)trial.result->ranks[rank]->compute_ps / compute_ps(trial.job->ranks.items[rank].program) - 1;
    run->overlapped_s =
        run->efficiency.overlap_slowdown > 0 ? run->bound_s * slowed / run->efficiency.overlap_slowdown : 0;
    arena_destroy(scratch);
    return true;
}

static void simulate_one(void *runs, int32_t index)
{
    struct published_run *run = ((struct published_run **)runs)[index];
    (void)simulate(run, &run->error);
}

bool runs_simulate(const run_vec *runs, struct error *error)
{
    parallel_for(runs->count, 0, simulate_one, runs->items);
    VEC_EACH(run, runs)
        if ((*run)->error.status != STATUS_OK) {
            *error = (*run)->error;
            return false;
        }
    return true;
}

double run_extrapolate_s(const struct published_run *run, const struct efficiency *efficiency)
{
    double slowed_s = run->overlapped_s * (efficiency->overlap_slowdown - run->efficiency.overlap_slowdown);
    return run->predicted_s + bound_s(run, efficiency) - run->bound_s + slowed_s;
}

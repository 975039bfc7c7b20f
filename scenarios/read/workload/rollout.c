#include "scenarios/read/workload/rollout.h"

#include "models/workload/rl/iteration.h"
#include "models/workload/rl/rollout.h"
#include "scenarios/read/model/model.h"
#include "scenarios/read/workload/samples.h"
#include "scenarios/read/workload/training.h"

/* By default an engine is the smallest whose weights take no more of its memory than this. */
static const double weights_share_max = 0.75;

#define ENGINE(member) FIELD(struct engine_model, member)
#define SHARE .min = 0.001

static const struct key engine_keys[] = {
    {"max_num_seqs", KEY_INTEGER, ENGINE(max_num_seqs), "Sequences that a replica runs at a time.", .min = 1,
     .max = 1 << 16},
    {"max_num_batched_tokens", KEY_INTEGER, ENGINE(max_num_batched_tokens),
     "Tokens in an iteration; longer prompts are prefilled in chunks.", .min = 1, .max = 1 << 18},
    {"gpu_memory_utilization", KEY_FRACTION, ENGINE(memory_utilization),
     "The share of a chip's memory for weights, activations and the KV cache.", SHARE},
    {"sampler_bytes", KEY_NUMBER, ENGINE(sampler_bytes), "Memory set aside for each logit of max_num_seqs sequences.",
     .max = 1000},
    {"reserved_tokens", KEY_INTEGER, ENGINE(reserved_tokens),
     "A request is admitted if every sequence could then grow by this many tokens, up to the longest length.",
     .max = SEQUENCE_TOKENS_MAX},
    {"prefix_caching", KEY_BOOL, ENGINE(prefix_caching),
     .help = "A prompt's samples on one replica compute and keep it once."},
    {"enforce_eager", KEY_BOOL, ENGINE(enforce_eager), .help = "No CUDA graphs: the host issues every kernel."},
    {"iteration_time", KEY_TIME, ENGINE(iteration_s), "The host's time between two iterations.", .max = 10},
    {"sequence_time", KEY_TIME, ENGINE(sequence_s), "More of that, for each sequence in the batch.", .max = 1},
    {"multi_node_time", KEY_TIME, ENGINE(multi_node_s), "More of that, if tp x pp spans nodes.", .max = 10},
    {"eager_kernel_time", KEY_TIME, ENGINE(eager_kernel_s), "The host's time to issue a kernel outside a CUDA graph.",
     .max = 1},
    {"kernel_time", KEY_TIME, ENGINE(kernel_s), "What each kernel takes beyond its arithmetic and its reads.",
     .max = 1},
    {"gemm", KEY_FRACTION, ENGINE(gemm), "The share of the peak rate that a large GEMM reaches.", SHARE},
    {"quantized_gemm", KEY_FRACTION, ENGINE(quantized_gemm), "A factor on that, for the FP8 and FP4 rates.", SHARE},
    {"expert_gemm", KEY_FRACTION, ENGINE(expert_gemm), "A factor on that, for the experts' grouped GEMMs.", SHARE},
    {"attention", KEY_FRACTION, ENGINE(attention), "The share of the peak rate that attention reaches.", SHARE},
    {"weight_reads", KEY_FRACTION, ENGINE(weight_reads), "The share of the memory bandwidth at which weights are read.",
     SHARE},
    {"kv_reads", KEY_FRACTION, ENGINE(kv_reads), "The same for the KV cache.", SHARE},
    {"fp4_speedup", KEY_NUMBER, ENGINE(fp4_speedup), "The chip's peak rate in FP4, over that in FP8.", .min = 1,
     .max = 16},
    {0},
};
static const struct section engine_section = {.keys = engine_keys, .size = sizeof(struct engine_model)};

static const char *const dtype_choices[] = {"bf16", "fp16", "fp8", "fp4", NULL};

static const struct key tool_keys[] = {
    {"count", KEY_INTEGER, FIELD(struct rollout, tool_calls), "Calls of each sample, evenly spaced in its response.",
     .required = true, .max = 1000},
    {"time", KEY_VALUE, NO_FIELD, "Of one call: a time, or a lognormal.", .required = true,
     .forms = FORM_NUMBER | FORM_TEXT | FORM_MAP, .section = &duration_section},
    {0},
};
static const struct section tool_section = {.keys = tool_keys};

#define ROLLOUT(member) FIELD(struct rollout, member)
#define DEGREE .min = 1, .max = 1 << 15

static const struct key rollout_keys[] = {
    {"engine", KEY_VALUE, NO_FIELD, "The preset that the other keys change; vllm by default.", .forms = FORM_TEXT,
     .presets = "engines"},
    {"chips", KEY_INTEGER, ROLLOUT(chips),
     .help = "GRPO: chips of its own, of the workload's. With 0, the default, it is colocated."},
    {"tp", KEY_INTEGER, ROLLOUT(tp), "Tensor parallel ranks of an engine; by default the fewest that hold the weights.",
     DEGREE},
    {"pp", KEY_INTEGER, ROLLOUT(pp), "Pipeline stages of an engine; 1 by default.", DEGREE},
    {"ep", KEY_INTEGER, ROLLOUT(ep),
     "Ranks that share the experts; 1 by default. Above tp, attention is data-parallel.", .min = 1, .max = 4096},
    {"dtype", KEY_CHOICE, ROLLOUT(dtype), "Of the weights; bf16 by default.", .choices = dtype_choices},
    {"kv_dtype", KEY_CHOICE, ROLLOUT(kv_dtype), "Of the KV cache; bf16 by default.", .choices = dtype_choices},
    {"tool_calls", KEY_VALUE, NO_FIELD, "Pauses in each sample, for a tool or an environment.", .forms = FORM_MAP,
     .section = &tool_section},
    {0},
};
const struct section rollout_section = {
    .keys = rollout_keys, .include = &engine_section, .size = sizeof(struct rollout)};

#define FRAMEWORK(member) FIELD(struct rl_framework, member)

static const struct key framework_keys[] = {
    {"engine", KEY_VALUE, NO_FIELD, "What it changes in the engine's preset.", .forms = FORM_MAP,
     .section = &engine_section},
    {"chips", KEY_VALUE, NO_FIELD, "These keys again, by chip preset.", .forms = FORM_NAMED},
    {"colocated_memory_utilization", KEY_FRACTION, FRAMEWORK(colocated_memory_utilization),
     "The default of rollout.gpu_memory_utilization where the engines share the trainer's chips.", SHARE},
    {"round_robin", KEY_BOOL, FRAMEWORK(deals_in_turn),
     .help = "A synchronous step deals its samples to the engines in turn, not in equal runs."},
    {"offload", KEY_BOOL, FRAMEWORK(offload),
     .help = "The trainer's state and the reference model are on the host between their uses."},
    {"sleep_level", KEY_INTEGER, FRAMEWORK(sleep_level),
     "A sleeping engine copies its weights to the host (1), or drops them (2).", .min = 1, .max = 2},
    {"in_flight_updates", KEY_BOOL, FRAMEWORK(in_flight_updates),
     .help = "Asynchronous engines pause for a refit, instead of first finishing their requests."},
    {"host_bandwidth", KEY_BANDWIDTH, FRAMEWORK(host_bytes_per_s), "Of one chip's copies to and from its host.",
     .positive = true},
    {"broadcast_from_host", KEY_BOOL, FRAMEWORK(broadcast_from_host),
     .help = "Weights pass through the host on their way to engines with chips of their own."},
    {"bucket_size", KEY_BYTES, FRAMEWORK(bucket_bytes),
     .help = "Weights that a refit moves at a time; with 0, each tensor alone."},
    {"bucket_time", KEY_TIME, FRAMEWORK(bucket_s), "The hosts' time to hand over one bucket.", .max = 100},
    {"tensor_time", KEY_TIME, FRAMEWORK(tensor_s), "The host's time to convert one tensor of the checkpoint.",
     .max = 1},
    {"step_time", KEY_TIME, FRAMEWORK(step_s), "The driver's own time in a step.", .max = 86400},
    {"token_time", KEY_TIME, FRAMEWORK(token_s), "More of that, for each token of the step.", .max = 1},
    {"trainer_efficiency", KEY_FRACTION, FRAMEWORK(trainer_efficiency),
     "The trainer's kernels reach this share of the rates of pretraining.", SHARE},
    {"trainer_host", KEY_NUMBER, FRAMEWORK(trainer_host), "Its host takes this many times as long for an operator.",
     .max = 1000},
    {"fitted", KEY_BOOL, FRAMEWORK(fitted),
     .help = "Whether these figures come from runs on this chip; true by default. If not, the summary has a note."},
    {0},
};
const struct section framework_section = {.keys = framework_keys, .size = sizeof(struct rl_framework)};

/* A preset, then what it says of this chip, and then what the user has written over it. Any may be null. */
struct layers {
    const struct value *of[3];
};

static bool find_layers(struct reader *reader, const struct value *at, const char *kind, const char *default_name,
                        const struct chip *chip, struct layers *layers)
{
    static const char *const not_settings[] = {"preset", "chips", NULL};
    struct value *base = value_create(reader->arena, VALUE_MAP), *name = value_create(reader->arena, VALUE_TEXT);
    name->text = default_name;
    bool is_map = at && at->kind == VALUE_MAP;
    const struct value *named = is_map ? value_get(at, "preset") : at;
    const struct value *preset = reader_resolve(reader, named ? named : name, kind, NULL);
    if (!preset)
        return false;
    const struct value *chips = value_get(value_overlay(reader->arena, preset, is_map ? at : base), "chips");
    *layers = (struct layers){{value_without(reader->arena, preset, not_settings),
                               chip->name ? value_get(chips, chip->name) : NULL,
                               is_map ? value_without(reader->arena, at, not_settings) : NULL}};
    return true;
}

static bool read_on_chip(struct reader *reader, const struct value *at, const struct rollout_use *use,
                         const struct chip *chip, struct rollout *rollout, struct rl_framework *framework)
{
    struct layers engine, own = {0};
    if (!read_section(reader, at, &rollout_section, rollout) ||
        !find_layers(reader, value_get(at, "engine"), "engines", "vllm", chip, &engine) ||
        (use->trains && !find_layers(reader, use->framework, "rl-frameworks", "nemo-rl", chip, &own)))
        return false;
    for (size_t index = 0; index < COUNT_OF(engine.of); index++)
        if (!read_section(reader, engine.of[index], &engine_section, &rollout->engine))
            return false;
    if (use->trains)
        framework->fitted = true;
    for (size_t index = 0; index < COUNT_OF(own.of); index++)
        if (!read_section(reader, own.of[index], &framework_section, framework) ||
            !read_section(reader, value_get(own.of[index], "engine"), &engine_section, &rollout->engine))
            return false;
    if (use->trains && rollout->chips == 0)
        rollout->engine.memory_utilization = framework->colocated_memory_utilization;
    if (!read_section(reader, at, &rollout_section, rollout))
        return false;
    const struct engine_model *read = &rollout->engine;
    if (read->max_num_seqs * read->memory_utilization * read->max_num_batched_tokens * read->gemm *
            read->quantized_gemm * read->expert_gemm * read->attention * read->weight_reads * read->kv_reads *
            read->fp4_speedup ==
        0)
        return FAIL_AT(reader, value_get(at, "engine"), "leaves out some settings; start the file with `preset: vllm`");
    return !use->trains || framework->host_bytes_per_s * framework->trainer_efficiency > 0 ||
           FAIL_AT(reader, use->framework, "leaves out some settings; start the file with `preset: ideal`");
}

static bool splits_evenly(const struct rollout *rollout, int32_t ranks)
{
    return (rollout->ep % rollout->tp == 0 || rollout->tp % rollout->ep == 0) &&
           ranks % ((int64_t)MAX(rollout->tp, rollout->ep) * rollout->pp) == 0;
}

static void choose_tp(const struct rollout_use *use, int32_t ranks, struct rollout *rollout)
{
    const struct chip *chip = use->system->chip_kinds.items;
    struct arena *scratch = arena_create(NULL);
    struct rollout tried = *rollout;
    int32_t step = rollout->chips == 0 && rollout->ep == 1 ? use->trainer_tp : 1;
    rollout->tp = 1;
    for (tried.tp = step; tried.tp <= ranks; tried.tp += step) {
        if (!splits_evenly(&tried, ranks))
            continue;
        rollout->tp = tried.tp;
        double weight_bytes = iteration_model_of(scratch, use->model, &tried, &tried.engine, chip).weight_bytes;
        if (weight_bytes <= weights_share_max * tried.engine.memory_utilization * chip->memory_bytes)
            break;
    }
    arena_destroy(scratch);
}

static bool check_layout(struct reader *reader, const struct value *at, const struct rollout_use *use,
                         struct rollout *rollout)
{
    const struct transformer *model = use->model;
    if (rollout->chips > 0 && !use->trains)
        return FAIL_AT(reader, value_at(at, "chips"), "is for kind grpo; here all of workload.chips generate");
    if (rollout->chips >= use->rank_count)
        return FAIL_AT(reader, value_at(at, "chips"),
                       "leaves none of the workload's %d chips to train; with 0, both share them all", use->rank_count);
    if (rollout->ep > 1 && model->experts == 0)
        return FAIL_AT(reader, value_at(at, "ep"), "must be 1 for a dense model, which has no experts to share");
    if (model->experts % rollout->ep != 0)
        return FAIL_AT(reader, value_at(at, "ep"), "%d does not divide the model's %d experts", rollout->ep,
                       model->experts);
    if (rollout->pp > model->layers)
        return FAIL_AT(reader, value_at(at, "pp"), "is more than the model's %d layers", model->layers);
    int32_t ranks = rollout->chips > 0 ? rollout->chips : use->rank_count;
    if (rollout->tp == 0)
        choose_tp(use, ranks, rollout);
    else if (value_get(at, "tp") && model->heads % rollout->tp != 0)
        return FAIL_AT(reader, value_at(at, "tp"), "%d does not divide the model's %d heads", rollout->tp,
                       model->heads);
    if (rollout->ep % rollout->tp != 0 && rollout->tp % rollout->ep != 0)
        return FAIL_AT(reader, value_at(at, "ep"), "%d neither divides tp %d nor is a multiple of it", rollout->ep,
                       rollout->tp);
    return splits_evenly(rollout, ranks) || FAIL_AT(reader, at,
                                                    "an engine of %lld ranks (the larger of tp %d and ep %d, by pp %d) "
                                                    "does not divide the %d chips that generate",
                                                    (long long)MAX(rollout->tp, rollout->ep) * rollout->pp, rollout->tp,
                                                    rollout->ep, rollout->pp, ranks);
}

bool read_rollout(struct reader *reader, const struct value *at, const struct rollout_use *use, struct rollout *rollout,
                  struct rl_framework *framework)
{
    const struct system *system = use->system;
    struct engine_model *on_chips = NEW_ARRAY(reader->arena, struct engine_model, system->chip_kinds.count);
    for (int32_t kind = system->chip_kinds.count - 1; kind >= 0; kind--) {
        const struct chip *chip = &system->chip_kinds.items[kind];
        *rollout = (struct rollout){.on_chips = on_chips, .tp = use->tp, .pp = 1, .ep = 1};
        if (!read_on_chip(reader, at, use, chip, rollout, framework))
            return false;
        on_chips[kind] = rollout->engine;
        if (rollout->dtype >= ENGINE_FP8 && chip->fp8_flops == 0)
            reader_warn(reader, value_at(at, "dtype"), "the chip %s has no FP8 rate, so it computes in 16 bits",
                        chip->name ? chip->name : "");
    }
    const struct value *tools = value_get(at, "tool_calls");
    return read_section(reader, tools, &tool_section, rollout) &&
           read_duration(reader, value_get(tools, "time"), &rollout->tool_time) &&
           check_layout(reader, at, use, rollout);
}

static const struct key job_keys[] = {
    {"model", KEY_VALUE, NO_FIELD, "A preset, a shape, or a Hugging Face config.json.", .required = true,
     .forms = FORM_TEXT | FORM_MAP, .section = &model_section, .presets = "models"},
    SAMPLES_KEYS(struct generation_job, false),
    {"rollout", KEY_VALUE, NO_FIELD, "The engines and their layout.", .forms = FORM_MAP, .section = &rollout_section},
    {0},
};
static const struct section job_section = {.keys = job_keys, .size = sizeof(struct generation_job)};

static bool read_job(struct reader *reader, const struct value *node, const struct experiment *experiment,
                     struct workload *workload)
{
    struct generation_job *job = NEW(reader->arena, struct generation_job);
    job->samples.group_size = 1;
    workload->settings = job;
    const struct rollout_use use = {experiment->system, &job->model, workload->rank_count, .trainer_tp = 1};
    if (!read_section(reader, node, &job_section, job) || !finish_samples(reader, node, 1, &job->samples) ||
        !read_model(reader, value_get(node, "model"), false, &job->model) ||
        !read_rollout(reader, value_get(node, "rollout"), &use, &job->rollout, &(struct rl_framework){0}))
        return false;
    rollout_describe(reader->arena, &job->rollout, workload);
    return check_samples(reader, node, &job->samples, experiment->seed, 1, &(int32_t){0});
}

const struct workload_kind rollout_kind = {
    {"rollout", "Inference engines alone, offered all their requests at once: prefill and decode.", &job_section},
    read_job,
    rollout_build,
    .summarize = rollout_summarize};

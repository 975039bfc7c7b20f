/* Reads `kind: grpo`. */
#include "models/workload/rl/grpo.h"
#include "scenarios/read/formats/table.h"
#include "scenarios/read/workload/training.h"
#include "sim/random.h"

#include <gsl/gsl_randist.h>
#include <math.h>

/* Every micro-batch has a program of its own, and these bound the memory that those take. */
enum { SEQUENCES_MAX = 1 << 20, CHUNK_PASSES_MAX = 1 << 19, EXPERT_ROUTES_MAX = 1 << 25 };

struct length_source {
    const struct file *file;
    int32_t distribution, max;
    double median, sigma;
};

static const char *const distribution_names[] = {"lognormal", NULL};

#define SOURCE(member) FIELD(struct length_source, member)

static const struct key length_keys[] = {
    {"file", KEY_FILE, SOURCE(file), .help = "A CSV file with a `length` column."},
    {"distribution", KEY_CHOICE, SOURCE(distribution), "Draws the lengths instead.", .choices = distribution_names},
    {"median", KEY_NUMBER, SOURCE(median), "The distribution's median, in tokens.", .min = 1,
     .max = SEQUENCE_TOKENS_MAX},
    {"sigma", KEY_NUMBER, SOURCE(sigma), "The standard deviation of a length's logarithm.", .max = 10},
    {"max", KEY_INTEGER, SOURCE(max), "Longer sequences are cut to this.", .min = 1, .max = SEQUENCE_TOKENS_MAX},
    {0},
};
static const struct section length_section = {.keys = length_keys, .size = sizeof(struct length_source)};

#define GRPO(member) FIELD(struct grpo, member)

static const struct key grpo_keys[] = {
    {"prompts", KEY_INTEGER, GRPO(prompts), "Prompts in a step.", .required = true, .min = 1, .max = SEQUENCES_MAX},
    {"group_size", KEY_INTEGER, GRPO(group_size), "Samples of each prompt.", .required = true, .min = 1,
     .max = SEQUENCES_MAX},
    {"lengths", KEY_VALUE, NO_FIELD, "Each sequence's total tokens: from a file, or drawn.", .required = true,
     .forms = FORM_MAP, .section = &length_section},
    {"prompt_length", KEY_INTEGER, GRPO(prompt_length),
     "The tokens of a sequence that are not generated; 0 by default.", .max = SEQUENCE_TOKENS_MAX},
    {"generation_tp", KEY_INTEGER, GRPO(generation_tp),
     "Ranks in a generation engine; by default the fewest that hold the weights.", .min = 1},
    {"padding_free", KEY_BOOL, GRPO(padding_free),
     .help = "A micro-batch is packed, and not padded to its longest sequence; false by default."},
    {"batch_p2p", KEY_BOOL, GRPO(batch_p2p), .help = "A stage's send and receive are one call; true by default."},
    {"exchange_shapes", KEY_BOOL, GRPO(exchange_shapes),
     .help = "Stages tell each other each micro-batch's size; true by default."},
    {0},
};
static const struct section grpo_section = {
    .keys = grpo_keys, .include = &training_common_section, .size = sizeof(struct grpo)};

struct length_row {
    int32_t length;
};

static const struct key column_keys[] = {
    {"length", KEY_INTEGER, FIELD(struct length_row, length), "A sequence's total tokens.", .required = true, .min = 1,
     .max = SEQUENCE_TOKENS_MAX},
    {0},
};
static const struct section columns = {.keys = column_keys, .size = sizeof(struct length_row)};

static bool add_row(struct reader *reader, const struct value *row, void *context)
{
    struct length_row item = {0};
    if (!read_section(reader, row, &columns, &item))
        return false;
    VEC_PUSH(reader->arena, (int32_vec *)context, item.length);
    return true;
}

static bool lengths_from_file(struct reader *reader, const struct value *at, const struct length_source *source,
                              int32_t count, int32_vec *lengths)
{
    static const char *const of_distribution[] = {"distribution", "median", "sigma"};
    for (size_t index = 0; index < COUNT_OF(of_distribution); index++)
        if (value_get(at, of_distribution[index]))
            return FAIL_AT(reader, value_get(at, of_distribution[index]),
                           "give either a file or a distribution, not both");
    int32_vec rows = {0};
    if (!read_table(reader, source->file, &columns, add_row, &rows))
        return false;
    if (rows.count != count)
        reader_warn(reader, value_at(at, "file"), "has %d lengths for %d sequences, so %s", rows.count, count,
                    rows.count < count ? "they repeat" : "only the first are used");
    for (int32_t index = 0; index < count; index++)
        VEC_PUSH(reader->arena, lengths, MIN(rows.items[index % rows.count], source->max));
    return true;
}

static bool read_lengths(struct reader *reader, const struct value *at, uint64_t seed, int32_t count,
                         int32_vec *lengths)
{
    struct length_source source = {.max = SEQUENCE_TOKENS_MAX};
    if (!read_section(reader, at, &length_section, &source))
        return false;
    if (source.file)
        return lengths_from_file(reader, at, &source, count, lengths);
    if (!value_get(at, "median") || !value_get(at, "sigma"))
        return FAIL_AT(reader, at, "give `file`, or `distribution: lognormal` with `median`, `sigma` and `max`");

    gsl_rng *random = random_stream(reader->arena, seed, "sequence lengths", 0);
    for (int32_t index = 0; index < count; index++) {
        double length = round(source.median * gsl_ran_lognormal(random, 0, source.sigma));
        VEC_PUSH(reader->arena, lengths, (int32_t)MAX(MIN(length, source.max), 1));
    }
    return true;
}

static bool check_grpo(struct reader *reader, const struct value *node, const struct grpo *grpo, int32_t rank_count)
{
    const struct training *training = &grpo->training;
    int64_t passes =
        (int64_t)training->global_batch / training->micro_batch * training->parallel.pp * training->parallel.vpp;
    if (passes > CHUNK_PASSES_MAX)
        return FAIL_AT(reader, value_at(node, "prompts"), "micro-batches x pp x vpp are %lld, and may be at most %d",
                       (long long)passes, CHUNK_PASSES_MAX);
    double routes =
        (double)passes / training->parallel.vpp * training->parallel.tp * training->parallel.cp * training->parallel.ep;
    if (training->model.experts > 0 && routes > EXPERT_ROUTES_MAX)
        return FAIL_AT(reader, value_at(node, "prompts"),
                       "micro-batches x pp x tp x cp x ep are %.0f, and may be at most %d", routes, EXPERT_ROUTES_MAX);
    if (grpo->generation_tp > 0 && rank_count % grpo->generation_tp != 0)
        return FAIL_AT(reader, value_at(node, "generation_tp"), "does not divide the %d chips", rank_count);
    if (grpo->prompt_length >= training->seq_len)
        reader_warn(reader, value_at(node, "prompt_length"),
                    "leaves nothing to generate: the longest sequence has %d tokens", training->seq_len);
    if (!grpo->exchange_shapes && training->parallel.pp > 1)
        reader_warn(reader, value_at(node, "exchange_shapes"),
                    "each stage now expects micro_batch x %d tokens; a shorter micro-batch will not match its receive",
                    training->seq_len);
    return true;
}

static bool read_grpo(struct reader *reader, const struct value *node, const struct experiment *experiment,
                      struct workload *workload)
{
    struct grpo *grpo = NEW(reader->arena, struct grpo);
    *grpo = (struct grpo){.training = training_defaults, .batch_p2p = true, .exchange_shapes = true};
    workload->settings = grpo;
    if (!read_section(reader, node, &grpo_section, grpo))
        return false;
    if ((int64_t)grpo->prompts * grpo->group_size > SEQUENCES_MAX)
        return FAIL_AT(reader, value_at(node, "prompts"), "prompts x group_size may be at most %d", SEQUENCES_MAX);

    struct training *training = &grpo->training;
    training->global_batch = grpo->prompts * grpo->group_size;
    if (!read_lengths(reader, value_get(node, "lengths"), experiment->seed, training->global_batch, &grpo->lengths))
        return false;
    VEC_EACH(length, &grpo->lengths)
        training->seq_len = MAX(training->seq_len, *length);
    if (!finish_training(reader, node, experiment, "prompts", training, workload))
        return false;
    if (grpo->generation_tp > 1)
        VEC_PUSH(reader->arena, &workload->groups,
                 (struct rank_groups){"generation", grpo->generation_tp, 1, .model_parallel = true});
    return check_grpo(reader, node, grpo, workload->rank_count);
}

const struct workload_kind grpo_kind = {
    {"grpo", "Steps of GRPO: generation, the reference and policy passes, the update and the weight sync.",
     &grpo_section},
    read_grpo,
    grpo_build,
    grpo_summarize,
    .resize = grpo_resize};

#include "scenarios/read/workload/samples.h"

#include "models/workload/rl/samples.h"
#include "scenarios/read/formats/table.h"
#include "scenarios/read/workload/training.h"

static const double tokens_max = 1e11;

struct length_source {
    const struct file *file;
    int32_t distribution, max;
    double median, mean, sigma;
};

static const char *const distribution_names[] = {"lognormal", NULL};

#define SOURCE(member) FIELD(struct length_source, member)
#define TOKENS .min = 1, .max = SEQUENCE_TOKENS_MAX

static const struct key length_keys[] = {
    {"file", KEY_FILE, SOURCE(file), .help = "A CSV file with a `length` column, whose rows the steps take in turn."},
    {"distribution", KEY_CHOICE, SOURCE(distribution), "Draws the lengths instead.", .choices = distribution_names},
    {"median", KEY_NUMBER, SOURCE(median), "The distribution's median, in tokens.", TOKENS},
    {"mean", KEY_NUMBER, SOURCE(mean), "Instead of `median`: the mean, once lengths are cut to `max`.", TOKENS},
    {"sigma", KEY_NUMBER, SOURCE(sigma), "The standard deviation of a length's logarithm.", .max = 10},
    {"max", KEY_INTEGER, SOURCE(max), "Longer sequences are cut to this.", TOKENS},
    {0},
};
const struct section lengths_section = {.keys = length_keys, .size = sizeof(struct length_source)};

static const struct key duration_keys[] = {
    {"median", KEY_TIME, FIELD(struct duration, median_s), "The median of a lognormal time.", .required = true,
     .max = 86400},
    {"sigma", KEY_NUMBER, FIELD(struct duration, sigma), "The standard deviation of its logarithm.", .required = true,
     .max = 10},
    {"max", KEY_TIME, FIELD(struct duration, max_s), "A timeout, to which longer ones are cut; a day by default.",
     .max = 86400},
    {0},
};
const struct section duration_section = {.keys = duration_keys, .size = sizeof(struct duration)};

struct length_row {
    int32_t length;
};

static const struct key column_keys[] = {
    {"length", KEY_INTEGER, FIELD(struct length_row, length), "A sequence's total tokens.", .required = true, TOKENS},
    {0},
};
static const struct section columns = {.keys = column_keys, .size = sizeof(struct length_row)};

static bool add_row(struct reader *reader, const struct value *row, void *context)
{
    struct length_row item = {0};
    if (!read_row_cells(reader, row, &columns, &item))
        return false;
    VEC_PUSH(reader->arena, (int32_vec *)context, item.length);
    return true;
}

static bool read_file(struct reader *reader, const struct value *at, const struct file *file, int32_t steps,
                      struct samples *samples)
{
    static const char *const of_distribution[] = {"distribution", "median", "mean", "sigma"};
    for (size_t index = 0; index < COUNT_OF(of_distribution); index++)
        if (value_get(at, of_distribution[index]))
            return FAIL_AT(reader, value_get(at, of_distribution[index]),
                           "give either a file or a distribution, not both");
    if (!read_table(reader, file, &columns, add_row, &samples->lengths))
        return false;
    int32_t rows = samples->lengths.count, count = samples_count(samples), longest = 1;
    if (rows < count || rows > (int64_t)count * steps)
        reader_warn(reader, value_at(at, "file"), "has %d lengths for %lld sequences, so %s", rows,
                    (long long)count * steps, rows < count ? "they repeat" : "only the first are used");
    VEC_EACH(length, &samples->lengths)
        longest = MAX(longest, *length);
    samples->max_length = MIN(samples->max_length, longest);
    return true;
}

static bool read_lengths(struct reader *reader, const struct value *at, int32_t steps, struct samples *samples)
{
    struct length_source source = {.max = SEQUENCE_TOKENS_MAX};
    if (at->kind != VALUE_MAP) {
        bool good = read_int32(reader, at, 1, SEQUENCE_TOKENS_MAX, &samples->max_length);
        samples->median = samples->max_length;
        return good;
    }
    if (!read_section(reader, at, &lengths_section, &source))
        return false;
    samples->max_length = source.max;
    if (source.file)
        return read_file(reader, at, source.file, steps, samples);
    if (source.mean > 0 && source.median > 0)
        return FAIL_AT(reader, value_at(at, "mean"), "give either `median` or `mean`, not both");
    if (source.mean + source.median == 0 || !value_get(at, "sigma"))
        return FAIL_AT(reader, at,
                       "give `file`, or `distribution: lognormal` with `median` or `mean`, `sigma` and `max`");
    if (source.mean > source.max)
        return FAIL_AT(reader, value_at(at, "mean"), "is more than `max`, %d", source.max);
    samples->sigma = source.sigma;
    samples->median =
        source.mean > 0 ? lognormal_median_for_mean(source.mean, source.sigma, source.max) : source.median;
    return true;
}

bool finish_samples(struct reader *reader, const struct value *node, int32_t steps, struct samples *samples)
{
    if ((int64_t)samples->prompts * samples->group_size > SEQUENCES_MAX)
        return FAIL_AT(reader, value_at(node, "prompts"), "prompts x group_size may be at most %d", SEQUENCES_MAX);
    return read_lengths(reader, value_get(node, "lengths"), steps, samples);
}

/* A lognormal has a few lengths below any prompt's. Many suggest that they are the responses' alone. */
static const double all_prompt_share_max = 0.1;

bool check_samples(struct reader *reader, const struct value *node, const struct samples *samples, uint64_t seed,
                   int32_t steps, int32_t *longest)
{
    double tokens = 0, all_prompt = 0;
    for (int32_t step = 0; step < steps; step++) {
        struct arena *scratch = arena_create(NULL);
        const int32_vec lengths = samples_lengths(scratch, samples, seed, step);
        VEC_EACH(length, &lengths) {
            *longest = MAX(*longest, *length);
            tokens += *length;
            all_prompt += *length <= samples->prompt_length;
        }
        arena_destroy(scratch);
    }
    if (tokens > tokens_max)
        return FAIL_AT(reader, value_at(node, "lengths"), "the run has %.3g tokens, and may have at most %.3g", tokens,
                       tokens_max);
    if (samples->prompt_length >= *longest)
        reader_warn(reader, value_at(node, "prompt_length"),
                    "leaves nothing to generate: the longest sequence has %d tokens", *longest);
    else if (all_prompt > all_prompt_share_max * steps * samples_count(samples))
        reader_warn(reader, value_at(node, "prompt_length"),
                    "leaves nothing to generate in %.0f%% of the sequences: `lengths` count the prompt too",
                    100 * all_prompt / steps / samples_count(samples));
    return true;
}

bool read_duration(struct reader *reader, const struct value *at, struct duration *duration)
{
    *duration = (struct duration){.max_s = 86400};
    if (at && at->kind == VALUE_MAP)
        return read_section(reader, at, &duration_section, duration);
    return read_quantity(reader, at, QUANTITY_TIME, &duration->median_s) &&
           ((duration->median_s >= 0 && duration->median_s <= duration->max_s) ||
            FAIL_AT(reader, at, "must be from 0 to a day"));
}

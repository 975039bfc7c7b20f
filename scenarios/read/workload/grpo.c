/* Reads `kind: grpo`. */
#include "models/workload/rl/grpo.h"

#include "models/workload/rl/samples.h"
#include "scenarios/read/model/model.h"
#include "scenarios/read/workload/rollout.h"
#include "scenarios/read/workload/samples.h"
#include "scenarios/read/workload/training.h"

/* Every micro-batch has a program of its own, and these bound the memory that those take. */
enum { CHUNK_PASSES_MAX = 1 << 19, DISTINCT_STEPS_MAX = 64, STALENESS_MAX = 32, ASYNC_SEQUENCES_MAX = 1 << 24 };

static const char *const shortening_names[] = {"auto", "never", "always", NULL};

#define GRPO(member) FIELD(struct grpo, member)

static const struct key grpo_keys[] = {
    SAMPLES_KEYS(struct grpo, true),
    {"framework", KEY_VALUE, NO_FIELD, "Whose defaults and overheads the step has; nemo-rl by default.",
     .forms = FORM_TEXT | FORM_MAP, .section = &framework_section, .presets = "rl-frameworks"},
    {"rollout", KEY_VALUE, NO_FIELD, "The engines that generate: their chips and layout.", .forms = FORM_MAP,
     .section = &rollout_section},
    {"generation_tp", KEY_INTEGER, GRPO(rollout.tp), "The default of rollout.tp.", .min = 1},
    {"max_staleness", KEY_INTEGER, GRPO(max_staleness),
     "A sample may come from weights this many updates old; 0, synchronous, by default.", .max = STALENESS_MAX},
    {"reward_time", KEY_VALUE, NO_FIELD,
     "Of one sample's reward: a time, or a lognormal. All are computed side by side.",
     .forms = FORM_NUMBER | FORM_TEXT | FORM_MAP, .section = &duration_section},
    {"mini_batch", KEY_INTEGER, GRPO(mini_batch), "Sequences in one optimizer update; all of the step's by default.",
     .min = 1},
    {"micro_batch_tokens", KEY_INTEGER, GRPO(micro_batch_tokens),
     "Instead of micro_batch: sequences are packed into micro-batches of up to this many tokens.", .min = 1,
     .max = SEQUENCE_TOKENS_MAX},
    {"balance_batch", KEY_BOOL, GRPO(balance_batch),
     .help = "Replicas get equal work, not equal runs of the sequences; true by default."},
    {"reference_model", KEY_BOOL, GRPO(reference_model),
     .help = "A forward pass of the reference model, for a KL term; true by default."},
    {"old_log_probs", KEY_BOOL, GRPO(old_log_probs),
     .help = "A forward pass of the policy before the update; true by default."},
    {"shorten", KEY_CHOICE, GRPO(shortening),
     "Whether like layers and micro-batches are simulated together; auto does more of it in a large step.",
     .choices = shortening_names},
    {"padding_free", KEY_BOOL, GRPO(padding_free),
     .help = "A micro-batch is packed, and not padded to its longest sequence; false by default."},
    {"batch_p2p", KEY_BOOL, GRPO(batch_p2p), .help = "A stage's send and receive are one call; true by default."},
    {"exchange_shapes", KEY_BOOL, GRPO(exchange_shapes),
     .help = "Stages tell each other each micro-batch's size; true by default."},
    {0},
};
static const struct section grpo_section = {
    .keys = grpo_keys, .include = &training_common_section, .size = sizeof(struct grpo)};

static bool check_batch(struct reader *reader, const struct value *node, struct grpo *grpo)
{
    int32_t count = samples_count(&grpo->samples);
    grpo->mini_batch = grpo->mini_batch > 0 ? grpo->mini_batch : count;
    if (count % grpo->mini_batch != 0)
        return FAIL_AT(reader, value_at(node, "mini_batch"), "does not divide the step's %d sequences", count);
    if (grpo->training.schedule->bidirectional)
        return FAIL_AT(reader, value_at(node, "schedule"),
                       "needs micro-batches of one size, so only `kind: training` has it");
    /* Jitter is drawn for each stretch of compute. */
    if (grpo->training.jitter > 0 && grpo->shortening == SHORTEN_IF_LARGE)
        grpo->shortening = SHORTEN_NEVER;
    if (grpo->micro_batch_tokens > 0 && grpo->training.micro_batch > 1)
        return FAIL_AT(reader, value_at(node, "micro_batch_tokens"), "give either this or micro_batch, not both");
    if (!grpo->exchange_shapes && grpo->training.parallel.pp > 1)
        reader_warn(reader, value_at(node, "exchange_shapes"),
                    "each stage now expects micro_batch x the longest length; any other micro-batch will not match its "
                    "receive");
    return true;
}

/* An asynchronous run takes a cycle of max_staleness + 1 unequal steps to come back to the same state, so only whole
 * cycles have the steady state's mean. */
static int32_t whole_cycles(const struct value *node, const struct grpo *grpo)
{
    int32_t cycle = grpo->max_staleness + 1;
    int32_t asked = value_get(node, "steps") ? grpo->training.steps : grpo->training.sync_every;
    return (int32_t)divide_up(asked, cycle) * cycle;
}

static bool check_steps(struct reader *reader, const struct value *node, struct grpo *grpo)
{
    struct training *training = &grpo->training;
    if (grpo->max_staleness > 0 && training->sync_every > 1)
        return FAIL_AT(reader, value_at(node, "sync_every"), "must be 1 with max_staleness, which counts refits");
    double passes =
        (double)samples_count(&grpo->samples) / training->micro_batch * training->parallel.pp * training->parallel.vpp;
    int32_t most = (int32_t)MIN(CHUNK_PASSES_MAX / passes, INT32_MAX);
    if (most == 0)
        return FAIL_AT(reader, value_at(node, "prompts"), "micro-batches x pp x vpp are %.0f, and may be at most %d",
                       passes, CHUNK_PASSES_MAX);
    grpo->distinct_steps =
        grpo->max_staleness > 0 ? training->steps : MIN(training->steps, MIN(most, DISTINCT_STEPS_MAX));
    double sequences = (double)samples_count(&grpo->samples) * (training->steps + 3 * grpo->max_staleness + 2);
    if (grpo->max_staleness > 0 && (training->steps > 8.0 * most || sequences > ASYNC_SEQUENCES_MAX))
        return FAIL_AT(reader, value_at(node, value_get(node, "steps") ? "steps" : "max_staleness"),
                       "%d asynchronous steps of this size are too many to hold; simulate fewer, or use a campaign",
                       training->steps);
    return true;
}

static bool read_engines(struct reader *reader, const struct value *node, const struct system *system,
                         int32_t rank_count, struct grpo *grpo)
{
    const struct value *at = value_get(node, "rollout");
    if (!value_get(at, "tp") && !value_get(at, "chips") && grpo->rollout.tp > 0 && rank_count % grpo->rollout.tp != 0)
        return FAIL_AT(reader, value_at(node, "generation_tp"), "does not divide the %d chips", rank_count);
    const struct rollout_use use = {system,
                                    &grpo->training.model,
                                    rank_count,
                                    grpo->rollout.tp,
                                    grpo->training.parallel.tp,
                                    .trains = true,
                                    .framework = value_get(node, "framework")};
    if (!read_rollout(reader, at, &use, &grpo->rollout, &grpo->framework))
        return false;
    return grpo->max_staleness == 0 || grpo->rollout.chips > 0 ||
           FAIL_AT(reader, value_at(node, "max_staleness"),
                   "needs engines that run beside the trainer; give them rollout.chips");
}

static const struct efficiency *under_framework(struct arena *arena, const struct grpo *grpo, int32_t count)
{
    struct efficiency *all = arena_copy(arena, grpo->training.efficiencies, (size_t)count, sizeof *all);
    for (struct efficiency *own = all; own < all + count; own++) {
        own->matrix *= grpo->framework.trainer_efficiency;
        own->fp8_matrix *= grpo->framework.trainer_efficiency;
        own->attention *= grpo->framework.trainer_efficiency;
        own->memory *= grpo->framework.trainer_efficiency;
        own->host_s *= grpo->framework.trainer_host;
    }
    return all;
}

static bool read_grpo(struct reader *reader, const struct value *node, const struct experiment *experiment,
                      struct workload *workload)
{
    struct grpo *grpo = NEW(reader->arena, struct grpo);
    *grpo = (struct grpo){.training = training_defaults,
                          .balance_batch = true,
                          .reference_model = true,
                          .old_log_probs = true,
                          .batch_p2p = true,
                          .exchange_shapes = true};
    struct training *training = &grpo->training;
    if (!read_section(reader, node, &grpo_section, grpo))
        return false;
    training->steps = whole_cycles(node, grpo);
    if (!finish_samples(reader, node, training->steps, &grpo->samples) ||
        !read_duration(reader, value_get(node, "reward_time"), &grpo->reward_time) ||
        !check_batch(reader, node, grpo) || !check_steps(reader, node, grpo) ||
        !read_training_keys(reader, node, NULL, false, experiment, training) ||
        !read_engines(reader, node, experiment->system, workload->rank_count, grpo) ||
        !check_samples(reader, node, &grpo->samples, experiment->seed, grpo->distinct_steps, &training->seq_len))
        return false;
    training->efficiencies = under_framework(reader->arena, grpo, experiment->system->chip_kinds.count);

    /* Packing makes any count of sequences into a count of micro-batches that suits the layout. */
    int32_t ranks = workload->rank_count - grpo->rollout.chips;
    training->global_batch =
        grpo->micro_batch_tokens > 0 ? (int32_t)divide_up(grpo->mini_batch, ranks) * ranks : grpo->mini_batch;
    if (!check_training_layout(reader, node, value_get(node, "mini_batch") ? "mini_batch" : "prompts", training, ranks))
        return false;
    grpo_describe(reader->arena, grpo, workload);
    return true;
}

const struct workload_kind grpo_kind = {
    {"grpo", "Steps of GRPO: rollout, rewards, the reference and policy passes, the update and the weight refit.",
     &grpo_section},
    read_grpo,
    grpo_build,
    grpo_summarize,
    .resize = grpo_resize};

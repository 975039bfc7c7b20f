#include "models/workload/training/cost.h"

#include <math.h>

/* Bytes read and written for each element, forward and backward. */
static const double norm_and_residual_bytes[] = {10, 16};
static const double rotary_bytes[] = {4, 4};
static const double activation_bytes[] = {4, 6}, gated_activation_bytes[] = {6, 10};
static const double loss_bytes[] = {22, 14};
/* Casting an FP8 product's input reads 16 bits, and writes it both plain and transposed. */
static const double fp8_cast_bytes = 4;
/* Sorting a routed token by expert reads and writes it; so does putting it back. */
static const double routing_bytes = 4 * VALUE_BYTES;
/* Adam reads and writes the master weight and two moments in fp32, and writes the weight. */
static const double adam_bytes = 30;
/* The gradient is scaled, checked for its norm, and zeroed. */
static const double gradient_upkeep_bytes = 12;
static const int32_t newton_schulz_rounds = 5;

/* One pass through one piece, as it is being added up. */
struct tally {
    const struct training *training;
    const struct batch_shape *shape;
    enum pass pass;
    struct kernels kernels;
    double tokens;       /* on this rank of the context-parallel group */
    double outer_tokens; /* those of them that it has between two parts */
    struct piece_cost cost;
};

struct cost_model cost_model_of(const struct training *training, const struct system *system, int32_t chip)
{
    const struct chip *kind = system_chip(system, chip);
    struct cost_model model = {training, kind, &training->efficiencies[kind - system->chip_kinds.items], 0, INFINITY};
    VEC_EACH(tier, &system->fabric->tiers) {
        double chip_bytes_per_s = (double)tier->spec.chip_bytes_per_s;
        model.link_bytes_per_s += chip_bytes_per_s;
        /* A ring that leaves a unit can use the links of all the unit's chips. */
        if (training->parallel.tp > tier->stride)
            model.ring_bytes_per_s = MIN(model.ring_bytes_per_s, chip_bytes_per_s * tier->stride);
    }
    return model;
}

/* With tp_overlap, a product is cut into `slices` runs of rows, one for each step of the ring. */
static double product_s(struct tally *tally, const struct matrix *matrix, double rows, int32_t slices, bool fp8)
{
    /* Each expert's product and cast is issued on its own, though in a loop that is quicker than the framework's. */
    bool casts = fp8 && tally->kernels.chip->fp8_flops > 0 && tally->pass != PASS_WEIGHTS;
    tally->kernels.operators += (matrix->copies - 1) * (1 + casts) * tally->kernels.efficiency->expert_operators;

    struct product product = {rows / slices, matrix->outputs, matrix->inputs, matrix->copies, .fp8 = fp8};
    if (tally->pass == PASS_WEIGHTS) {
        product = (struct product){matrix->inputs, matrix->outputs, rows, matrix->copies, fp8, .accumulate = true};
        return kernel_product(&tally->kernels, product);
    }
    if (tally->pass == PASS_BACKWARD) {
        product.columns = matrix->inputs;
        product.inner = matrix->outputs;
    }
    /* The slices run on several streams, so that only one last wave is left partly idle. */
    product.copies *= slices;
    double seconds = kernel_product(&tally->kernels, product) + (slices - 1) * tally->kernels.efficiency->launch_s;
    if (casts)
        seconds += kernel_memory(&tally->kernels, fp8_cast_bytes * rows * product.inner * matrix->copies);
    return seconds;
}

static void add_matrix(struct tally *tally, const struct matrix *matrix)
{
    const struct training *training = tally->training;
    struct part_cost *parts = tally->cost.parts;
    bool fp8 = training->precision == PRECISION_FP8;
    int32_t slices = training->tp_overlap ? training->parallel.tp : 1;
    double expert_rows = tally->shape->expert_rows / matrix->copies;
    switch (matrix->role) {
    case MATRIX_LATENT:
        parts[PART_ATTENTION].outer_s += product_s(tally, matrix, tally->outer_tokens, 1, fp8);
        break;
    case MATRIX_ATTENTION_IN:
        parts[PART_ATTENTION].in_s += product_s(tally, matrix, tally->tokens, slices, fp8);
        break;
    case MATRIX_ATTENTION_OUT:
        parts[PART_ATTENTION].out_s += product_s(tally, matrix, tally->tokens, slices, fp8);
        break;
    case MATRIX_MLP_IN:
        parts[PART_MLP].in_s += product_s(tally, matrix, tally->tokens, slices, fp8);
        break;
    case MATRIX_MLP_OUT:
        parts[PART_MLP].out_s += product_s(tally, matrix, tally->tokens, slices, fp8);
        break;
    case MATRIX_ROUTER:
        parts[PART_EXPERTS].outer_s += product_s(tally, matrix, tally->tokens / training->parallel.tp, 1, false);
        break;
    case MATRIX_EXPERT_IN:
        parts[PART_EXPERTS].in_s += product_s(tally, matrix, expert_rows, 1, fp8);
        break;
    case MATRIX_EXPERT_OUT:
        parts[PART_EXPERTS].out_s += product_s(tally, matrix, expert_rows, 1, fp8);
        break;
    }
}

static double elementwise_s(struct tally *tally, const double bytes[2], double elements)
{
    return kernel_memory(&tally->kernels, bytes[tally->pass] * elements);
}

/* In the backward pass, for a forward kernel of this many bytes. */
static double repeated_s(struct tally *tally, double bytes)
{
    bool repeats = tally->pass == PASS_BACKWARD && recomputes_elementwise(tally->training, tally->training->recompute);
    return repeats ? kernel_memory(&tally->kernels, bytes) : 0;
}

static double norm_and_residual_s(struct tally *tally)
{
    /* The residual is a second operator, and the collectives on either side are two more for the host. */
    tally->kernels.operators += tally->training->parallel.tp > 1 ? 3 : 1;
    double elements = tally->outer_tokens * tally->training->model.hidden;
    return elementwise_s(tally, norm_and_residual_bytes, elements) + repeated_s(tally, 2 * VALUE_BYTES * elements);
}

static double activation_s(struct tally *tally, double elements)
{
    const double *bytes = tally->training->model.gated_mlp ? gated_activation_bytes : activation_bytes;
    return elementwise_s(tally, bytes, elements) + repeated_s(tally, bytes[PASS_FORWARD] * elements);
}

static void add_attention(struct tally *tally)
{
    const struct training *training = tally->training;
    const struct transformer *model = &training->model;
    struct part_cost *part = &tally->cost.parts[PART_ATTENTION];
    int32_t cp = training->parallel.cp;
    double heads = (double)model->heads / training->parallel.tp;
    double qkv_width = heads * model->head_dim + transformer_kv_width(model, training->parallel.tp);
    part->outer_s += norm_and_residual_s(tally);
    part->in_s += elementwise_s(tally, rotary_bytes, tally->tokens * qkv_width);

    /* In a ring, a rank's queries meet the keys of each context-parallel rank in turn. */
    int32_t blocks = training_uses_ring_attention(training) ? cp : 1;
    struct attention attention = {.scores = tally->shape->token_pairs * heads / cp / blocks,
                                  .length = tally->shape->token_pairs / tally->shape->tokens / blocks,
                                  .width = model->head_dim + model->value_dim,
                                  .flash = training->flash_attention,
                                  .legacy = training->legacy_attention,
                                  .dropout = model->dropout};
    if (tally->pass == PASS_FORWARD || (training->recompute == RECOMPUTE_SELECTIVE && !attention.flash))
        part->core_s += blocks * kernel_attention(&tally->kernels, attention);
    attention.backward = true;
    if (tally->pass == PASS_BACKWARD)
        part->core_s += blocks * kernel_attention(&tally->kernels, attention);
}

static void add_experts(struct tally *tally)
{
    const struct training *training = tally->training;
    const struct transformer *model = &training->model;
    const struct efficiency *efficiency = tally->kernels.efficiency;
    struct part_cost *part = &tally->cost.parts[PART_EXPERTS];
    double routed = tally->tokens / training->parallel.tp * model->top_k * model->hidden;
    part->outer_s += kernel_memory(&tally->kernels, routed * routing_bytes);
    if (model->shared_ffn_hidden == 0)
        part->outer_s += norm_and_residual_s(tally);
    part->core_s += activation_s(tally, tally->shape->expert_rows * model->expert_ffn_hidden / training->parallel.etp);
    tally->kernels.operators += efficiency->routing_operators;
}

static void add_layer(struct tally *tally, enum piece_kind kind)
{
    const struct training *training = tally->training;
    struct matrices list = transformer_matrices(&training->model, kind, training_split(training));
    for (int32_t index = 0; index < list.count; index++)
        add_matrix(tally, &list.items[index]);
    if (tally->pass == PASS_WEIGHTS)
        return;

    add_attention(tally);
    double width = (double)transformer_mlp_width(&training->model, kind) / training->parallel.tp;
    if (width > 0) {
        tally->cost.parts[PART_MLP].outer_s += norm_and_residual_s(tally);
        tally->cost.parts[PART_MLP].core_s += activation_s(tally, tally->tokens * width);
    }
    if (kind == PIECE_EXPERT_LAYER)
        add_experts(tally);
}

static void add_head(struct tally *tally)
{
    const struct training *training = tally->training;
    struct part_cost *part = &tally->cost.parts[PART_MLP];
    struct matrix output = {MATRIX_MLP_IN, training->model.hidden,
                            (double)training->model.vocab / training->parallel.tp, 1};
    part->in_s += product_s(tally, &output, tally->tokens, 1, false);
    if (tally->pass != PASS_WEIGHTS)
        part->core_s += norm_and_residual_s(tally) +
                        kernel_memory(&tally->kernels, loss_bytes[tally->pass] * tally->tokens * output.outputs);
}

double part_cost_s(const struct part_cost *cost)
{
    return cost->outer_s + cost->in_s + cost->core_s + cost->out_s;
}

double piece_cost_s(const struct piece_cost *cost)
{
    double seconds = 0;
    for (enum part part = 0; part < PART_COUNT; part++)
        seconds += part_cost_s(&cost->parts[part]);
    return seconds;
}

static struct piece_cost scaled(struct piece_cost cost, double factor)
{
    for (struct part_cost *part = cost.parts; part < cost.parts + PART_COUNT; part++)
        *part = (struct part_cost){.outer_s = factor * part->outer_s,
                                   .in_s = factor * part->in_s,
                                   .core_s = factor * part->core_s,
                                   .out_s = factor * part->out_s};
    return cost;
}

/* The least time of the collectives that hold up one pass through a layer. */
static double blocking_s(const struct cost_model *model, const struct tally *tally, enum piece_kind kind)
{
    const struct training *training = tally->training;
    const struct parallel *parallel = &training->parallel;
    if (!piece_is_layer(kind) || tally->pass == PASS_WEIGHTS || model->link_bytes_per_s == 0)
        return 0;
    double parts = training->tp_overlap ? 0 : 1 + (transformer_mlp_width(&training->model, kind) > 0);
    double ring_rows = parts * tally->tokens * (1 - 1.0 / parallel->tp);
    double routed = kind == PIECE_EXPERT_LAYER ? tally->tokens / parallel->tp * training->model.top_k : 0;
    double expert_rows = routed * (parallel->etp - 1.0 / parallel->ep);
    return 2.0 * training->model.hidden * VALUE_BYTES *
           (ring_rows / model->ring_bytes_per_s + expert_rows / model->link_bytes_per_s);
}

/* FSDP casts a piece's weights, and copies them and their gradients to and from its flat buffers. */
static void add_flat_copies(struct tally *tally, enum piece_kind kind)
{
    const struct training *training = tally->training;
    struct parameters parameters = transformer_piece_parameters(&training->model, kind, training_split(training));
    double count = parameters.count[WEIGHTS_DENSE] + parameters.count[WEIGHTS_EXPERT];
    tally->cost.parts[PART_ATTENTION].outer_s +=
        kernel_memory(&tally->kernels, count * tally->kernels.efficiency->fsdp_traffic);
}

/* Here the backward pass is that for the inputs alone. */
static void add_pass(struct tally *tally, enum piece_kind kind, enum pass pass)
{
    const struct training *training = tally->training;
    tally->pass = pass;
    if (piece_is_layer(kind))
        add_layer(tally, kind);
    else if (kind == PIECE_HEAD)
        add_head(tally);
    else if (pass != PASS_WEIGHTS)
        tally->cost.parts[PART_MLP].core_s +=
            elementwise_s(tally, activation_bytes, tally->tokens * training->model.hidden);
    if (pass == PASS_WEIGHTS && training->sharding == SHARDING_FSDP)
        add_flat_copies(tally, kind);
}

static double measured_s(const struct training *training, enum piece_kind kind, enum pass pass)
{
    const struct measured_times *times = &training->times;
    if (kind == PIECE_EMBEDDING)
        return 0;
    if (pass == PASS_FORWARD)
        return kind == PIECE_HEAD ? times->head_s / 3 : times->layer_forward_s;
    double backward_s = kind == PIECE_HEAD ? times->head_s * 2 / 3 : times->layer_backward_s;
    return training->schedule->splits_backward ? backward_s / 2 : backward_s;
}

struct piece_cost cost_of_piece(const struct cost_model *model, enum piece_kind kind, enum pass pass,
                                const struct batch_shape *shape)
{
    const struct training *training = model->training;
    struct tally tally = {training, shape, pass, {model->chip, model->efficiency, 0}, .tokens = 0};
    tally.tokens = shape->tokens / training->parallel.cp;
    tally.outer_tokens = tally.tokens / (training->sequence_parallel ? training->parallel.tp : 1);
    double collectives_s = blocking_s(model, &tally, kind);
    add_pass(&tally, kind, pass);
    if (pass == PASS_BACKWARD && !training->schedule->splits_backward)
        add_pass(&tally, kind, PASS_WEIGHTS);

    /* The host goes on issuing while the device is in a collective. Its delay, or a measured time, is spread over the
     * parts in proportion to their kernels. */
    double device_s = piece_cost_s(&tally.cost);
    double seconds = training->times.given ? measured_s(training, kind, pass)
                                           : device_s + kernels_host_delay_s(&tally.kernels, device_s + collectives_s);
    return scaled(tally.cost, device_s > 0 ? seconds / device_s : 0);
}

double cost_of_traffic(const struct cost_model *model, double bytes)
{
    struct kernels kernels = {model->chip, model->efficiency, 0};
    return model->training->times.given ? 0 : kernel_memory(&kernels, bytes);
}

double cost_of_adam(const struct cost_model *model, double updated, double held)
{
    if (model->training->times.given)
        return model->training->times.optimizer_s;
    return cost_of_traffic(model, adam_bytes * updated + gradient_upkeep_bytes * held);
}

double cost_of_muon(const struct cost_model *model, double rows, double columns)
{
    if (model->training->times.given)
        return 0;

    /* Each Newton-Schulz round finds A = X X', then A A, and multiplies X by a sum of the two. */
    struct kernels kernels = {model->chip, model->efficiency, 0};
    double narrow = MIN(rows, columns), wide = MAX(rows, columns);
    double round_s = kernel_product(&kernels, (struct product){narrow, narrow, wide, .copies = 1}) +
                     kernel_product(&kernels, (struct product){narrow, narrow, narrow, .copies = 1}) +
                     kernel_product(&kernels, (struct product){narrow, wide, narrow, .copies = 1});
    return newton_schulz_rounds * round_s + kernel_memory(&kernels, adam_bytes * rows * columns);
}

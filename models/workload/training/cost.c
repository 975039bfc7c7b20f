#include "models/workload/training/cost.h"

#include <math.h>

/* Casting an FP8 GEMM's input reads 16 bits, and writes it both plain and transposed. */
static const double fp8_cast_bytes = 4;
/* Adam reads and writes the master weight and two moments in fp32, and writes the weight. */
static const double adam_bytes = 30;
/* The gradient is scaled, checked for its norm, and zeroed. */
static const double gradient_upkeep_bytes = 12;
static const int32_t newton_schulz_rounds = 5;

struct layer_shape batch_layer_shape(const struct training *training, const struct batch_shape *batch)
{
    int32_t cp = training->parallel.cp;
    struct layer_shape shape =
        layer_shape_of(&training->model, training_split(training), batch->tokens / cp, batch->token_pairs / cp);
    shape.outer_tokens /= training->sequence_parallel ? training->parallel.tp : 1;
    shape.expert_rows = batch->expert_rows;
    return shape;
}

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

static double matrix_s(const struct training *training, struct kernels *kernels, const struct matrix *matrix,
                       enum pass pass)
{
    /* Each expert's GEMM and cast is issued on its own, though in a loop that is quicker than the framework's. */
    bool fp8 = training->precision == PRECISION_FP8 && !matrix->precise;
    bool casts = fp8 && kernels->chip->fp8_flops > 0 && pass != PASS_WEIGHTS;
    kernels->operators += (matrix->copies - 1) * (1 + casts) * kernels->efficiency->expert_operators;

    double rows = matrix->rows / matrix->copies;
    if (pass == PASS_WEIGHTS)
        return kernel_gemm(kernels, (struct gemm){matrix->inputs, matrix->outputs, rows, matrix->copies, fp8, true});

    /* With tp_overlap, a GEMM is cut into runs of rows, one for each step of the ring. These slices run on several
     * streams, so that only one last wave is left partly idle. */
    bool sliced = training->tp_overlap && matrix->part != PART_OUTER && matrix->weights == WEIGHTS_DENSE;
    int32_t slices = sliced ? training->parallel.tp : 1;
    struct gemm gemm = {rows / slices, pass == PASS_FORWARD ? matrix->outputs : matrix->inputs,
                        pass == PASS_FORWARD ? matrix->inputs : matrix->outputs, matrix->copies * slices, .fp8 = fp8};
    double seconds = kernel_gemm(kernels, gemm) + (slices - 1) * kernels->efficiency->launch_s;
    return seconds + (casts ? kernel_memory(kernels, fp8_cast_bytes * matrix->rows * gemm.inner) : 0);
}

/* In a ring, a rank's queries meet the keys of each context-parallel rank in turn. */
static double attention_s(const struct training *training, struct kernels *kernels, const struct sublayer *sublayer,
                          enum pass pass)
{
    int32_t blocks = training_uses_ring_attention(training) ? training->parallel.cp : 1;
    struct attention attention = {.scores = sublayer->scores / blocks,
                                  .length = sublayer->score_length / blocks,
                                  .width = sublayer->score_width,
                                  .flash = training->flash_attention,
                                  .legacy = training->legacy_attention,
                                  .dropout = training->model.dropout,
                                  .backward = pass == PASS_BACKWARD};
    return blocks * kernel_attention(kernels, attention);
}

/* Here the backward pass is that for the inputs alone. */
static void add_pass(const struct training *training, struct kernels *kernels, const struct sublayer *sublayer,
                     enum pass pass, double seconds[PART_COUNT])
{
    unsigned again =
        pass == PASS_BACKWARD && training->recompute == RECOMPUTE_SELECTIVE ? training_recomputed(training) : 0;
    VEC_EACH(matrix, &sublayer->matrices) {
        seconds[matrix->part] += matrix_s(training, kernels, matrix, pass);
        seconds[matrix->part] += matrix->modules & again ? matrix_s(training, kernels, matrix, PASS_FORWARD) : 0;
    }
    if (pass == PASS_WEIGHTS)
        return;
    VEC_EACH(kernel, &sublayer->kernels) {
        seconds[kernel->part] += kernel_memory(kernels, pass == PASS_FORWARD ? kernel->forward : kernel->backward);
        seconds[kernel->part] += kernel->modules & again ? kernel_memory(kernels, kernel->again) : 0;
    }
    if (sublayer->scores > 0 && again & (MODULE_SCORES | MODULE_CONTEXT))
        seconds[PART_CORE] += attention_s(training, kernels, sublayer, PASS_FORWARD);
    if (sublayer->scores > 0)
        seconds[PART_CORE] += attention_s(training, kernels, sublayer, pass);
    kernels->operators += sublayer->host_operators;
    kernels->operators += sublayer->expert_parallel ? kernels->efficiency->routing_operators : 0;
}

double layer_cost_s(const struct layer_cost *cost)
{
    double seconds = 0;
    for (const double(*parts)[PART_COUNT] = cost->seconds; parts < cost->seconds + SUBLAYERS_MAX; parts++)
        seconds += (*parts)[PART_OUTER] + (*parts)[PART_IN] + (*parts)[PART_CORE] + (*parts)[PART_OUT];
    return seconds;
}

/* The least time of the collectives that hold up one pass through a sublayer. */
static double blocking_s(const struct cost_model *model, const struct sublayer *sublayer)
{
    const struct training *training = model->training;
    const struct parallel *parallel = &training->parallel;
    if (model->link_bytes_per_s == 0)
        return 0;
    bool rings = sublayer->column_parallel && sublayer->row_parallel && !training->tp_overlap;
    double ring_rows = rings ? sublayer->shape.tokens * (1 - 1.0 / parallel->tp) : 0;
    double expert_rows = sublayer->dispatched_rows * (parallel->etp - 1.0 / parallel->ep);
    return 2.0 * training->model.hidden * VALUE_BYTES *
           (ring_rows / model->ring_bytes_per_s + expert_rows / model->link_bytes_per_s);
}

static double measured_s(const struct training *training, enum layer_role role, enum pass pass)
{
    const struct measured_times *times = &training->times;
    if (role == LAYER_EMBEDDING)
        return 0;
    if (pass == PASS_FORWARD)
        return role == LAYER_HEAD ? times->head_s / 3 : times->layer_forward_s;
    double backward_s = role == LAYER_HEAD ? times->head_s * 2 / 3 : times->layer_backward_s;
    return training->schedule->splits_backward ? backward_s / 2 : backward_s;
}

struct layer_cost cost_of_layer(const struct cost_model *model, const struct layer_type *type, enum pass pass,
                                const struct batch_shape *shape)
{
    const struct training *training = model->training;
    struct kernels kernels = {model->chip, model->efficiency, 0};
    struct layer_cost cost = {0};
    bool finds_gradients = pass == schedule_gradient_pass(training->schedule);
    double collectives_s = 0;
    for (int32_t index = 0; index < type->sublayers.count; index++) {
        struct sublayer sublayer = sublayer_describe(type->sublayers.items[index], batch_layer_shape(training, shape));
        collectives_s += pass == PASS_WEIGHTS ? 0 : blocking_s(model, &sublayer);
        add_pass(training, &kernels, &sublayer, pass, cost.seconds[index]);
        if (finds_gradients && pass != PASS_WEIGHTS)
            add_pass(training, &kernels, &sublayer, PASS_WEIGHTS, cost.seconds[index]);
    }
    if (finds_gradients && training->sharding == SHARDING_FSDP) {
        /* FSDP casts a layer's weights, and copies them and their gradients to and from its flat buffers. */
        struct parameters parameters = layer_parameters(&training->model, type, training_split(training));
        cost.seconds[0][PART_OUTER] +=
            kernel_memory(&kernels, parameters_total(parameters) * model->efficiency->fsdp_traffic);
    }

    /* The host goes on issuing while the device is in a collective. Its delay, or a measured time, is spread over the
     * parts in proportion to their kernels. */
    double device_s = layer_cost_s(&cost);
    double seconds = training->times.given ? measured_s(training, type->role, pass)
                                           : device_s + kernels_host_delay_s(&kernels, device_s + collectives_s);
    for (int32_t index = 0; device_s > 0 && index < type->sublayers.count; index++)
        for (enum part part = 0; part < PART_COUNT; part++)
            cost.seconds[index][part] *= seconds / device_s;
    return cost;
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
    double round_s = kernel_gemm(&kernels, (struct gemm){narrow, narrow, wide, .copies = 1}) +
                     kernel_gemm(&kernels, (struct gemm){narrow, narrow, narrow, .copies = 1}) +
                     kernel_gemm(&kernels, (struct gemm){narrow, wide, narrow, .copies = 1});
    return newton_schulz_rounds * round_s + kernel_memory(&kernels, adam_bytes * rows * columns);
}

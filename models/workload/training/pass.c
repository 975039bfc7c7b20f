#include "models/workload/training/pass.h"

const char *const pass_names[PASS_COUNT] = {"forward", "backward", "weight gradients"};

/* One pass through one sublayer, as it is being written. */
struct pass_writer {
    struct emitter *out;
    const struct training *training;
    const struct micro_batch *batch;
    bool backward;
    const struct sublayer *sublayer;
    const char *name;
    const double *seconds; /* by part */
    double bytes;          /* of the activations between layers */
};

double activation_bytes_between_layers(const struct training *training, double tokens)
{
    return tokens / training->parallel.cp * training->model.hidden * VALUE_BYTES;
}

/* With sequence parallelism a rank has only its own stretch of the sequence between two sublayers. */
static bool enter_tensor_parallel(const struct pass_writer *pass, bool async)
{
    return (pass->backward ? pass->sublayer->row_parallel : pass->sublayer->column_parallel) &&
           pass->training->sequence_parallel &&
           emit_collective(pass->out, AXIS_TP, CALL_ALL_GATHER, pass->bytes, NULL, async);
}

static bool leave_tensor_parallel(const struct pass_writer *pass, bool async)
{
    enum call_op op = pass->training->sequence_parallel ? CALL_REDUCE_SCATTER : CALL_ALL_REDUCE;
    return (pass->backward ? pass->sublayer->column_parallel : pass->sublayer->row_parallel) &&
           emit_collective(pass->out, AXIS_TP, op, pass->bytes, NULL, async);
}

static void compute(const struct pass_writer *pass, enum part part)
{
    emit_compute(pass->out, ACCOUNT_COMPUTE, pass->name, pass->seconds[part]);
}

/* Ring attention, as in Transformer Engine: a rank passes a block of keys and values to the next while it works on that
 * block. In the backward pass the block's gradients follow one step behind it, and so end at the block's owner. */
static void write_ring_attention(const struct pass_writer *pass, double bytes)
{
    int32_t cp = pass->training->parallel.cp;
    double step_s = pass->seconds[PART_CORE] / cp;
    const struct {
        const char *name;
        int32_t steps, blocks;
    } runs[] = {
        {"keys and values", pass->backward ? 1 : cp - 1, 1},
        {"keys, values and their gradients", pass->backward ? cp - 2 : 0, 2},
        {"key and value gradients", pass->backward, 1},
    };
    for (size_t index = 0; index < COUNT_OF(runs); index++) {
        struct emitter step = emitter_start(pass->out->writer, pass->name);
        emit_ring_shift(&step, pass->batch->cp_rank, runs[index].blocks * bytes / cp, runs[index].name);
        emit_compute(&step, ACCOUNT_COMPUTE, pass->name, step_s);
        emit_wait(&step, AXIS_CP, 0);
        emit_block(pass->out, step.block, runs[index].steps);
    }
    if (!pass->backward)
        emit_compute(pass->out, ACCOUNT_COMPUTE, pass->name, step_s);
}

/* Without a ring, each pass first gathers all the keys and values, and nothing hides that. */
static void write_attention_core(const struct pass_writer *pass)
{
    double bytes = pass->batch->shape.tokens * pass->sublayer->kv_width * VALUE_BYTES;
    if (training_uses_ring_attention(pass->training)) {
        write_ring_attention(pass, bytes);
        return;
    }
    emit_collective(pass->out, AXIS_CP, CALL_ALL_GATHER, bytes, "keys and values", false);
    compute(pass, PART_CORE);
    if (pass->backward)
        emit_collective(pass->out, AXIS_CP, CALL_REDUCE_SCATTER, bytes, "key and value gradients", false);
}

/* With tp_overlap, each collective of a transformer layer runs beside the GEMM that it feeds or drains. */
static void write_tensor_parallel(const struct pass_writer *pass)
{
    bool overlap = pass->training->tp_overlap && pass->sublayer->column_parallel && pass->sublayer->row_parallel;
    bool gathering = enter_tensor_parallel(pass, overlap) && overlap;
    compute(pass, pass->backward ? PART_OUT : PART_IN);
    if (gathering)
        emit_wait(pass->out, AXIS_TP, 0);

    if (pass->sublayer->kv_width > 0)
        write_attention_core(pass);
    else
        compute(pass, PART_CORE);
    compute(pass, PART_OUTER);

    bool reducing = overlap && leave_tensor_parallel(pass, true);
    compute(pass, pass->backward ? PART_IN : PART_OUT);
    if (reducing)
        emit_wait(pass->out, AXIS_TP, 0);
    else
        leave_tensor_parallel(pass, false);
}

/* Gradients retrace the tokens' way, so the backward pass has the same messages as the forward. */
static void write_expert_parallel(const struct pass_writer *pass)
{
    double gathered_bytes = pass->batch->shape.expert_rows * pass->training->model.hidden * VALUE_BYTES;
    compute(pass, PART_OUTER);
    emit_call(pass->out, AXIS_EP, pass->batch->experts.dispatch, "dispatch", false);
    emit_collective(pass->out, AXIS_ETP, CALL_ALL_GATHER, gathered_bytes, NULL, false);
    emit_compute(pass->out, ACCOUNT_COMPUTE, pass->name,
                 pass->seconds[PART_IN] + pass->seconds[PART_CORE] + pass->seconds[PART_OUT]);
    emit_collective(pass->out, AXIS_ETP, CALL_REDUCE_SCATTER, gathered_bytes, NULL, false);
    emit_call(pass->out, AXIS_EP, pass->batch->experts.combine, "combine", false);

    /* Each rank has routed only its own stretch of the sequence. */
    if (!pass->training->sequence_parallel)
        emit_collective(pass->out, AXIS_TP, CALL_ALL_GATHER, pass->bytes, NULL, false);
}

static void write_pass(struct emitter *out, const struct cost_model *costs, const struct layer_type *type,
                       enum pass pass, const struct micro_batch *batch)
{
    const struct training *training = costs->training;
    struct layer_cost cost = cost_of_layer(costs, type, pass, &batch->shape);
    if (pass == PASS_WEIGHTS) {
        emit_compute(out, ACCOUNT_COMPUTE, pass_names[pass], layer_cost_s(&cost));
        return;
    }
    bool backward = pass == PASS_BACKWARD;
    for (int32_t done = 0; done < type->sublayers.count; done++) {
        int32_t index = backward ? type->sublayers.count - 1 - done : done;
        const struct sublayer_kind *kind = type->sublayers.items[index];
        struct sublayer sublayer = sublayer_describe(kind, batch_layer_shape(training, &batch->shape));
        struct pass_writer writer = {out,
                                     training,
                                     batch,
                                     backward,
                                     &sublayer,
                                     kind->op_names[backward],
                                     cost.seconds[index],
                                     .bytes = activation_bytes_between_layers(training, batch->shape.tokens)};
        (sublayer.expert_parallel ? write_expert_parallel : write_tensor_parallel)(&writer);
    }
}

const struct block *pass_block(struct writer *writer, const struct cost_model *costs, const struct layer_type *type,
                               enum pass pass, const struct micro_batch *batch)
{
    struct emitter out = emitter_start(writer, pass_names[pass]);
    if (pass == PASS_BACKWARD && type->role == LAYER_TRANSFORMER && costs->training->recompute == RECOMPUTE_FULL)
        write_pass(&out, costs, type, PASS_FORWARD, batch);
    write_pass(&out, costs, type, pass, batch);
    return out.block;
}

#include "models/workload/training/pass.h"

const char *const pass_names[PASS_COUNT] = {"forward", "backward", "weight gradients"};

/* One pass through one sublayer, as it is being written. */
struct pass_writer {
    struct emitter *out;
    const struct training *training;
    const struct micro_batch *batch;
    const struct cost_model *costs;
    bool backward;
    const struct sublayer *sublayer;
    const char *name;
    const double *seconds;        /* by part */
    double bytes;                 /* of the activations between layers */
    bool enters, attends, leaves; /* a recomputation may leave out the collectives before, in or after the core */
};

double activation_bytes_between_layers(const struct training *training, double tokens)
{
    return tokens / training->parallel.cp * training->model.hidden * VALUE_BYTES;
}

/* With sequence parallelism a rank has only its own stretch of the sequence between two sublayers. */
static bool enter_tensor_parallel(const struct pass_writer *pass, bool async)
{
    return pass->enters && (pass->backward ? pass->sublayer->row_parallel : pass->sublayer->column_parallel) &&
           pass->training->sequence_parallel &&
           emit_collective(pass->out, AXIS_TP, CALL_ALL_GATHER, pass->bytes, NULL, async);
}

static bool leave_tensor_parallel(const struct pass_writer *pass, bool async)
{
    enum call_op op = pass->training->sequence_parallel ? CALL_REDUCE_SCATTER : CALL_ALL_REDUCE;
    return pass->leaves && (pass->backward ? pass->sublayer->column_parallel : pass->sublayer->row_parallel) &&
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
        if (runs[index].steps == 1)
            emit_inline(pass->out, step.block);
        else
            emit_block(pass->out, step.block, runs[index].steps);
    }
    if (!pass->backward)
        emit_compute(pass->out, ACCOUNT_COMPUTE, pass->name, step_s);
}

/* As in DeepSpeed-Ulysses: all-to-alls give a rank some heads of the whole sequence, and take their output back. */
static void write_all_to_all_attention(const struct pass_writer *pass)
{
    const struct transformer *model = &pass->training->model;
    const struct parallel *parallel = &pass->training->parallel;
    double heads = (double)model->heads / parallel->tp, token_bytes = pass->sublayer->shape.tokens * VALUE_BYTES;
    double kv_width = transformer_kv_width(model, parallel->tp * parallel->cp) * parallel->cp;
    const double bytes[] = {token_bytes * (heads * model->head_dim + kv_width), token_bytes * heads * model->value_dim};
    const char *const names[] = {"queries, keys and values", "attention output"};
    emit_collective(pass->out, AXIS_CP, CALL_ALL_TO_ALL, bytes[pass->backward], names[pass->backward], false);
    compute(pass, PART_CORE);
    emit_collective(pass->out, AXIS_CP, CALL_ALL_TO_ALL, bytes[!pass->backward], names[!pass->backward], false);
}

/* Without a ring, each pass first gathers all the keys and values, and nothing hides that. */
static void write_attention_core(const struct pass_writer *pass)
{
    double bytes = pass->batch->shape.tokens * pass->sublayer->kv_width * VALUE_BYTES;
    if (training_uses_ring_attention(pass->training)) {
        write_ring_attention(pass, bytes);
        return;
    }
    if (pass->training->cp_comm_type == CP_ALL_TO_ALL) {
        write_all_to_all_attention(pass);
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

    if (pass->sublayer->kv_width > 0 && pass->attends)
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
    if (gathering || reducing)
        emit_compute(pass->out, ACCOUNT_TP, "tp not hidden",
                     cost_of_unhidden_tp(pass->costs, pass->sublayer) * (pass->enters + pass->leaves) / 2);
}

/* Takes the tokens to their experts or, if `back`, from them. An all-gather brings each token once, whatever its
 * experts; after an all-to-all, expert-tensor-parallel ranks share its copies. */
static void write_token_exchange(const struct pass_writer *pass, bool back)
{
    const struct training *training = pass->training;
    const struct parallel *parallel = &training->parallel;
    const struct expert_traffic *traffic = &pass->batch->experts;
    bool gathers = training->routing.dispatch == DISPATCH_ALL_GATHER;
    double token_bytes = (double)training->model.hidden * VALUE_BYTES;
    double rows =
        gathers ? traffic->routed_rows / training->model.top_k * parallel->etp : pass->batch->shape.expert_rows;
    enum call_op op = back ? CALL_REDUCE_SCATTER : CALL_ALL_GATHER;
    const char *name = back ? "combine" : "dispatch";
    if (back)
        emit_collective(pass->out, AXIS_ETP, op, rows * token_bytes, NULL, false);
    if (gathers)
        emit_collective(pass->out, AXIS_EP, op, rows / parallel->etp * token_bytes, name, false);
    else
        emit_call(pass->out, AXIS_EP, back ? traffic->combine : traffic->dispatch, name, false);
    if (!back)
        emit_collective(pass->out, AXIS_ETP, op, rows * token_bytes, NULL, false);
}

/* Gradients retrace the tokens' way, so the backward pass has the same messages as the forward. */
static void write_expert_parallel(const struct pass_writer *pass)
{
    if (!pass->backward)
        compute(pass, PART_OUTER);
    if (pass->enters)
        write_token_exchange(pass, false);
    emit_compute(pass->out, ACCOUNT_COMPUTE, pass->name,
                 pass->seconds[PART_IN] + pass->seconds[PART_CORE] + pass->seconds[PART_OUT]);
    if (pass->leaves)
        write_token_exchange(pass, true);
    if (pass->backward)
        compute(pass, PART_OUTER);

    /* Each rank has routed only its own stretch of the sequence. */
    if (pass->leaves && !pass->training->sequence_parallel)
        emit_collective(pass->out, AXIS_TP, CALL_ALL_GATHER, pass->bytes, NULL, false);
}

static bool repeats_gemm(const struct sublayer *sublayer, struct recomputation policy, enum part part)
{
    VEC_EACH(matrix, &sublayer->matrices)
        if (matrix->part == part && recomputed_share(policy, matrix->modules) > 0)
            return true;
    return false;
}

/* `again` is null unless the pass is a recomputation, which has only the collectives of the modules that it repeats. */
static void write_pass(struct pass_writer writer, const struct layer_type *type, const struct layer_cost *cost,
                       const struct recomputation *again)
{
    for (int32_t done = 0; done < type->sublayers.count; done++) {
        int32_t index = writer.backward ? type->sublayers.count - 1 - done : done;
        const struct sublayer_kind *kind = type->sublayers.items[index];
        struct sublayer sublayer = sublayer_describe(kind, batch_layer_shape(writer.training, &writer.batch->shape));
        writer.sublayer = &sublayer;
        writer.name = kind->op_names[writer.backward];
        writer.seconds = again ? cost->again[index] : cost->seconds[index];
        writer.enters = !again || (sublayer.expert_parallel ? again->whole & MODULE_ROUTER
                                                            : repeats_gemm(&sublayer, *again, PART_IN));
        writer.attends = !again || again->whole & MODULE_CONTEXT;
        writer.leaves = !again || repeats_gemm(&sublayer, *again, PART_OUT);
        (sublayer.expert_parallel ? write_expert_parallel : write_tensor_parallel)(&writer);
    }
}

const struct block *pass_block(struct writer *writer, const struct cost_model *costs, struct layer_pass pass,
                               const struct micro_batch *batch)
{
    struct emitter out = emitter_start(writer, pass_names[pass.pass]);
    struct layer_cost cost = cost_of_layer(costs, pass, &batch->shape);
    if (pass.pass == PASS_WEIGHTS) {
        emit_compute(&out, ACCOUNT_COMPUTE, pass_names[pass.pass], layer_cost_s(&cost));
        return out.block;
    }
    struct pass_writer each = {&out, costs->training, batch, costs,
                               .bytes = activation_bytes_between_layers(costs->training, batch->shape.tokens)};
    if (pass.pass == PASS_BACKWARD && recomputation_is_pass(pass.recomputation))
        write_pass(each, pass.type, &cost, &pass.recomputation);
    each.backward = pass.pass == PASS_BACKWARD;
    write_pass(each, pass.type, &cost, NULL);
    return out.block;
}

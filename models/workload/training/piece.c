#include "models/workload/training/piece.h"

const char *const pass_names[PASS_COUNT] = {"forward", "backward", "weight gradients"};

static const char *const part_names[PART_COUNT][2] = {
    {"attention forward", "attention backward"},
    {"mlp forward", "mlp backward"},
    {"experts forward", "experts backward"},
};

/* One pass being written. */
struct pass_writer {
    struct emitter *out;
    const struct training *training;
    const struct micro_batch *batch;
    bool backward;
    struct piece_cost cost;
    double bytes; /* of the activations between layers */
};

double activation_bytes_between_layers(const struct training *training, double tokens)
{
    return tokens / training->parallel.cp * training->model.hidden * VALUE_BYTES;
}

/* With sequence parallelism a rank has only its own stretch of the sequence between two parts. */
static bool enter_tensor_parallel(const struct pass_writer *pass, bool async)
{
    return pass->training->sequence_parallel &&
           emit_collective(pass->out, AXIS_TP, CALL_ALL_GATHER, pass->bytes, NULL, async);
}

static bool leave_tensor_parallel(const struct pass_writer *pass, bool async)
{
    enum call_op op = pass->training->sequence_parallel ? CALL_REDUCE_SCATTER : CALL_ALL_REDUCE;
    return emit_collective(pass->out, AXIS_TP, op, pass->bytes, NULL, async);
}

/* Ring attention, as in Transformer Engine: a rank passes a block of keys and values to the next while it works on that
 * block. In the backward pass the block's gradients follow one step behind it, and so end at the block's owner. */
static void write_ring_attention(const struct pass_writer *pass, const char *name, double core_s, double bytes)
{
    int32_t cp = pass->training->parallel.cp;
    const struct {
        const char *name;
        int32_t steps, blocks;
    } runs[] = {
        {"keys and values", pass->backward ? 1 : cp - 1, 1},
        {"keys, values and their gradients", pass->backward ? cp - 2 : 0, 2},
        {"key and value gradients", pass->backward, 1},
    };
    for (size_t index = 0; index < COUNT_OF(runs); index++) {
        struct emitter step = emitter_start(pass->out->writer, name);
        emit_ring_shift(&step, pass->batch->cp_rank, runs[index].blocks * bytes / cp, runs[index].name);
        emit_compute(&step, ACCOUNT_COMPUTE, name, core_s / cp);
        emit_wait(&step, AXIS_CP, 0);
        emit_block(pass->out, step.block, runs[index].steps);
    }
    if (!pass->backward)
        emit_compute(pass->out, ACCOUNT_COMPUTE, name, core_s / cp);
}

/* Without a ring, each pass first gathers all the keys and values, and nothing hides that. */
static void write_attention_core(const struct pass_writer *pass, const char *name, double core_s)
{
    const struct training *training = pass->training;
    double bytes =
        pass->batch->shape.tokens * transformer_kv_width(&training->model, training->parallel.tp) * VALUE_BYTES;
    if (training_uses_ring_attention(training)) {
        write_ring_attention(pass, name, core_s, bytes);
        return;
    }
    emit_collective(pass->out, AXIS_CP, CALL_ALL_GATHER, bytes, "keys and values", false);
    emit_compute(pass->out, ACCOUNT_COMPUTE, name, core_s);
    if (pass->backward)
        emit_collective(pass->out, AXIS_CP, CALL_REDUCE_SCATTER, bytes, "key and value gradients", false);
}

/* With tp_overlap, each collective runs beside the matrix product that it feeds or drains. */
static void write_part(const struct pass_writer *pass, enum part part)
{
    const struct part_cost *cost = &pass->cost.parts[part];
    const char *name = part_names[part][pass->backward];
    bool overlap = pass->training->tp_overlap;
    double first_s = pass->backward ? cost->out_s : cost->in_s, last_s = pass->backward ? cost->in_s : cost->out_s;

    bool gathering = enter_tensor_parallel(pass, overlap) && overlap;
    emit_compute(pass->out, ACCOUNT_COMPUTE, name, first_s);
    if (gathering)
        emit_wait(pass->out, AXIS_TP, 0);

    if (part == PART_ATTENTION)
        write_attention_core(pass, name, cost->core_s);
    else
        emit_compute(pass->out, ACCOUNT_COMPUTE, name, cost->core_s);
    emit_compute(pass->out, ACCOUNT_COMPUTE, name, cost->outer_s);

    bool reducing = overlap && leave_tensor_parallel(pass, true);
    emit_compute(pass->out, ACCOUNT_COMPUTE, name, last_s);
    if (reducing)
        emit_wait(pass->out, AXIS_TP, 0);
    else
        leave_tensor_parallel(pass, false);
}

/* Gradients retrace the tokens' way, so the backward pass has the same messages as the forward. */
static void write_experts(const struct pass_writer *pass)
{
    const struct part_cost *cost = &pass->cost.parts[PART_EXPERTS];
    const char *name = part_names[PART_EXPERTS][pass->backward];
    double gathered_bytes = pass->batch->shape.expert_rows * pass->training->model.hidden * VALUE_BYTES;
    emit_compute(pass->out, ACCOUNT_COMPUTE, name, cost->outer_s);
    emit_call(pass->out, AXIS_EP, pass->batch->experts.dispatch, "dispatch", false);
    emit_collective(pass->out, AXIS_ETP, CALL_ALL_GATHER, gathered_bytes, NULL, false);
    emit_compute(pass->out, ACCOUNT_COMPUTE, name, cost->in_s + cost->core_s + cost->out_s);
    emit_collective(pass->out, AXIS_ETP, CALL_REDUCE_SCATTER, gathered_bytes, NULL, false);
    emit_call(pass->out, AXIS_EP, pass->batch->experts.combine, "combine", false);

    /* Each rank has routed only its own stretch of the sequence. */
    if (!pass->training->sequence_parallel)
        emit_collective(pass->out, AXIS_TP, CALL_ALL_GATHER, pass->bytes, NULL, false);
}

static void write_layer(const struct pass_writer *pass, enum piece_kind kind)
{
    for (int32_t index = 0; index < PART_COUNT; index++) {
        enum part part = (enum part)(pass->backward ? PART_COUNT - 1 - index : index);
        if (part == PART_EXPERTS) {
            if (kind == PIECE_EXPERT_LAYER)
                write_experts(pass);
        } else if (part == PART_ATTENTION || transformer_mlp_width(&pass->training->model, kind) > 0) {
            write_part(pass, part);
        }
    }
}

/* The vocabulary is cut among the tensor-parallel ranks, so the embedding ends as a part does, and the head starts as
 * one. */
static void write_end(const struct pass_writer *pass, enum piece_kind kind)
{
    static const char *const names[2][2] = {{"embedding forward", "embedding backward"},
                                            {"head forward", "head backward"}};
    bool enters = (kind == PIECE_HEAD) != pass->backward;
    if (enters)
        enter_tensor_parallel(pass, false);
    emit_compute(pass->out, ACCOUNT_COMPUTE, names[kind == PIECE_HEAD][pass->backward], piece_cost_s(&pass->cost));
    if (!enters)
        leave_tensor_parallel(pass, false);
}

static void write_pass(struct emitter *out, const struct cost_model *costs, enum piece_kind kind, enum pass pass,
                       const struct micro_batch *batch)
{
    struct pass_writer writer = {out,
                                 costs->training,
                                 batch,
                                 pass == PASS_BACKWARD,
                                 cost_of_piece(costs, kind, pass, &batch->shape),
                                 activation_bytes_between_layers(costs->training, batch->shape.tokens)};
    if (pass == PASS_WEIGHTS)
        emit_compute(out, ACCOUNT_COMPUTE, pass_names[pass], piece_cost_s(&writer.cost));
    else if (piece_is_layer(kind))
        write_layer(&writer, kind);
    else
        write_end(&writer, kind);
}

const struct block *piece_block(struct writer *writer, const struct cost_model *costs, enum piece_kind kind,
                                enum pass pass, const struct micro_batch *batch)
{
    struct emitter out = emitter_start(writer, pass_names[pass]);
    if (pass == PASS_BACKWARD && piece_is_layer(kind) && costs->training->recompute == RECOMPUTE_FULL)
        write_pass(&out, costs, kind, PASS_FORWARD, batch);
    write_pass(&out, costs, kind, pass, batch);
    return out.block;
}

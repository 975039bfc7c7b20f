#include "models/workload/training/parallel/pipeline.h"

/* Three 64-bit dimensions. */
enum { SHAPE_BYTES = 24 };

/* One end of a message between two stages. */
struct transfer {
    bool present, send;
    struct turn turn; /* that makes or needs it */
};

static struct transfer transfer_of(const struct stage *stage, const turn_vec *turns, int32_t index, bool send)
{
    if (index < 0 || index >= turns->count || turns->items[index].pass == PASS_WEIGHTS)
        return (struct transfer){0};
    const struct parallel *parallel = &stage->costs.training->parallel;
    struct turn turn = turns->items[index];
    int32_t position = turn.chunk * parallel->pp + stage->index;
    bool with_next_stage = send == (turn.pass == PASS_FORWARD);
    return (struct transfer){with_next_stage ? position < parallel->pp * parallel->vpp - 1 : position > 0, send, turn};
}

static int32_t stream_of(struct transfer transfer)
{
    if (transfer.send)
        return transfer.turn.pass == PASS_FORWARD ? STREAM_SEND_FORWARD : STREAM_SEND_BACKWARD;
    return transfer.turn.pass == PASS_FORWARD ? STREAM_RECEIVE_FORWARD : STREAM_RECEIVE_BACKWARD;
}

static struct op transfer_op(const struct stage *stage, struct transfer transfer, const struct call *call,
                             const char *name)
{
    const struct layout *layout = stage->writer->layout;
    int32_t stages = layout->training->parallel.pp;
    bool forward = transfer.turn.pass == PASS_FORWARD;
    enum axis axis = !forward && layout->axes[AXIS_PP_BACKWARD].size > 1 ? AXIS_PP_BACKWARD : AXIS_PP;
    return (struct op){.kind = transfer.send ? OP_SEND : OP_RECV,
                       .account = ACCOUNT_PP,
                       .async = true,
                       .stream = stream_of(transfer),
                       .name = name,
                       .call = call,
                       .slot = layout->axes[axis].slot,
                       .peer = (stage->index + (transfer.send == forward ? 1 : stages - 1)) % stages};
}

/* Each tensor-parallel rank sends its own part of the activations. */
static struct op data_op(const struct stage *stage, struct transfer transfer, double tokens)
{
    const struct training *training = stage->costs.training;
    double bytes = activation_bytes_between_layers(training, tokens) / training->parallel.tp;
    const struct call *call = writer_call(stage->writer, CALL_SEND_RECV, writer_dtype(stage->writer), bytes, 0);
    return transfer_op(stage, transfer, call,
                       transfer.turn.pass == PASS_FORWARD ? "activations" : "activation gradients");
}

static double tokens_of(const struct stage *stage, struct transfer transfer)
{
    return stage_batch(stage, transfer.turn.micro_batch)->shape.tokens;
}

static void emit_stream_wait(struct emitter *out, int32_t stream)
{
    emit(out, (struct op){.kind = OP_WAIT, .account = ACCOUNT_PP, .awaited = stream});
}

/* Without sequence parallelism every rank needs all of what the ranks have received. */
static void emit_regather(const struct stage *stage, struct emitter *out, struct transfer received)
{
    const struct training *training = stage->costs.training;
    if (received.present && !training->sequence_parallel)
        emit_collective(out, AXIS_TP, CALL_ALL_GATHER,
                        activation_bytes_between_layers(training, tokens_of(stage, received)), NULL, false);
}

/* A turn whose sizes are known. The next turn's receive is posted before the work, and no send is waited for. */
static const struct block *fixed_turn(struct stage *stage, struct map *known, const turn_vec *turns, int32_t index,
                                      struct sweep_duties duties)
{
    const struct block *work = stage_turn_block(stage, turns->items[index], duties);
    struct transfer next = transfer_of(stage, turns, index + 1, false);
    uint64_t key = (uint64_t)(uintptr_t)work << 2 | (next.present ? 1U + next.turn.pass : 0);
    void **slot = map_slot(stage->writer->arena, known, key);
    if (*slot)
        return *slot;

    struct emitter out = emitter_start(stage->writer, NULL);
    struct transfer input = transfer_of(stage, turns, index, false), output = transfer_of(stage, turns, index, true);
    if (input.present)
        emit_stream_wait(&out, stream_of(input));
    if (next.present)
        emit(&out, data_op(stage, next, tokens_of(stage, next)));
    emit_regather(stage, &out, input);
    emit_block(&out, work, 1);
    if (output.present)
        emit(&out, data_op(stage, output, tokens_of(stage, output)));
    *slot = out.block;
    return out.block;
}

static void write_fixed_turns(struct stage *stage, struct emitter *out, const turn_vec *turns,
                              struct sweep_duties duties)
{
    const struct training *training = stage->costs.training;
    struct transfer first = transfer_of(stage, turns, 0, false);
    if (first.present)
        emit(out, data_op(stage, first, tokens_of(stage, first)));

    struct map known = {0};
    const struct block **blocks = NEW_ARRAY(stage->writer->arena, const struct block *, turns->count);
    for (int32_t index = 0; index < turns->count; index++)
        blocks[index] = fixed_turn(stage, &known, turns, index, duties);
    int32_t passes = training->schedule == SCHEDULE_ZERO_BUBBLE ? 3 : 2;
    int32_t round = training->parallel.vpp > 1 ? training->parallel.pp * training->parallel.vpp : 1;
    emit_periodic(out, blocks, turns->count, passes * round);
    arena_free((void *)blocks);
}

/* With one chunk a stage, neighbours meet at every transfer as they do in Megatron, the sender waiting too. The other
 * schedules have no such meeting points, so there only the receiver waits. */
static bool senders_wait(const struct training *training)
{
    return training->parallel.vpp == 1 && training->schedule != SCHEDULE_ZERO_BUBBLE;
}

static void emit_exchange(struct stage *stage, struct emitter *out, const struct op *ops, int32_t count, bool batched)
{
    bool meet = senders_wait(stage->costs.training);
    if (batched && meet) {
        struct emitter batch = emitter_start(stage->writer, NULL);
        for (int32_t index = 0; index < count; index++) {
            struct op op = ops[index];
            op.async = false;
            op.stream = STREAM_SEND_FORWARD;
            emit(&batch, op);
        }
        emit(out, (struct op){.kind = OP_BATCH,
                              .account = ACCOUNT_PP,
                              .stream = STREAM_SEND_FORWARD,
                              .slot = ops[0].slot,
                              .block = batch.block});
        return;
    }
    for (int32_t index = 0; index < count; index++)
        emit(out, ops[index]);
    for (int32_t index = count - 1; index >= 0; index--)
        if (meet || ops[index].kind == OP_RECV)
            emit_stream_wait(out, ops[index].stream);
}

/* What passes between two turns whose sizes vary: the output of the one, and the input of the other. */
static void write_variable_transfers(struct stage *stage, struct emitter *out, const struct transfer transfers[2],
                                     const struct variable_shapes *shapes)
{
    const struct training *training = stage->costs.training;
    const struct call *shape_call = writer_call(stage->writer, CALL_SEND_RECV, DTYPE_INT64, SHAPE_BYTES, 0);
    struct op shape_ops[2], data_ops[2];
    int32_t count = 0;
    for (const struct transfer *transfer = transfers; transfer < transfers + 2; transfer++) {
        if (!transfer->present)
            continue;
        bool knows_size = transfer->send || shapes->exchanged;
        double tokens = knows_size ? tokens_of(stage, *transfer) : (double)training->seq_len * training->micro_batch;
        shape_ops[count] = transfer_op(stage, *transfer, shape_call, "shape");
        data_ops[count++] = data_op(stage, *transfer, tokens);
    }
    if (count == 0)
        return;

    if (shapes->exchanged) {
        emit_exchange(stage, out, shape_ops, count, true);
        if (shapes->unbalanced_group_call)
            emit(out, (struct op){.kind = OP_CRASH,
                                  .label = "unbalanced-group-call",
                                  .name = "the shape exchange between pipeline stages ends a group call that it never "
                                          "started; it is always batched, whatever batch_p2p says"});
        /* The device sync. Of the other streams, only those of data parallelism can still be busy. */
        if (stage->bucket_calls > 0)
            emit_wait(out, AXIS_DP, 0);
    }
    emit_exchange(stage, out, data_ops, count, shapes->batched);
    emit_regather(stage, out, transfers[1]);
}

/* In the steady part of 1F1B two neighbours send to each other at the same point, and so must post both halves at once.
 * Anywhere else the input may depend on the output, and waiting for its shape first would hold the output back. */
static bool transfers_cross(const struct stage *stage, const struct transfer transfers[2])
{
    const struct training *training = stage->costs.training;
    struct turn output = transfers[0].turn, input = transfers[1].turn;
    if (!senders_wait(training) || training->schedule != SCHEDULE_1F1B || output.pass == input.pass)
        return false;
    return output.pass == PASS_BACKWARD ||
           output.micro_batch - input.micro_batch == training->parallel.pp - 1 - stage->index;
}

static void write_variable_turns(struct stage *stage, struct emitter *out, const turn_vec *turns,
                                 const struct sweep *sweep)
{
    for (int32_t index = 0; index <= turns->count; index++) {
        struct transfer transfers[2] = {transfer_of(stage, turns, index - 1, true),
                                        transfer_of(stage, turns, index, false)};
        if (!transfers_cross(stage, transfers)) {
            write_variable_transfers(stage, out, (struct transfer[2]){transfers[0]}, sweep->shapes);
            transfers[0].present = false;
        }
        write_variable_transfers(stage, out, transfers, sweep->shapes);
        if (index < turns->count)
            emit_block(out, stage_turn_block(stage, turns->items[index], sweep->duties), 1);
    }
}

const struct block *pipeline_block(struct stage *stage, const struct sweep *sweep)
{
    const struct training *training = stage->costs.training;
    struct schedule schedule = {training->schedule, training->parallel.pp, training->parallel.vpp,
                                stage->writer->layout->micro_batches, sweep->forward_only};
    turn_vec turns = schedule_turns(stage->writer->arena, &schedule, stage->index);
    struct emitter out = emitter_start(stage->writer, "forward and backward");
    if (sweep->shapes)
        write_variable_turns(stage, &out, &turns, sweep);
    else
        write_fixed_turns(stage, &out, &turns, sweep->duties);
    arena_free(turns.items);

    if (training->parallel.pp > 1) {
        emit_stream_wait(&out, STREAM_SEND_FORWARD);
        emit_stream_wait(&out, STREAM_SEND_BACKWARD);
    }
    return out.block;
}

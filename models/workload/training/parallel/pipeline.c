#include "models/workload/training/parallel/pipeline.h"

/* Three 64-bit dimensions. */
enum { SHAPE_BYTES = 24 };

/* One end of a message between two stages. */
struct transfer {
    bool present, send;
    struct action action; /* that makes or needs it */
    int32_t peer, stream;
};

static struct transfer transfer_of(const struct stage *stage, const action_vec *actions, int32_t index, bool send)
{
    static const int32_t send_streams[2][2] = {{STREAM_SEND_BACKWARD, STREAM_SEND_FORWARD},
                                               {STREAM_SEND_BACKWARD_REVERSED, STREAM_SEND_FORWARD_REVERSED}};
    if (index < 0 || index >= actions->count || actions->items[index].pass == PASS_WEIGHTS)
        return (struct transfer){0};
    struct action action = actions->items[index];
    struct chunk_place place = layout_chunk(stage->writer->layout, stage->index, action.chunk);
    bool forward = action.pass == PASS_FORWARD;
    int32_t peer = send == forward ? place.to_stage : place.from_stage;
    int32_t stream = send      ? send_streams[place.reversed][forward]
                     : forward ? STREAM_RECEIVE_FORWARD
                               : STREAM_RECEIVE_BACKWARD;
    return (struct transfer){peer >= 0 && peer != stage->index, send, action, peer, stream};
}

static struct op transfer_op(const struct stage *stage, struct transfer transfer, const struct call *call,
                             const char *name)
{
    const struct layout *layout = stage->writer->layout;
    bool forward = transfer.action.pass == PASS_FORWARD;
    enum axis axis = !forward && layout->axes[AXIS_PP_BACKWARD].size > 1 ? AXIS_PP_BACKWARD : AXIS_PP;
    return (struct op){.kind = transfer.send ? OP_SEND : OP_RECV,
                       .account = ACCOUNT_PP,
                       .async = true,
                       .stream = transfer.stream,
                       .name = name,
                       .call = call,
                       .slot = layout->axes[axis].slot,
                       .peer = transfer.peer};
}

/* Each tensor-parallel rank sends its own part of the activations. */
static struct op data_op(const struct stage *stage, struct transfer transfer, double tokens)
{
    const struct training *training = stage->costs.training;
    double bytes = activation_bytes_between_layers(training, tokens) / training->parallel.tp;
    const struct call *call = writer_call(stage->writer, CALL_SEND_RECV, writer_dtype(stage->writer), bytes, 0);
    return transfer_op(stage, transfer, call,
                       transfer.action.pass == PASS_FORWARD ? "activations" : "activation gradients");
}

static double tokens_of(const struct stage *stage, struct transfer transfer)
{
    return stage_batch(stage, transfer.action.micro_batch)->shape.tokens;
}

static int32_t repeats_of(const struct stage *stage, struct action action)
{
    return MAX(stage_batch(stage, action.micro_batch)->repeats, 1);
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
                        activation_bytes_between_layers(training, tokens_of(stage, received)) *
                            repeats_of(stage, received.action),
                        NULL, false);
}

/* The index after that action and those that are joined to it. */
static int32_t turn_end(const action_vec *actions, int32_t first)
{
    int32_t end = first + 1;
    while (end < actions->count && actions->items[end].joined)
        end++;
    return end;
}

static void emit_transfers(struct stage *stage, struct emitter *out, const action_vec *actions, int32_t first,
                           bool send)
{
    for (int32_t index = first; index < turn_end(actions, first); index++) {
        struct transfer transfer = transfer_of(stage, actions, index, send);
        if (transfer.present)
            emit(out, data_op(stage, transfer, tokens_of(stage, transfer)));
    }
}

/* Equal for turns that have the same work, and post the same receives. */
static uint64_t turn_key(const struct stage *stage, const action_vec *actions, int32_t first, const struct block *work)
{
    uint64_t key = (uintptr_t)work;
    for (int32_t end = turn_end(actions, first), index = end; index < turn_end(actions, end); index++) {
        struct transfer next = transfer_of(stage, actions, index, false);
        key = hash_mix(key, next.present ? (uint64_t)(next.peer + 1) * PASS_COUNT + next.action.pass : 0);
    }
    return key;
}

/* A turn whose sizes are known. The next turn's receives are posted before the work, and no send is waited for. */
static const struct block *fixed_turn(struct stage *stage, const action_vec *actions, int32_t first,
                                      const struct block *work)
{
    int32_t end = turn_end(actions, first);
    struct emitter out = emitter_start(stage->writer, NULL);
    for (int32_t index = first; index < end; index++) {
        struct transfer input = transfer_of(stage, actions, index, false);
        if (input.present)
            emit_stream_wait(&out, input.stream);
    }
    emit_transfers(stage, &out, actions, end, false);
    for (int32_t index = first; index < end; index++)
        emit_regather(stage, &out, transfer_of(stage, actions, index, false));
    emit_inline(&out, work);
    emit_transfers(stage, &out, actions, first, true);
    return out.block;
}

static const struct block *turn_work(struct stage *stage, const action_vec *actions, int32_t first,
                                     const struct pipeline_run *run)
{
    return stage_actions_block(stage, &actions->items[first], turn_end(actions, first) - first, run->sync);
}

/* By turn, the first that is like it. That is the same for all the ranks of a stage, so it is kept. */
static const int32_vec *first_like_turns(struct arena *scratch, struct stage *stage, const action_vec *actions,
                                         const struct pipeline_run *run)
{
    struct stage_order *order = &stage->writer->latest;
    uint64_t run_key =
        HASH_OF(run->forward_only, run->sync.awaits_weights, run->sync.reduces_gradients, stage->batches_vary);
    if (order->run_key == run_key && order->first_like.count)
        return &order->first_like;
    order->run_key = run_key;
    order->first_like.count = 0;
    struct map known = {0}; /* one more than the turn, by its key */
    for (int32_t first = 0; first < actions->count; first = turn_end(actions, first)) {
        uint64_t key = turn_key(stage, actions, first, turn_work(stage, actions, first, run));
        int32_t *like = MAP_ITEM(scratch, &known, key, int32_t);
        *like = *like ? *like : order->first_like.count + 1;
        VEC_PUSH(stage->writer->arena, &order->first_like, *like - 1);
    }
    return &order->first_like;
}

/* Sets each turn's block, and returns how many turns there are. */
static int32_t list_turns(struct arena *scratch, struct stage *stage, const action_vec *actions,
                          const struct pipeline_run *run, const struct block **blocks)
{
    const int32_vec *first_like = first_like_turns(scratch, stage, actions, run);
    for (int32_t turn = 0, first = 0; turn < first_like->count; turn++, first = turn_end(actions, first)) {
        int32_t like = first_like->items[turn];
        blocks[turn] =
            like < turn ? blocks[like] : fixed_turn(stage, actions, first, turn_work(stage, actions, first, run));
    }
    return first_like->count;
}

static void write_fixed_actions(struct arena *scratch, struct stage *stage, struct emitter *out,
                                const action_vec *actions, const struct pipeline_run *run)
{
    const struct pipeline *pipeline = &stage->writer->layout->pipeline;
    emit_transfers(stage, out, actions, 0, false);
    const struct block **blocks = NEW_ARRAY(scratch, const struct block *, actions->count);
    int32_t turns = list_turns(scratch, stage, actions, run, blocks);
    int32_t passes = 2 + pipeline->schedule->splits_backward - pipeline->overlaps;
    emit_periodic(out, blocks, turns, passes * (pipeline->chunks > 1 ? pipeline->stages * pipeline->chunks : 1));
}

/* Otherwise only the receiver does. */
static bool senders_wait(const struct training *training)
{
    return training->parallel.vpp == 1 && training->schedule->senders_wait;
}

static void emit_exchange(struct stage *stage, struct emitter *out, const struct op *ops, int32_t count, bool batched)
{
    bool meet = senders_wait(stage->costs.training);
    if (batched && meet) {
        emit_batch(out, ops, count, STREAM_SEND_FORWARD, false);
        return;
    }
    for (int32_t index = 0; index < count; index++) {
        if (batched)
            emit_batch(out, &ops[index], 1, (enum stream)ops[index].stream, true);
        else
            emit(out, ops[index]);
    }
    for (int32_t index = count - 1; index >= 0; index--)
        if (meet || ops[index].kind == OP_RECV)
            emit_stream_wait(out, ops[index].stream);
}

/* What passes between two actions whose sizes vary: the output of the one, and the input of the other. */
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
        double tokens = knows_size ? tokens_of(stage, *transfer) * repeats_of(stage, transfer->action)
                                   : (double)training->seq_len * training->micro_batch;
        shape_ops[count] = transfer_op(stage, *transfer, shape_call, "shape");
        data_ops[count++] = data_op(stage, *transfer, tokens);
    }
    if (count == 0)
        return;

    if (shapes->exchanged) {
        emit_exchange(stage, out, shape_ops, count, true);
        /* The device sync. Of the other streams, only those of data parallelism can still be busy. */
        if (stage->bucket_calls > 0)
            emit_wait(out, AXIS_DP, 0);
    }
    emit_exchange(stage, out, data_ops, count, shapes->batched);
    emit_regather(stage, out, transfers[1]);
}

/* Two neighbours that send to each other at the same point must post both halves at once.
 * Anywhere else the input may depend on the output, and waiting for its shape first would hold the output back. */
static bool transfers_cross(const struct stage *stage, const struct transfer transfers[2])
{
    const struct pipeline *pipeline = &stage->writer->layout->pipeline;
    return senders_wait(stage->costs.training) && pipeline->schedule->transfers_cross &&
           pipeline->schedule->transfers_cross(pipeline, stage->index, transfers[0].action, transfers[1].action);
}

static void write_variable_actions(struct stage *stage, struct emitter *out, const action_vec *actions,
                                   const struct pipeline_run *run)
{
    for (int32_t index = 0; index <= actions->count; index++) {
        struct transfer transfers[2] = {transfer_of(stage, actions, index - 1, true),
                                        transfer_of(stage, actions, index, false)};
        if (!transfers_cross(stage, transfers)) {
            write_variable_transfers(stage, out, (struct transfer[2]){transfers[0]}, run->shapes);
            transfers[0].present = false;
        }
        write_variable_transfers(stage, out, transfers, run->shapes);
        if (index < actions->count)
            emit_block(out, stage_action_block(stage, actions->items[index], run->sync),
                       repeats_of(stage, actions->items[index]));
    }
}

const struct block *pipeline_block(struct stage *stage, const struct pipeline_run *run)
{
    action_vec actions = *writer_actions(stage->writer, stage->index);
    struct arena *scratch = arena_create(NULL);
    if (run->forward_only) {
        VEC_UNSHARE(scratch, &actions);
        VEC_KEEP(action, &actions, action->pass == PASS_FORWARD);
    }
    struct emitter out = emitter_start(stage->writer, "forward and backward");
    if (run->shapes)
        write_variable_actions(stage, &out, &actions, run);
    else
        write_fixed_actions(scratch, stage, &out, &actions, run);
    arena_destroy(scratch);

    for (int32_t stream = STREAM_SEND_FORWARD_REVERSED;
         stream < STREAM_COUNT && stage->writer->layout->pipeline.stages > 1; stream++)
        emit_stream_wait(&out, stream);
    return out.block;
}

#include "models/workload/training/parallel/emit.h"

#include <math.h>

struct shared_call {
    struct call call;
    struct shared_call *next;
};

struct emitter emitter_start(struct writer *writer, const char *name)
{
    return (struct emitter){writer, NEW(writer->arena, struct block), name};
}

enum dtype writer_dtype(const struct writer *writer)
{
    return writer->layout->training->precision == PRECISION_FP16 ? DTYPE_FP16 : DTYPE_BF16;
}

const struct call *writer_call(struct writer *writer, enum call_op op, enum dtype dtype, double bytes, int32_t root)
{
    int64_t whole_bytes = (int64_t)ceil(MIN(bytes, 1e18) / dtype_bytes(dtype)) * dtype_bytes(dtype);
    uint64_t key = hash_mix(hash_mix(hash_mix(op, dtype), (uint64_t)whole_bytes), (uint64_t)root);
    void **slot = map_slot(writer->arena, &writer->calls, key);
    for (struct shared_call *known = *slot; known; known = known->next) {
        const struct call *call = &known->call;
        if (call->op == op && call->dtype == dtype && call->bytes == whole_bytes && call->root == root)
            return call;
    }
    struct shared_call *added = NEW(writer->arena, struct shared_call);
    *added = (struct shared_call){{.op = op, .dtype = dtype, .root = root, .bytes = whole_bytes}, *slot};
    *slot = added;
    return &added->call;
}

const action_vec *writer_actions(struct writer *writer, int32_t stage)
{
    struct stage_order *order = &writer->latest;
    const struct pipeline *pipeline = &writer->layout->pipeline;
    if (order->stage != stage || order->micro_batches != pipeline->micro_batches) {
        arena_free(order->actions.items);
        order->actions = pipeline_actions(writer->arena, pipeline, stage);
        order->stage = stage;
        order->micro_batches = pipeline->micro_batches;
        order->first_like.count = 0;
    }
    return &order->actions;
}

static struct op *last_op(struct emitter *out)
{
    return out->block->ops.items && out->block->ops.count > 0 ? &out->block->ops.items[out->block->ops.count - 1]
                                                              : NULL;
}

void emit(struct emitter *out, struct op op)
{
    struct op *last = last_op(out);
    if (last && last->kind == OP_COMPUTE && op.kind == OP_COMPUTE && last->account == op.account && !last->on_host &&
        !op.on_host) {
        last->time_ps = time_add(last->time_ps, op.time_ps);
        last->name = last->name == op.name ? op.name : out->name;
    } else if (last && last->kind == OP_REPEAT && op.kind == OP_REPEAT && last->block == op.block) {
        last->times += op.times;
    } else {
        VEC_PUSH(out->writer->arena, &out->block->ops, op);
    }
}

void emit_compute(struct emitter *out, enum account account, const char *name, double seconds)
{
    if (seconds > 0)
        emit(out, (struct op){.kind = OP_COMPUTE, .account = account, .name = name, .time_ps = time_from_s(seconds)});
}

void emit_block(struct emitter *out, const struct block *block, int64_t times)
{
    if (block->ops.count == 0 || times == 0)
        return;
    struct op op = block->ops.items[0];
    if (block->ops.count > 1 || op.kind != OP_COMPUTE)
        op = (struct op){.kind = OP_REPEAT, .block = block, .times = times};
    else if (__builtin_mul_overflow(op.time_ps, times, &op.time_ps))
        op.time_ps = TIME_NEVER;
    emit(out, op);
}

static bool is_subroutine(const struct op *op)
{
    return op->kind == OP_REPEAT && op->times == 1;
}

void emit_inline(struct emitter *out, const struct block *block)
{
    enum { INLINED_OPS_MAX = 64 };
    int64_t count = 0;
    VEC_EACH(op, &block->ops)
        count += is_subroutine(op) ? op->block->ops.count : 1;
    if (count > INLINED_OPS_MAX) {
        emit_block(out, block, 1);
        return;
    }
    VEC_RESERVE(out->writer->arena, &out->block->ops, out->block->ops.count + (int32_t)count + 1);
    VEC_EACH(op, &block->ops)
        if (is_subroutine(op))
            VEC_EXTEND(out->writer->arena, &out->block->ops, &op->block->ops);
        else
            VEC_PUSH(out->writer->arena, &out->block->ops, *op);
}

void emit_periodic(struct emitter *out, const struct block *const *blocks, int32_t count, int32_t period)
{
    for (int32_t first = 0; first < count;) {
        int32_t end = first + period;
        while (end < count && blocks[end] == blocks[end - period])
            end++;
        int32_t times = (end - first) / period;
        if (times < 2) {
            emit_block(out, blocks[first++], 1);
            continue;
        }
        struct emitter loop = emitter_start(out->writer, out->name);
        for (int32_t index = first; index < first + period; index++)
            emit_block(&loop, blocks[index], 1);
        emit_block(out, loop.block, times);
        first += times * period;
    }
}

bool emit_call(struct emitter *out, enum axis axis, const struct call *call, const char *name, bool async)
{
    const struct axis_groups *groups = &out->writer->layout->axes[axis];
    if (groups->size == 1)
        return false;
    emit(out, (struct op){.kind = OP_COLLECTIVE,
                          .account = axis_uses[axis].account,
                          .async = async,
                          .contends = async,
                          .stream = (int32_t)axis_uses[axis].stream,
                          .name = name,
                          .call = call,
                          .slot = groups->slot});
    return true;
}

bool emit_collective(struct emitter *out, enum axis axis, enum call_op op, double bytes, const char *name, bool async)
{
    int32_t members = out->writer->layout->axes[axis].size;
    if (members == 1)
        return false;
    double share = ceil(bytes / members / VALUE_BYTES) * VALUE_BYTES;
    return emit_call(out, axis, writer_call(out->writer, op, writer_dtype(out->writer), share * members, 0), name,
                     async);
}

void emit_batch(struct emitter *out, const struct op *ops, int32_t count, enum stream stream, bool async)
{
    struct emitter batch = emitter_start(out->writer, NULL);
    for (int32_t index = 0; index < count; index++) {
        struct op op = ops[index];
        op.async = false;
        op.stream = (int32_t)stream;
        emit(&batch, op);
    }
    emit(out, (struct op){OP_BATCH, ops->account, async, .stream = (int32_t)stream, .slot = ops->slot,
                          .block = batch.block});
}

void emit_ring_shift(struct emitter *out, int32_t cp_rank, double bytes, const char *name)
{
    const struct axis_groups *ring = &out->writer->layout->axes[AXIS_CP];
    const struct call *call = writer_call(out->writer, CALL_SEND_RECV, writer_dtype(out->writer), bytes, 0);
    struct op send = {OP_SEND, ACCOUNT_CP, .contends = true, .name = name, .call = call, .slot = ring->slot},
              receive = send;
    send.peer = (cp_rank + 1) % ring->size;
    receive.kind = OP_RECV;
    receive.peer = (cp_rank + ring->size - 1) % ring->size;
    emit_batch(out, (struct op[]){send, receive}, 2, STREAM_CP, true);
}

void emit_wait(struct emitter *out, enum axis axis, int32_t keep)
{
    emit(out, (struct op){.kind = OP_WAIT,
                          .account = axis_uses[axis].account,
                          .awaited = (int32_t)axis_uses[axis].stream,
                          .keep = keep});
}

#include "models/workload/rl/refit.h"

#include "models/workload/rl/engines.h"

#include <math.h>

/* A tensor is joined from its shards, and then packed into a bucket: it is read and written twice. */
static const double copies = 4;

struct tensors {
    double bytes[WEIGHT_CLASS_COUNT], count[WEIGHT_CLASS_COUNT];
    double all_bytes, all, buckets;
};

/* A checkpoint keeps the query, key and value apart, and gate and up, and each expert; a layer also has two norms. */
static struct tensors count_tensors(const struct grpo *grpo)
{
    const struct transformer *model = &grpo->training.model;
    double mlp = model->gated_mlp ? 3 : 2;
    struct tensors tensors = {.all_bytes = transformer_parameters(model) * VALUE_BYTES};
    tensors.count[WEIGHTS_DENSE] = 3 + (6 + mlp) * model->layers;
    VEC_EACH(type, &model->types) {
        double experts = layer_parameters(model, *type, UNSPLIT).count[WEIGHTS_EXPERT];
        tensors.bytes[WEIGHTS_EXPERT] += (*type)->copies * experts * VALUE_BYTES;
        tensors.count[WEIGHTS_EXPERT] += experts > 0 ? (*type)->copies * model->experts * mlp : 0;
    }
    tensors.bytes[WEIGHTS_DENSE] = tensors.all_bytes - tensors.bytes[WEIGHTS_EXPERT];
    tensors.all = tensors.count[WEIGHTS_DENSE] + tensors.count[WEIGHTS_EXPERT];
    tensors.buckets = ceil(MIN(tensors.all_bytes / MAX(grpo->framework.bucket_bytes, 1), tensors.all));
    return tensors;
}

double refit_bucket_bytes(const struct grpo *grpo)
{
    const struct transformer *model = &grpo->training.model;
    return MAX(MIN(grpo->framework.bucket_bytes, count_tensors(grpo).all_bytes),
               (double)model->vocab * model->hidden * VALUE_BYTES);
}

/* `bytes` in all, in that many calls. */
static const struct call *repeated_call(struct arena *arena, enum call_op op, int32_t members, double bytes,
                                        double calls)
{
    double repeats = MIN(ceil(calls), 1 << 24), unit = (double)members * VALUE_BYTES;
    const struct call call = {op, DTYPE_BF16,
                              .bytes = (int64_t)MIN(ceil(bytes / repeats / unit) * unit * repeats, 1e18),
                              .repeats = (int32_t)repeats};
    return arena_copy(arena, &call, 1, sizeof call);
}

void refit_emit_gathers(const struct grpo *grpo, const struct stage *stage, struct emitter *out)
{
    static const enum axis axes[WEIGHT_CLASS_COUNT][4] = {{AXIS_TP, AXIS_PP, AXIS_DP, AXIS_COUNT},
                                                          {AXIS_EP, AXIS_ETP, AXIS_PP, AXIS_EXPERT_DP}};
    const struct layout *layout = out->writer->layout;
    const struct tensors tensors = count_tensors(grpo);
    for (enum weight_class weights = 0; weights < WEIGHT_CLASS_COUNT; weights++) {
        /* From the last gather, which yields all the bytes, back to the first. */
        double bytes = tensors.bytes[weights],
               calls = tensors.count[weights] / (weights ? layout->axes[AXIS_EP].size : 1);
        for (const enum axis *axis = axes[weights]; bytes > 0 && axis < axes[weights] + 4 && *axis != AXIS_COUNT;
             axis++) {
            if (*axis == layout_shard_axis(weights) && grpo->training.sharding != SHARDING_FSDP)
                continue;
            int32_t members = layout->axes[*axis].size;
            emit_call(out, *axis, repeated_call(out->writer->arena, CALL_ALL_GATHER, members, bytes, calls), "refit",
                      false);
            bytes /= members;
        }
    }
    emit_compute(out, ACCOUNT_COMPUTE, "refit", cost_of_traffic(&stage->costs, copies * tensors.all_bytes));
    double host_s = tensors.all * grpo->framework.tensor_s + tensors.buckets * grpo->framework.bucket_s;
    if (grpo->rollout.chips > 0 && grpo->framework.broadcast_from_host)
        host_s += tensors.all_bytes / grpo->framework.host_bytes_per_s;
    emit_host_wait(out, ACCOUNT_OTHER, "refit on the host", host_s);
}

struct op refit_broadcast(struct arena *arena, const struct grpo *grpo, int32_t rank_count)
{
    const struct tensors tensors = count_tensors(grpo);
    return (struct op){OP_COLLECTIVE, ACCOUNT_DP, .unwatched = true, .name = "refit",
                       .call = repeated_call(arena, CALL_ALL_GATHER, rank_count, tensors.all_bytes, tensors.buckets)};
}

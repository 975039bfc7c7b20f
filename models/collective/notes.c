/* What to tell the reader of one NCCL call's time. docs/accuracy-collectives.md has the evidence for each doubt. */
#include "models/collective/algorithms/algorithm.h"

/* Beyond these, only a few all-reduces have been measured. */
enum { MEASURED_RANKS_MAX = 192, SMALL_BYTES = 1 << 20 };

/* The closed forms are rough, so a smaller gain is not worth a note. */
#define CLEARLY_FASTER 1.3

static const char *doubt(const struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    enum call_op op = builder->call->op;
    bool by_network = layout->network_stride > 0;
    if (builder->call->dispatch)
        return NULL;
    if (!layout_is_switched(layout))
        return by_network ? "between nodes that are meshes, only large all-reduces have been checked" : NULL;
    if (builder->algorithm->note)
        return builder->algorithm->note;
    if (by_network && layout->largest_domain == 1 && op != CALL_SEND_RECV)
        return "no measurement checks a collective with one rank a node";
    if (op == CALL_ALL_REDUCE && by_network && layout->count > MEASURED_RANKS_MAX)
        return "few measurements check an all-reduce over this many ranks: the time follows one run on 1,440 GB200s, "
               "and a run on 1,024 H100s took about 20 ms below 4 GiB, over twice podsim's time for 1 GiB";
    if ((op == CALL_ALL_GATHER || op == CALL_REDUCE_SCATTER) && by_network)
        return "across a network this op uses costs fitted to all-reduces; measured all-gathers were up to 45% slower "
               "below 1 MiB";
    if (op == CALL_ALL_TO_ALL && by_network && builder->bytes < SMALL_BYTES)
        return "no measurement checks a small all-to-all across nodes";
    if (op == CALL_ALL_TO_ALL && layout->count == 2 && !by_network)
        return "measured all-to-alls of 64 MiB or more on two Blackwell GPUs were slower, by up to a half";
    return NULL;
}

void note_nccl_limits(const struct builder *builder, text_vec *notes)
{
    if (doubt(builder))
        VEC_PUSH(builder->arena, notes, doubt(builder));
    if (builder->library->protocol != PROTOCOL_AUTO || call_is_sends(builder->call->op) ||
        !layout_is_switched(&builder->layout) || !builder->algorithm->rough_time_s)
        return;
    double times_s[PROTOCOL_SIMPLE + 1];
    struct builder with = *builder;
    enum protocol best = PROTOCOL_LL;
    for (with.protocol = PROTOCOL_LL; with.protocol <= PROTOCOL_SIMPLE; with.protocol++) {
        times_s[with.protocol] = builder->algorithm->rough_time_s(&with);
        best = times_s[with.protocol] < times_s[best] ? with.protocol : best;
    }
    if (CLEARLY_FASTER * times_s[best] < times_s[builder->protocol])
        VEC_PRINTF(builder->arena, notes,
                   "NCCL's own estimates pick protocol %s here, but %s is faster; to force it, as NCCL_PROTO "
                   "does, set runtime.library.protocol=%s and workload.algorithm=%s",
                   protocol_names[builder->protocol], protocol_names[best], protocol_names[best],
                   builder->algorithm->kind.name);
}

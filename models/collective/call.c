/* The names of what a call is made of. */
#include "models/collective/call.h"

const char *const call_op_names[] = {"all_reduce", "reduce_scatter", "all_gather", "all_to_all", "broadcast",
                                     "reduce",     "barrier",        "send_recv",  NULL};
const char *const dtype_names[] = {"bytes", "fp8", "fp16", "bf16", "fp32", "fp64", "int8", "int32", "int64", NULL};
const char *const reduction_names[] = {"sum", "avg", "min", "max", "premul_sum", NULL};

int32_t dtype_bytes(enum dtype dtype)
{
    static const int32_t bytes[] = {
        [DTYPE_BYTES] = 1, [DTYPE_FP8] = 1,  [DTYPE_FP16] = 2,  [DTYPE_BF16] = 2, [DTYPE_FP32] = 4,
        [DTYPE_FP64] = 8,  [DTYPE_INT8] = 1, [DTYPE_INT32] = 4, [DTYPE_INT64] = 8};
    return bytes[dtype];
}

int64_t token_bytes(enum dtype dtype, int64_t hidden)
{
    return hidden * dtype_bytes(dtype) + (dtype_bytes(dtype) == 1 ? 4 * divide_up(hidden, 128) : 0);
}

double call_bus_factor(enum call_op op, int32_t member_count)
{
    double others = (double)(member_count - 1) / member_count;
    if (op == CALL_ALL_REDUCE || op == CALL_BARRIER)
        return 2 * others;
    return call_has_root(op) || op == CALL_SEND_RECV ? 1 : others;
}

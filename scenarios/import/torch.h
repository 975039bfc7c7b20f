/* PyTorch's names for operations and element types, as dumps and traces spell them. */
#pragma once

#include "models/collective/call.h"
#include "scenarios/import/plain.h"

enum torch_op {
    /* The first are those of enum call_op, up to CALL_BARRIER. */
    TORCH_GATHER = CALL_BARRIER + 1,
    TORCH_SCATTER,
    TORCH_SEND,
    TORCH_RECV,
    TORCH_COALESCED, /* closes a batch */
    TORCH_OTHER,
};

/* From such as "nccl:_all_gather_base", "allreduce" or "ncclDevKernel_AllReduce_Sum_f32": a call_op or a torch_op. */
int32_t torch_op(const char *name);

/* Of such as "BFloat16", "c10::Half" or "long int"; 0 if unknown. */
int32_t torch_element_bytes(const char *name);

/* The nearest that a program has. */
const char *torch_program_op(int32_t op);
enum dtype torch_dtype(const char *name);

/* In a list of tensors' shapes, which may nest. A scalar's empty shape counts one. At most TORCH_ELEMENTS_MAX. */
int64_t torch_elements(const struct plain *shapes);
#define TORCH_ELEMENTS_MAX ((int64_t)1 << 40)

/* The peer's place in the group, from such as "nccl:send 0->3" or "nccl:recv 0<-3"; -1 if it is not given. */
int32_t torch_peer(const char *name);

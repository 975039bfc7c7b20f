#include "models/workload/layers/sublayer.h"

#include <stdarg.h>
#include <stdio.h>

extern const struct sublayer_kind sublayer_embedding, sublayer_mtp, sublayer_mla, sublayer_sliding_window,
    sublayer_linear_attention, sublayer_convolution, sublayer_mlp, sublayer_shared_experts, sublayer_experts,
    sublayer_head;

const struct kind *const sublayer_kinds[] = {
    &sublayer_embedding.kind,
    &sublayer_mtp.kind,
    &sublayer_gqa.kind,
    &sublayer_mla.kind,
    &sublayer_sliding_window.kind,
    &sublayer_linear_attention.kind,
    &sublayer_convolution.kind,
    &sublayer_mlp.kind,
    &sublayer_shared_experts.kind,
    &sublayer_experts.kind,
    &sublayer_head.kind,
    NULL,
};

struct sublayer sublayer_describe(const struct sublayer_kind *kind, struct layer_shape shape)
{
    struct sublayer sublayer = {.shape = shape, .column_parallel = true, .row_parallel = true};
    kind->describe(&sublayer, shape.model, &shape);
    return sublayer;
}

struct objection objection(bool fatal, const char *key, const char *format, ...)
{
    struct objection made = {key, fatal, ""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

struct matrix *sublayer_add_matrix(struct sublayer *sublayer, unsigned modules, enum part part, double inputs,
                                   double outputs)
{
    FEW_ADD(sublayer->matrices, (struct matrix){modules, part, sublayer->shape.tokens, inputs, outputs, .copies = 1});
    return &sublayer->matrices.items[sublayer->matrices.count - 1];
}

void sublayer_add_kernel(struct sublayer *sublayer, unsigned modules, enum part part, double elements,
                         double forward_bytes, double backward_bytes)
{
    double forward = forward_bytes * elements;
    FEW_ADD(sublayer->kernels, (struct elementwise){modules, part, forward, backward_bytes * elements, forward});
}

void sublayer_save(struct sublayer *sublayer, unsigned modules, double values, bool gemm_input)
{
    FEW_ADD(sublayer->saved, (struct saved_tensor){modules, values * VALUE_BYTES, gemm_input});
}

void sublayer_add_norm(struct sublayer *sublayer, unsigned input)
{
    const struct layer_shape *shape = &sublayer->shape;
    double values = shape->outer_tokens * shape->model->hidden;
    FEW_ADD(sublayer->kernels, (struct elementwise){MODULE_NORM, PART_OUTER, 10 * values, 16 * values, 4 * values});
    /* The residual is a second operator, and the collectives on either side are two more for the host. */
    sublayer->host_operators += shape->split.tp > 1 ? 3 : 1;
    sublayer->other_parameters += shape->model->hidden;
    if (!input)
        return;
    sublayer_save(sublayer, input, values, false);
    sublayer_save(sublayer, MODULE_NORM, shape->keeps_gathered_inputs ? shape->tokens * shape->model->hidden : values,
                  true);
    if (shape->model->dropout)
        sublayer_save(sublayer, MODULE_ATTENTION_OUT, values / VALUE_BYTES, false); /* a mask of bytes */
}

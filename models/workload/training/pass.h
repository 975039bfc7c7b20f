/* One pass through one layer of the model, as operations: its compute, and its tensor, context and expert traffic. */
#pragma once

#include "models/workload/training/parallel/routing.h"

extern const char *const pass_names[PASS_COUNT];

const struct block *pass_block(struct writer *writer, const struct cost_model *costs, struct layer_pass pass,
                               const struct micro_batch *batch);

/* Of the activations that pass between two layers, on one rank of the context-parallel group. */
double activation_bytes_between_layers(const struct training *training, double tokens);

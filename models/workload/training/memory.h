/* A rank's peak memory, by part. Activations follow Korthikanti et al. (2022). Buffers of the libraries and
 * fragmentation are left out. */
#pragma once

#include "models/workload/training/parallel/stage.h"

/* The master weight in fp32, and Adam's two moments or Muon's one. */
enum { ADAM_STATE_BYTES = 12, MUON_STATE_BYTES = 8 };

struct memory {
    double weights, gradients, optimizer, activations; /* bytes */
};

static inline double memory_total(const struct memory *memory)
{
    return memory->weights + memory->gradients + memory->optimizer + memory->activations;
}

/* What one micro-batch leaves in one piece for the backward pass. */
double memory_of_activations(const struct training *training, enum piece_kind kind, const struct batch_shape *shape,
                             enum recompute recompute);

/* Without Muon's state, which depends on the rank. */
struct memory memory_of_stage(const struct stage *stage);

/* Weights and optimizer state, with nothing twice. */
double memory_of_checkpoint(const struct training *training);

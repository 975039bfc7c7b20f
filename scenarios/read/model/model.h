/* Reads a workload's `model`: a preset, a shape, or a Hugging Face config.json. */
#pragma once

#include "models/workload/training/transformer.h"
#include "scenarios/read/section.h"

enum { MODEL_LAYERS_MAX = 10000, MODEL_WIDTH_MAX = 1 << 22, MODEL_EXPERTS_MAX = 1 << 14 };

extern const struct section model_section;

/* The key of that name, which must be one of a model's. */
const struct key *model_key(const char *name);
/* Whether every model has to give it. */
bool model_needs(const char *name);
/* Fills in the sizes of attention that are 0 and follow from others. */
void model_default_heads(struct transformer *model);

bool read_model(struct reader *reader, const struct value *at, struct transformer *model);

/* Reads a workload's `model`: a preset, a shape, or a Hugging Face config.json. */
#pragma once

#include "models/workload/layers/sublayer.h"
#include "scenarios/read/section.h"

extern const struct section model_section;

/* The key of that name, which must be one of a model's. */
const struct key *model_key(const char *name);
/* Whether every model has to give it. */
bool model_needs(const char *name);

/* Without `with_mtp`, the model loses its layers of multi-token prediction. */
bool read_model(struct reader *reader, const struct value *at, bool with_mtp, struct transformer *model);

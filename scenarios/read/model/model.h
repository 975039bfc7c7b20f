/* Reads a workload's `model`: a preset, a shape, or a Hugging Face config.json. */
#pragma once

#include "models/workload/training/transformer.h"
#include "scenarios/read/section.h"

enum { MODEL_LAYERS_MAX = 10000, MODEL_WIDTH_MAX = 1 << 22, MODEL_EXPERTS_MAX = 1 << 14 };

extern const struct section model_section;

bool read_model(struct reader *reader, const struct value *at, struct transformer *model);

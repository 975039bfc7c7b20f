/* Reads a model's shape from a Hugging Face config.json. Its many other keys are passed over. */
#pragma once

#include "models/workload/training/transformer.h"
#include "scenarios/read/reader.h"

/* The file that the map came from, if it is such a configuration; otherwise null. */
const char *hugging_face_file(const struct value *map);

/* Sizes that the file leaves out stay 0. Warns of what the file says that the model cannot express. */
bool read_hugging_face(struct reader *reader, const struct value *map, struct transformer *model);

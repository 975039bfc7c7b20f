/* Reads a model's shape from a Hugging Face config.json. Its many other keys are passed over. */
#pragma once

#include "models/workload/layers/sublayer.h"
#include "scenarios/read/reader.h"

/* The file that the map came from, if it is such a configuration; otherwise null. */
const struct file *hugging_face_file(const struct reader *reader, const struct value *map);

/* `at` names the file. Sizes that follow from others stay 0. Warns of what the model cannot express. */
bool read_hugging_face(struct reader *reader, const struct value *at, const struct file *file,
                       struct transformer *model);

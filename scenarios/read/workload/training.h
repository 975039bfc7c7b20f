/* Reads `kind: training`, and the keys that `kind: grpo` shares with it. */
#pragma once

#include "models/workload/training/settings.h"
#include "scenarios/read/workload/workload.h"

enum { SEQUENCE_TOKENS_MAX = 1 << 27 };

/* All keys but `seq_len` and `global_batch`. Its struct is a `struct training`, started as training_defaults. */
extern const struct section training_common_section;

/* After that section is read, and the batch is known: reads the model, optimizer and efficiencies, checks the whole,
 * and describes the workload. `batch_key` is blamed for a batch that does not suit the layout. */
bool finish_training(struct reader *reader, const struct value *node, const struct experiment *experiment,
                     const char *batch_key, struct training *training, struct workload *workload);

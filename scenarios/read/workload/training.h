/* Reads `kind: training`, and the keys that `kind: grpo` shares with it. */
#pragma once

#include "models/workload/training/settings.h"
#include "scenarios/read/workload/workload.h"

enum { SEQUENCE_TOKENS_MAX = 1 << 27 };

/* All keys but `seq_len` and `global_batch`. Its struct is a `struct training`, started as training_defaults. */
extern const struct section training_common_section;

/* After that section is read: reads the model, optimizer and efficiencies, and checks how the keys combine. `framework`
 * is the preset of a pretraining framework, or null; `with_mtp` is as for read_model. */
bool read_training_keys(struct reader *reader, const struct value *node, const struct value *framework, bool with_mtp,
                        const struct experiment *experiment, struct training *training);

/* Once the batch is known. `batch_key` is blamed for a batch that does not suit the layout. */
bool check_training_layout(struct reader *reader, const struct value *node, const char *batch_key,
                           const struct training *training, int32_t rank_count);

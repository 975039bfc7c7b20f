/* Reads the keys that say which sequences a rollout or a GRPO step has, and times that may be drawn. */
#pragma once

#include "models/workload/rl/settings.h"
#include "scenarios/read/section.h"

enum { SEQUENCES_MAX = 1 << 20 };

extern const struct section lengths_section, duration_section;

/* Rows of a table of keys, for a struct that has `samples`. */
// clang-format off
#define SAMPLES_KEYS(type, needs_group)                                                                                \
    {"prompts", KEY_INTEGER, FIELD(type, samples.prompts), "Prompts in a step.", .required = true, .min = 1,           \
     .max = SEQUENCES_MAX},                                                                                            \
    {"group_size", KEY_INTEGER, FIELD(type, samples.group_size), "Samples of each prompt.", .required = (needs_group), \
     .min = 1, .max = SEQUENCES_MAX},                                                                                  \
    {"lengths", KEY_VALUE, NO_FIELD, "Each sequence's total tokens: one number, from a file, or drawn.",               \
     .required = true, .forms = FORM_NUMBER | FORM_MAP, .section = &lengths_section},                                  \
    {"prompt_length", KEY_INTEGER, FIELD(type, samples.prompt_length),                                                 \
     "The tokens of a sequence that are prefilled, not generated; 0 by default.", .max = SEQUENCE_TOKENS_MAX}
// clang-format on

/* After those keys of the workload `node` are read. */
bool finish_samples(struct reader *reader, const struct value *node, int32_t steps, struct samples *samples);

/* Finds the longest sequence of so many steps, and refuses too many tokens. */
bool check_samples(struct reader *reader, const struct value *node, const struct samples *samples, uint64_t seed,
                   int32_t steps, int32_t *longest);

/* A time, or a lognormal. A null `at` is no time. */
bool read_duration(struct reader *reader, const struct value *at, struct duration *duration);

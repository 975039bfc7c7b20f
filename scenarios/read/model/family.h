/* A Hugging Face configuration, seen through the conventions and defaults of its family in families.yaml. */
#pragma once

#include "models/workload/layers/sublayer.h"
#include "scenarios/read/reader.h"

struct config {
    struct reader *reader;
    const struct value *keys;   /* the language model's */
    const struct value *family; /* its row of the table */
    bool failed;                /* a value was wrong, and the reader has the error */
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Finds the language model in `root`, and its family. One that podsim cannot read is refused, unless `stored`. */
bool config_open(struct reader *reader, const struct value *root, bool stored, struct config *config);

/* The file's value under one of `names`, which may be dotted paths, or else the family's for `key`. With null `names`,
 * the file calls it `key` too. Null if neither has one, or if the file says null. */
const struct value *config_value(const struct config *config, const char *key, const char *const *names);

/* These give 0 or false for no value. After a wrong one they set `failed`. */
int32_t config_integer(struct config *config, const struct value *at, int32_t min, int32_t max);
int32_t config_size(struct config *config, const char *key, const char *const *names);
double config_number(struct config *config, const char *key, const char *const *names);
bool config_flag(struct config *config, const char *key, const char *const *names);

/* The item of the list under that key for a layer; null if there is none. */
const struct value *config_of_layer(const struct config *config, const char *key, int32_t layer);
bool list_has_number(const struct value *list, int32_t number);

/* Fails, saying that the model has `design` and how to give its shape instead. */
bool config_refuse(struct config *config, const struct value *at, const char *design);

/* Sets `attention_extra` from the model's other sizes, and warns of attention that is not full and causal. */
void read_other_attention(struct config *config, struct transformer *model);

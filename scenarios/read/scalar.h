/* Reads single values. Each sets the reader's error at the value if it fails, and each leaves `out` alone and succeeds
 * if `at` is null, so that `read_bool(reader, value_get(map, "lazy"), &lazy)` keeps a default. */
#pragma once

#include "scenarios/read/formats/quantity.h"
#include "scenarios/read/reader.h"

enum { RANKS_MAX = 1 << 24, RANKS_LISTED_MAX = 1 << 27 /* in all of a scenario's sets together */ };

bool read_bool(struct reader *reader, const struct value *at, bool *out);
/* Any scalar, as it was spelled. */
bool read_text(struct reader *reader, const struct value *at, const char **out);
/* Both bounds are allowed values. */
bool read_integer(struct reader *reader, const struct value *at, int64_t min, int64_t max, int64_t *out);
bool read_int32(struct reader *reader, const struct value *at, int32_t min, int32_t max, int32_t *out);
/* The index of the name that matches (see name_matches). */
bool read_choice(struct reader *reader, const struct value *at, const char *const *names, int32_t *out);
/* `out` points to a pointer to the descriptor that begins with the kind. */
bool read_kind(struct reader *reader, const struct value *at, const struct kind *const *kinds, void *out);

/* May be negative. */
bool read_quantity(struct reader *reader, const struct value *at, enum quantity quantity, double *out);
/* Not negative. A fraction of a byte that a unit leaves, as in "0.1 MiB", is rounded. */
bool read_bytes(struct reader *reader, const struct value *at, int64_t *out);
/* Not negative, and less than TIME_NEVER. */
bool read_time_ps(struct reader *reader, const struct value *at, int64_t *out);

/* A number, text such as "0-3,8", or a list of either; in the order written, each below `count` and none twice. With a
 * `count` of 0 the bound is RANKS_MAX; otherwise "all" is accepted too. An empty list is an error. */
bool read_ranks(struct reader *reader, const struct value *at, int32_t count, int32_vec *out);

/* Fail unless `at` is of that kind. */
bool expect_map(struct reader *reader, const struct value *at);
bool expect_list(struct reader *reader, const struct value *at);

/* Sets the error "expected ..., but found ...". */
void reader_expected(struct reader *reader, const struct value *at, const char *expected);
#define FAIL_EXPECTED(reader, at, expected) (reader_expected(reader, at, expected), false)

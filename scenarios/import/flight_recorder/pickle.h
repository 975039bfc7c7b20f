/* Reads a Python pickle, of protocol 0 to 5, as plain data. Nothing in it is ever run. */
#pragma once

#include "base/error.h"
#include "scenarios/import/plain.h"

/* Refuses a pickle that names a class or a call, that contains itself, that nests deeper than PLAIN_DEPTH_MAX, or whose
 * shared parts would make it far larger than its file; so a walk of the result takes time in proportion to `size`.
 * Null on error. */
const struct plain *pickle_read(struct arena *arena, const char *path, const char *data, size_t size,
                                struct error *error);

/* Whether a file that starts so is likely to be a pickle, and not a log or a note. */
bool pickle_may_start(const char *start);

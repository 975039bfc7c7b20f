/* Runs a user's Lua with no files, clock or system calls, within limits of instructions and memory, and so that the
 * same seed gives the same results. It guards against mistakes, and is no defence against a hostile script. */
#pragma once

#include "base/error.h"
#include "base/value.h"

enum { INTERPRETER_INSTRUCTIONS_MAX = 10000000, INTERPRETER_BYTES_MAX = 16 << 20 };

struct interpreter;

struct interpreter_options {
    const char *name, *source;
    uint64_t seed;
    void *context;
    void (*print)(void *context, const char *text); /* may be null */
    /* The names in the global table `podsim`, ended by a null. `serve` appends what one returns to `results`. It is
     * null if the script is only being checked. */
    const char *const *services;
    bool (*serve)(void *context, int32_t service, const struct value *arguments, struct value *results,
                  struct error *error);
};

/* Runs the script's top level. Null on error. Close it before the arena is destroyed. */
struct interpreter *interpreter_open(struct arena *arena, const struct interpreter_options *options,
                                     struct error *error);
void interpreter_close(struct interpreter *interpreter);

/* The names of the global functions that the script defined. */
const text_vec *interpreter_functions(const struct interpreter *interpreter);

/* Calls a global function with the list's items. Its first two results are appended to `results`: nil, booleans,
 * numbers, strings, and lists and maps of those. Anything else becomes an empty map. */
bool interpreter_call(struct interpreter *interpreter, const char *function, const struct value *arguments,
                      struct value *results, struct error *error);

/* What every reader of a scenario shares: errors and warnings that point at a value, and the files that it names. */
#pragma once

#include "base/names.h"
#include "base/os/file.h"
#include "base/value_tree.h"

/* The `file` of a value that comes from the command line. */
#define FROM_SET "--set"
bool is_from_set(const struct value *at);

enum { NAMED_FILE_BYTES_MAX = 900 << 20 };

/* Start one as `{.arena = arena, .error = error}`. What is read lives in the arena. */
struct reader {
    struct arena *arena;
    struct error *error;
    text_vec warnings;
    const char *path;       /* of the scenario, or null */
    file_vec files;         /* every file read so far, for the store */
    int64_t ranks_listed;   /* in all the sets of ranks read so far */
    const file_vec *stored; /* if not null, files come from here, unless --set names them */
};

/* Sets the error to "file:line: dotted.key: cause", or "--set dotted.key: cause". `at` may be null. */
void reader_error(struct reader *reader, const struct value *at, const char *format, ...) PRINTF_LIKE(3, 4);
/* False, for `return FAIL_AT(reader, value, ...)`. */
#define FAIL_AT(reader, at, ...) (reader_error(reader, at, __VA_ARGS__), false)
#define FAIL_NULL_AT(reader, at, ...) (reader_error(reader, at, __VA_ARGS__), NULL)

/* Puts the place of `at` before an error that a model has set. */
void reader_locate_error(struct reader *reader, const struct value *at);

void reader_warn(struct reader *reader, const struct value *at, const char *format, ...) PRINTF_LIKE(3, 4);

/* The bytes of the file that the text `at` names, relative to the file that holds `at`. It is remembered, so that the
 * store keeps it. Null on error. Pass it on to text.h, table.h or yaml.h. */
const struct file *reader_file(struct reader *reader, const struct value *at);
/* The file, of those read so far, in which `at` is written; null if `at` is null or in none. */
const struct file *reader_file_holding(const struct reader *reader, const struct value *at);
/* Whether it came from a stored run, and not from the disk. */
bool reader_file_is_stored(const struct reader *reader, const struct file *file);

/* What the text `at` names: scenarios/presets/KIND/NAME.yaml, or a user's .yaml, .yml or .json file. `kind` is the
 * folder, such as "chips". Null on error, with the nearest name. */
const struct value *reader_preset(struct reader *reader, const struct value *at, const char *kind);

/* A map from any of: a name, as for reader_preset; a map; or a map with `preset: NAME`, whose other keys override the
 * preset's (which is what `--set workload.model.layers=4` makes of a name). A preset may itself have a `preset`. If
 * `name` is not null it receives the outermost preset's name, or null. Null on error. */
const struct value *reader_resolve(struct reader *reader, const struct value *at, const char *kind, const char **name);

/* Removes the keys that have no value, here and below, with a warning for each. */
void reader_drop_empty(struct reader *reader, struct value *value);

/* The names of a kind's presets, ended by a null. */
const char *const *preset_names(struct arena *arena, const char *kind);

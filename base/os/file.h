/* Reading whole files, and their paths. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

struct file {
    const char *path; /* where it was found, for messages */
    const char *name; /* relative to the scenario's folder: what the store keeps it under */
    const char *data; /* followed by a zero byte */
    size_t size;
};

typedef VEC(const struct file *) file_vec;

/* Reads a file or a pipe of at most `size_max` bytes. Null on error. */
struct file *file_read(struct arena *arena, const char *path, size_t size_max, struct error *error);

/* The first bytes of a regular file, and a zero byte; returns how many. Closing a file drops the process's locks on it,
 * so do not ask this, or the next, of a database that is open. */
size_t file_start(const char *path, char *start, size_t size);
bool file_is_database(const char *path);

/* Whether both exist and are one file, through any links. */
bool file_is_same(const char *path, const char *other);

/* Whether the file can be made or changed. */
bool file_check_writable(const char *path, struct error *error);

/* `name` as seen from the folder that holds `file`. An absolute name stays as it is. */
const char *path_beside(struct arena *arena, const char *file, const char *name);
const char *path_last_part(const char *path);
/* In any letter case; `suffix` includes the dot. */
bool path_has_suffix(const char *path, const char *suffix);

/* A file that replaces its path all at once, or fails with STATUS_CANNOT_WRITE and leaves it as it was. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdio.h>

struct output {
    FILE *stream;
    const char *path;
    char target[PATH_MAX], draft[PATH_MAX + 32]; /* no draft for a device or a pipe, which is written in place */
};

bool output_open(const char *path, struct output *output, struct error *error);
/* Closes the stream. Unless `keep`, or if any write failed, the path stays as it was, and the result is false. */
bool output_close(struct output *output, bool keep, struct error *error);

bool file_write(const char *path, const char *data, size_t size, struct error *error);

/* Reads the output of nccl-tests or hccl_test as people have it: any version's columns, with or without the header and
 * the list of devices, behind the prefixes of srun, mpirun or a log collector, and several runs to a file. */
#pragma once

#include "base/os/file.h"
#include "models/collective/call.h"

struct measurement {
    int64_t bytes;
    double time_s; /* out of place */
};

/* One run of one of the programs. */
struct benchmark {
    const char *path;
    int32_t line; /* of its first row */
    enum call_op op;
    int32_t ranks;
    int32_t nodes;      /* 0 if the log does not list its devices */
    const char *device; /* such as "NVIDIA H100 80GB HBM3", or null */
    VEC(struct measurement) rows;
};

typedef VEC(struct benchmark) benchmark_vec;

/* For what a log does not say. */
struct log_hints {
    int32_t op;           /* an enum call_op that overrides the log's, or -1 */
    int32_t ranks;        /* overrides the log's, or 0 */
    int32_t likely_ranks; /* taken if the log allows several counts and this is one of them */
};

/* Appends the runs in a decoded file. Fails if it has none, or if one's op or ranks cannot be told. */
bool nccl_log_read(struct arena *arena, const struct file *file, const struct log_hints *hints,
                   benchmark_vec *benchmarks, text_vec *warnings, struct error *error);

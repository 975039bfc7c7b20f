/* One line of nccl-tests' or hccl_test's output. Lines are known by their words rather than their columns, so any
 * prefix will do. */
#pragma once

#include "base/arena.h"

struct result_row {
    int64_t bytes, shares; /* `shares` is the size over that of `count` elements: the ranks, or 1 */
    bool is_hccl;          /* so that only the size and the time are given */
    bool reduces, has_root;
    bool uneven;                     /* the size is no multiple of `count` elements */
    double time_s, in_place_s;       /* the second is 0 if it is missing */
    double algorithm_rate, bus_rate; /* GB/s, to two decimals */
    bool checked, in_place_checked;  /* errors were counted, rather than N/A */
};

struct device_row {
    int32_t rank;
    const char *host, *model;
};

enum line_kind { LINE_OTHER, LINE_RESULT, LINE_BROKEN_RESULT, LINE_DEVICE, LINE_START };

struct nccl_line {
    enum line_kind kind;
    struct result_row result;
    struct device_row device;
    const char *program;    /* the "all_reduce" of an "all_reduce_perf" on any kind of line, or null */
    int32_t launched_ranks; /* of a line with "mpirun -n 8", or 0 */
};

struct nccl_line nccl_line_parse(struct arena *arena, const char *text, size_t length);

/* Keeps a slip in a command from destroying a file: an output replaces only a file of its own kind, and no input. */
#pragma once

#include "base/os/output.h"
#include "cli/command.h"

enum output_kind {
    OUTPUT_SCENARIO,
    OUTPUT_TRACE_TABLE,
    OUTPUT_LINKS_TABLE,
    OUTPUT_REPORT,
    OUTPUT_PERFETTO,
    OUTPUT_CSV,
    OUTPUT_JUNIT
};

/* Ask before long work, and before a database is open. A null `path` passes. */
bool check_output(struct invocation *call, const char *path, enum output_kind kind);

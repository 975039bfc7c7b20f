/* The output of nccl-tests. */
#include "scenarios/calibrate/nccl_log.h"
#include "scenarios/read/formats/text.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, const struct file *file, struct error *error)
{
    const struct file *text = text_decode(arena, file, error);
    benchmark_vec benchmarks = {0};
    text_vec warnings = {0};
    if (text)
        nccl_log_read(arena, text, &(struct log_hints){.op = -1, .likely_ranks = 8}, &benchmarks, &warnings, error);
}

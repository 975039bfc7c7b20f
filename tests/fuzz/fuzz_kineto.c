/* Kineto traces, through to their scenario. */
#include "scenarios/import/kineto/kineto.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, const struct file *file, struct error *error)
{
    struct import import = fuzz_import(arena, error);
    struct kineto_job job = {0};
    recording_prepare(&job.recording, &import);
    struct input part;
    size_t at = 0;
    bool taken;
    for (int32_t rank = 0; fuzz_next_part(arena, file, &at, rank, &part); rank++)
        if (!kineto_add(&job, &part, &taken))
            return;
    if (job.spans.count && kineto_finish(&job))
        fuzz_check_import(&import);
}

/* A job's logs, through to their diagnosis and scenario. */
#include "scenarios/import/log/log_facts.h"
#include "tests/fuzz/harness.h"

/* Larger jobs are only slower. */
enum { RANKS_TRIED = 2048 };

void fuzz(struct arena *arena, const struct file *file, struct error *error)
{
    struct import import = fuzz_import(arena, error);
    struct log_facts facts = log_facts_start(arena);
    struct input part;
    size_t at = 0;
    for (int32_t index = 0; fuzz_next_part(arena, file, &at, index, &part); index++)
        if (!log_read(&facts, &part, error))
            return;
    if (MAX(MAX(facts.stated_size, facts.least_size), facts.label_count) > RANKS_TRIED)
        return;
    ASSERT(log_diagnose(&import, &facts));
    fuzz_check_import(&import);
}

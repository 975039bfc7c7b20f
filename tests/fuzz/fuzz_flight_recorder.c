/* Dumps, pickle or JSON, through to their diagnosis and scenario. */
#include "scenarios/import/flight_recorder/flight_recorder.h"
#include "tests/fuzz/harness.h"

void fuzz(struct arena *arena, const struct file *file, struct error *error)
{
    struct import import = fuzz_import(arena, error);
    struct dump_pool pool = {.arena = arena};
    dump_vec dumps = {0};
    struct input part;
    size_t at = 0;
    for (int32_t rank = 0; fuzz_next_part(arena, file, &at, rank, &part); rank++) {
        struct dump *dump;
        if (dump_read(&pool, &part, part.data[0] == '{', &dump, error) && dump)
            VEC_PUSH(arena, &dumps, dump);
    }
    if (dumps.count && flight_recorder_diagnose(&import, &dumps))
        fuzz_check_import(&import);
}

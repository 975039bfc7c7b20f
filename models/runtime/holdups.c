/* Adds up what back-pressure cost the messages between each two ranks. */
#include "models/runtime/internal.h"

void run_note_holdup(struct run *run, struct holdup_record record)
{
    if (!run->recording)
        return;
    uint64_t key = hash_mix(hash_mix(0, pair_key(record.group, record.root)), pair_key(record.from, record.to));
    void **slot = map_slot(run->arena, &run->holdups, key + record.crosses);
    struct holdup_record *total = *slot;
    if (!total) {
        *slot = arena_copy(run->arena, &record, 1, sizeof record);
        VEC_PUSH(run->arena, &run->holdup_records, *slot);
        return;
    }
    total->messages += record.messages;
    total->lost_ps += record.lost_ps;
    total->worst_ps = MAX(total->worst_ps, record.worst_ps);
}

#include "sim/network/lossless/agenda.h"
#include "tests/support/support.h"

enum { HELD_MAX = 300 };

/* Against a plain search for the least. Of six delays, only four can have a FIFO at once. */
Test(agenda, entries_leave_in_order)
{
    struct agenda agenda = {0};
    agenda_clear(test_arena(), &agenda);
    uint128 held[HELD_MAX];
    int32_t count = 0;
    uint64_t now = 0, random = 1;
    for (int32_t step = 0; step < 50000; step++) {
        random = hash_mix(random, 1);
        if (count < HELD_MAX && random % 100 < (step / 1000 % 2 ? 40 : 60)) {
            int64_t delay = (int64_t)(random >> 8 & 0xffff) % 7 - 1;
            held[count] = (uint128)(now + 10 * (delay + 1)) << 64 | (random >> 32 & 15) << AGENDA_PLACE_BITS;
            agenda_add(test_arena(), &agenda, held[count++], delay);
        } else if (count) {
            int32_t least = 0;
            for (int32_t i = 1; i < count; i++)
                least = held[i] < held[least] ? i : least;
            if (agenda.first >> AGENDA_PLACE_BITS != held[least] >> AGENDA_PLACE_BITS)
                cr_assert_fail("step %d", step);
            now = (uint64_t)(held[least] >> 64);
            held[least] = held[--count];
            agenda_drop_first(&agenda);
        }
    }
    for (; count; count--)
        agenda_drop_first(&agenda);
    cr_assert(agenda.first == AGENDA_EMPTY);
}

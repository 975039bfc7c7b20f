#include "sim/network/fair/worklist.h"
#include "tests/support/support.h"

Test(worklist, lower_rates_leave_first_and_of_close_ones_the_latest)
{
    const uint64_t rates[] = {(uint64_t)1 << 62, 1000001, 0, 1000000, 1100000, 1000002, 40};
    const int32_t order[] = {2, 6, 5, 3, 1, 4, 0};
    struct worklist *list = NEW(test_arena(), struct worklist);
    worklist_init(list, test_arena(), COUNT_OF(rates));
    for (int32_t link = 0; link < (int32_t)COUNT_OF(rates); link++)
        worklist_push(list, link, rates[link]);
    for (size_t i = 0; i < COUNT_OF(order); i++)
        cr_assert_eq(worklist_pop(list), order[i]);
    cr_assert(worklist_is_empty(list));
}

#include "models/workload/schedules/interleaved.h"

static void list_actions(struct action_list *list)
{
    interleaved_list(list, interleaved_warm_up(list), 0);
}

/* They do in the steady phase. */
static bool transfers_cross(const struct pipeline *pipeline, int32_t stage, struct action output, struct action input)
{
    return output.pass != input.pass &&
           (output.pass == PASS_BACKWARD || output.micro_batch - input.micro_batch == pipeline->stages - 1 - stage);
}

const struct schedule schedule_1f1b = {
    .kind = {.name = "1f1b", .help = "1F1B: after a warm-up, one forward and one backward pass take turns."},
    .default_chunks = 1,
    .drains = true,
    .senders_wait = true,
    .can_overlap = true,
    .check = interleaved_check,
    .place = interleaved_place,
    .list_actions = list_actions,
    .transfers_cross = transfers_cross,
};

#include "models/workload/schedules/interleaved.h"

/* Qi et al. (2023): stage s puts its weight gradients off by s turns, and fills the drain with them. */
static void list_actions(struct action_list *list)
{
    interleaved_list(list, interleaved_warm_up(list), list->stage);
}

const struct schedule schedule_zb_h1 = {
    .kind = {.name = "zero-bubble", .help = "ZB-H1: 1F1B, with the weights' gradients put off into the bubble."},
    .default_chunks = 1,
    .splits_backward = true,
    .can_overlap = true,
    .check = interleaved_check,
    .place = interleaved_place,
    .list_actions = list_actions,
};

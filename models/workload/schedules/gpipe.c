#include "models/workload/schedules/interleaved.h"

static void list_actions(struct action_list *list)
{
    interleaved_list(list, list->pipeline.micro_batches * list->pipeline.chunks, 0);
}

const struct schedule schedule_gpipe = {
    .kind = {.name = "gpipe", .help = "GPipe: all forward passes, and then all backward passes."},
    .default_chunks = 1,
    .drains = true,
    .senders_wait = true,
    .check = interleaved_check,
    .place = interleaved_place,
    .list_actions = list_actions,
};

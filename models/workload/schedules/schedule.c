#include "models/workload/schedules/schedule.h"

extern const struct schedule schedule_gpipe, schedule_zb_h1, schedule_zb_v, schedule_dualpipe;

const struct kind *const schedules[] = {&schedule_1f1b.kind, &schedule_gpipe.kind,    &schedule_zb_h1.kind,
                                        &schedule_zb_v.kind, &schedule_dualpipe.kind, NULL};

bool action_add(struct action_list *list, enum pass pass, int32_t chunk)
{
    if (list->listed[chunk][pass] == list->pipeline.micro_batches)
        return false;
    VEC_PUSH(list->arena, &list->actions, (struct action){pass, chunk, .micro_batch = list->listed[chunk][pass]++});
    return true;
}

bool action_add_pair(struct action_list *list, int32_t forward_chunk, int32_t backward_chunk)
{
    bool forward = action_add(list, PASS_FORWARD, forward_chunk);
    if (!action_add(list, PASS_BACKWARD, backward_chunk) || !forward || !list->pipeline.overlaps)
        return false;
    list->actions.items[list->actions.count - 1].joined = true;
    return true;
}

action_vec pipeline_actions(struct arena *arena, const struct pipeline *pipeline, int32_t stage)
{
    struct action_list list = {arena, *pipeline, stage,
                               .listed = arena_alloc(arena, (size_t)pipeline->chunks, sizeof *list.listed)};
    pipeline->schedule->list_actions(&list);
    return list.actions;
}

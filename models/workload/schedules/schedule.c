#include "models/workload/schedules/schedule.h"

extern const struct schedule schedule_gpipe, schedule_zb_h1, schedule_zb_v;

const struct kind *const schedules[] = {&schedule_1f1b.kind, &schedule_gpipe.kind, &schedule_zb_h1.kind,
                                        &schedule_zb_v.kind, NULL};

void action_add(struct action_list *list, enum pass pass, int32_t chunk)
{
    if (list->listed[chunk][pass] < list->pipeline.micro_batches)
        VEC_PUSH(list->arena, &list->actions, (struct action){pass, chunk, list->listed[chunk][pass]++});
}

action_vec pipeline_actions(struct arena *arena, const struct pipeline *pipeline, int32_t stage)
{
    struct action_list list = {arena, *pipeline, stage,
                               .listed = arena_alloc(arena, (size_t)pipeline->chunks, sizeof *list.listed)};
    pipeline->schedule->list_actions(&list);
    return list.actions;
}

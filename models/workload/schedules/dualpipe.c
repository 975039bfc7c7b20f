/* DualPipe (DeepSeek-V3, arXiv:2412.19437). Micro-batches enter at both ends, so each stage has a chunk of two copies
 * of the model: NEAR of the copy that starts at its own end of the pipeline, and FAR of the other. */
#include "models/workload/schedules/schedule.h"

enum { NEAR, FAR };

static bool check(const struct pipeline *pipeline, const char **key, struct error *error)
{
    *key = pipeline->chunks != 2 ? "vpp" : pipeline->stages % 2 != 0 ? "pp" : "global_batch";
    if (pipeline->chunks != 2)
        return FAIL(error, "dualpipe does not interleave; set vpp to 1");
    if (pipeline->stages % 2 != 0)
        return FAIL(error, "dualpipe needs an even pp, but it is %d", pipeline->stages);
    return pipeline->micro_batches >= pipeline->stages ||
           FAIL(error, "dualpipe needs at least 2 x pp = %d micro-batches for each replica", 2 * pipeline->stages);
}

static struct chunk_place place(const struct pipeline *pipeline, int32_t stage, int32_t chunk)
{
    int32_t last = pipeline->stages - 1, next = stage < last ? stage + 1 : -1;
    bool reversed = (2 * stage > last) == (chunk == NEAR);
    return reversed ? (struct chunk_place){last - stage, next, stage - 1, true}
                    : (struct chunk_place){stage, stage - 1, next, false};
}

static void add_whole_backward(struct action_list *list, int32_t chunk)
{
    action_add(list, PASS_BACKWARD, chunk);
    action_add(list, PASS_WEIGHTS, chunk);
}

static void add_pair(struct action_list *list, int32_t forward_chunk)
{
    bool joined = action_add_pair(list, forward_chunk, !forward_chunk);
    action_add(list, PASS_WEIGHTS, !forward_chunk);
    list->actions.items[list->actions.count - 1].joined = joined;
}

static void add_put_off(struct action_list *list)
{
    action_add(list, PASS_WEIGHTS, list->listed[FAR][PASS_WEIGHTS] < list->listed[FAR][PASS_BACKWARD] ? FAR : NEAR);
}

static void list_actions(struct action_list *list)
{
    int32_t stages = list->pipeline.stages, outer = MIN(list->stage, stages - 1 - list->stage);
    int32_t inner = stages / 2 - 1 - outer; /* the stages between it and its end, and between it and the middle */
    for (int32_t turn = 0; turn < 2 * inner; turn++)
        action_add(list, PASS_FORWARD, NEAR);
    for (int32_t turn = 0; turn < 2 * (outer + 1); turn++)
        action_add(list, PASS_FORWARD, turn % 2);
    for (int32_t turn = 0; turn < inner; turn++) {
        add_whole_backward(list, FAR);
        action_add(list, PASS_FORWARD, FAR);
    }
    for (int32_t turn = 0; turn < list->pipeline.micro_batches - stages + outer + 1; turn++) {
        add_pair(list, NEAR);
        add_pair(list, FAR);
    }
    for (int32_t turn = 0; turn < inner; turn++) {
        add_whole_backward(list, FAR);
        add_pair(list, FAR);
    }
    /* From the middle of these on, weight gradients are put off. */
    for (int32_t turn = 0; turn < 2 * (outer + 1); turn++) {
        action_add(list, PASS_BACKWARD, !(turn % 2));
        if (turn <= outer)
            action_add(list, PASS_WEIGHTS, !(turn % 2));
    }
    for (int32_t turn = 0; turn < inner; turn++) {
        add_put_off(list);
        action_add(list, PASS_BACKWARD, NEAR);
    }
    for (int32_t turn = 0; turn <= outer; turn++)
        add_put_off(list);
}

const struct schedule schedule_dualpipe = {
    .kind = {.name = "dualpipe", .help = "DualPipe: two copies of the model, fed from opposite ends of the pipeline."},
    .default_chunks = 1,
    .splits_backward = true,
    .can_overlap = true,
    .bidirectional = true,
    .check = check,
    .place = place,
    .list_actions = list_actions,
};

/* ZB-V (Qi et al., 2024). A micro-batch goes down the stages through their first chunks, and back up through their
 * second, so every stage holds as much as 1F1B's first does. */
#include "models/workload/schedules/schedule.h"

#include <string.h>

static bool check(const struct pipeline *pipeline, const char **key, struct error *error)
{
    *key = "vpp";
    return pipeline->chunks == 2 || FAIL(error, "zero-bubble-v puts two chunks on each stage; set vpp to 2");
}

static struct chunk_place place(const struct pipeline *pipeline, int32_t stage, int32_t chunk)
{
    int32_t below = MIN(stage + 1, pipeline->stages - 1);
    return chunk == 0 ? (struct chunk_place){stage, stage - 1, below, false}
                      : (struct chunk_place){2 * pipeline->stages - 1 - stage, below, stage - 1, true};
}

/* In the pattern, F, B and W are the passes through the chunk that goes down, and f, b and w through the other. */
static void repeat(struct action_list *list, int32_t times, const char *pattern)
{
    static const char letters[] = "FBWfbw";
    for (int32_t turn = 0; turn < times; turn++)
        for (const char *letter = pattern; *letter; letter++) {
            int32_t index = (int32_t)(strchr(letters, *letter) - letters);
            action_add(list, (enum pass)(index % PASS_COUNT), index / PASS_COUNT);
        }
}

/* With few micro-batches the order is that of 2 pp - 1, without those that are missing. */
static void list_actions(struct action_list *list)
{
    int32_t stages = list->pipeline.stages, before = list->stage, from_here = stages - before;
    repeat(list, 2 * from_here - 1, "F");
    repeat(list, before, "fF");
    repeat(list, from_here, "fbw");
    repeat(list, MAX(list->pipeline.micro_batches, 2 * stages - 1) - stages, "FBWfbw");
    repeat(list, before, "Bb");
    repeat(list, from_here, "BW");
    repeat(list, before, "w");
    repeat(list, before, "W");
}

const struct schedule schedule_zb_v = {
    .kind = {.name = "zero-bubble-v", .help = "ZB-V: two chunks on each stage, in a V, and weight gradients put off."},
    .default_chunks = 2,
    .splits_backward = true,
    .check = check,
    .place = place,
    .list_actions = list_actions,
};

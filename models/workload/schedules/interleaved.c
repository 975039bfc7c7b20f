#include "models/workload/schedules/interleaved.h"

bool interleaved_check(const struct pipeline *pipeline, const char **key, struct error *error)
{
    *key = "vpp";
    return pipeline->stages > 1 || pipeline->chunks == 1 ||
           FAIL(error, "vpp %d interleaves pipeline stages, but pp is 1; set vpp to 1", pipeline->chunks);
}

struct chunk_place interleaved_place(const struct pipeline *pipeline, int32_t stage, int32_t chunk)
{
    int32_t stages = pipeline->stages, index = chunk * stages + stage;
    return (struct chunk_place){index, index > 0 ? (index - 1) % stages : -1,
                                .to_stage = index + 1 < stages * pipeline->chunks ? (index + 1) % stages : -1};
}

/* Micro-batches go through the chunks in rounds. A round has at least one for each stage, if there are that many, so
 * that the first is back from the last stage when its next chunk is due. The first rounds take those left over. */
static int32_t round_count(const struct pipeline *pipeline)
{
    return MAX(pipeline->micro_batches / pipeline->stages, 1);
}

/* Of a stage's action number `index` of that pass. */
static int32_t chunk_of(const struct pipeline *pipeline, enum pass pass, int32_t index)
{
    int32_t size = pipeline->micro_batches / round_count(pipeline);
    int32_t in_longer = pipeline->micro_batches % round_count(pipeline) * (size + 1) * pipeline->chunks;
    int32_t chunk = (index < in_longer ? index / (size + 1) : (index - in_longer) / size) % pipeline->chunks;
    return pass == PASS_FORWARD ? chunk : pipeline->chunks - 1 - chunk;
}

int32_t interleaved_warm_up(const struct action_list *list)
{
    const struct pipeline *pipeline = &list->pipeline;
    int32_t later_stages = pipeline->stages - 1 - list->stage;
    int32_t longest_round = (int32_t)divide_up(pipeline->micro_batches, round_count(pipeline));
    if (pipeline->chunks == 1 && !pipeline->overlaps)
        return later_stages;
    if (pipeline->micro_batches < pipeline->stages)
        return pipeline->micro_batches * pipeline->chunks;
    /* Joined passes need both their inputs at the start, so the last stage too must be a micro-batch ahead. */
    return 2 * later_stages + (pipeline->chunks - 1) * longest_round + pipeline->overlaps;
}

void interleaved_list(struct action_list *list, int32_t warm_up, int32_t lag)
{
    const struct pipeline *pipeline = &list->pipeline;
    for (int32_t index = -warm_up; index < pipeline->micro_batches * pipeline->chunks + lag; index++) {
        int32_t forward_chunk = chunk_of(pipeline, PASS_FORWARD, warm_up + index);
        if (index < 0)
            action_add(list, PASS_FORWARD, forward_chunk);
        else
            action_add_pair(list, forward_chunk, chunk_of(pipeline, PASS_BACKWARD, index));
        if (index >= lag && pipeline->schedule->splits_backward)
            action_add(list, PASS_WEIGHTS, chunk_of(pipeline, PASS_WEIGHTS, index - lag));
    }
}

#include "models/recovery/ranks/resize.h"

#include "models/workload/program.h"
#include "models/workload/rl/grpo.h"
#include "models/workload/training/settings.h"
#include "models/workload/training/training.h"

static bool is_data_parallel(const struct program *program)
{
    bool computes = false;
    VEC_EACH(line, &program->lines) {
        if (line->ranks->count != program->rank_count || line->kind == LINE_SEND || line->kind == LINE_RECV ||
            line->call.matrix || (line->has_peer && line->peer != 0))
            return false;
        computes |= line->kind == LINE_COMPUTE && line->time_ps > 0;
    }
    return computes && program->groups.count == 1 && !program->serial_launch.count;
}

int32_t resize_replica_ranks(const struct workload *workload)
{
    return workload->kind == &program_workload ? is_data_parallel(workload->settings) : workload->replica_ranks;
}

static const struct program *share_program(struct arena *arena, const struct program *whole, int32_t rank_count)
{
    struct program *program = arena_copy(arena, whole, 1, sizeof *whole);
    struct program_group *world = arena_copy(arena, whole->groups.items, 1, sizeof *world);
    int32_vec *ranks = arena_copy(arena, world->parts.items, 1, sizeof *ranks);
    program->rank_count = ranks->count = rank_count;
    world->parts.items = ranks;
    program->groups.items = world;
    program->lines.items =
        arena_copy(arena, whole->lines.items, (size_t)whole->lines.count, sizeof *whole->lines.items);
    VEC_EACH(line, &program->lines) {
        line->ranks = ranks;
        if (line->kind == LINE_COMPUTE)
            line->time_ps = time_from_s(time_to_s(line->time_ps) * whole->rank_count / rank_count);
    }
    return program;
}

struct workload resize_ranks(struct arena *arena, const struct workload *workload, int32_t rank_count)
{
    struct workload smaller = *workload;
    smaller.rank_count = rank_count;
    if (workload->kind == &program_workload && rank_count < workload->rank_count)
        smaller.settings = share_program(arena, workload->settings, rank_count);
    return smaller;
}

struct workload resize_to_period(struct arena *arena, const struct workload *workload)
{
    struct workload brief = *workload;
    struct training *training = NULL;
    if (workload->kind == &training_kind) {
        brief.settings = training = arena_copy(arena, workload->settings, 1, sizeof *training);
    } else if (workload->kind == &grpo_kind) {
        struct grpo *grpo = arena_copy(arena, workload->settings, 1, sizeof *grpo);
        brief.settings = grpo;
        training = &grpo->training;
    }
    if (training && training->steps % training->sync_every == 0)
        brief.steps = training->steps = training->sync_every;
    return brief;
}

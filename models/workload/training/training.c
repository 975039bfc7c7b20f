#include "models/workload/training/training.h"

#include "models/workload/training/estimate.h"
#include "models/workload/training/report.h"

/* What the ranks of one role share. */
struct role {
    struct stage *stage;
    struct memory memory;
    const struct block *(*runs)[2]; /* by the step's place in the cycle of draws, and whether it syncs */
    const struct block *program;
};

static struct role *role_create(struct assembly *assembly, int32_t rank, const struct routing_draws *draws,
                                struct error *error)
{
    struct role *role = NEW(assembly->arena, struct role);
    role->stage = assembly_stage(assembly, rank, error);
    if (!role->stage)
        return NULL;
    role->stage->batches = routing_batches(&assembly->writer, draws, rank);
    role->stage->draws = draws->count;
    role->runs = arena_alloc(assembly->arena, (size_t)draws->count, sizeof *role->runs);
    role->memory = memory_of_stage(role->stage);
    role->stage->costs.allocator_retries = memory_allocator_retries(role->stage, &role->memory);
    assembly->allocator_retries |= role->stage->costs.allocator_retries;
    return role;
}

static const struct block *run_block(struct stage *stage, bool synced)
{
    struct emitter out = emitter_start(stage->writer, NULL);
    struct pipeline_run run = {.sync = stage_emit_step_start(stage, &out, synced)};
    emit_block(&out, pipeline_block(stage, &run), 1);
    return out.block;
}

static const struct block *step_block(struct assembly *assembly, struct role *role, int32_t rank, int32_t step,
                                      bool synced)
{
    role->stage->step = step;
    if (!role->runs[step][synced])
        role->runs[step][synced] = run_block(role->stage, synced);
    struct emitter out = emitter_start(&assembly->writer, NULL);
    emit_block(&out, role->runs[step][synced], 1);
    assembly_emit_update(assembly, role->stage, &out, rank, (struct dp_sync){.reduces_gradients = synced});
    if (assembly->muon && synced)
        muon_emit_calls(assembly->muon, &out, rank, CALL_BROADCAST);
    emit(&out, (struct op){.kind = OP_MARK, .name = "step"});
    return out.block;
}

/* With skew, steps differ, in a cycle of as many as there are draws. */
static const struct block *program_of(struct assembly *assembly, struct role *role, int32_t rank)
{
    const struct training *training = assembly->layout.training;
    int32_t cycle = MIN(role->stage->draws, training->steps);
    if (cycle == 1)
        return assembly_steps(assembly, step_block(assembly, role, rank, 0, true),
                              training->sync_every > 1 ? step_block(assembly, role, rank, 0, false) : NULL);
    const struct block **steps = NEW_ARRAY(assembly->arena, const struct block *, training->steps);
    const struct block *(*known)[2] = arena_alloc(assembly->arena, (size_t)cycle, sizeof *known);
    for (int32_t step = 0; step < training->steps; step++) {
        bool synced = (step + 1) % training->sync_every == 0;
        const struct block **block = &known[step % cycle][synced];
        *block = steps[step] = *block ? *block : step_block(assembly, role, rank, step % cycle, synced);
    }
    struct emitter out = emitter_start(&assembly->writer, NULL);
    emit_periodic(&out, steps, training->steps, cycle * training->sync_every);
    arena_free((void *)steps);
    return out.block;
}

bool training_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                    struct built_workload *built, struct error *error)
{
    const struct training *training = workload->settings;
    /* Packed, since under routing skew each rank reads a program of its own. */
    struct assembly *assembly =
        assembly_start(arena_create_packed(arena), training, workload->rank_count, context, error);
    if (!assembly)
        return false;
    assembly->tokens = (double)training->global_batch * training->seq_len;
    assembly->flops =
        3 * transformer_forward_flops(&training->model, assembly->tokens, assembly->tokens * training->seq_len);

    struct routing_draws draws = routing_draw_all(&assembly->writer, context);
    assembly->shares.imbalance = draws.imbalance;
    assembly->shares.dropped = draws.dropped;
    struct map roles = {0};
    for (int32_t rank = 0; rank < workload->rank_count; rank++) {
        void **slot = map_slot(arena, &roles, assembly_role(assembly, rank));
        if (!*slot)
            *slot = role_create(assembly, rank, &draws, error);
        struct role *role = *slot;
        if (!role)
            return false;
        /* Muon's owners differ from rank to rank. */
        if (!role->program || assembly->muon)
            role->program = program_of(assembly, role, rank);
        assembly_set_rank(assembly, rank, role->program, role->memory);
    }
    *built = (struct built_workload){assembly->job, assembly, !assembly_fits_memory(assembly),
                                     memory_total(&assembly->memory)};
    return assembly_finish(assembly, error);
}

/* The share of the compute time that a host with no overhead would save. */
static double host_wait_share(const struct assembly *assembly)
{
    const struct system *system = assembly->context->system;
    struct training training = *assembly->layout.training;
    int32_t rank_count = assembly->layout.rank_count, chip = context_chip(assembly->context, 0);
    double with_host_s = training_step_bound_s(&training, rank_count, system, chip);

    struct efficiency *hostless =
        arena_copy(assembly->arena, training.efficiencies, (size_t)system->chip_kinds.count, sizeof *hostless);
    for (int32_t kind = 0; kind < system->chip_kinds.count; kind++)
        hostless[kind].host_s = 0;
    training.efficiencies = hostless;
    return 1 - training_step_bound_s(&training, rank_count, system, chip) / with_host_s;
}

struct step_figures training_summarize(const struct workload *workload, const struct built_workload *built,
                                       const struct run_result *result, struct value *summary)
{
    const struct training *training = workload->settings;
    struct step_figures step = training_report(built->details, result, summary);
    const struct assembly *assembly = built->details;
    if (!training->times.given)
        value_put_number(summary, "host_wait", host_wait_share(assembly));
    if (!training->times.given && assembly->allocator_retries)
        value_put_number(summary, "retry_slowdown", training->memory.retry_slowdown);
    return step;
}

void training_resize(struct arena *arena, const struct workload *whole, struct workload *smaller)
{
    struct training *training = arena_copy(arena, whole->settings, 1, sizeof *training);
    training->steps = smaller->steps;
    smaller->settings = training;
}

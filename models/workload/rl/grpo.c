#include "models/workload/rl/grpo.h"

#include "models/workload/rl/rollout.h"
#include "models/workload/training/report.h"

enum phase { PHASE_ROLLOUT, PHASE_REFERENCE, PHASE_POLICY, PHASE_UPDATE, PHASE_WEIGHT_SYNC, PHASE_COUNT };

static const char *const phase_names[PHASE_COUNT] = {"generation", "reference", "policy", "update", "weight sync"};
static const char *const phase_keys[PHASE_COUNT] = {"generation_s", "reference_s", "policy_s", "update_s",
                                                    "weight_sync_s"};

/* A sequence passes forward once each in the rollout, the reference and the policy; the update is worth three more. */
static const double forward_passes_in_step = 6;
static const double token_id_bytes = 8;

/* What the ranks of one stage and replica share. */
struct role {
    struct stage *stage;
    struct memory memory;
    const struct block *forward_run, *runs[2]; /* the latter by whether the step syncs */
    struct map programs;                       /* by engine */
};

struct grpo_build {
    const struct grpo *grpo;
    struct assembly *assembly;
    struct variable_shapes shapes;
    struct map roles, engines, traffic;
    double engine_sum_s, engine_max_s;
};

/* Replicas take equal runs of the sequences, in order. A shrunken job may leave a micro-batch empty; it then carries
 * one token, as its groups must still be called. */
static struct batch_shape shape_of(const struct grpo_build *build, int32_t replica, int32_t micro_batch)
{
    const struct grpo *grpo = build->grpo;
    int64_t dp = build->assembly->layout.dp, size = grpo->training.micro_batch;
    int64_t first = (int64_t)grpo->lengths.count * replica / dp + micro_batch * size;
    int64_t end = MIN(first + size, (int64_t)grpo->lengths.count * (replica + 1) / dp);
    if (first >= end)
        return (struct batch_shape){.tokens = 1, .token_pairs = 1};

    struct batch_shape packed = {0};
    double longest = 0;
    for (int64_t index = first; index < end; index++) {
        double length = grpo->lengths.items[index];
        packed.tokens += length;
        packed.token_pairs += length * length;
        longest = MAX(longest, length);
    }
    double padded = longest * (double)(end - first);
    return grpo->padding_free ? packed : (struct batch_shape){.tokens = padded, .token_pairs = padded * longest};
}

/* By micro-batch, for the ranks that together hold one copy of the experts. Every stage has the same. */
static const struct expert_traffic *traffic_of(struct grpo_build *build, int32_t rank)
{
    struct assembly *assembly = build->assembly;
    const struct layout *layout = &assembly->layout;
    const struct parallel *parallel = &layout->training->parallel;
    int32_t ranks = parallel->etp * parallel->ep, first_rank = rank % layout->stage_ranks / ranks * ranks;
    void **slot = map_slot(assembly->arena, &build->traffic, (uint64_t)first_rank);
    if (*slot)
        return *slot;

    struct expert_traffic *traffic = NEW_ARRAY(assembly->arena, struct expert_traffic, layout->pipeline.micro_batches);
    for (int32_t micro_batch = 0; micro_batch < layout->pipeline.micro_batches; micro_batch++) {
        double *tokens = NEW_ARRAY(assembly->arena, double, parallel->ep);
        for (int32_t index = 0; index < ranks; index++)
            tokens[index / parallel->etp] +=
                shape_of(build, layout_replica(layout, first_rank + index), micro_batch).tokens / parallel->cp /
                parallel->tp / parallel->etp;
        traffic[micro_batch] = routing_traffic(&assembly->writer, &assembly->shares, tokens);
        arena_free(tokens);
    }
    *slot = traffic;
    return traffic;
}

static struct role *role_create(struct grpo_build *build, int32_t rank, struct error *error)
{
    struct assembly *assembly = build->assembly;
    const struct layout *layout = &assembly->layout;
    struct role *role = NEW(assembly->arena, struct role);
    role->stage = assembly_stage(assembly, rank, error);
    if (!role->stage)
        return NULL;

    const struct expert_traffic *traffic = traffic_of(build, rank);
    struct micro_batch *batches = NEW_ARRAY(assembly->arena, struct micro_batch, layout->pipeline.micro_batches);
    for (int32_t index = 0; index < layout->pipeline.micro_batches; index++)
        batches[index] = routing_batch(layout, &assembly->shares, traffic[index],
                                       shape_of(build, layout_replica(layout, rank), index), rank);
    role->stage->batches = batches;
    role->stage->batches_vary = true;
    role->memory = memory_of_stage(role->stage);
    role->memory.weights *= 2; /* the reference model's too */
    role->forward_run =
        pipeline_block(role->stage, &(struct pipeline_run){.forward_only = true, .shapes = &build->shapes});
    return role;
}

static struct role *role_of(struct grpo_build *build, int32_t rank, struct error *error)
{
    const struct layout *layout = &build->assembly->layout;
    /* The first rank of the stage with the same replica and, if there are experts, the same ones of them. */
    int32_t place = rank % layout->stage_ranks, replica_start = place - place % (layout->stage_ranks / layout->dp);
    int32_t experts_start = layout->training->model.experts > 0 ? place - place % layout->axes[AXIS_ETP].size : 0;
    uint64_t key = assembly_role(build->assembly, rank) * (uint64_t)layout->stage_ranks +
                   (uint64_t)MAX(replica_start, experts_start);
    void **slot = map_slot(build->assembly->arena, &build->roles, key);
    if (!*slot)
        *slot = role_create(build, rank, error);
    return *slot;
}

static const struct block *rollout_block(struct grpo_build *build, const struct stage *stage, int32_t engine)
{
    struct assembly *assembly = build->assembly;
    uint64_t kind = (uint64_t)(stage->costs.chip - assembly->context->system->chip_kinds.items);
    void **slot = map_slot(assembly->arena, &build->engines, kind << 32 | (uint64_t)engine);
    if (!*slot) {
        struct rollout rollout = rollout_of_engine(&assembly->writer, build->grpo, &stage->costs, engine);
        build->engine_sum_s += rollout.compute_s;
        build->engine_max_s = MAX(build->engine_max_s, rollout.compute_s);
        *slot = (void *)rollout.block;
    }
    return *slot;
}

static void emit_mark(struct emitter *out, enum phase phase)
{
    emit(out, (struct op){.kind = OP_MARK, .name = phase_names[phase]});
}

/* Every rank gets every sequence, so all wait here for the slowest engine. */
static void emit_rollout_exchange(const struct grpo_build *build, struct emitter *out)
{
    double bytes = build->assembly->tokens * token_id_bytes;
    static const enum axis axes[] = {AXIS_DP, AXIS_DP_REPLICAS, AXIS_PP};
    for (size_t index = 0; index < COUNT_OF(axes); index++) {
        double share = axes[index] == AXIS_PP ? 1 : 1.0 / build->grpo->training.parallel.pp;
        if (emit_collective(out, axes[index], CALL_ALL_GATHER, bytes * share, "sequences", false))
            out->block->ops.items[out->block->ops.count - 1].account = ACCOUNT_OTHER;
    }
}

/* The update's own gathers, and then each rank collects its engine's share of the weights from the ranks that hold
 * them: those of other shards, other experts and other stages. */
static void emit_weight_sync(struct grpo_build *build, struct stage *stage, struct emitter *out, int32_t rank)
{
    const struct layout *layout = &build->assembly->layout;
    const struct training *training = layout->training;
    if (stage_emit_weight_gathers(stage, out))
        emit_wait(out, AXIS_DP, 0);
    if (build->assembly->muon)
        muon_emit_calls(build->assembly->muon, out, rank, CALL_BROADCAST);

    int32_t engine_ranks = layout->axes[AXIS_ROLLOUT].size;
    double bytes = transformer_parameters(&training->model) * VALUE_BYTES / engine_ranks;
    struct parameters held = layout_stage_parameters(layout, &stage->layers);
    double expert_bytes =
        held.count[WEIGHTS_EXPERT] * VALUE_BYTES * training->parallel.ep * training->parallel.etp / engine_ranks;
    if (training->sharding == SHARDING_FSDP)
        emit_collective(out, AXIS_DP, CALL_ALL_GATHER, bytes / training->parallel.pp, "engine weights", false);
    else if (expert_bytes > 0)
        emit_collective(out, AXIS_EP, CALL_ALL_GATHER, expert_bytes, "engine weights", false);
    emit_collective(out, AXIS_PP, CALL_ALL_GATHER, bytes, "engine weights", false);
    emit_compute(out, ACCOUNT_COMPUTE, "weight sync", cost_of_traffic(&stage->costs, 2 * bytes));
}

static const struct block *step_block(struct grpo_build *build, struct role *role, int32_t rank, bool synced)
{
    struct assembly *assembly = build->assembly;
    struct pipeline_run run = {.sync = {.reduces_gradients = synced}, .shapes = &build->shapes};
    if (!role->runs[synced])
        role->runs[synced] = pipeline_block(role->stage, &run);

    struct emitter out = emitter_start(&assembly->writer, "forward and backward");
    emit_block(&out, rollout_block(build, role->stage, rank / assembly->layout.axes[AXIS_ROLLOUT].size), 1);
    emit_mark(&out, PHASE_ROLLOUT);
    emit_rollout_exchange(build, &out);
    for (enum phase phase = PHASE_REFERENCE; phase <= PHASE_POLICY; phase++) {
        emit_block(&out, role->forward_run, 1);
        emit_mark(&out, phase);
    }
    emit_block(&out, role->runs[synced], 1);
    assembly_emit_update(assembly, role->stage, &out, rank, run.sync);
    emit_mark(&out, PHASE_UPDATE);
    if (synced)
        emit_weight_sync(build, role->stage, &out, rank);
    emit_mark(&out, PHASE_WEIGHT_SYNC);
    return out.block;
}

static bool add_rank(struct grpo_build *build, int32_t rank, struct error *error)
{
    struct assembly *assembly = build->assembly;
    struct role *role = role_of(build, rank, error);
    if (!role)
        return false;
    int32_t engine = rank / assembly->layout.axes[AXIS_ROLLOUT].size;
    void **program = map_slot(assembly->arena, &role->programs, (uint64_t)engine);
    if (!*program || assembly->muon) {
        const struct block *local = build->grpo->training.sync_every > 1 ? step_block(build, role, rank, false) : NULL;
        *program = (void *)assembly_steps(assembly, step_block(build, role, rank, true), local);
    }
    assembly_set_rank(assembly, rank, *program, role->memory);
    return true;
}

bool grpo_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                struct built_workload *built, struct error *error)
{
    const struct grpo *grpo = workload->settings;
    const struct chip *chip = system_chip(context->system, context_chip(context, 0));
    int32_t engine_ranks = rollout_engine_ranks(grpo, workload->rank_count, chip);
    if (workload->rank_count % engine_ranks != 0)
        return FAIL(error, "workload.generation_tp: %d does not divide the %d ranks", engine_ranks,
                    workload->rank_count);
    struct assembly *assembly =
        assembly_start(arena, &grpo->training, workload->rank_count, engine_ranks, context, error);
    if (!assembly)
        return false;
    double token_pairs = 0;
    VEC_EACH(length, &grpo->lengths) {
        assembly->tokens += *length;
        token_pairs += (double)*length * *length;
    }
    assembly->flops =
        forward_passes_in_step * transformer_forward_flops(&grpo->training.model, assembly->tokens, token_pairs);

    struct grpo_build *build = NEW(arena, struct grpo_build);
    *build = (struct grpo_build){
        grpo, assembly,
        .shapes = {grpo->exchange_shapes, grpo->batch_p2p, context->defects & DEFECT_UNBALANCED_P2P_GROUP}};
    for (int32_t rank = 0; rank < workload->rank_count; rank++)
        if (!add_rank(build, rank, error))
            return false;
    *built =
        (struct built_workload){assembly->job, build, !assembly_fits_memory(assembly), memory_total(&assembly->memory)};
    return assembly_finish(assembly, error);
}

static void report_balance(const struct grpo_build *build, struct value *report)
{
    const struct layout *layout = &build->assembly->layout;
    double total = 0, most = 0;
    for (int32_t replica = 0; replica < layout->dp; replica++) {
        double tokens = 0;
        for (int32_t micro_batch = 0; micro_batch < layout->pipeline.micro_batches; micro_batch++)
            tokens += shape_of(build, replica, micro_batch).tokens;
        total += tokens;
        most = MAX(most, tokens);
    }
    value_put_number(report, "sequences", build->grpo->lengths.count);
    value_put_number(report, "longest", build->grpo->training.seq_len);
    value_put_number(report, "generation_tp", layout->axes[AXIS_ROLLOUT].size);
    value_put_number(report, "padding_waste", 1 - build->assembly->tokens / total);
    value_put_number(report, "imbalance", most * layout->dp / total);
    double mean_engine_s = build->engine_sum_s / (double)build->engines.count;
    value_put_number(report, "generation_imbalance", mean_engine_s > 0 ? build->engine_max_s / mean_engine_s : 1);
}

/* A phase ends when its last rank has left it. */
static void report_phases(const struct run_result *result, int32_t steps, struct value *report)
{
    int64_t phase_ps[PHASE_COUNT] = {0};
    for (int32_t mark = 0; mark < result->marks_ps.count; mark++)
        phase_ps[mark % PHASE_COUNT] +=
            result->marks_ps.items[mark] - (mark > 0 ? result->marks_ps.items[mark - 1] : 0);
    struct value *phases = value_put_map(report, "phases");
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        value_put_number(phases, phase_keys[phase], time_to_s(phase_ps[phase]) / steps);
}

struct step_figures grpo_summarize(const struct workload *workload, const struct built_workload *built,
                                   const struct run_result *result, struct value *summary)
{
    const struct grpo_build *build = built->details;
    struct step_figures step = training_report(build->assembly, result, summary);
    struct value *report = value_put_map(summary, "grpo");
    if (result->stop == STOP_COMPLETED)
        report_phases(result, MAX(workload->steps, 1), report);
    report_balance(build, report);
    return step;
}

void grpo_resize(struct arena *arena, const struct workload *whole, struct workload *smaller)
{
    struct grpo *grpo = arena_copy(arena, whole->settings, 1, sizeof *grpo);
    grpo->training.steps = smaller->steps;
    smaller->settings = grpo;
}

/* One driver calls each phase on all workers and waits for the slowest, which is a barrier among their hosts. Engines
 * with chips of their own meet the trainer at two such barriers in a step: once a batch is whole, and for the refit. */
#include "models/workload/rl/grpo.h"

#include "base/divisor.h"
#include "base/format.h"
#include "base/names.h"
#include "base/ranks.h"
#include "models/workload/rl/refit.h"
#include "models/workload/rl/rollout.h"
#include "models/workload/rl/samples.h"
#include "models/workload/rl/step.h"

#include <math.h>

static const char *const phase_names[PHASE_COUNT] = {"generation", "reward", "driver", "offload",
                                                     "reference",  "policy", "update", "weight sync"};

/* One step's work, by rank: the engine's, and then the rest, by whether the step syncs. */
struct step_blocks {
    const struct block **generation, **rest[2];
    double reward_s; /* for which the trainer waits */
};

struct builder {
    struct arena *arena;
    const struct grpo *grpo;
    struct grpo_job *built;
    struct job *job;
    int32_t trainer_ranks, first_slot; /* of the trainer's groups that are not its layout's */
    struct step_blocks *steps;
    struct error *error;
};

/* After a trainer rank's first slot. An engine with chips of its own has the first two, from 0. */
enum { SLOT_DRIVER, SLOT_REFIT };

static bool is_colocated(const struct grpo *grpo)
{
    return grpo->rollout.chips == 0;
}

static void add_host_group(struct job *job, const char *name, int32_t count)
{
    struct group *group = job_add_group(job, name, ranks_all(job->arena, count).items, count);
    group->on_host = true;
    group->timeout_ps = TIME_NEVER;
    group->timeout_origin = "the driver waits without limit";
}

static void add_groups(struct builder *builder, int32_t rank_count)
{
    struct job *job = builder->job;
    while (job->ranks.count < rank_count) {
        const struct rank rank = {.chip = job->ranks.count};
        VEC_PUSH(job->arena, &job->ranks, rank);
    }
    /* Only the first and last stages share an embedding. The rest fill that slot, so that later ones agree. */
    for (int32_t rank = 0; rank < builder->trainer_ranks; rank++)
        if (job->ranks.items[rank].memberships.count < job->ranks.items[0].memberships.count)
            job_add_group(job, "pp", &rank, 1);
    add_host_group(job, "trainer", builder->trainer_ranks);
    builder->first_slot = job->ranks.items[0].memberships.count;
    if (is_colocated(builder->grpo))
        return;
    add_host_group(job, "driver", rank_count);
    job_add_group(job, "refit", ranks_all(job->arena, rank_count).items, rank_count);
}

static void emit_barrier(struct emitter *out, int32_t slot, const char *name, bool async)
{
    /* Halving and doubling takes few messages, and leaves ranks that do alike symmetric. */
    struct call *barrier = NEW(out->writer->arena, struct call);
    barrier->op = CALL_BARRIER;
    barrier->algorithm = name_find("halving-doubling", kind_names(out->writer->arena, algorithms));
    emit(out, (struct op){OP_COLLECTIVE, ACCOUNT_OTHER, async, .unwatched = true, .stream = STREAM_COUNT, .name = name,
                          .call = barrier, .slot = slot});
}

static void emit_broadcast(const struct builder *builder, struct emitter *out, int32_t slot)
{
    struct op op = refit_broadcast(builder->arena, builder->grpo, builder->job->ranks.count);
    op.slot = slot;
    emit(out, op);
}

static void emit_mark(struct emitter *out, enum phase phase)
{
    emit(out, (struct op){.kind = OP_MARK, .name = phase_names[phase]});
}

static void end_phase(const struct builder *builder, struct emitter *out, enum phase phase)
{
    emit_barrier(out, builder->first_slot - 1, "wait for the slowest worker", false);
    emit_mark(out, phase);
}

static void emit_host_copy(const struct builder *builder, struct emitter *out, const char *name, double bytes)
{
    emit_host_wait(out, ACCOUNT_OTHER, name, bytes / builder->grpo->framework.host_bytes_per_s);
}

/* What crosses the host link each way when trainer and engine swap places. Gradients are dropped. */
static double swapped_bytes(const struct builder *builder, const struct memory *memory)
{
    const struct rl_framework *framework = &builder->grpo->framework;
    if (!is_colocated(builder->grpo))
        return 0;
    return (framework->offload ? memory->weights + memory->optimizer : 0) +
           (framework->sleep_level == 1 ? builder->built->engines->tightest->weight_bytes : 0);
}

static void emit_passes(const struct builder *builder, struct emitter *out, const struct trainer_role *role)
{
    const struct grpo *grpo = builder->grpo;
    if (grpo->reference_model) {
        /* The policy's weights go out and the reference's come in; and back. */
        emit_host_copy(builder, out, "swap in the reference model",
                       grpo->framework.offload ? 3 * role->memory.weights : 0);
        emit_block(out, role->forward, 1);
    }
    end_phase(builder, out, PHASE_REFERENCE);
    emit_block(out, role->forward, grpo->old_log_probs);
    end_phase(builder, out, PHASE_POLICY);
}

/* A trainer rank's step, from the end of its own engine's work. */
static const struct block *trainer_block(const struct builder *builder, const struct trainer_role *role,
                                         const struct block *update, double reward_s, double tokens, bool synced)
{
    const struct grpo *grpo = builder->grpo;
    int32_t everyone = is_colocated(grpo) ? builder->first_slot - 1 : builder->first_slot + SLOT_DRIVER;
    struct emitter out = emitter_start(&builder->built->assembly->writer, NULL);
    emit(&out, (struct op){.kind = OP_MARK, .name = "own generation"});
    emit_barrier(&out, everyone, "wait for the rollout", false);
    emit_mark(&out, PHASE_GENERATION);
    emit_host_wait(&out, ACCOUNT_OTHER, "rewards", reward_s);
    emit_mark(&out, PHASE_REWARD);
    emit_host_wait(&out, ACCOUNT_OTHER, "driver", grpo->framework.step_s + tokens * grpo->framework.token_s);
    emit_mark(&out, PHASE_DRIVER);
    emit_host_copy(builder, &out, "engine sleeps, trainer loads", swapped_bytes(builder, &role->memory));
    end_phase(builder, &out, PHASE_OFFLOAD);
    emit_passes(builder, &out, role);
    emit_block(&out, update, 1);
    end_phase(builder, &out, PHASE_UPDATE);
    if (synced && !is_colocated(grpo))
        emit_barrier(&out, everyone, "wait for the refit", false);
    emit_host_copy(builder, &out, "trainer offloads, engine wakes", swapped_bytes(builder, &role->memory));
    if (synced)
        refit_emit_gathers(grpo, role->stages[0], &out);
    if (synced && !is_colocated(grpo))
        emit_broadcast(builder, &out, builder->first_slot + SLOT_REFIT);
    emit_barrier(&out, synced ? everyone : builder->first_slot - 1, "wait for the refit", false);
    emit_mark(&out, PHASE_WEIGHT_SYNC);
    return out.block;
}

/* The rest of a step, on an engine that has its own chips. */
static const struct block *engine_block(const struct builder *builder, bool synced)
{
    struct emitter out = emitter_start(&builder->built->assembly->writer, NULL);
    if (synced) {
        emit_barrier(&out, SLOT_DRIVER, "wait for the trainer", false);
        emit_broadcast(builder, &out, SLOT_REFIT);
        emit_barrier(&out, SLOT_DRIVER, "wait for the refit", false);
    }
    return out.block;
}

static struct memory rank_memory(const struct grpo *grpo, struct memory memory)
{
    memory.weights *= grpo->reference_model && !grpo->framework.offload ? 2 : 1;
    return memory;
}

/* Fills in `blocks->rest`, and each rank's peak in `memory`. */
static bool write_training(struct builder *builder, struct trainer_step *step, struct step_blocks *blocks,
                           struct memory *memory)
{
    const struct grpo *grpo = builder->grpo;
    struct trainer *trainer = &builder->built->trainer;
    struct map known = {0};
    for (int32_t synced = grpo->training.sync_every == 1; synced < 2; synced++) {
        const struct block **rest = NEW_ARRAY(builder->arena, const struct block *, builder->job->ranks.count);
        blocks->rest[synced] = rest;
        for (int32_t rank = 0; rank < builder->trainer_ranks; rank++) {
            struct trainer_role *role = trainer_role(trainer, step, rank, builder->error);
            if (!role)
                return false;
            const struct block *update = trainer_update(trainer, step, role, rank, synced);
            void **slot = map_slot(builder->arena, &known, (uintptr_t)update);
            if (!*slot)
                *slot = (void *)trainer_block(builder, role, update, blocks->reward_s, step->tokens, synced);
            rest[rank] = *slot;
            struct memory own = rank_memory(grpo, role->memory);
            memory[rank] = memory_total(&own) > memory_total(&memory[rank]) ? own : memory[rank];
        }
        const struct block *refit = is_colocated(grpo) ? NULL : engine_block(builder, synced);
        for (int32_t rank = builder->trainer_ranks; rank < builder->job->ranks.count; rank++)
            rest[rank] = refit;
    }
    return true;
}

/* What an asynchronous trainer takes, by which the engines place its refits among their iterations. */
struct trainer_pace {
    double training_s, refit_s;
};

static bool measure_trainer(struct builder *builder, struct trainer_step *step, struct memory *memory,
                            struct trainer_pace *pace)
{
    struct step_blocks blocks = {0};
    if (!write_training(builder, step, &blocks, memory))
        return false;
    struct emitter idle = emitter_start(&builder->built->assembly->writer, NULL);
    emit_barrier(&idle, SLOT_DRIVER, NULL, false);
    emit_block(&idle, blocks.rest[true][builder->trainer_ranks], 1);
    for (int32_t rank = 0; rank < builder->job->ranks.count; rank++)
        builder->job->ranks.items[rank].program = rank < builder->trainer_ranks ? blocks.rest[true][rank] : idle.block;
    struct arena *scratch = arena_create(NULL);
    const struct run_result *result =
        run_healthy(scratch, builder->job, 0, builder->built->assembly->context, builder->error);
    if (result && result->stop == STOP_COMPLETED) {
        pace->training_s = time_to_s(result->marks_ps.items[1 + PHASE_UPDATE]);
        pace->refit_s = time_to_s(result->time_ps) - pace->training_s;
    }
    arena_destroy(scratch);
    return result != NULL;
}

/* Takes the engines from one refit to the next: until the trainer has its batch, and on until it has new weights.
 * `*now_s` is when the last refit ended. Returns how long the trainer waits for rewards. */
static double run_engines(const struct builder *builder, int32_t step, const struct sample_batch *batch,
                          struct trainer_pace pace, double *now_s)
{
    const struct grpo *grpo = builder->grpo;
    struct engines *engines = builder->built->engines;
    double whole_s = 0;
    VEC_EACH(engine, &engines->all) {
        const struct sample_batch *own = &batch[engine - engines->all.items];
        engine_run(engines, engine, own, INFINITY);
        whole_s = MAX(whole_s, own->finished_s.count > 0 ? own->finished_s.items[own->finished_s.count - 1] : 0);
        if (!is_colocated(grpo))
            emit_barrier(&engine->out, SLOT_DRIVER, "batch is whole", true);
    }
    uint64_t key = hash_mix(hash_text(engines->context->seed, "rewards"), (uint64_t)(int64_t)step);
    double rewards_s = duration_longest_s(&grpo->reward_time, key, samples_count(&grpo->samples));
    double waited_s = MAX(rewards_s - MAX(*now_s - whole_s, 0), 0);
    double due_s = MAX(*now_s, whole_s) + waited_s + pace.training_s;
    *now_s = due_s;
    VEC_EACH(engine, &engines->all) {
        engine_run(engines, engine, NULL, grpo->framework.in_flight_updates ? due_s : INFINITY);
        *now_s = MAX(*now_s, engine->now_s);
    }
    *now_s += pace.refit_s;
    VEC_EACH(engine, &engines->all)
        engine->now_s = *now_s;
    return waited_s;
}

/* With a staleness of k, a batch starts once the weights are k updates from those that will learn from it. An
 * asynchronous run starts in its steady state: the steps before 0 are scheduled, but not written. */
static void write_generation(struct builder *builder, struct trainer_pace pace)
{
    const struct grpo *grpo = builder->grpo;
    struct engines *engines = builder->built->engines;
    int32_t ahead = grpo->max_staleness, before = ahead > 0 ? 2 * (ahead + 1) : 0, submitted = -before;
    const struct sample_batch **batches =
        NEW_ARRAY(builder->arena, const struct sample_batch *, before + grpo->distinct_steps + ahead);
    double now_s = 0;
    for (int32_t step = -before; step < grpo->distinct_steps; step++) {
        for (; submitted <= step + ahead; submitted++)
            batches[before + submitted] =
                engines_submit(engines, submitted, ahead > 0 || grpo->framework.deals_in_turn);
        if (step == 0) {
            engines->counts = (struct scheduler_counts){0};
            VEC_EACH(engine, &engines->all) {
                engine_take_ops(engines, engine);
                engine->busy_s = 0;
            }
        }
        double reward_s = run_engines(builder, step, batches[before + step], pace, &now_s);
        if (step < 0)
            continue;
        struct step_blocks *blocks = &builder->steps[step];
        blocks->reward_s = reward_s;
        blocks->generation = NEW_ARRAY(builder->arena, const struct block *, engines->all.count);
        double share = (double)divide_up(grpo->training.steps - step, grpo->distinct_steps) / grpo->training.steps;
        VEC_EACH(engine, &engines->all) {
            builder->built->tool_wait_s += share * engine->tool_wait_s / engines->all.count;
            blocks->generation[engine - engines->all.items] = engine_take_ops(engines, engine);
        }
        builder->built->tail_share += engines_tail_share(engines, batches[before + step]) / grpo->distinct_steps;
    }
}

static const struct block *write_program(const struct builder *builder, int32_t rank)
{
    const struct training *training = &builder->grpo->training;
    const struct engines *engines = builder->built->engines;
    struct writer *writer = &builder->built->assembly->writer;
    int32_t distinct = builder->grpo->distinct_steps;
    int32_t period = (int32_t)MIN(common_multiple(distinct, training->sync_every), training->steps);
    struct emitter program = emitter_start(writer, NULL), loop = emitter_start(writer, NULL),
                   last = emitter_start(writer, NULL);
    for (int32_t step = 0; step < period + training->steps % period; step++) {
        const struct step_blocks *blocks = &builder->steps[step % distinct];
        struct emitter *out = step < period ? &loop : &last;
        if (rank >= engines->first_rank)
            emit_block(out, blocks->generation[engines_index(engines, rank)], 1);
        emit_block(out, blocks->rest[(step + 1) % training->sync_every == 0][rank], 1);
    }
    emit_block(&program, loop.block, training->steps / period);
    emit_block(&program, last.block, 1);
    return program.block;
}

static void set_ranks(struct builder *builder, const struct memory *memory)
{
    struct assembly *assembly = builder->built->assembly;
    const struct engines *engines = builder->built->engines;
    struct map programs = {0};
    for (int32_t rank = 0; rank < builder->job->ranks.count; rank++) {
        uint64_t key = rank >= engines->first_rank ? 1 + (uint64_t)engines_index(engines, rank) : 0;
        for (int32_t step = 0; step < builder->grpo->distinct_steps; step++)
            key = hash_mix(hash_mix(1, key), (uintptr_t)builder->steps[step].rest[true][rank]);
        void **program = map_slot(builder->arena, &programs, key);
        if (!*program)
            *program = (void *)write_program(builder, rank);
        builder->job->ranks.items[rank].program = *program;
        if (rank < builder->trainer_ranks)
            assembly_set_rank(assembly, rank, *program, memory[rank]);
        else
            assembly->peak_flops += engines->all.items[engines_index(engines, rank)].cost->chip->flops;
    }
}

/* A sequence passes forward in generation, and perhaps in the reference and the policy; the update is worth three more.
 */
static void count_step(struct grpo_job *built, const struct trainer_step *step)
{
    const struct grpo *grpo = built->grpo;
    double share = 1.0 / grpo->distinct_steps, passes = 4 + grpo->reference_model + grpo->old_log_probs;
    built->assembly->tokens += share * step->tokens;
    built->assembly->flops +=
        share * passes * transformer_forward_flops(&grpo->training.model, step->tokens, step->token_pairs);
    built->micro_batches += share * step->micro_batches;
    built->padded_tokens += share * step->padded_tokens;
    built->most_padded_tokens += share * step->most_padded_tokens;
}

static bool write_steps(struct builder *builder)
{
    struct grpo_job *built = builder->built;
    struct memory *memory = NEW_ARRAY(builder->arena, struct memory, builder->trainer_ranks);
    struct trainer_step step = trainer_pack(&built->trainer, 0);
    struct trainer_pace pace = {0};
    if (builder->grpo->max_staleness > 0 && !measure_trainer(builder, &step, memory, &pace))
        return false;
    write_generation(builder, pace);
    for (int32_t index = 0; index < builder->grpo->distinct_steps; index++) {
        step = index > 0 ? trainer_pack(&built->trainer, index) : step;
        if (!write_training(builder, &step, &builder->steps[index], memory))
            return false;
        count_step(built, &step);
    }
    set_ranks(builder, memory);
    built->assembly->layout.pipeline.micro_batches = (int32_t)lround(built->micro_batches);
    return true;
}

/* Colocated, what the trainer does not offload stays beside the engine; and in a refit both have their weights. */
static bool check_memory(struct grpo_job *built)
{
    const struct grpo *grpo = built->grpo;
    const struct assembly *assembly = built->assembly;
    const struct memory *trainer = &assembly->memory;
    bool shared = is_colocated(grpo), offloads = shared && grpo->framework.offload;
    double state = trainer->weights + trainer->optimizer,
           engine = engines_memory_bytes(built->engines, grpo->training.seq_len);
    built->memory = (struct phase_memory){.rollout = engine + (shared && !offloads ? state : 0),
                                          .training = memory_total(trainer),
                                          .refit = (offloads ? trainer->weights : state) + refit_bucket_bytes(grpo) +
                                                   (shared ? built->engines->tightest->weight_bytes : 0)};
    if (!engines_fit_memory(built->engines, grpo->training.seq_len) || !assembly_fits_memory(assembly))
        return false;
    double limit = chip_usable_bytes(assembly->fullest_chip);
    bool rollout_fits = !shared || built->memory.rollout <= limit;
    if (rollout_fits && built->memory.refit <= limit)
        return true;
    VEC_PUSH(assembly->arena, assembly->context->warnings,
             arena_printf(assembly->arena,
                          "the %s does not fit in memory: with the trainer's state a rank needs %s of %s; %s",
                          rollout_fits ? "refit" : "rollout",
                          format_si(rollout_fits ? built->memory.refit : built->memory.rollout, "B").text,
                          format_si(limit, "B").text,
                          shared && !offloads ? "set framework.offload, or lower rollout.gpu_memory_utilization"
                                              : "split the model over more ranks"));
    return false;
}

bool grpo_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                struct built_workload *built, struct error *error)
{
    const struct grpo *grpo = workload->settings;
    int32_t trainer_ranks = workload->rank_count - grpo->rollout.chips;
    struct assembly *assembly = assembly_start(arena, &grpo->training, trainer_ranks, context, error);
    if (!assembly)
        return false;
    struct grpo_job *job = NEW(arena, struct grpo_job);
    *job = (struct grpo_job){grpo, assembly, .trainer = {grpo, assembly, .merger.arena = arena}};
    struct builder builder = {arena,         grpo,
                              job,           assembly->job,
                              trainer_ranks, .steps = NEW_ARRAY(arena, struct step_blocks, grpo->distinct_steps),
                              .error = error};
    add_groups(&builder, workload->rank_count);
    job->engines = engines_create(assembly->job, is_colocated(grpo) ? 0 : trainer_ranks, &grpo->training.model,
                                  &grpo->samples, &grpo->rollout, context, error);
    if (!job->engines || !write_steps(&builder))
        return false;
    bool fits = check_memory(job);
    *built = (struct built_workload){assembly->job, job, !fits,
                                     MAX(job->memory.training, MAX(job->memory.rollout, job->memory.refit))};
    return assembly_finish(assembly, error);
}

static void add_part(struct arena *arena, struct workload *whole, const char *name, struct workload part,
                     int32_t first_rank)
{
    const int32_t *ranks = ranks_all(arena, whole->rank_count).items + first_rank;
    VEC_PUSH(arena, &whole->parts, (struct workload_part){name, part, .ranks = ranks});
}

/* The job shrinks by whole replicas and whole engines, and with chips of their own, by the same share of each. */
void grpo_describe(struct arena *arena, const struct grpo *grpo, struct workload *workload)
{
    struct workload trainer = {workload->kind, grpo, .rank_count = workload->rank_count - grpo->rollout.chips};
    struct workload engines = {workload->kind, grpo, .rank_count = grpo->rollout.chips};
    assembly_describe(arena, &grpo->training, &trainer);
    rollout_describe(arena, &grpo->rollout, is_colocated(grpo) ? &trainer : &engines);
    int32_t rank_count = workload->rank_count, engine_count = (is_colocated(grpo) ? rank_count : engines.rank_count) /
                                                              rollout_engine_ranks(&grpo->rollout);
    *workload = trainer;
    workload->rank_count = rank_count;
    int32_t shares = (int32_t)common_divisor(trainer.rank_count / trainer.replica_ranks, engine_count);
    ASSERT(shares > 0);
    workload->replica_ranks = rank_count / shares;
    int64_t period = common_multiple(grpo->distinct_steps, grpo->training.sync_every);
    workload->period = workload->steps % MAX(period, 1) == 0 ? (int32_t)period : 0;
    if (is_colocated(grpo))
        return;
    workload->coupled = true;
    workload->axes = (axis_vec){0};
    workload->groups = (rank_groups_vec){0};
    add_part(arena, workload, "trainer", trainer, 0);
    add_part(arena, workload, "rollout", engines, trainer.rank_count);
}

void grpo_resize(struct arena *arena, const struct workload *whole, struct workload *smaller)
{
    struct grpo *grpo = arena_copy(arena, whole->settings, 1, sizeof *grpo);
    grpo->training.steps = smaller->steps;
    grpo->rollout.chips = (int32_t)((int64_t)grpo->rollout.chips * smaller->rank_count / whole->rank_count);
    grpo_describe(arena, grpo, smaller);
}

#include "models/workload/rl/engines.h"

#include "base/format.h"
#include "models/workload/rl/samples.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* A stretch ends when its batch has grown or shrunk by this factor, or when it has lasted this long, or a quarter of
 * the shortest timeout. Its repeats stay few enough for any count of layers. */
static const double stretch_ratio = 1.5, stretch_max_s = 20, stretch_min_s = 0.01, stretch_calls_max = 1 << 24;

void emit_host_wait(struct emitter *out, enum account account, const char *name, double seconds)
{
    if (seconds > 0)
        emit(out, (struct op){OP_COMPUTE, account, .on_host = true, .name = name, .time_ps = time_from_s(seconds)});
}

static int32_t group_size(const struct rollout *rollout, enum engine_group group)
{
    return group == ENGINE_TP          ? rollout->tp
           : group == ENGINE_PP        ? rollout->pp
           : rollout->ep > rollout->tp ? rollout->ep
                                       : 1;
}

static void add_groups(struct engines *engines, struct job *job, int32_t first_rank, int32_t *slots)
{
    static const char *const names[] = {"generation", "generation-ep", "generation-pp"};
    const struct rollout *rollout = engines->rollout;
    int32_t *ranks = NEW_ARRAY(job->arena, int32_t, rollout_engine_ranks(rollout));
    for (enum engine_group group = 0; group < ENGINE_GROUP_COUNT; group++) {
        int32_t size = group_size(rollout, group),
                stride = group == ENGINE_PP ? rollout_engine_ranks(rollout) / size : 1;
        slots[group] = job->ranks.items[first_rank].memberships.count;
        for (int32_t first = first_rank; size > 1 && first < job->ranks.count; first++) {
            if ((first - first_rank) / stride % size != 0)
                continue;
            for (int32_t member = 0; member < size; member++)
                ranks[member] = first + member * stride;
            job_add_group(job, names[group], ranks, size);
        }
    }
    arena_free(ranks);
}

/* The collectives of so many iterations, with these mean tokens and sequences on the busiest replica. */
static void emit_calls(const struct engines *engines, struct emitter *out, const int32_t *slots, double iterations,
                       double tokens, double sequences)
{
    const struct rollout *rollout = engines->rollout;
    const struct transformer *model = engines->model;
    double parts = iteration_micro_batches(rollout, sequences), bytes = tokens / parts * model->hidden * VALUE_BYTES;
    /* Tokens are dispatched only between replicas. Within one, the experts' sums join the layer's all-reduce. */
    double dispatching = rollout->ep > rollout->tp ? engines->tightest->expert_layers : 0;
    double copies = rollout->ep * (1 - pow(1 - 1.0 / rollout->ep, model->top_k));
    const struct {
        enum engine_group group;
        enum account account;
        enum call_op op;
        const char *name;
        double bytes, count;
    } calls[] = {
        {ENGINE_TP, ACCOUNT_TP, CALL_ALL_REDUCE, "rollout activations", bytes, 2.0 * model->layers - dispatching},
        {ENGINE_EP, ACCOUNT_EP, CALL_ALL_TO_ALL, "rollout dispatch and combine", bytes / rollout->tp * copies,
         2 * dispatching},
        {ENGINE_PP, ACCOUNT_PP, CALL_ALL_GATHER, "rollout stages", bytes / rollout->tp * rollout->pp, 1},
        {ENGINE_TP, ACCOUNT_TP, CALL_ALL_GATHER, "logits", sequences / parts * model->vocab * VALUE_BYTES, 1},
    };
    for (size_t index = 0; index < COUNT_OF(calls); index++) {
        double unit = VALUE_BYTES * group_size(rollout, calls[index].group), repeats = calls[index].count * iterations;
        if (unit == VALUE_BYTES || repeats == 0)
            continue;
        struct call *call = NEW(out->writer->arena, struct call);
        *call = (struct call){calls[index].op, DTYPE_BF16, .repeats = (int32_t)repeats,
                              .bytes = (int64_t)MIN(ceil(calls[index].bytes / unit) * unit * repeats, 1e18)};
        emit(out, (struct op){OP_COLLECTIVE, calls[index].account, .name = calls[index].name, .call = call,
                              .slot = slots[calls[index].group]});
    }
}

const struct run_result *run_healthy(struct arena *arena, struct job *job, int32_t first_rank,
                                     const struct build_context *context, struct error *error)
{
    for (int32_t rank = 0; rank < job->ranks.count; rank++)
        job->ranks.items[rank].chip = context_chip(context, first_rank + rank);
    const struct run_options options = {.library = context->library, .seed = context->seed};
    const struct run *run = run_job(arena, context->system, job, &options, error);
    return run ? run_result(run) : NULL;
}

static bool probe_calls(struct engines *engines, struct error *error)
{
    struct writer writer = {.arena = arena_create(NULL)};
    struct job *job = job_create(writer.arena, rollout_engine_ranks(engines->rollout));
    struct emitter out = emitter_start(&writer, NULL);
    const struct engine_model *engine = engines->tightest->engine;
    int32_t slots[ENGINE_GROUP_COUNT];
    add_groups(engines, job, 0, slots);
    for (int32_t size = 0; size < PROBED_SIZES && pow(4, size - 1) <= engine->max_num_batched_tokens; size++) {
        emit_calls(engines, &out, slots, 1, pow(4, size), MIN(pow(4, size), engine->max_num_seqs));
        emit(&out, (struct op){.kind = OP_MARK});
    }
    VEC_EACH(rank, &job->ranks)
        rank->program = out.block;
    const struct run_result *result = run_healthy(writer.arena, job, engines->first_rank, engines->context, error);
    for (int32_t size = 0; result && size < result->marks_ps.count; size++)
        engines->calls_s[size] =
            time_to_s(result->marks_ps.items[size] - (size ? result->marks_ps.items[size - 1] : 0));
    arena_destroy(writer.arena);
    return result != NULL;
}

static double probed_s(const struct engines *engines, double tokens)
{
    int32_t size = (int32_t)MIN(log2(tokens) / 2, PROBED_SIZES - 2);
    const double *seconds = &engines->calls_s[size];
    return seconds[0] + (seconds[1] - seconds[0]) * (tokens / pow(4, size) - 1) / 3;
}

double engine_cache_bytes(const struct iteration_model *cost)
{
    return cost->engine->memory_utilization * cost->chip->memory_bytes - cost->weight_bytes - cost->activation_bytes;
}

/* An engine on mixed chips goes at the pace of the slowest. */
static int32_t slowest_kind(const struct engines *engines, int32_t first_rank)
{
    const struct system *system = engines->context->system;
    const struct chip *slowest = NULL;
    for (int32_t rank = first_rank; !slowest || rank < first_rank + rollout_engine_ranks(engines->rollout); rank++) {
        const struct chip *chip = system_chip(system, context_chip(engines->context, rank));
        slowest = !slowest || chip->memory_bytes_per_s < slowest->memory_bytes_per_s ? chip : slowest;
    }
    return (int32_t)(slowest - system->chip_kinds.items);
}

struct engines *engines_create(struct job *job, int32_t first_rank, const struct transformer *model,
                               const struct samples *samples, const struct rollout *rollout,
                               const struct build_context *context, struct error *error)
{
    struct arena *arena = job->arena;
    const struct system *system = context->system;
    struct engines *engines = NEW(arena, struct engines);
    *engines = (struct engines){arena,
                                arena_copy(arena, context, 1, sizeof *context),
                                model,
                                samples,
                                rollout,
                                first_rank,
                                .writer.arena = arena};
    add_groups(engines, job, first_rank, engines->slots);
    struct iteration_model *costs = NEW_ARRAY(arena, struct iteration_model, system->chip_kinds.count);
    for (int32_t kind = 0; kind < system->chip_kinds.count; kind++) {
        costs[kind] =
            iteration_model_of(arena, model, rollout, &rollout->on_chips[kind], &system->chip_kinds.items[kind]);
        costs[kind].spans_nodes = rollout->tp * rollout->pp > system->chips_per_node;
    }
    engines->tightest = &costs[slowest_kind(engines, first_rank)];
    for (int32_t rank = first_rank; rank < job->ranks.count; rank += rollout_engine_ranks(rollout)) {
        const struct iteration_model *cost = &costs[slowest_kind(engines, rank)];
        struct scheduler *replicas = NEW_ARRAY(arena, struct scheduler, rollout_dp(rollout));
        for (int32_t index = 0; index < rollout_dp(rollout); index++)
            replicas[index] = (struct scheduler){arena, cost, engine_cache_bytes(cost), samples->max_length,
                                                 .counts = &engines->counts};
        VEC_PUSH(arena, &engines->all,
                 (struct engine){cost, replicas, .out = emitter_start(&engines->writer, "decode")});
        if (engine_cache_bytes(cost) < engine_cache_bytes(engines->tightest))
            engines->tightest = cost;
    }
    return rollout_engine_ranks(rollout) == 1 || probe_calls(engines, error) ? engines : NULL;
}

struct sample_batch *engines_submit(struct engines *engines, int32_t step, bool in_turn)
{
    const struct samples *samples = engines->samples;
    int32_t dp = rollout_dp(engines->rollout), replicas = engines->all.count * dp;
    int32_vec lengths = samples_lengths(engines->arena, samples, engines->context->seed, step);
    struct sample_batch *batches = NEW_ARRAY(engines->arena, struct sample_batch, engines->all.count);
    struct sequence *sequences = NEW_ARRAY(engines->arena, struct sequence, lengths.count);
    struct sequence **latest = NEW_ARRAY(engines->arena, struct sequence *, replicas);
    uint64_t key = hash_mix(hash_text(engines->context->seed, "tool calls"), (uint64_t)(int64_t)step);
    for (int32_t index = 0; index < lengths.count; index++) {
        int32_t replica = in_turn ? index % replicas : (int32_t)((int64_t)index * replicas / lengths.count);
        struct engine *engine = &engines->all.items[replica / dp];
        const struct iteration_model *cost = engine->cost;
        int32_t length = lengths.items[index], start = MIN(samples->prompt_length, length);
        const struct sequence *last = latest[replica];
        bool same_prompt =
            last && (last - sequences) / samples->group_size == index / samples->group_size && last->start == start;
        struct shared_prompt *prompt = same_prompt ? last->prompt : NEW(engines->arena, struct shared_prompt);
        /* Linear attention's state at the prompt's end is not kept. */
        if (cost->engine->prefix_caching && cost->cache.state_bytes == 0)
            prompt->tokens = start / BLOCK_TOKENS * BLOCK_TOKENS;
        sequences[index] =
            (struct sequence){&batches[replica / dp], prompt, hash_mix(key, (uint64_t)index), start, .length = length};
        batches[replica / dp].submitted_s = engine->now_s;
        scheduler_submit(&engine->replicas[replica % dp], latest[replica] = &sequences[index]);
    }
    arena_free((void *)latest);
    arena_free(lengths.items);
    return batches;
}

/* Its name shows the batch narrowing in the timeline. */
static void end_stretch(const struct engines *engines, struct engine *engine)
{
    struct stretch_sums sums = engine->stretch;
    engine->stretch = (struct stretch_sums){0};
    if (sums.iterations == 0)
        return;
    double sequences = sums.sequences / sums.iterations;
    const char *name = sums.prefill_tokens > sums.tokens / 2
                           ? "prefill"
                           : arena_printf(engines->arena, "decode, batch up to %.0f", exp2(ceil(log2(sequences))));
    VEC_PUSH(engines->arena, &engine->out.block->ops,
             (struct op){OP_COMPUTE, .name = name, .time_ps = time_from_s(sums.time.device_s)});
    emit_host_wait(&engine->out, ACCOUNT_COMPUTE, "engine host", sums.time.host_s);
    emit_calls(engines, &engine->out, engines->slots, sums.iterations, sums.tokens / sums.iterations, sequences);
}

static bool stretch_is_over(const struct engines *engines, const struct engine *engine, const struct scheduled *next,
                            double limit_s)
{
    const struct stretch_sums *sums = &engine->stretch;
    double ratio = next->iteration.sequences / sums->first_sequences;
    if (sums->iterations * engines->model->layers > stretch_calls_max / 2 || engine->now_s - sums->started_s >= limit_s)
        return true;
    if (sums->prefill_tokens > sums->tokens / 2)
        return next->repeats > 1 && sums->iterations < next->repeats;
    return engine->now_s - sums->started_s > limit_s / 100 && (ratio > stretch_ratio || ratio < 1 / stretch_ratio);
}

/* The replicas meet in every layer, so the iteration is that of the busiest in each respect. */
static struct scheduled schedule_replicas(const struct engines *engines, struct engine *engine, double *routed_tokens)
{
    struct scheduled all = {.repeats = INT32_MAX, .resumes_s = INFINITY};
    for (int32_t index = 0; index < rollout_dp(engines->rollout); index++) {
        struct scheduled own = scheduler_schedule(&engine->replicas[index], engine->now_s);
        struct iteration *most = &all.iteration;
        *routed_tokens += own.iteration.tokens;
        all.growth_bytes = own.iteration.decode_bytes > most->decode_bytes ? own.growth_bytes : all.growth_bytes;
        *most = (struct iteration){
            MAX(most->sequences, own.iteration.sequences), MAX(most->tokens, own.iteration.tokens),
            MAX(most->decode_bytes, own.iteration.decode_bytes), MAX(most->prefill_bytes, own.iteration.prefill_bytes)};
        all.prefill_tokens = MAX(all.prefill_tokens, own.prefill_tokens);
        all.repeats = MIN(all.repeats, own.repeats);
        all.resumes_s = MIN(all.resumes_s, own.resumes_s);
    }
    return all;
}

static void run_iterations(const struct engines *engines, struct engine *engine, struct scheduled next,
                           double routed_tokens, double until_s)
{
    double limit_s = MAX(MIN(stretch_max_s, engines->context->shortest_timeout_s / 4), stretch_min_s);
    if (engine->stretch.iterations > 0 && stretch_is_over(engines, engine, &next, limit_s))
        end_stretch(engines, engine);
    struct stretch_sums *sums = &engine->stretch;
    if (sums->iterations == 0)
        *sums = (struct stretch_sums){.first_sequences = next.iteration.sequences, .started_s = engine->now_s};

    double calls_s = probed_s(engines, next.iteration.tokens), count = next.repeats;
    struct iteration_time time = iteration_time(engine->cost, next.iteration, routed_tokens);
    if (count > 1) {
        double left_s = MIN(MIN(until_s, next.resumes_s), sums->started_s + limit_s) - engine->now_s;
        count = MAX(MIN(count, ceil(left_s / (time.device_s + time.host_s + calls_s))), 1);
        next.iteration.decode_bytes += next.growth_bytes * (count - 1) / 2;
        time = iteration_time(engine->cost, next.iteration, routed_tokens);
    }
    sums->iterations += count;
    sums->tokens += count * next.iteration.tokens;
    sums->prefill_tokens += next.prefill_tokens;
    sums->sequences += count * next.iteration.sequences;
    sums->time.device_s += count * time.device_s;
    sums->time.host_s += count * time.host_s;
    engine->now_s += count * (time.device_s + time.host_s + calls_s);
    engine->busy_s += count * (time.device_s + time.host_s + calls_s);
    for (int32_t index = 0; index < rollout_dp(engines->rollout); index++)
        scheduler_advance(&engine->replicas[index], (int32_t)count, engine->now_s);
}

void engine_run(const struct engines *engines, struct engine *engine, const struct sample_batch *batch, double until_s)
{
    while (engine->now_s < until_s && (!batch || batch->unfinished > 0)) {
        double routed_tokens = 0;
        struct scheduled next = schedule_replicas(engines, engine, &routed_tokens);
        if (next.iteration.tokens > 0) {
            run_iterations(engines, engine, next, routed_tokens, until_s);
            continue;
        }
        if (isinf(next.resumes_s))
            break;
        end_stretch(engines, engine);
        double wait_s = MIN(next.resumes_s, until_s) - engine->now_s;
        emit_host_wait(&engine->out, ACCOUNT_OTHER, "tool calls", wait_s);
        engine->tool_wait_s += wait_s;
        engine->now_s = MIN(next.resumes_s, until_s);
    }
    end_stretch(engines, engine);
}

const struct block *engine_take_ops(struct engines *engines, struct engine *engine)
{
    const struct block *block = engine->out.block;
    engine->out = emitter_start(&engines->writer, "decode");
    engine->tool_wait_s = 0;
    return block;
}

static double least_memory_bytes(const struct iteration_model *cost, int32_t longest)
{
    return cost->weight_bytes + cost->activation_bytes + kv_cache_bytes(&cost->cache, longest);
}

double engines_memory_bytes(const struct engines *engines, int32_t longest)
{
    const struct iteration_model *cost = engines->tightest;
    return MAX(cost->engine->memory_utilization * cost->chip->memory_bytes, least_memory_bytes(cost, longest));
}

bool engines_fit_memory(const struct engines *engines, int32_t longest)
{
    const struct iteration_model *cost = engines->tightest;
    if (engine_cache_bytes(cost) >= kv_cache_bytes(&cost->cache, longest))
        return true;
    VEC_PUSH(engines->arena, engines->context->warnings,
             arena_printf(
                 engines->arena,
                 "the rollout does not fit in memory: a rank needs %s for its weights (%s), its activations and "
                 "one longest sequence, and the engine may use %s; raise rollout.tp, ep, pp or gpu_memory_utilization",
                 format_si(least_memory_bytes(cost, longest), "B").text, format_si(cost->weight_bytes, "B").text,
                 format_si(cost->engine->memory_utilization * cost->chip->memory_bytes, "B").text));
    return false;
}

double engines_tail_share(const struct engines *engines, const struct sample_batch *batch)
{
    VEC(double) times_s = {0};
    for (int32_t index = 0; index < engines->all.count; index++)
        VEC_EACH(finished_s, &batch[index].finished_s)
            VEC_PUSH(engines->arena, &times_s, *finished_s - batch[index].submitted_s);
    size_t count = (size_t)times_s.count;
    double last_s = gsl_stats_max(times_s.items, 1, count);
    double most_s = gsl_stats_select(times_s.items, 1, count, (9 * count + 9) / 10 - 1);
    arena_free(times_s.items);
    return last_s > 0 ? 1 - most_s / last_s : 0;
}

void engines_report(const struct engines *engines, int32_t steps, struct value *report)
{
    const struct rollout *rollout = engines->rollout;
    const struct iteration_model *cost = engines->tightest;
    value_put_number(report, "engines", engines->all.count);
    value_put_number(report, "chips", engines->all.count * rollout_engine_ranks(rollout));
    value_put_number(report, "tp", rollout->tp);
    value_put_number(report, "pp", rollout->pp);
    value_put_number(report, "ep", rollout->ep);
    value_put_number(report, "weights_bytes", round(cost->weight_bytes));
    value_put_number(report, "kv_cache_bytes", round(MAX(engine_cache_bytes(cost), 0)));
    value_put_number(report, "kv_bytes_per_token", cost->cache.token_bytes + cost->cache.window_token_bytes);
    value_put_number(report, "most_running", engines->counts.most_running);
    value_put_number(report, "output_tokens", engines->counts.output_tokens / steps);
    value_put_number(report, "preemptions", engines->counts.preemptions / steps);
    value_put_number(report, "recomputed_tokens", engines->counts.recomputed_tokens / steps);
}

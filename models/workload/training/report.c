#include "models/workload/training/report.h"

#include <math.h>

static const struct {
    enum account account;
    const char *name, *time_key;
} axes[] = {
    {ACCOUNT_TP, "tp", "tp_s"}, {ACCOUNT_CP, "cp", "cp_s"}, {ACCOUNT_EP, "ep", "ep_s"},
    {ACCOUNT_PP, "pp", "pp_s"}, {ACCOUNT_DP, "dp", "dp_s"},
};

static void report_setup(const struct assembly *assembly, struct value *summary)
{
    const struct training *training = assembly->layout.training;
    struct value *model = value_put_map(summary, "model");
    if (training->model.name)
        value_put_text(model, "name", training->model.name);
    value_put_number(model, "parameters", transformer_parameters(&training->model));
    value_put_number(model, "active_parameters", transformer_active_parameters(&training->model));

    struct value *parallel = value_put_map(summary, "parallel");
    value_put_number(parallel, "tp", training->parallel.tp);
    value_put_number(parallel, "cp", training->parallel.cp);
    value_put_number(parallel, "dp", assembly->layout.dp);
    value_put_number(parallel, "pp", training->parallel.pp);
    value_put_number(parallel, "vpp", training->parallel.vpp);
    value_put_number(parallel, "ep", training->parallel.ep);
    value_put_number(parallel, "etp", training->parallel.etp);
    value_put_number(summary, "micro_batches",
                     assembly->layout.pipeline.micro_batches * schedule_copies(training->schedule));
    value_put_number(summary, "steps", training->steps);
    value_put_number(summary, "tokens_per_step", assembly->tokens);
    value_put_number(summary, "flops_per_step", assembly->flops);
    if (training->routing.skew > 0 || training->routing.capacity > 0) {
        struct value *routing = value_put_map(summary, "routing");
        value_put_number(routing, "imbalance", assembly->shares.imbalance);
        value_put_number(routing, "dropped", assembly->shares.dropped);
    }
}

static void report_memory(const struct assembly *assembly, struct value *summary)
{
    value_put_number(summary, "peak_memory_bytes", round(memory_total(&assembly->memory)));
    value_put_bool(summary, "fits_memory", assembly_fits_memory(assembly));
    struct value *memory = value_put_map(summary, "memory");
    value_put_number(memory, "rank", assembly->fullest_rank);
    value_put_number(memory, "weights_bytes", round(assembly->memory.weights));
    value_put_number(memory, "gradients_bytes", round(assembly->memory.gradients));
    value_put_number(memory, "optimizer_bytes", round(assembly->memory.optimizer));
    value_put_number(memory, "activations_bytes", round(assembly->memory.activations));
    value_put_number(memory, "workspace_bytes", round(assembly->memory.workspace));
    value_put_number(memory, "fragmentation_bytes", round(assembly->memory.fragmentation));
    value_put_number(memory, "capacity_bytes", assembly->fullest_chip->memory_bytes);
    value_put_number(memory, "usable_bytes", round(chip_usable_bytes(assembly->fullest_chip)));
    struct value *stages = value_put_list(memory, "stages");
    for (int32_t index = 0; index < assembly->layout.training->parallel.pp; index++) {
        struct value *stage = value_put_map(stages, NULL);
        value_put_number(stage, "peak_bytes", round(memory_total(&assembly->stage_memories[index])));
        value_put_number(stage, "state_bytes", round(memory_state(&assembly->stage_memories[index])));
        value_put_number(stage, "optimizer_bytes", round(assembly->stage_memories[index].optimizer));
    }
    value_put_number(summary, "checkpoint_bytes", round(memory_of_checkpoint(assembly->layout.training)));
}

/* An owner saves its matrices with their state. What Adam updates is saved evenly by all ranks. */
static void report_muon(const struct assembly *assembly, struct value *summary)
{
    const struct muon *muon = assembly->muon;
    double *ranks = NEW_ARRAY(summary->arena, double, muon->node_count);
    for (int32_t rank = 0; rank < assembly->layout.rank_count; rank++)
        ranks[context_chip(assembly->context, rank) / assembly->context->system->chips_per_node]++;
    double owned_bytes = memory_saved_bytes(assembly->layout.training, OPTIMIZER_MUON);
    double rest_bytes = memory_of_checkpoint(assembly->layout.training);
    for (int32_t node = 0; node < muon->node_count; node++)
        rest_bytes -= muon->owned_by_node[node] * owned_bytes;
    double rest_by_rank = MAX(rest_bytes, 0) / assembly->layout.rank_count;

    struct value *owned = value_put_list(summary, "owned_bytes_by_node");
    struct value *saved = value_put_list(summary, "checkpoint_bytes_by_node");
    for (int32_t node = 0; node < muon->node_count; node++) {
        double parameters = muon->owned_by_node[node];
        value_put_number(owned, NULL, round(parameters * VALUE_BYTES));
        value_put_number(saved, NULL, round(parameters * owned_bytes + rest_by_rank * ranks[node]));
    }
    arena_free(ranks);
}

/* The mean rank's step. It is in a bubble while the stage that it waits for has not got that far, and once it has
 * finished before the others. Time that no operation explains, such as a stall of the host, is `other`. */
static void report_breakdown(const struct assembly *assembly, const struct run_result *result, struct value *summary)
{
    int32_t rank_count = assembly->layout.rank_count;
    double blocked_ps[ACCOUNT_COUNT] = {0}, bubble_ps = 0;
    for (int32_t rank = 0; rank < rank_count; rank++) {
        const struct rank_result *own = result->ranks[rank];
        int64_t other_ps = own->end_ps;
        for (enum account account = 0; account < ACCOUNT_OTHER; account++) {
            int64_t idle_ps = account == ACCOUNT_PP ? own->idle_ps[account] : 0;
            blocked_ps[account] += (double)(own->blocked_ps[account] - idle_ps);
            other_ps -= own->blocked_ps[account];
        }
        blocked_ps[ACCOUNT_OTHER] += (double)other_ps;
        bubble_ps += (double)(own->idle_ps[ACCOUNT_PP] + result->time_ps - own->end_ps);
    }

    int32_t steps = assembly->layout.training->steps;
    double per_ps = 1 / ((double)PS_PER_S * rank_count * steps);
    struct value *breakdown = value_put_map(summary, "breakdown");
    struct value *bytes = value_put_map(summary, "bytes_by_axis");
    value_put_number(breakdown, "compute_s", blocked_ps[ACCOUNT_COMPUTE] * per_ps);
    value_put_number(breakdown, "optimizer_s", blocked_ps[ACCOUNT_OPTIMIZER] * per_ps);
    for (size_t index = 0; index < COUNT_OF(axes); index++) {
        value_put_number(breakdown, axes[index].time_key, blocked_ps[axes[index].account] * per_ps);
        value_put_number(bytes, axes[index].name, (double)result->bytes_by_account[axes[index].account] / steps);
    }
    value_put_number(breakdown, "bubble_s", bubble_ps * per_ps);
    value_put_number(breakdown, "other_s", blocked_ps[ACCOUNT_OTHER] * per_ps);
}

/* Each step has the same number of marks, the last at its end. */
static void report_step_times(int32_t steps, const struct run_result *result, struct value *summary)
{
    struct value *times = value_put_list(summary, "step_times_s");
    int32_t marks = result->marks_ps.count / steps;
    int64_t start_ps = 0;
    for (int32_t step = 0; marks > 0 && step < steps; step++) {
        int64_t end_ps = result->marks_ps.items[(step + 1) * marks - 1];
        value_put_number(times, NULL, time_to_s(end_ps - start_ps));
        start_ps = end_ps;
    }
}

struct step_figures training_report(const struct assembly *assembly, const struct run_result *result,
                                    struct value *summary)
{
    int32_t steps = assembly->layout.training->steps;
    struct step_figures step = {.timed = result->stop == STOP_COMPLETED,
                                .exceeds_memory = !assembly_fits_memory(assembly),
                                .peak_memory_bytes = round(memory_total(&assembly->memory))};
    if (step.timed) {
        value_put_number(summary, "step_time_s", step.time_s = time_to_s(result->time_ps) / steps);
        if (step.time_s > 0) {
            value_put_number(summary, "tokens_per_s", step.tokens_per_s = assembly->tokens / step.time_s);
            value_put_number(summary, "mfu", step.mfu = assembly->flops / step.time_s / assembly->peak_flops);
        }
        report_breakdown(assembly, result, summary);
        if (steps > 1)
            report_step_times(steps, result, summary);
    }
    report_setup(assembly, summary);
    report_memory(assembly, summary);
    if (assembly->muon)
        report_muon(assembly, summary);
    return step;
}

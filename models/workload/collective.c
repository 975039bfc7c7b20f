#include "models/workload/collective.h"

#include "models/collective/plan.h"

static const struct block *program_of(struct arena *arena, const struct call *call, enum op_kind kind, int32_t peer)
{
    struct block *block = NEW(arena, struct block);
    VEC_PUSH(arena, &block->ops,
             (struct op){
                 .kind = kind, .account = ACCOUNT_OTHER, .name = call_op_names[call->op], .call = call, .peer = peer});
    return block;
}

struct details {
    int32_t within_tier; /* or -1 */
    text_vec notes;
};

bool collective_build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                      struct built_workload *built, struct error *error)
{
    (void)error;
    const struct collective_workload *settings = workload->settings;
    const struct call *call = &settings->call;
    struct job *job = built->job = job_create(arena, workload->rank_count);
    job->verify = settings->verify;
    job_add_group(job, "world", settings->ranks.items, settings->ranks.count);
    if (call->op == CALL_SEND_RECV) {
        job->ranks.items[settings->ranks.items[0]].program = program_of(arena, call, OP_SEND, 1);
        job->ranks.items[settings->ranks.items[1]].program = program_of(arena, call, OP_RECV, 0);
    } else {
        const struct block *program = program_of(arena, call, OP_COLLECTIVE, 0);
        VEC_EACH(rank, &settings->ranks)
            job->ranks.items[*rank].program = program;
    }
    const struct fabric *fabric = context->system->fabric;
    int32_t outermost = -1, *chips = NEW_ARRAY(arena, int32_t, settings->ranks.count);
    for (int32_t member = 0; member < settings->ranks.count; member++) {
        chips[member] = context->chip_of_rank[settings->ranks.items[member]];
        outermost = MAX(outermost, fabric_common_tier(fabric, chips[0], chips[member]));
    }
    struct details *details = NEW(arena, struct details);
    bool within = outermost >= 0 && outermost < fabric->tiers.count - 1 && fabric->tiers.items[outermost].domains > 1;
    details->within_tier = within ? outermost : -1;
    plan_notes(
        arena,
        &(struct plan_request){context->system, context->library, call, chips, .member_count = settings->ranks.count},
        &details->notes);
    built->details = details;
    return true;
}

struct step_figures collective_summarize(const struct workload *workload, const struct built_workload *built,
                                         const struct run_result *result, struct value *summary)
{
    const struct collective_workload *settings = workload->settings;
    const struct call *call = &settings->call;
    const struct details *details = built->details;
    struct value *map = value_put_map(summary, "collective");
    value_put_text(map, "op", call_op_names[call->op]);
    value_put_number(map, "bytes", (double)call->bytes);
    value_put_number(map, "ranks", settings->ranks.count);
    value_put_text(map, "requested_algorithm", algorithms[call->algorithm]->name);
    if (result->first_algorithm)
        value_put_text(map, "algorithm", result->first_algorithm);
    if (details->within_tier >= 0)
        value_put_number(map, "within_tier", details->within_tier);
    if (details->notes.count)
        value_put_texts(summary, "notes", &details->notes);
    if (result->stop != STOP_COMPLETED || result->time_ps == 0 || call->bytes == 0)
        return (struct step_figures){0};
    double bytes_per_s = (double)call->bytes / time_to_s(result->time_ps);
    value_put_number(map, "algorithm_bytes_per_s", bytes_per_s);
    value_put_number(map, "bus_bytes_per_s", bytes_per_s * call_bus_factor(call->op, settings->ranks.count));
    return (struct step_figures){0};
}

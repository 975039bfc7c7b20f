#include "models/diagnosis/verifier.h"

#include "models/collective/values.h"
#include "models/diagnosis/describe.h"
#include "models/diagnosis/diagnosis.h"

/* The results that were wrong for one reason, and the first of them. */
struct wrong_results {
    int64_t count;
    int32_vec ranks;
    const struct op *op;
    int32_t rank, group;
    int64_t time_ps;
    struct wrong_value value;
};

struct verifier {
    struct arena *arena;
    struct data_observer observer;
    bool drop_single_rank_scale;
    int64_t checked;
    struct wrong_results unscaled, other;
    bool failed;
    struct error error;
};

struct checked_call {
    struct verifier *verifier;
    struct arena *arena;
    struct values *values; /* null if the call cannot be checked */
    const struct call *first;
    const struct op **ops; /* by member */
    int32_t group, member_count, done_count;
    bool drops_scale;
};

static struct checked_call *begin_call(struct verifier *verifier, const struct plan *plan, int32_t group,
                                       const struct op *op)
{
    struct arena *arena = arena_create(verifier->arena);
    struct checked_call *call = NEW(arena, struct checked_call);
    *call =
        (struct checked_call){verifier, arena, .first = op->call, .group = group, .member_count = plan->member_count};
    call->ops = NEW_ARRAY(arena, const struct op *, plan->member_count);
    call->drops_scale = verifier->drop_single_rank_scale && plan->member_count == 1 &&
                        op->call->op == CALL_REDUCE_SCATTER && op->call->reduction == REDUCE_PREMUL_SUM;
    if (verifier->failed || op->call->op == CALL_BARRIER || !op->call->bytes)
        return call;
    call->values = values_create(arena, plan, op->call, &verifier->error);
    verifier->failed = !call->values;
    if (verifier->failed && op->line)
        error_prefix(&verifier->error, "line %d: ", op->line);
    return call;
}

static void on_joined(void *context, void **state, const struct plan *plan, int32_t group, int32_t member,
                      const struct op *op)
{
    if (!*state)
        *state = begin_call(context, plan, group, op);
    struct checked_call *call = *state;
    call->ops[member] = op;
    if (!calls_agree(call->first, op->call, call->member_count))
        call->values = NULL;
    if (call->values)
        values_join(call->values, member, op->call, call->drops_scale);
}

static void on_sent(void *state, int32_t lane, int32_t k)
{
    const struct checked_call *call = state;
    if (call->values)
        values_sent(call->values, lane, k);
}

static void on_arrived(void *state, int32_t lane, int32_t k)
{
    const struct checked_call *call = state;
    if (call->values)
        values_arrived(call->values, lane, k);
}

static void on_done(void *state, int32_t member, int32_t rank, int64_t now_ps)
{
    struct checked_call *call = state;
    struct verifier *verifier = call->verifier;
    struct wrong_value value;
    verifier->checked += call->values != NULL;
    if (call->values && !values_check(call->values, member, &value)) {
        struct wrong_results *wrong = call->drops_scale ? &verifier->unscaled : &verifier->other;
        if (!wrong->count)
            *wrong = (struct wrong_results){0, {0}, call->ops[member], rank, call->group, now_ps, value};
        wrong->count++;
        VEC_PUSH(verifier->arena, &wrong->ranks, rank);
    }
    if (++call->done_count == call->member_count)
        arena_destroy(call->arena);
}

struct verifier *verifier_attach(struct arena *arena, const struct job *job, bool drop_single_rank_scale,
                                 struct run_options *options)
{
    if (!job->verify)
        return NULL;
    struct verifier *verifier = NEW(arena, struct verifier);
    verifier->arena = arena;
    verifier->drop_single_rank_scale = drop_single_rank_scale;
    verifier->observer = (struct data_observer){verifier, on_joined, on_sent, on_arrived, on_done};
    options->observer = &verifier->observer;
    return verifier;
}

bool verifier_totals(const struct verifier *verifier, int64_t *checked, int64_t *wrong, struct error *error)
{
    if (verifier->failed)
        return FAIL(error, "workload.verify: %s", verifier->error.message);
    *checked = verifier->checked;
    *wrong = verifier->unscaled.count + verifier->other.count;
    return true;
}

static struct finding *blame(struct findings *findings, const struct wait_graph *graph, const char *cause,
                             const struct wrong_results *wrong)
{
    int32_vec ranks = {0};
    VEC_EXTEND(findings->arena, &ranks, &wrong->ranks);
    struct finding *finding = finding_add(findings, cause, ranks, wrong->group, wrong->time_ps);
    text_printf(&finding->explanation, "After %s on rank %d, element %s of the %s is %g and should be %g; %s differ.",
                describe_op(graph, wrong->rank, wrong->op), wrong->rank, format_count(wrong->value.index).text,
                wrong->value.input_changed ? "input" : "result", wrong->value.got, wrong->value.expected,
                format_count(wrong->value.wrong_count).text);
    return finding;
}

void find_wrong_results(struct findings *findings, const struct wait_graph *graph, const struct verifier *verifier)
{
    if (verifier->unscaled.count) {
        struct finding *finding = blame(findings, graph, CAUSE_DROPPED_SCALE, &verifier->unscaled);
        text_printf(&finding->explanation,
                    "\nIn a group of one rank the library copies the input, and drops the factor %g. No call fails.",
                    verifier->unscaled.op->call->factor);
        text_printf(&finding->fix,
                    "use a library without the defect single-rank-scale-dropped, or an all_reduce there");
    }
    if (verifier->other.count) {
        struct finding *finding = blame(findings, graph, CAUSE_WRONG_VALUE, &verifier->other);
        text_printf(&finding->fix, "try a wider dtype or another algorithm");
    }
}

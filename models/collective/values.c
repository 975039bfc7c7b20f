/* Moves real values through a plan. Inputs are small whole numbers drawn from a hash of member and index, few enough
 * that a sum is exact in any order: so a piece that is lost, repeated or misplaced cannot hide behind rounding. */
#include "models/collective/values.h"

#include "base/map.h"
#include "models/collective/element.h"

#include <math.h>
#include <string.h>

struct values {
    struct arena *arena;
    const struct plan *plan;
    const struct call *call;
    enum dtype dtype;
    int32_t contributors; /* members whose input is not zero, at each index */
    uint64_t largest;     /* input */
    char **inputs;        /* by member */
    char **buffers;       /* by endpoint */
    double *factors;      /* by member */
    double *reduced;      /* the definition of a reduction, once it is needed */
    struct map in_flight; /* copies, by lane and message */
};

static bool sums(const struct call *call)
{
    return call_reduces(call->op) && call->reduction != REDUCE_MIN && call->reduction != REDUCE_MAX;
}

static bool scales(const struct call *call)
{
    return call_reduces(call->op) && call->reduction == REDUCE_PREMUL_SUM;
}

static double input_value(const struct values *values, int32_t member, int64_t index)
{
    uint64_t members = (uint64_t)values->plan->member_count, hash = hash_mix(1, (uint64_t)index);
    if ((hash % members + (uint64_t)member) % members >= (uint64_t)values->contributors)
        return 0;
    return (double)(1 + hash_mix(hash, (uint64_t)member) % values->largest);
}

static char *element_at(const struct values *values, int32_t endpoint, int64_t index)
{
    return values->buffers[endpoint] + index * values->plan->element_bytes;
}

static size_t bytes_of(const struct values *values, int64_t length)
{
    return (size_t)(length * values->plan->element_bytes);
}

static void size_inputs(struct values *values)
{
    double members = values->plan->member_count, limit = element_exact_limit(values->dtype), terms = 1;
    if (sums(values->call)) {
        /* Scaled terms are rounded as they are summed, so fewer of them keep the allowance for that small. */
        limit /= scales(values->call) ? 16 : 1;
        terms = fmin(members, floor(limit));
    }
    values->contributors = (int32_t)(sums(values->call) ? terms : members);
    values->largest = (uint64_t)fmin(floor(limit / terms), 100);
}

struct values *values_create(struct arena *arena, const struct plan *plan, const struct call *call, struct error *error)
{
    if (plan->aggregated) {
        error_set(error, STATUS_BAD_INPUT,
                  "an aggregated all_to_all cannot be verified; use `direct` with at most %s ranks",
                  format_count(FLAT_MEMBERS_MAX).text);
        return NULL;
    }
    int32_t endpoints = plan->member_count + plan->relays.count;
    double bytes =
        ((double)endpoints * (double)plan->buffer_length + (double)plan->member_count * (double)plan->length) *
        plan->element_bytes;
    if (bytes > (double)VALUES_BYTES_MAX)
        return FAIL_NULL(error, "verifying this %s would take %s of buffers, and the limit is %s; use a smaller size",
                         call_op_names[call->op], format_bytes(bytes).text,
                         format_bytes((double)VALUES_BYTES_MAX).text);
    struct values *values = NEW(arena, struct values);
    *values = (struct values){
        .arena = arena,
        .plan = plan,
        .call = call,
        .dtype = plan->element_bytes == dtype_bytes(call->dtype) ? call->dtype : DTYPE_BYTES,
        .inputs = NEW_ARRAY(arena, char *, plan->member_count),
        .buffers = NEW_ARRAY(arena, char *, endpoints),
        .factors = NEW_ARRAY(arena, double, plan->member_count),
    };
    size_inputs(values);
    /* A switch starts with what any reduction replaces. */
    double neutral = call->reduction == REDUCE_MIN ? INFINITY : 0;
    for (int32_t endpoint = 0; endpoint < endpoints; endpoint++) {
        values->buffers[endpoint] = arena_alloc(arena, (size_t)plan->buffer_length, (size_t)plan->element_bytes);
        for (int64_t i = 0; i < plan->buffer_length && endpoint >= plan->member_count; i++)
            element_store(values->dtype, values->buffers[endpoint], i, neutral);
    }
    return values;
}

static void make_moves(struct values *values, int32_t member, bool at_end)
{
    VEC_EACH(move, &values->plan->moves) {
        if (move->member == member && move->at_end == at_end)
            memmove(element_at(values, member, move->to_offset), element_at(values, member, move->span.offset),
                    bytes_of(values, move->span.length));
    }
}

void values_join(struct values *values, int32_t member, const struct call *call, bool drop_factor)
{
    const struct plan *plan = values->plan;
    char *input = values->inputs[member] =
        arena_alloc(values->arena, (size_t)plan->length, (size_t)plan->element_bytes);
    values->factors[member] = scales(call) ? call->factor : 1;
    double factor = drop_factor ? 1 : values->factors[member];
    for (int64_t i = 0; i < plan->length; i++) {
        double value = input_value(values, member, i);
        element_store(values->dtype, input, i, value);
        if (call->op != CALL_ALL_GATHER)
            element_store(values->dtype, values->buffers[member], i, value * factor);
    }
    VEC_EACH(share, &plan->shares) {
        if (share->member == member && call->op == CALL_ALL_GATHER)
            memcpy(element_at(values, member, share->span.offset), input + bytes_of(values, share->span.offset),
                   bytes_of(values, share->span.length));
    }
    make_moves(values, member, false);
}

void values_sent(struct values *values, int32_t lane, int32_t k)
{
    const struct lane *sender = &values->plan->lanes.items[lane];
    size_t bytes = bytes_of(values, lane_span(sender, k).length);
    if (bytes == 0)
        return;
    char *copy = *map_slot(values->arena, &values->in_flight, pair_key(lane, k)) = arena_alloc(values->arena, bytes, 1);
    for (int32_t block = 0; block < MAX(sender->bundle, 1); block++) {
        struct span span = lane_block(values->plan, sender, k, block);
        memcpy(copy + bytes_of(values, block * span.length), element_at(values, sender->from, span.offset),
               bytes_of(values, span.length));
    }
}

static double combine(enum reduction reduction, double a, double b)
{
    return reduction == REDUCE_MIN ? MIN(a, b) : reduction == REDUCE_MAX ? MAX(a, b) : a + b;
}

void values_arrived(struct values *values, int32_t lane, int32_t k)
{
    const struct lane *sender = &values->plan->lanes.items[lane];
    if (lane_span(sender, k).length == 0)
        return;
    char *copy = map_get(&values->in_flight, pair_key(lane, k));
    ASSERT(copy);
    for (int32_t block = 0; block < MAX(sender->bundle, 1); block++) {
        struct span span = lane_block(values->plan, sender, k, block);
        const char *source = copy + bytes_of(values, block * span.length);
        char *target = element_at(values, sender->to, sender->to_offset + span.offset - sender->offset);
        if (k >= sender->reduced)
            memcpy(target, source, bytes_of(values, span.length));
        for (int64_t i = 0; i < span.length && k < sender->reduced; i++)
            element_store(values->dtype, target, i,
                          combine(values->call->reduction, element_load(values->dtype, target, i),
                                  element_load(values->dtype, source, i)));
    }
    arena_free(copy);
}

static void note_wrong(struct wrong_value *wrong, int64_t index, double got, double expected)
{
    if (wrong->wrong_count++ == 0) {
        wrong->index = index;
        wrong->got = got;
        wrong->expected = expected;
    }
}

/* The member's `span` should hold what `source` was given from `source_offset` on. */
static void check_copy(const struct values *values, int32_t member, struct span span, int32_t source,
                       int64_t source_offset, struct wrong_value *wrong)
{
    for (int64_t i = 0; i < span.length; i++) {
        double got = element_load(values->dtype, values->buffers[member], span.offset + i);
        double expected = input_value(values, source, source_offset + i);
        if (got != expected)
            note_wrong(wrong, span.offset + i - values->plan->result_offset, got, expected);
    }
}

static void define_reduction(struct values *values)
{
    values->reduced = NEW_ARRAY(values->arena, double, values->plan->length);
    for (int32_t member = 0; member < values->plan->member_count; member++)
        for (int64_t i = 0; i < values->plan->length; i++) {
            double term = element_round(values->dtype, input_value(values, member, i) * values->factors[member]);
            values->reduced[i] = member ? combine(values->call->reduction, values->reduced[i], term) : term;
        }
}

/* `index` is where the span starts in the member's result. An average is divided where it ends up. */
static void check_reduced(struct values *values, int32_t member, struct span span, int64_t index,
                          struct wrong_value *wrong)
{
    double divisor = values->call->reduction == REDUCE_AVG ? values->plan->member_count : 1;
    double allowance = scales(values->call) ? 2 * (values->contributors - 1) * element_epsilon(values->dtype) : 0;
    if (!values->reduced)
        define_reduction(values);
    for (int64_t i = 0; i < span.length; i++) {
        double got = element_round(values->dtype,
                                   element_load(values->dtype, values->buffers[member], span.offset + i) / divisor);
        double expected = element_round(values->dtype, values->reduced[span.offset + i] / divisor);
        if (fabs(got - expected) > allowance * fabs(expected))
            note_wrong(wrong, index + i, got, expected);
    }
}

static void check_blocks(const struct values *values, int32_t member, struct wrong_value *wrong)
{
    const struct plan *plan = values->plan;
    const int32_t *order = plan->block_order;
    struct span block = {plan->result_offset, 0};
    int64_t sent_before = 0;
    for (int32_t i = 0; i < plan->member_count; i++) {
        int32_t from = order ? order[i] : i;
        if (i == 0 || values->call->matrix) {
            sent_before = 0;
            for (int32_t j = 0; (order ? order[j] : j) != member; j++)
                sent_before += block_length(plan, values->call, from, order ? order[j] : j);
        }
        block = (struct span){block.offset + block.length, block_length(plan, values->call, from, member)};
        check_copy(values, member, block, from, sent_before, wrong);
    }
}

static void check_result(struct values *values, int32_t member, struct wrong_value *wrong)
{
    const struct call *call = values->call;
    struct span whole = {0, values->plan->length};
    int64_t owned = 0;
    if (call->op == CALL_ALL_REDUCE || (call->op == CALL_REDUCE && member == call->root))
        check_reduced(values, member, whole, 0, wrong);
    else if (call->op == CALL_BROADCAST || (call->op == CALL_SEND_RECV && member == 1))
        check_copy(values, member, whole, call->op == CALL_BROADCAST ? call->root : 0, 0, wrong);
    else if (call->op == CALL_ALL_TO_ALL)
        check_blocks(values, member, wrong);
    VEC_EACH(share, &values->plan->shares) {
        if (call->op == CALL_ALL_GATHER) {
            check_copy(values, member, share->span, share->member, share->span.offset, wrong);
        } else if (share->member == member) {
            check_reduced(values, member, share->span, owned, wrong);
            owned += share->span.length;
        }
    }
}

bool values_check(struct values *values, int32_t member, struct wrong_value *wrong)
{
    *wrong = (struct wrong_value){0};
    make_moves(values, member, true);
    check_result(values, member, wrong);
    if (wrong->wrong_count > 0)
        return false;
    for (int64_t i = 0; i < values->plan->length; i++) {
        double got = element_load(values->dtype, values->inputs[member], i), expected = input_value(values, member, i);
        if (got != expected)
            note_wrong(wrong, i, got, expected);
    }
    wrong->input_changed = wrong->wrong_count > 0;
    return wrong->wrong_count == 0;
}

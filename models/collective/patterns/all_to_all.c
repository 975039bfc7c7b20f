/* All-to-all: all at once, in rounds, or gathered by rail before it leaves a domain. */
#include "models/collective/patterns/patterns.h"

/* Sets the buffer's layout, and returns where each member's first block lands, by receiver. */
static int64_t *lay_out_blocks(struct builder *builder)
{
    struct plan *plan = builder->plan;
    int32_t n = plan->member_count;
    int64_t *landing = NEW_ARRAY(builder->scratch, int64_t, n), most_received = 0;
    for (int32_t to = 0; to < n; to++) {
        int64_t received = 0;
        for (int32_t from = 0; from < n; from++)
            received += block_length(plan, builder->call, from, to);
        most_received = MAX(most_received, received);
        landing[to] = plan->length;
    }
    plan->result_offset = plan->length;
    plan->buffer_length = plan->length + most_received;
    return landing;
}

/* Between domains, members that ran ahead would collide with the others, the more so the faster their links. */
static bool rounds_are_global(const struct builder *builder)
{
    return builder->layout.domain_count > 1 && !builder->call->matrix;
}

/* After the lanes, one gate for the end of each round but the last. */
static void end_rounds(struct builder *builder)
{
    int32_t n = builder->plan->member_count;
    for (int32_t round = 1; round < n - 1; round++) {
        builder_gate(builder, 0);
        for (int32_t from = 0, to = round; from < n; from++, to = (to + 1) % n)
            builder_need(builder, NEED_ARRIVED, from * (n - 1) + to - (to > from), 0);
    }
}

/* In round r a member sends to the member r further on, once it has finished the round before. */
static void await_round(struct builder *builder, int32_t from, int32_t to)
{
    int32_t n = builder->plan->member_count, round = (to - from + n) % n;
    if (round == 1)
        return;
    if (rounds_are_global(builder)) {
        builder_need(builder, NEED_ARRIVED, n * (n - 1) + round - 2, 0);
        return;
    }
    int32_t last_to = (to + n - 1) % n, last_from = (from - (round - 1) + n) % n;
    builder_need(builder, NEED_LEFT, from * (n - 1) + last_to - (last_to > from), 0);
    builder_need(builder, NEED_ARRIVED, last_from * (n - 1) + from - (from > last_from), 0);
}

bool exchange_flat(struct builder *builder, bool in_rounds)
{
    struct plan *plan = builder->plan;
    int32_t n = plan->member_count;
    if (!builder_reserve(builder, (double)n * (n - 1), 0))
        return false;
    int64_t *landing = lay_out_blocks(builder);
    for (int32_t from = 0; from < n; from++) {
        struct span block = {0};
        for (int32_t to = 0; to < n; to++) {
            block = (struct span){block.offset + block.length, block_length(plan, builder->call, from, to)};
            if (to == from) {
                VEC_PUSH(builder->arena, &builder->plan->moves,
                         (struct move){from, .span = block, .to_offset = landing[to]});
            } else if (block.length == 0 && builder->call->matrix && !in_rounds) {
                plan->all_needed = false;
            } else {
                builder_lane(builder, from, to, block)->to_offset = landing[to];
                if (in_rounds)
                    await_round(builder, from, to);
            }
            landing[to] += block.length;
        }
    }
    if (in_rounds && rounds_are_global(builder))
        end_rounds(builder);
    return true;
}

/* Each member hands its blocks to the member of its own domain that is on the receiver's rail. They wait in the middle
 * third of the buffer, ordered by the receiver's domain and then by the sender's rail. */
static void gather_on_rails(struct builder *builder, int64_t block)
{
    const struct layout *layout = &builder->layout;
    int32_t size = layout->smallest_domain;
    int64_t length = builder->plan->length;
    for (int32_t place = 0; place < layout->count; place++) {
        int32_t member = layout->order[place], rail = place % size;
        for (int32_t shift = 1; shift < size; shift++) {
            int32_t other = (rail + shift) % size;
            struct lane *lane =
                builder_lane(builder, member, layout->order[place - rail + other], (struct span){0, length});
            lane->count = layout->domain_count;
            lane->pieces = layout->count;
            lane->first_piece = other;
            lane->piece_step = size;
            lane->to_offset = length + (rail - other) * block;
        }
        for (int32_t own = rail; own < layout->count; own += size)
            VEC_PUSH(builder->arena, &builder->plan->moves,
                     (struct move){member, .span = {own * block, block}, .to_offset = length + own * block});
    }
}

bool exchange_by_rails(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    struct plan *plan = builder->plan;
    int32_t n = layout->count, size = layout->smallest_domain;
    int64_t block = plan->length / n;
    if (!builder_reserve(builder, (double)n * (size + layout->domain_count), 0))
        return false;
    plan->block_order = arena_copy(builder->arena, layout->order, (size_t)n, sizeof *layout->order);
    plan->result_offset = 2 * plan->length;
    plan->buffer_length = 3 * plan->length;
    gather_on_rails(builder, block);
    for (int32_t place = 0; place < n; place++) {
        int32_t member = layout->order[place], rail = place % size, home = place - rail;
        int32_t gate = builder_gate(builder, member);
        for (int32_t shift = 1; shift < size; shift++)
            builder_need(builder, NEED_ARRIVED, (home + (rail - shift + size) % size) * (size - 1) + shift - 1, 0);
        for (int32_t start = 0; start < n; start += size) {
            struct span bundle = {plan->length + start * block, size * block};
            int64_t landing = plan->result_offset + home * block;
            if (start == home) {
                VEC_PUSH(builder->arena, &builder->plan->moves,
                         (struct move){member, .at_end = true, .span = bundle, .to_offset = landing});
            } else {
                builder_lane(builder, member, layout->order[start + rail], bundle)->to_offset = landing;
                builder_need(builder, NEED_ARRIVED, gate, 0);
            }
        }
    }
    return true;
}

/* Rings through every member. */
#include "models/collective/patterns/patterns.h"

#include "models/collective/patterns/tree.h"

/* A ring's share of a piece is not worth a rail of its own below this. */
enum { RAIL_PIECE_BYTES_MIN = 128 };
enum { UNPADDED_MEMBERS_MAX = 64 };

/* A broadcast flows round the ring from the root, and a reduction round it to the root. */
static void add_chain(struct builder *builder, const int32_t *ring, struct span span)
{
    int32_t n = builder->plan->member_count, root = 0, step = builder->call->op == CALL_REDUCE ? n - 1 : 1;
    while (ring[root] != builder->call->root)
        root++;
    struct tree chain = {0};
    for (int32_t i = 0, at = root; i < n; i++, at = (at + step) % n)
        tree_add(builder, &chain, ring[at], i - 1);
    double wanted = pipeline_chunks(builder->bytes / builder->paths, n - 2, builder->costs->chain_chunk_bytes);
    int32_t chunks = builder_chunks(builder, wanted, n - 2, (double)n * builder->paths);
    tree_serve(builder, &chain, (struct chunking){.span = span, .count = chunks});
}

void add_ring(struct builder *builder, const int32_t *ring, struct span span)
{
    if (call_has_root(builder->call->op)) {
        add_chain(builder, ring, span);
        return;
    }
    struct phase phase = {phase_kind_of(builder->call->op), ring, builder->plan->member_count, 1, .span = span};
    phase_ring(builder, &phase, false);
    phase_share(builder, &phase);
}

/* Which member of a domain a ring enters by. It leaves the domain before by the same one, so that it stays on a rail;
 * and as it cannot enter and leave by one member, the domains take turns between neighbouring rails. */
static int32_t ring_entry(const struct layout *layout, int32_t domain, int32_t rail)
{
    bool odd_one_out = domain == layout->domain_count - 1 && domain % 2 == 0;
    return (rail + (odd_one_out ? 2 : domain % 2)) % layout->smallest_domain;
}

/* Through a full mesh of an even size, the zigzags 0, 1, -1, 2, -2... from each member take every link just once
 * (Walecki's construction). Every other domain is crossed backward, so that a ring stays on a rail between them. */
static void thread_cliques(const struct layout *layout, int32_t rail, int32_t *ring)
{
    for (int32_t domain = 0; domain < layout->domain_count; domain++)
        for (int32_t i = 0, size = layout_domain_size(layout, domain); i < size; i++) {
            int32_t step = domain % 2 ? size - 1 - i : i, offset = step % 2 ? (step + 1) / 2 : size - step / 2;
            *ring++ = layout->order[layout->domain_start[domain] + (rail + offset) % size];
        }
}

static void thread_ring(const struct layout *layout, int32_t rail, int32_t *ring)
{
    for (int32_t domain = 0; domain < layout->domain_count; domain++) {
        const int32_t *members = &layout->order[layout->domain_start[domain]];
        int32_t size = layout_domain_size(layout, domain), entry = ring_entry(layout, domain, rail);
        int32_t exit = ring_entry(layout, (domain + 1) % layout->domain_count, rail);
        if (exit == entry)
            exit = (entry + size - 1) % size;
        for (int32_t i = 0; i < size; i++)
            if ((entry + i) % size != exit)
                *ring++ = members[(entry + i) % size];
        *ring++ = members[exit];
    }
}

bool build_rail_rings(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    int32_t rails = layout_rails(layout);
    builder->paths = builder->bytes >= (double)RAIL_PIECE_BYTES_MIN * layout->count * rails ? rails : 1;
    double lanes = (double)builder->paths * layout->count;
    if (!builder_reserve(builder, lanes, lanes))
        return false;
    /* Each of a library's rings has its own thread blocks. */
    builder->paced_rings = builder->paths > 1 && builder->library->kind != LIBRARY_IDEAL && layout->network_stride &&
                           layout_is_switched(layout);
    /* A library pads its pieces to one size. That matters only in a long ring, which can then be folded. */
    int64_t grain = (int64_t)builder->paths * layout->count;
    if (layout->count > UNPADDED_MEMBERS_MAX && builder->library->kind != LIBRARY_IDEAL &&
        !call_has_root(builder->call->op))
        builder->plan->length = builder->plan->buffer_length = divide_up(builder->plan->length, grain) * grain;
    int32_t *ring = NEW_ARRAY(builder->scratch, int32_t, layout->count);
    for (int32_t path = 0; path < builder->paths; path++) {
        if (layout->domain_count > 1)
            (layout_domains_are_cliques(layout) ? thread_cliques : thread_ring)(
                layout, path * layout->smallest_domain / builder->paths, ring);
        add_ring(builder, layout->domain_count > 1 ? ring : layout->order, builder_part(builder, path, builder->paths));
    }
    return true;
}

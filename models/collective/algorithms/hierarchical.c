/* Reduce-scatter along one axis after another, from the inside out, and all-gather back. */
#include "models/collective/patterns/patterns.h"

/* The piece that holds an element, when the buffer is cut into that many. */
static int32_t piece_holding(int64_t length, int32_t pieces, int64_t element)
{
    int64_t size = length / pieces, in_longer = length % pieces * (size + 1);
    return (int32_t)(element < in_longer ? element / (size + 1) : length % pieces + (element - in_longer) / size);
}

static void within_domains(struct builder *builder, struct phase phase)
{
    const struct layout *layout = &builder->layout;
    phase.stride = 1;
    phase.span = plan_buffer(builder->plan);
    for (int32_t domain = 0; domain < layout->domain_count; domain++) {
        phase.members = &layout->order[layout->domain_start[domain]];
        phase.count = layout_domain_size(layout, domain);
        if (layout_domains_are_cliques(layout))
            phase_direct(builder, &phase);
        else
            phase_ring(builder, &phase, false);
    }
}

/* Fills in the owners of the segment that starts at `offset`. */
static struct span find_segment(const struct builder *builder, int64_t offset, int32_t *owners)
{
    const struct layout *layout = &builder->layout;
    struct span whole = {0, builder->plan->length};
    int64_t end = whole.length;
    for (int32_t domain = 0; domain < layout->domain_count; domain++) {
        int32_t size = layout_domain_size(layout, domain), piece = piece_holding(whole.length, size, offset);
        struct span held = span_part(whole, piece, size);
        owners[domain] = layout->order[layout->domain_start[domain] + piece];
        end = MIN(end, held.offset + held.length);
    }
    return (struct span){offset, end - offset};
}

/* A gate that every member passes once all lanes from `first` on have arrived. */
static void end_phase(struct builder *builder, int32_t first, struct milestone *passed)
{
    int32_t gate = builder_gate_after(builder, 0, NEED_ARRIVED, first);
    for (int32_t member = 0; member < builder->layout.count; member++)
        passed[member] = (struct milestone){.arrived = gate + 1};
}

/* An all-reduce over domains of different sizes. Each domain scatters the buffer among its own members. Every boundary
 * between their pieces cuts the buffer into segments, and each segment goes round its owners. */
static bool build_uneven(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    int32_t *owners = NEW_ARRAY(builder->scratch, int32_t, layout->domain_count);
    struct milestone *passed = NEW_ARRAY(builder->scratch, struct milestone, layout->count);
    double lanes = 2.0 * layout->count * (layout_domains_are_cliques(layout) ? layout->largest_domain : 1);
    for (int64_t offset = 0; offset < builder->plan->length; offset += find_segment(builder, offset, owners).length)
        lanes += layout->domain_count;
    if (!builder_reserve(builder, lanes, 3 * lanes))
        return false;

    within_domains(builder, (struct phase){.kind = PHASE_SCATTER});
    end_phase(builder, 0, passed);
    int32_t first = builder->plan->lanes.count;
    struct phase across = {
        .kind = PHASE_BOTH, .members = owners, .count = layout->domain_count, .stride = 1, .after = passed};
    for (int64_t offset = 0; offset < builder->plan->length; offset += across.span.length) {
        across.span = find_segment(builder, offset, owners);
        phase_ring(builder, &across, false);
    }
    end_phase(builder, first, passed);
    within_domains(builder, (struct phase){.kind = PHASE_GATHER, .after = passed});
    return true;
}

static bool build(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    if (builder->call->op == CALL_ALL_TO_ALL) {
        bool equal_blocks = !builder->call->matrix && builder->plan->length % layout->count == 0;
        bool has_rails = layout_is_even(layout) && layout->domain_count > 1 && layout->smallest_domain > 1;
        return equal_blocks && has_rails ? exchange_by_rails(builder) : build_as(builder, &algorithm_direct);
    }
    if (layout_is_even(layout))
        return build_by_axes(builder, false);
    /* Domains of different sizes could not end up owning equal pieces, so all but an all-reduce go round in rings. */
    if (builder->call->op == CALL_ALL_REDUCE && builder->plan->length >= layout->largest_domain)
        return build_uneven(builder);
    return build_as(builder, &algorithm_multi_ring);
}

const struct algorithm algorithm_hierarchical = {
    .kind = {"hierarchical", "One tier after another."},
    .ops = ~0U,
    .chunked_ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .build = build,
};

const struct algorithm algorithm_dimensions = {
    .kind = {"dimension-by-dimension", "The same, as a grid's users call it."},
    .ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .chunked_ops = OPS_SCATTER_GATHER | OPS_ROOTED,
    .build = build,
};

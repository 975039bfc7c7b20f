/* Turns a call into a plan: chooses the algorithm, has it lay out the lanes, and prices them. */
#include "models/collective/algorithms.h"

#define OP(name) (1U << CALL_##name)
#define BY_PIECES (OP(ALL_REDUCE) | OP(REDUCE_SCATTER) | OP(ALL_GATHER) | OP(BARRIER))
#define ROOTED (OP(BROADCAST) | OP(REDUCE))

bool algorithm_serves(enum algorithm algorithm, enum call_op op)
{
    static const unsigned ops[] = {
        [ALGORITHM_AUTO] = ~0U,
        [ALGORITHM_RING] = ~0U,
        [ALGORITHM_DIRECT] = ~0U,
        [ALGORITHM_HIERARCHICAL] = ~0U,
        [ALGORITHM_MULTI_RING] = BY_PIECES | ROOTED,
        [ALGORITHM_DIMENSIONS] = BY_PIECES | ROOTED,
        [ALGORITHM_TREE] = OP(ALL_REDUCE) | OP(BARRIER) | ROOTED,
        [ALGORITHM_HALVING_DOUBLING] = BY_PIECES,
        [ALGORITHM_PAIRWISE] = OP(ALL_TO_ALL),
        [ALGORITHM_PAT] = OP(REDUCE_SCATTER) | OP(ALL_GATHER),
        [ALGORITHM_NVLS] = BY_PIECES | ROOTED,
        [ALGORITHM_NVLS_TREE] = OP(ALL_REDUCE) | OP(BARRIER),
        [ALGORITHM_SHARP] = BY_PIECES | ROOTED,
    };
    return op == CALL_SEND_RECV || ops[algorithm] >> op & 1;
}

bool algorithm_takes_chunks(enum algorithm algorithm, enum call_op op)
{
    if (op == CALL_SEND_RECV || op == CALL_ALL_TO_ALL || op == CALL_BARRIER)
        return false;
    if (algorithm == ALGORITHM_RING)
        return call_has_root(op);
    return algorithm != ALGORITHM_DIRECT && algorithm != ALGORITHM_HALVING_DOUBLING && algorithm != ALGORITHM_PAT;
}

bool call_check_algorithm(struct arena *arena, const struct call *call, struct error *error)
{
    if (algorithm_serves(call->algorithm, call->op))
        return true;
    struct text valid = {.arena = arena};
    for (enum algorithm algorithm = 0; algorithm_names[algorithm]; algorithm++)
        if (algorithm_serves(algorithm, call->op))
            text_printf(&valid, "%s%s", valid.length ? ", " : "", algorithm_names[algorithm]);
    return FAIL(error, "%s does not serve %s; these do: %s", algorithm_names[call->algorithm], call_op_names[call->op],
                valid.data);
}

/* Whether `ring` and `tree` mean the library's own, which follow the topology, rather than the textbook's. */
static bool follows_topology(const struct builder *builder)
{
    return builder->library->kind != LIBRARY_IDEAL && !builder->on_host;
}

static bool build_many_rings(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    return layout_is_switched(layout) || !layout_is_even(layout) ? build_rail_rings(builder)
                                                                 : build_by_axes(builder, true);
}

/* Domains of different sizes could not end up owning equal pieces, so all but an all-reduce go round in rings. */
static bool build_hierarchy(struct builder *builder)
{
    const struct layout *layout = &builder->layout;
    if (layout_is_even(layout))
        return build_by_axes(builder, false);
    if (builder->call->op == CALL_ALL_REDUCE && builder->plan->length >= layout->largest_domain)
        return build_uneven_hierarchy(builder);
    builder->algorithm = ALGORITHM_MULTI_RING;
    return build_rail_rings(builder);
}

static bool build_lanes(struct builder *builder)
{
    enum call_op op = builder->call->op;
    if (op == CALL_SEND_RECV) {
        builder_lane(builder, 0, 1, (struct span){0, builder->plan->length});
        return true;
    }
    if (op == CALL_ALL_TO_ALL)
        return build_all_to_all(builder);
    switch (builder->algorithm) {
    case ALGORITHM_RING:
        return follows_topology(builder) ? build_many_rings(builder) : build_one_ring(builder);
    case ALGORITHM_DIRECT:
        return build_direct(builder);
    case ALGORITHM_MULTI_RING:
        return build_many_rings(builder);
    case ALGORITHM_HIERARCHICAL:
    case ALGORITHM_DIMENSIONS:
        return build_hierarchy(builder);
    case ALGORITHM_TREE:
        return follows_topology(builder) && !call_has_root(op) ? build_rail_trees(builder) : build_double_tree(builder);
    case ALGORITHM_HALVING_DOUBLING:
        return build_halving_doubling(builder);
    case ALGORITHM_PAT:
        return build_pat(builder);
    default:
        return build_in_switches(builder);
    }
}

static const char *name_plan(const struct builder *builder)
{
    const char *algorithm = algorithm_names[builder->algorithm];
    bool has_protocols = builder->library->kind == LIBRARY_NCCL && !builder->on_host &&
                         builder->algorithm < ALGORITHM_PAT && builder->call->op != CALL_SEND_RECV &&
                         builder->call->op != CALL_ALL_TO_ALL;
    const char *name = has_protocols
                           ? arena_printf(builder->arena, "%s (%s)", algorithm, protocol_names[builder->protocol])
                           : algorithm;
    if (builder->coarse_chunks)
        return arena_printf(builder->arena, "%s in only %d chunks, which overstates its time", name,
                            builder->coarse_chunks);
    if (builder->in_pieces)
        return arena_printf(builder->arena, "%s, as %s", name,
                            builder->call->op == CALL_BROADCAST ? "a scatter and an all-gather"
                                                                : "a reduce-scatter and a gather");
    const struct layout *layout = &builder->layout;
    if (layout->ragged && !layout_domains_are_cliques(layout) && builder->call->algorithm == ALGORITHM_AUTO &&
        builder->call->op != CALL_ALL_TO_ALL)
        return arena_printf(builder->arena, "%s on only some of the links, as the ranks fill no box of the grid", name);
    return name;
}

/* An uneven all-to-all counts in bytes, and its length is the most that any member sends. */
static void measure_call(const struct call *call, struct plan *plan)
{
    int32_t n = plan->member_count;
    bool uneven = call->op == CALL_ALL_TO_ALL && call->matrix;
    plan->element_bytes = uneven || call->bytes % dtype_bytes(call->dtype) ? 1 : dtype_bytes(call->dtype);
    plan->length = uneven || call->op == CALL_BARRIER ? 0 : call->bytes / plan->element_bytes;
    for (int32_t from = 0; from < n && uneven; from++) {
        int64_t sent = 0;
        for (int32_t to = 0; to < n; to++)
            sent += block_length(plan, call, from, to);
        plan->length = MAX(plan->length, sent);
    }
    plan->buffer_length = plan->length;
}

static struct builder start_plan(struct arena *arena, const struct plan_request *request, struct plan *plan)
{
    const struct call *call = request->call;
    const struct library *library = request->library ? request->library : &library_ideal;
    *plan = (struct plan){.name = "local copy",
                          .member_count = request->member_count,
                          .all_needed = !call_has_root(call->op) && call->op != CALL_SEND_RECV};
    measure_call(call, plan);
    return (struct builder){
        .arena = arena,
        .plan = plan,
        .call = call,
        .library = library,
        .costs = library_costs_on(library, system_chip(request->system, request->chips[0])->name),
        .on_host = request->on_host,
        .bytes = (double)plan->length * plan->element_bytes,
        .algorithm = call->algorithm,
        .protocol = library->protocol,
        .chunks = call->chunks,
        .paths = 1,
    };
}

void plan_notes(struct arena *arena, const struct plan_request *request, text_vec *notes)
{
    struct plan plan;
    struct builder builder = start_plan(arena, request, &plan);
    if (request->member_count == 1 || request->chips[0] == request->chips[1] || builder.library->kind != LIBRARY_NCCL)
        return;
    builder.layout = layout_of(arena, request->system, request->chips, request->member_count);
    choose_algorithm(&builder);
    note_nccl_limits(&builder, notes);
}

bool plan_build(struct arena *arena, const struct plan_request *request, struct plan *plan, struct error *error)
{
    const struct call *call = request->call;
    if (!call_check_algorithm(arena, call, error))
        return false;
    struct builder builder = start_plan(arena, request, plan);
    const struct library *library = builder.library;
    builder.error = error;
    int32_t members = call->op == CALL_SEND_RECV ? MIN(request->member_count, 2) : request->member_count;
    if (members == 1 || request->chips[0] == request->chips[1]) {
        if (members > 1)
            builder_lane(&builder, 0, 1, (struct span){0, plan->length});
        builder_share(&builder, 0, (struct span){0, plan->length});
        return true;
    }
    builder.scratch = arena_create(NULL);
    builder.layout = layout_of(builder.scratch, request->system, request->chips, members);
    choose_algorithm(&builder);
    bool built = build_lanes(&builder);
    if (built) {
        price_plan(&builder);
        plan->name = name_plan(&builder);
        /* NCCL works through an all-to-all's peers in rounds, so one late rank holds up the rest. */
        plan->together = plan->together || (call->op == CALL_ALL_TO_ALL && library->kind == LIBRARY_NCCL);
        plan->pxn = library->pxn && !request->on_host && (call->op == CALL_ALL_TO_ALL || call->op == CALL_SEND_RECV);
        plan->all_needed = plan->all_needed || plan->together;
    }
    arena_destroy(builder.scratch);
    return built;
}

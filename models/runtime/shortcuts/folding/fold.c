#include "models/runtime/shortcuts/folding/fold.h"

#include "models/runtime/messages/buffers.h"

#include "models/runtime/comm.h"
#include "models/runtime/shortcuts/folding/singled_out.h"
#include "models/runtime/shortcuts/folding/uses.h"

/* A larger graph would take more memory than folding is likely to be worth. */
enum { EDGES_MAX = 80000000 };

enum label { LABEL_COMM, LABEL_SENDER, LABEL_RECEIVER, LABEL_FIRST_FREE };
enum node_kind { NODE_RANK = 1, NODE_LINK, NODE_COMM, NODE_ENDPOINT, NODE_LANE };

/* The graph's first nodes are the ranks, and then the links. */
struct survey {
    struct arena *scratch;
    struct run *run;
    struct fold *fold;
    struct graph graph;
    struct route route;
    struct map programs;
};

static const struct block *program_of(const struct survey *survey, int32_t rank)
{
    const struct block *const *openings = survey->fold->openings.programs;
    return openings ? openings[rank] : survey->run->job->ranks.items[rank].program;
}

static const use_vec *uses_of_rank(struct survey *survey, int32_t rank)
{
    return uses_of(survey->scratch, &survey->programs, program_of(survey, rank));
}

static int32_t link_node(const struct survey *survey, int32_t link)
{
    return survey->run->job->ranks.count + link;
}

static void add_ranks_and_links(struct survey *survey, const effect_vec *effects)
{
    const struct run *run = survey->run;
    struct graph *graph = &survey->graph;
    for (int32_t rank = 0; rank < run->job->ranks.count; rank++)
        graph_add_node(graph, HASH_OF(NODE_RANK, (uintptr_t)program_of(survey, rank)));
    const struct fabric *fabric = run->system->fabric;
    for (int32_t link = 0; link < fabric->links.count; link++)
        graph_add_node(graph, HASH_OF(NODE_LINK, fabric->links.items[link].bytes_per_s,
                                      (uint64_t)link_spec_of(fabric, link).queueing_ps));
    ASSERT(graph->colours.items);
    VEC_EACH(effect, effects) {
        const struct disturbance *fault = &effect->disturbance;
        int32_t node = effect->on_link ? link_node(survey, fault->target) : run->rank_of_chip[fault->target];
        if (node >= 0)
            graph->colours.items[node] = HASH_OF(graph->colours.items[node], fault->kind, hash_bits(fault->factor),
                                                 (uint64_t)fault->from_ps, (uint64_t)fault->until_ps);
    }
}

static struct comm_node *add_comm(struct survey *survey, struct comm_id id)
{
    struct arena *arena = survey->run->arena;
    void **slot = map_slot(arena, &survey->fold->comms, comm_key(id));
    if (*slot)
        return *slot;
    const struct job *job = survey->run->job;
    const struct group *group = &job->groups.items[id.group];
    struct comm_node *comm = *slot = NEW(arena, struct comm_node);
    comm->id = id;
    comm->node =
        graph_add_node(&survey->graph, HASH_OF(NODE_COMM, (uint64_t)group->timeout_ps, (uint64_t)group->priority));
    VEC_PUSH(arena, &survey->fold->comm_nodes, comm);
    for (int32_t member = 0; member < comm_size(job, id); member++) {
        int32_t endpoint =
            graph_add_node(&survey->graph, HASH_OF(NODE_ENDPOINT, id.from < 0 ? 0 : 1 + (uint64_t)member));
        graph_add_edge(&survey->graph, endpoint, comm->node, LABEL_COMM);
    }
    return comm;
}

static uint64_t lane_colour(const struct plan *plan, const struct lane *lane, uint64_t call)
{
    const struct lane_cost *cost = &lane->cost;
    return HASH_OF(call, lane_sizes_hash(plan, lane), (uint64_t)lane->copies << 32 | (uint64_t)lane->count,
                   hash_bits(cost->padding), cost->max_bytes_per_s, (uint64_t)cost->before_ps,
                   (uint64_t)cost->after_ps);
}

static bool add_route(struct survey *survey, int32_t node, const struct route_request *ends, const struct lane *lane)
{
    const struct fabric *fabric = survey->run->system->fabric;
    struct route *route = &survey->route;
    if (!fabric_route(fabric, ends, route))
        return false;
    uint64_t *colour = &survey->graph.colours.items[node];
    for (int32_t p = 0; p < route->paths.count; p++) {
        const struct route_path *path = &route->paths.items[p];
        for (int32_t i = 0; i < path->count; i++)
            graph_add_edge(&survey->graph, node, link_node(survey, route->links.items[path->first + i]),
                           LABEL_FIRST_FREE + (uint32_t)p);
        struct path_cost cost = fabric_path_cost(fabric, route, path, lane->cost.window_padding);
        *colour = HASH_OF(*colour, hash_bits(path->share), (uint64_t)cost.latency_ps, cost.max_bytes_per_s);
    }
    return true;
}

static bool add_lanes(struct survey *survey, const struct comm_node *comm, const struct plan *plan,
                      const int32_t *chips)
{
    struct graph *graph = &survey->graph;
    int32_t first = graph->colours.count;
    const struct wiring_request request = {
        .plan = plan, .chips = chips, .flow_key = comm_flow_key(survey->run->options.seed, comm->id)};
    VEC_EACH(lane, &plan->lanes) {
        int32_t node = graph_add_node(graph, NODE_LANE);
        bool sender = lane->count && lane->from < plan->member_count;
        bool receiver = lane->count && lane->to < plan->member_count;
        if (sender)
            graph_add_edge(graph, node, comm->node + 1 + lane->from, LABEL_SENDER);
        if (receiver)
            graph_add_edge(graph, node, comm->node + 1 + lane->to, LABEL_RECEIVER);
        if (!sender && !receiver)
            graph_add_edge(graph, node, comm->node, LABEL_COMM);
        for (int32_t i = 0; i < lane->need_count; i++) {
            const struct need *need = &plan->needs.items[lane->first_need + i];
            graph_add_edge(graph, node, first + need->lane, ((uint32_t)need->lead << 2 | need->kind) & INT32_MAX);
        }
        if (!lane->count)
            continue;
        struct route_request ends = lane_route(&survey->run->view, &request, lane);
        if (!add_route(survey, node, &ends, lane) || graph->edges.count > EDGES_MAX)
            return false;
    }
    return true;
}

/* Equal for calls of one communicator to which add_lanes would give like nodes, as the dispatches of all layers. Calls
 * of different kinds are kept apart: their lanes may be the same in only some of the communicators that are alike. */
static uint64_t shape_of(const struct call *call, uint64_t hash, const struct plan *plan, const int32_t *chips)
{
    if (plan->detours) /* they follow from the call's own traffic */
        return hash;
    uint64_t shape = hash_text(HASH_OF(call->op, (uint64_t)call->root, call->combine, plan->pxn), plan->name);
    VEC_EACH(lane, &plan->lanes) {
        uint64_t ends =
            lane->count ? pair_key(lane_node(plan, chips, lane->from), lane_node(plan, chips, lane->to)) : 0;
        uint64_t own =
            HASH_OF(pair_key(lane->from, lane->to), !lane->count, ends, hash_bits(lane->cost.window_padding));
        for (int32_t i = 0; i < lane->need_count; i++) {
            const struct need *need = &plan->needs.items[lane->first_need + i];
            own = HASH_OF(own, pair_key(need->lane, need->lead), need->kind);
        }
        shape = hash_mix(shape, own);
    }
    return shape;
}

/* By the hash of a call, or its shape; 0 if that has no nodes. */
static int32_t first_lane_of(const struct comm_node *comm, uint64_t key)
{
    if (key == comm->first_call || key == comm->first_shape)
        return comm->first_lane;
    const int32_t *first_lane = map_get(&comm->later_lanes, key);
    return first_lane ? *first_lane : 0;
}

static void note_first_lane(struct arena *arena, struct comm_node *comm, uint64_t call, uint64_t shape, int32_t node)
{
    if (comm->first_lane) {
        *MAP_ITEM(arena, &comm->later_lanes, call, int32_t) = node;
        *MAP_ITEM(arena, &comm->later_lanes, shape, int32_t) = node;
        return;
    }
    comm->first_call = call;
    comm->first_shape = shape;
    comm->first_lane = node;
}

/* Calls of one shape share their lanes' nodes, and each adds to the colours. */
static bool add_plan(struct survey *survey, struct comm_node *comm, const struct plan *plan, const int32_t *chips,
                     uint64_t call, uint64_t shape)
{
    int32_t first = first_lane_of(comm, shape);
    if (!first) {
        first = survey->graph.colours.count;
        if (!add_lanes(survey, comm, plan, chips))
            return false;
    }
    note_first_lane(survey->run->arena, comm, call, shape, first);
    uint64_t *colours = survey->graph.colours.items;
    colours[comm->node] += HASH_OF(call, (uint64_t)plan->launch_ps, plan->together);
    for (int32_t i = 0; i < plan->lanes.count; i++)
        colours[first + i] += lane_colour(plan, &plan->lanes.items[i], call);
    return true;
}

/* A call that cannot be planned or routed ends the folding; the run itself then reports it. */
static bool add_call(struct survey *survey, struct comm_node *comm, const struct call *call, bool is_simulated)
{
    struct run *run = survey->run;
    uint64_t hash = call_hash(call, comm_size(run->job, comm->id));
    if (first_lane_of(comm, hash))
        return true;
    struct arena *arena = arena_create(NULL);
    struct error ignored;
    const struct comm_plan *made = is_simulated ? comm_plan_early(run, comm->id, call, hash, &ignored)
                                                : comm_plan(arena, run, comm->id, call, NULL, &ignored);
    bool added =
        made && add_plan(survey, comm, &made->plan, made->chips, hash, shape_of(call, hash, &made->plan, made->chips));
    arena_destroy(arena);
    return added;
}

/* A guess, since growing a large graph costs about as much as filling it. */
static void reserve(struct survey *survey)
{
    enum { NODES_PER_USE = 3, EDGES_PER_USE = 8, USES_RESERVED_MAX = 1 << 22 };
    const struct run *run = survey->run;
    int32_t uses = 0, sends = 0;
    for (int32_t rank = 0; rank < run->job->ranks.count && uses < USES_RESERVED_MAX; rank++)
        VEC_EACH(use, uses_of_rank(survey, rank)) {
            uses++;
            sends += use->first_in_comm && use->op->kind == OP_SEND;
        }
    map_reserve(run->arena, &survey->fold->comms, (size_t)sends + (size_t)run->job->groups.count);
    VEC_RESERVE(survey->scratch, &survey->graph.colours,
                run->job->ranks.count + run->system->fabric->links.count + NODES_PER_USE * uses);
    VEC_RESERVE(survey->scratch, &survey->graph.edges, EDGES_PER_USE * uses);
}

/* The first rank with each program is sure to be simulated. */
static bool add_calls(struct survey *survey)
{
    const struct job *job = survey->run->job;
    struct map seen = {0};
    for (int32_t rank = 0; rank < job->ranks.count; rank++) {
        const use_vec *uses = uses_of_rank(survey, rank);
        bool is_first = map_add(survey->scratch, &seen, (uintptr_t)uses);
        for (int32_t i = 0; i < uses->count; i++) {
            const struct use *use = &uses->items[i];
            int32_t member;
            struct comm_id id = comm_of_call(job, &job->ranks.items[rank], use->op, &member);
            bool plans = member == 0 || id.from >= 0;
            if (!plans && !use->first_in_comm)
                continue;
            struct comm_node *comm = add_comm(survey, id);
            if (use->first_in_comm)
                graph_add_edge(&survey->graph, rank, comm->node + 1 + member, (uint32_t)i);
            if (plans && !add_call(survey, comm, use->op->call, is_first))
                return false;
        }
    }
    return true;
}

static void read_ranks_and_links(const struct survey *survey)
{
    const struct run *run = survey->run;
    struct fold *fold = survey->fold;
    const struct partition *partition = &fold->partition;
    fold->first_rank_like = NEW_ARRAY(run->arena, int32_t, run->job->ranks.count);
    for (int32_t rank = 0; rank < run->job->ranks.count; rank++) {
        fold->first_rank_like[rank] = partition->first[partition->class_of[rank]];
        fold->rank_class_count += fold->first_rank_like[rank] == rank;
    }

    /* Classes are numbered as their nodes are, so the links' come right after the ranks'. */
    int32_t link_count = run->system->fabric->links.count;
    fold->class_of_link = NEW_ARRAY(run->arena, int32_t, link_count);
    fold->first_link = NEW_ARRAY(run->arena, int32_t, link_count);
    fold->link_class_size = partition->size + fold->rank_class_count;
    for (int32_t link = 0; link < link_count; link++) {
        fold->class_of_link[link] = partition->class_of[link_node(survey, link)] - fold->rank_class_count;
        if (fold->class_of_link[link] == fold->link_count)
            fold->first_link[fold->link_count++] = link;
    }
}

static void read_comms(const struct survey *survey)
{
    struct arena *arena = survey->run->arena;
    struct fold *fold = survey->fold;
    const struct partition *partition = &fold->partition;
    fold->comm_of_class = NEW_ARRAY(arena, struct fold_comm *, partition->class_count);
    fold->endpoint_of_class = NEW_ARRAY(arena, int32_t, partition->class_count);
    VEC_EACH(real, &fold->comm_nodes) {
        const struct comm_id *id = &(*real)->id;
        int32_t node = (*real)->node;
        int32_t size = comm_size(survey->run->job, *id);
        if (partition->first[partition->class_of[node]] != node)
            continue;
        struct fold_comm *comm = fold->comm_of_class[partition->class_of[node]] = NEW(arena, struct fold_comm);
        *comm = (struct fold_comm){.id = *id, .endpoint_of_member = NEW_ARRAY(arena, int32_t, size)};
        for (int32_t member = 0; member < size; member++) {
            int32_t endpoint_class = partition->class_of[node + 1 + member];
            if (partition->first[endpoint_class] == node + 1 + member)
                fold->endpoint_of_class[endpoint_class] = comm->endpoint_count++;
            comm->endpoint_of_member[member] = fold->endpoint_of_class[endpoint_class];
        }
    }
}

/* Jitter and timed traffic differ from rank to rank, detours depend on link numbers, and lazy communicators are
 * counted by the member. Chunks that reach a queue together are ordered by their links' numbers. */
static bool may_fold(struct survey *survey, const effect_vec *effects, bool starting)
{
    const struct run *run = survey->run;
    if (run->job->jitter > 0 || run->job->traffic.count || run->options.lazy || run->view.lossless)
        return false;
    VEC_EACH(effect, effects)
        if (run->options.reroute && effect->on_link && effect->disturbance.factor == 0)
            return false;
    struct map programs = {0};
    VEC_EACH(rank, &run->job->ranks)
        map_add(survey->scratch, &programs, (uintptr_t)rank->program);
    int32_t most = run->job->ranks.count / 2;
    if (programs.count <= (size_t)most)
        return !all_are_singled_out(survey->scratch, run, effects, &survey->programs);
    return starting && openings_find(run->arena, run->job, most, &survey->fold->openings);
}

const struct fold *fold_job(struct run *run, const effect_vec *effects, bool starting)
{
    struct arena *scratch = arena_create(NULL);
    struct survey survey = {.scratch = scratch,
                            .run = run,
                            .fold = NEW(run->arena, struct fold),
                            .graph = {.arena = scratch},
                            .route = {.arena = scratch}};
    bool folds = may_fold(&survey, effects, starting);
    if (folds) {
        reserve(&survey);
        add_ranks_and_links(&survey, effects);
        folds = add_calls(&survey);
    }
    if (folds) {
        survey.fold->partition = partition_graph(run->arena, &survey.graph);
        read_ranks_and_links(&survey);
        folds = survey.fold->rank_class_count < run->job->ranks.count;
    }
    if (folds)
        read_comms(&survey);
    arena_destroy(scratch);
    return folds ? survey.fold : NULL;
}

const struct fold_comm *fold_find_comm(const struct fold *fold, struct comm_id id, int32_t *member)
{
    const struct comm_node *comm = map_get(&fold->comms, comm_key(id));
    *member = fold->endpoint_of_class[fold->partition.class_of[comm->node + 1 + *member]];
    return fold->comm_of_class[fold->partition.class_of[comm->node]];
}

const int32_t *fold_lane_classes(const struct fold *fold, struct comm_id id, uint64_t call_hash)
{
    int32_t first_lane = first_lane_of(map_get(&fold->comms, comm_key(id)), call_hash);
    return first_lane ? fold->partition.class_of + first_lane : NULL;
}

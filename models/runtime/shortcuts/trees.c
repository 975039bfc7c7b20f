#include "models/runtime/shortcuts/trees.h"

#include "models/runtime/shortcuts/lone_wire.h"

#include <string.h>

/* Each message needs room for its arrival. Longer lanes soon repeat, and then it is quicker to skip their rounds. */
enum { MESSAGES_MAX = 1 << 22, LANE_MESSAGES_MAX = 256 };

struct branch {
    const struct wire *wire;
    int64_t bytes; /* of all its messages */
};

/* A wiring as of one state of the links; it has no branches if it does not suit. */
struct tree_times {
    uint32_t link_epoch;
    VEC(struct branch) branches; /* each after its leaders */
    int32_t *first_message;      /* by wire */
    int64_t *busy_ps;            /* by message */
};

struct trees {
    struct arena *arena;
    struct link_loads *loads;
    struct map by_wiring;
    int64_vec arrivals_ps;             /* scratch, by message of the tree... */
    int64_t fed_ps[LANE_MESSAGES_MAX]; /* ...and of one lane */
};

struct trees *trees_create(struct arena *arena, struct link_loads *loads)
{
    return arena_copy(arena, &(struct trees){.arena = arena, .loads = loads}, 1, sizeof(struct trees));
}

static bool has_shape(const struct wiring *wiring)
{
    bool follows = false;
    VEC_EACH(wire, &wiring->wires) {
        if (wire->path_count != 1 || wire->count > LANE_MESSAGES_MAX ||
            wire->blockers != (wire->from_endpoint >= 0) + (wire->to_endpoint >= 0))
            return false;
        follows |= wire->leaders.count > 0;
    }
    return follows && wiring->message_count <= MESSAGES_MAX;
}

/* By Kahn's method. False if some wires wait for each other. */
static bool order_branches(struct arena *arena, const struct wiring *wiring, struct tree_times *tree)
{
    int32_t *met = NEW_ARRAY(arena, int32_t, wiring->wires.count);
    VEC_EACH(wire, &wiring->wires)
        if (!wire->leaders.count)
            VEC_PUSH(arena, &tree->branches, (struct branch){.wire = wire});
    for (int32_t next = 0; next < tree->branches.count; next++) {
        struct index_range followers = tree->branches.items[next].wire->followers;
        for (int32_t i = 0; i < followers.count; i++) {
            int32_t index = wiring->indexes[followers.first + i];
            if (2 * ++met[index] == wiring->wires.items[index].leaders.count)
                VEC_PUSH(arena, &tree->branches, (struct branch){.wire = &wiring->wires.items[index]});
        }
    }
    arena_free(met);
    return tree->branches.count == wiring->wires.count;
}

/* False if all its messages, one after another, might outlast the range of time. */
static bool time_messages(struct arena *arena, const struct network *network, const struct wiring *wiring,
                          struct tree_times *tree)
{
    tree->first_message = arena_resize(arena, tree->first_message, (size_t)wiring->wires.count, sizeof(int32_t));
    tree->busy_ps = arena_resize(arena, tree->busy_ps, (size_t)wiring->message_count, sizeof(int64_t));
    int32_t message = 0;
    int64_t total_ps = wiring->request.plan->launch_ps;
    VEC_EACH(branch, &tree->branches) {
        const struct wire *wire = branch->wire;
        uint64_t rate = fair_rate_alone(network, &wire->paths->path);
        tree->first_message[wire - wiring->wires.items] = message;
        for (int32_t k = 0; k < wire->count; k++, message++) {
            int64_t bytes = lane_span(wire->lane, k).length * wiring->request.plan->element_bytes;
            branch->bytes = count_add_product(branch->bytes, 1, bytes);
            tree->busy_ps[message] = wire_busy_ps(wire, bytes, rate);
            total_ps = time_add(total_ps, time_add(tree->busy_ps[message], wire->paths->path.latency_ps));
        }
    }
    return total_ps < TIME_NEVER / 2;
}

static const struct tree_times *tree_of(struct trees *trees, const struct sandbox *sandbox, struct wiring *wiring)
{
    const struct network *network = sandbox->engine->network;
    struct tree_times *tree = MAP_ITEM(trees->arena, &trees->by_wiring, (uintptr_t)wiring, struct tree_times);
    if (tree->link_epoch == sandbox->link_epoch)
        return tree;
    tree->link_epoch = sandbox->link_epoch;
    tree->branches.count = 0;
    if (network_has_queues(network) || !has_shape(wiring) || !link_loads_all_fit(trees->loads, network, wiring) ||
        !order_branches(trees->arena, wiring, tree) || !time_messages(trees->arena, network, wiring, tree))
        tree->branches.count = 0;
    return tree;
}

/* Sets when each of the wire's messages has all that it waits for. */
static void find_feeds(struct trees *trees, const struct wiring *wiring, const struct tree_times *tree,
                       const struct wire *wire)
{
    int64_t *fed_ps = memset(trees->fed_ps, 0, (size_t)wire->count * sizeof *fed_ps);
    const int32_t *leaders = wiring->indexes + wire->leaders.first;
    for (int32_t i = 0; i < wire->leaders.count; i += 2) {
        const int64_t *arrivals_ps = trees->arrivals_ps.items + tree->first_message[leaders[i]];
        int32_t lead = leaders[i + 1], count = wiring->wires.items[leaders[i]].count;
        for (int32_t k = MAX(1 - lead, 0); k < wire->count; k++)
            fed_ps[k] = MAX(fed_ps[k], arrivals_ps[MIN(k + lead, count) - 1]);
    }
}

/* As all the lanes down from one switch are. */
static bool are_fed_alike(const struct wiring *wiring, const struct wire *one, const struct wire *other)
{
    return one->count == other->count && one->leaders.count == other->leaders.count &&
           memcmp(wiring->indexes + one->leaders.first, wiring->indexes + other->leaders.first,
                  (size_t)one->leaders.count * sizeof *wiring->indexes) == 0;
}

static void run_branch(struct trees *trees, struct sandbox *sandbox, const struct branch *branch,
                       const int64_t *busy_ps, int64_t *arrivals_ps, int64_t joined_ps)
{
    const struct wire *wire = branch->wire;
    const struct path *path = &wire->paths->path;
    int64_t first_ps = MAX(joined_ps, trees->fed_ps[0]) + wire->before_ps, left_ps = joined_ps;
    for (int32_t k = 0; k < wire->count; k++) {
        left_ps = MAX(left_ps, trees->fed_ps[k]) + busy_ps[k];
        arrivals_ps[k] = left_ps + path->latency_ps;
    }
    wire_charge(wire, wire->count, branch->bytes, (struct meter_span){first_ps, left_ps}, sandbox->meter,
                &sandbox->tally);
    sandbox_end_wire(sandbox, wire, left_ps);
}

bool trees_run(struct trees *trees, struct sandbox *sandbox, struct wiring *wiring, const int64_t *start_ps)
{
    const struct tree_times *tree = tree_of(trees, sandbox, wiring);
    int32_t endpoint_count = wiring->request.endpoint_count;
    bool suits = tree->branches.count > 0;
    for (int32_t endpoint = 0; suits && endpoint < endpoint_count; endpoint++)
        suits = start_ps[endpoint] < TIME_NEVER / 2;
    if (!suits)
        return false;
    VEC_RESERVE(trees->arena, &trees->arrivals_ps, (int32_t)wiring->message_count);
    int64_t first_ps = sandbox->engine->now_ps, launch_ps = wiring->request.plan->launch_ps;
    sandbox_join_all(sandbox, wiring, start_ps);
    int32_t message = 0;
    VEC_EACH(branch, &tree->branches) {
        const struct wire *wire = branch->wire;
        if (branch == tree->branches.items || !are_fed_alike(wiring, wire, branch[-1].wire))
            find_feeds(trees, wiring, tree, wire);
        int64_t from_ps = wire->from_endpoint < 0 ? first_ps : start_ps[wire->from_endpoint] + launch_ps;
        int64_t to_ps = wire->to_endpoint < 0 ? first_ps : start_ps[wire->to_endpoint] + launch_ps;
        run_branch(trees, sandbox, branch, tree->busy_ps + message, trees->arrivals_ps.items + message,
                   MAX(from_ps, to_ps));
        message += wire->count;
    }
    sandbox->tally.simulated = wiring->message_count;
    return true;
}

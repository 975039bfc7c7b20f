#include "sim/network/fair/clusters.h"

#include "sim/network/fair/cluster_levels.h"

#include <string.h>

/* A cluster of no more links is as cheap to solve whole as to split. */
enum { UNSPLIT_LINKS_MAX = 8 };

enum { PAIR_WEIGHTS_FROM = 16 }; /* flows */

static uint128 bit(int32_t index)
{
    return (uint128)1 << index;
}

const struct cluster_flow *cluster_flow_on(struct cluster_place link, int32_t index)
{
    uint128 flows = link.cluster->links.items[link.index].flows;
    for (; index > 0; index--)
        flows &= flows - 1;
    return &link.cluster->flows.items[take_lowest_bit(&flows)];
}

uint32_t cluster_flow_weight(const struct cluster_flow *flow, struct cluster_place link)
{
    const struct cluster_hop *hop = flow->hops;
    while (hop->link != link.index)
        hop++;
    return hop->weight;
}

static inline void note_change(struct clusters *clusters, struct cluster *cluster)
{
    if (!cluster->unsolved)
        VEC_PUSH(clusters->arena, &clusters->unsolved, cluster);
    cluster->unsolved = true;
}

static struct cluster *open_cluster(struct clusters *clusters, int64_t set_ps)
{
    struct cluster *cluster =
        clusters->spare.count ? clusters->spare.items[--clusters->spare.count] : NEW(clusters->arena, struct cluster);
    cluster->may_split = cluster->has_pair_weights = false;
    cluster->waste = cluster->solves = 0;
    cluster->set_ps = set_ps;
    cluster->lowest_limit = RATE_UNBOUNDED;
    cluster->highest_limit = 0;
    cluster->links.count = 0;
    return cluster;
}

static inline void advance(struct cluster *cluster, int64_t now_ps)
{
    if (now_ps <= cluster->set_ps)
        return;
    uint64_t elapsed_ps = (uint64_t)(now_ps - cluster->set_ps);
    for (struct cluster_flow *flow = cluster->flows.items, *end = flow + cluster->flows.count; flow < end; flow++) {
        if (__builtin_expect(__builtin_sub_overflow(flow->work, (uint128)flow->rate * elapsed_ps, &flow->work), 0))
            flow->work = 0;
        flow->earlier_rate = flow->rate;
    }
    cluster->set_ps = now_ps;
}

void cluster_set_pace(struct clusters *clusters, struct cluster_place place, const struct pace *pace)
{
    struct cluster *cluster = place.cluster;
    struct cluster_flow *flow = cluster_flow_at(place);
    advance(cluster, pace->time_ps);
    uint128 served = (uint128)pace->rate * (uint64_t)(cluster->set_ps - pace->time_ps);
    flow->work = pace->work - MIN(served, pace->work);
    flow->rate = pace->rate;
    cluster->first = NULL;
    flow->earlier_rate = pace->time_ps < cluster->set_ps ? pace->rate : pace->earlier_rate;
    uint64_t finish_ps = (uint64_t)time_add(pace->time_ps, work_duration_ps(pace->work, pace->rate));
    if (!cluster->node.place || finish_ps < clusters->finishes.items[cluster->node.place - 1].key)
        heap_set(clusters->arena, &clusters->finishes, &cluster->node, finish_ps);
}

static inline int32_t add_link(struct clusters *clusters, struct cluster *cluster, int32_t number)
{
    int32_t index = __builtin_ctz(~cluster->used_links);
    if (index == cluster->links.count)
        VEC_PUSH(clusters->arena, &cluster->links, (struct cluster_link){0});
    cluster->links.items[index].capacity = clusters->capacities[number];
    cluster->links.items[index].number = number;
    cluster->used_links |= 1U << index;
    cluster->order[cluster->link_count++] = (uint8_t)index;
    clusters->links[number].place = (struct cluster_place){cluster, index};
    return index;
}

static inline void drop_link(struct clusters *clusters, struct cluster *cluster, int32_t index)
{
    clusters->links[cluster->links.items[index].number].place.cluster = NULL;
    cluster->used_links ^= 1U << index;
    uint8_t *order = cluster->order + --cluster->link_count;
    for (uint8_t moved = *order; moved != index;) {
        uint8_t earlier = *--order;
        *order = moved;
        moved = earlier;
    }
}

static inline bool has_room(const struct clusters *clusters, const struct cluster *cluster, const struct demand *demand)
{
    int32_t link_count = cluster ? cluster->link_count : 0;
    for (const struct hop *hop = demand->hops, *end = hop + demand->hop_count; hop < end; hop++) {
        bool is_new = !clusters->links[hop->link].place.cluster;
        if (hop->weight > CLUSTER_WEIGHT_MAX || (is_new && clusters->capacities[hop->link] >> CLUSTER_CAPACITY_BITS))
            return false;
        link_count += is_new;
    }
    return demand->hop_count <= CLUSTER_HOPS_MAX && link_count <= CLUSTER_LINKS_MAX &&
           (!cluster || cluster->flows.count < CLUSTER_FLOWS_MAX);
}

static inline void count_pair(struct cluster *cluster, const struct cluster_flow *flow, int sign)
{
    struct cluster_hop one = flow->hops[0], other = flow->hops[1];
    cluster->pair_weights[one.link][other.link] += (uint16_t)(sign * other.weight);
    cluster->pair_weights[other.link][one.link] += (uint16_t)(sign * one.weight);
    cluster->has_pair_weights &= flow->hop_count <= 2;
}

static void count_pairs(struct clusters *clusters, struct cluster *cluster)
{
    size_t bytes = CLUSTER_LINKS_MAX * sizeof *cluster->pair_weights;
    VEC_EACH(flow, &cluster->flows)
        if (flow->hop_count > 2)
            return;
    cluster->pair_weights = memset(arena_resize(clusters->arena, cluster->pair_weights, 1, bytes), 0, bytes);
    cluster->has_pair_weights = true;
    VEC_EACH(flow, &cluster->flows)
        count_pair(cluster, flow, 1);
}

struct cluster *cluster_add(struct clusters *clusters, struct cluster *cluster, struct cluster_place *place,
                            const struct demand *demand, const struct pace *pace)
{
    if (!has_room(clusters, cluster, demand))
        return NULL;
    cluster = cluster ? cluster : open_cluster(clusters, pace->time_ps);
    *place = (struct cluster_place){cluster, cluster->flows.count};
    VEC_PUSH(clusters->arena, &cluster->flows,
             (struct cluster_flow){pace->work, .limit = demand->limit, place, .hop_count = (uint8_t)demand->hop_count});
    struct cluster_flow *flow = cluster_flow_at(*place);
    uint128 own = bit(place->index);
    for (int32_t i = 0, count = demand->hop_count; i < count; i++) {
        struct hop hop = demand->hops[i];
        struct cluster_place link = clusters->links[hop.link].place;
        int32_t index = link.cluster ? link.index : add_link(clusters, cluster, hop.link);
        cluster->links.items[index].flows |= own;
        cluster->links.items[index].weight += (uint32_t)hop.weight;
        flow->hops[i] = (struct cluster_hop){(uint8_t)index, (uint8_t)hop.weight};
    }
    flow->hops[1] = flow->hops[demand->hop_count > 1];
    if (cluster->has_pair_weights)
        count_pair(cluster, flow, 1);
    cluster->lowest_limit = MIN(cluster->lowest_limit, demand->limit);
    cluster->highest_limit = MAX(cluster->highest_limit, demand->limit);
    if (pace->rate || pace->earlier_rate)
        cluster_set_pace(clusters, *place, pace);
    note_change(clusters, cluster);
    return cluster;
}

void cluster_remove(struct clusters *clusters, struct cluster_place *place)
{
    struct cluster *cluster = place->cluster;
    struct cluster_link *links = cluster->links.items;
    struct cluster_flow *flow = cluster_flow_at(*place), *last = &cluster->flows.items[--cluster->flows.count];
    uint128 own = bit(place->index);
    int32_t kept_links = flow->hop_count;
    for (const struct cluster_hop *hop = flow->hops, *end = hop + flow->hop_count; hop < end; hop++) {
        links[hop->link].flows ^= own;
        if (!(links[hop->link].weight -= hop->weight)) {
            drop_link(clusters, cluster, hop->link);
            kept_links--;
        }
    }
    if (cluster->has_pair_weights)
        count_pair(cluster, flow, -1);
    cluster->may_split |= kept_links > 1;
    cluster->first = NULL;
    if (flow != last) {
        uint128 both = own | bit(cluster->flows.count);
        for (const struct cluster_hop *hop = last->hops, *end = hop + last->hop_count; hop < end; hop++)
            links[hop->link].flows ^= both;
        last->place->index = place->index;
        *flow = *last;
    }
    place->cluster = NULL;
    if (cluster->flows.count) {
        note_change(clusters, cluster);
        return;
    }
    if (cluster->node.place)
        heap_remove(&clusters->finishes, &cluster->node);
    VEC_PUSH(clusters->arena, &clusters->spare, cluster);
}

/* Moves flows that share no link with the rest of their cluster into another, or into a new one. Returns which. */
static struct cluster *move_flows(struct clusters *clusters, struct cluster *from, uint128 which, struct cluster *to)
{
    struct cluster_flow flows[CLUSTER_FLOWS_MAX];
    int32_t numbers[CLUSTER_LINKS_MAX], count = 0;
    int64_t set_ps = from->set_ps;
    for (int32_t link = 0; link < from->links.count; link++)
        numbers[link] = from->links.items[link].number;
    while (which)
        flows[count++] = from->flows.items[take_lowest_bit(&which)];
    for (int32_t i = count - 1; i >= 0; i--)
        cluster_remove(clusters, flows[i].place);
    for (const struct cluster_flow *flow = flows; flow < flows + count; flow++) {
        struct hop hops[CLUSTER_HOPS_MAX];
        for (int32_t i = 0; i < flow->hop_count; i++)
            hops[i] = (struct hop){numbers[flow->hops[i].link], flow->hops[i].weight};
        to = cluster_add(clusters, to, flow->place, &(struct demand){hops, flow->hop_count, .limit = flow->limit},
                         &(struct pace){set_ps, flow->work, flow->rate, flow->earlier_rate});
    }
    return to;
}

struct cluster *cluster_merge(struct clusters *clusters, struct cluster *one, struct cluster *other)
{
    if (one->flows.count + other->flows.count > CLUSTER_FLOWS_MAX ||
        one->link_count + other->link_count > CLUSTER_LINKS_MAX)
        return NULL;
    return one->flows.count < other->flows.count ? move_flows(clusters, one, cluster_all_flows(one), other)
                                                 : move_flows(clusters, other, cluster_all_flows(other), one);
}

static uint128 connected_with_last(const struct cluster *cluster)
{
    uint128 reached = bit(cluster->flows.count - 1), before;
    do {
        before = reached;
        VEC_EACH(link, &cluster->links)
            reached |= link->flows & reached ? link->flows : 0;
    } while (reached != before);
    return reached;
}

/* One with many flows for each link seldom comes apart. The new clusters join the list of unsolved ones. */
static inline void split_if_loose(struct clusters *clusters, struct cluster *cluster)
{
    if (!cluster->may_split || cluster->link_count <= UNSPLIT_LINKS_MAX || cluster->flows.count > cluster->link_count)
        return;
    for (uint128 part; (part = connected_with_last(cluster)) != cluster_all_flows(cluster);)
        move_flows(clusters, cluster, part, NULL);
    cluster->may_split = false;
}

static inline uint64_t rate_by(const struct cluster_flow *flow, const uint64_t *levels, bool by_two)
{
    uint64_t rate = MIN(levels[flow->hops[0].link], levels[flow->hops[1].link]);
    for (int32_t i = 2; !by_two && i < flow->hop_count; i++)
        rate = MIN(rate, levels[flow->hops[i].link]);
    return by_two ? rate : MIN(rate, flow->limit);
}

/* Returns the sooner of that time and the one that the flow takes, and keeps the cluster's `first`. */
static __attribute__((noinline)) uint64_t sooner_ps(struct cluster *cluster, const struct cluster_flow *flow,
                                                    uint64_t first_ps)
{
    uint128 served = (uint128)flow->rate * first_ps;
    if (flow->work > served || !flow->rate)
        return first_ps;
    cluster->first = flow->work + flow->rate > served ? NULL : flow->place;
    return cluster->first ? (uint64_t)work_duration_ps(flow->work, flow->rate) : first_ps;
}

/* Brings flows of which none has finished up to the present, and gives them their rates. Returns how long the first
 * then takes. The newest are the likeliest to be it, and the rest then need no division. */
static inline __attribute__((always_inline)) int64_t set_rates(struct cluster *cluster, const uint64_t *levels,
                                                               uint64_t elapsed_ps, bool by_two)
{
    uint64_t first_ps = TIME_NEVER;
    cluster->first = NULL;
    for (struct cluster_flow *start = cluster->flows.items, *flow = start + cluster->flows.count; flow > start;) {
        flow--;
        if (elapsed_ps) {
            flow->earlier_rate = flow->rate;
            flow->work -= (uint128)flow->rate * elapsed_ps;
        }
        flow->rate = rate_by(flow, levels, by_two);
        if (__builtin_expect((uint64_t)(flow->work >> 64) <= (uint64_t)((uint128)flow->rate * first_ps >> 64), 0))
            first_ps = sooner_ps(cluster, flow, first_ps);
    }
    return (int64_t)first_ps;
}

static void solve(struct clusters *clusters, struct cluster *cluster, int64_t now_ps)
{
    uint64_t levels[CLUSTER_LINKS_MAX], elapsed_ps = (uint64_t)(now_ps - cluster->set_ps);
    if (!cluster->has_pair_weights && cluster->flows.count >= PAIR_WEIGHTS_FROM)
        count_pairs(clusters, cluster);
    bool by_two = cluster_find_levels(cluster, levels);
    int64_t finish_ps = time_add(now_ps, by_two && elapsed_ps ? set_rates(cluster, levels, elapsed_ps, true)
                                                              : set_rates(cluster, levels, elapsed_ps, false));
    cluster->set_ps = now_ps;
    for (int32_t i = 0; finish_ps == TIME_NEVER && i < cluster->flows.count; i++)
        clusters->out_of_range |= cluster->flows.items[i].rate > 0;
    heap_set(clusters->arena, &clusters->finishes, &cluster->node, (uint64_t)finish_ps);
}

/* A repair costs as much as solving a few flows afresh, and a few more for each that it moves. A flow that is held by
 * a link, in a cluster of so many that it has pair weights, costs next to nothing. */
static inline bool is_wasteful(struct cluster *cluster)
{
    enum { REPAIR_COST = 3, MOVE_COST = 3, SOLVES_PER_SAMPLE = 4, SAVINGS_MAX = 500, WASTED_SOLVES = 2 };
    if (cluster->flows.count <= REPAIR_COST || cluster->solves++ % SOLVES_PER_SAMPLE)
        return false;
    int32_t waste = cluster->waste - REPAIR_COST;
    VEC_EACH(flow, &cluster->flows)
        waste +=
            (!cluster->has_pair_weights || flow->rate == flow->limit) - MOVE_COST * (flow->rate != flow->earlier_rate);
    cluster->waste = MAX(waste, -SAVINGS_MAX);
    return waste > WASTED_SOLVES * cluster->flows.count;
}

void clusters_solve(struct clusters *clusters, int64_t now_ps)
{
    for (int32_t i = 0; i < clusters->unsolved.count; i++) {
        struct cluster *cluster = clusters->unsolved.items[i];
        if (cluster->flows.count) {
            split_if_loose(clusters, cluster);
            solve(clusters, cluster, now_ps);
            if (is_wasteful(cluster))
                VEC_PUSH(clusters->arena, &clusters->wasteful, cluster);
        }
        cluster->unsolved = false;
    }
    clusters->unsolved.count = 0;
}

static int32_t list_finished(const struct cluster *cluster, int64_t now_ps, struct cluster_place **finished,
                             int32_t count_max)
{
    int32_t count = 0;
    for (int32_t i = cluster->flows.count - 1; i >= 0 && count < count_max; i--) {
        const struct cluster_flow *flow = &cluster->flows.items[i];
        finished[count] = flow->place;
        count += flow->rate && flow->work <= (uint128)flow->rate * (uint64_t)(now_ps - cluster->set_ps);
    }
    return count;
}

int32_t clusters_take_finished(struct clusters *clusters, struct cluster_place **finished, int32_t count_max)
{
    struct cluster *cluster = clusters_filed_at(clusters, 0);
    *finished = cluster->first;
    int32_t count = cluster->first ? 1 : list_finished(cluster, clusters_next_ps(clusters), finished, count_max);
    if (count < count_max)
        heap_remove(&clusters->finishes, &cluster->node);
    note_change(clusters, cluster);
    for (int32_t i = 0; i < count; i++)
        cluster_remove(clusters, finished[i]);
    return count;
}

void clusters_shift(struct clusters *clusters, int64_t later_ps)
{
    for (int32_t place = 0; place < clusters->finishes.count; place++) {
        struct heap_entry *finish = &clusters->finishes.items[place];
        finish->key = (uint64_t)time_add((int64_t)finish->key, later_ps);
        clusters_filed_at(clusters, place)->set_ps += later_ps;
    }
}

#include "sim/network/fair/clusters/clusters.h"

#include "sim/network/fair/clusters/known_levels.h"

/* A cluster of no more links is as cheap to solve whole as to split. */
enum { UNSPLIT_LINKS_MAX = 8 };

static uint128 bit(int32_t index)
{
    return (uint128)1 << index;
}

const struct cluster_flow *cluster_flow_on(struct cluster_place link, int32_t index)
{
    uint128 flows = cluster_flows_on(link);
    for (; index > 0; index--)
        flows &= flows - 1;
    return &link.cluster->flows.items[take_lowest_bit(&flows)];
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
    if (cluster->long_count)
        long_flows_catch_up(cluster);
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
    cluster->links.items[index].share = share_of(clusters->capacities[number], 0);
    cluster->links.items[index].number = number;
    cluster->used_links |= 1U << index;
    if (cluster->has_pair_weights)
        cluster->shape += shape_of_link(cluster, index);
    cluster->order[cluster->link_count++] = (uint8_t)index;
    clusters->links[number].place = (struct cluster_place){cluster, index};
    return index;
}

static inline void drop_link(struct clusters *clusters, struct cluster *cluster, int32_t index)
{
    clusters->links[cluster->links.items[index].number].place.cluster = NULL;
    cluster->used_links ^= 1U << index;
    if (cluster->has_pair_weights)
        cluster->shape -= shape_of_link(cluster, index);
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
        cluster->links.items[index].share += (uint32_t)hop.weight;
        flow->hops[i] = (struct cluster_hop){(uint8_t)index, (uint8_t)hop.weight};
    }
    if (demand->hop_count == 1)
        flow->hops[1] = flow->hops[0];
    cluster->has_pair_weights &= demand->hop_count <= 2;
    if (cluster->has_pair_weights)
        cluster_count_flow(cluster, flow, 1);
    cluster->limited |= demand->limit < RATE_UNBOUNDED ? own : 0;
    cluster->lowest_limit = MIN(cluster->lowest_limit, demand->limit);
    cluster->highest_limit = MAX(cluster->highest_limit, demand->limit);
    if (pace->rate || pace->earlier_rate)
        cluster_set_pace(clusters, *place, pace);
    note_change(clusters, cluster);
    return cluster;
}

/* Its links and the limits see a flow move between two places, which have these bits. */
static inline void move_bit(struct cluster *cluster, const struct cluster_flow *flow, uint128 both)
{
    for (const struct cluster_hop *hop = flow->hops, *end = hop + flow->hop_count; hop < end; hop++)
        cluster->links.items[hop->link].flows ^= both;
    cluster->limited ^= flow->limit < RATE_UNBOUNDED ? both : 0;
}

void cluster_swap_flows(struct cluster *cluster, int32_t one, int32_t other)
{
    struct cluster_flow *flows = cluster->flows.items, moved = flows[one];
    flows[one] = flows[other];
    flows[other] = moved;
    flows[one].place->index = one;
    flows[other].place->index = other;
    move_bit(cluster, &flows[one], bit(one) | bit(other));
    move_bit(cluster, &flows[other], bit(one) | bit(other));
}

void cluster_remove(struct clusters *clusters, struct cluster_place *place)
{
    struct cluster *cluster = place->cluster;
    if (place->index < cluster->long_count)
        long_flows_catch_up(cluster);
    struct cluster_link *links = cluster->links.items;
    struct cluster_flow *flow = cluster_flow_at(*place), *last = &cluster->flows.items[--cluster->flows.count];
    uint128 own = bit(place->index);
    int32_t kept_links = flow->hop_count;
    for (const struct cluster_hop *hop = flow->hops, *end = hop + flow->hop_count; hop < end; hop++) {
        links[hop->link].flows ^= own;
        if (!share_weight(links[hop->link].share -= hop->weight)) {
            drop_link(clusters, cluster, hop->link);
            kept_links--;
        }
    }
    if (cluster->has_pair_weights)
        cluster_count_flow(cluster, flow, -1);
    cluster->may_split |= kept_links > 1;
    cluster->first = NULL;
    cluster->limited &= ~own;
    if (flow != last) {
        move_bit(cluster, last, own | bit(cluster->flows.count));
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
    long_flows_catch_up(from);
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

/* One with many flows for each link seldom comes apart, and one that had them is most likely an all-to-all that ends.
 */
void cluster_split_if_loose(struct clusters *clusters, struct cluster *cluster)
{
    if (!cluster->may_split || cluster->has_pair_weights || cluster->link_count <= UNSPLIT_LINKS_MAX ||
        cluster->flows.count > cluster->link_count)
        return;
    for (uint128 part; (part = connected_with_last(cluster)) != cluster_all_flows(cluster);)
        move_flows(clusters, cluster, part, NULL);
    cluster->may_split = false;
}

static int32_t list_finished(const struct cluster *cluster, int64_t now_ps, struct cluster_place **finished,
                             int32_t count_max)
{
    int32_t count = 0;
    for (int32_t i = cluster->flows.count - 1; i >= cluster->long_count && count < count_max; i--) {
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
    finishes_shift(&clusters->finishes, later_ps);
    for (int32_t place = 0; place < clusters->finishes.count; place++)
        clusters_filed_at(clusters, place)->set_ps += later_ps;
}

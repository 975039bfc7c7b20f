/* The flows of a lossless network, and the choice between running each as a fluid and in chunks. */
#include "sim/network/fair/fair.h"
#include "sim/network/lossless/state.h"

#include <stdlib.h>

/* So many instants are run ahead of the clock at most, so that a long run still shows progress. */
enum { INSTANTS_AHEAD_MAX = 1024 };
/* A flow that is left alone becomes fluid again if it has more than this many chunks to send. */
enum { CHUNKS_WORTH_SAVING = 64 };

#define LOSSLESS(network) ((struct lossless *)(network))

static void suspect(struct lossless *network, struct link *link)
{
    if (!link->suspect)
        VEC_PUSH(network->arena, &network->suspects, link);
    link->suspect = true;
}

static void set_load(struct lossless_flow *flow, uint64_t rate)
{
    VEC_EACH(stage, &flow->stages) {
        stage->link->load += (uint128)rate - flow->rate;
        if (rate > flow->rate)
            suspect(flow->network, stage->link);
    }
    flow->rate = rate;
}

static void on_rate(struct flow *fluid, uint64_t rate)
{
    ((struct lossless_flow *)fluid->owner)->fluid = fluid;
    set_load(fluid->owner, rate);
}

static struct network *create(struct arena *arena, struct meter *meter, const struct link_spec *specs)
{
    struct lossless *network = NEW(arena, struct lossless);
    struct network *fluid = fair_network.create(arena, meter_create(arena, meter->link_count, 0), specs);
    *network = (struct lossless){.network = {&lossless_network, meter, fluid, .next_ps = TIME_NEVER},
                                 .arena = arena,
                                 .specs = specs,
                                 .links = NEW_ARRAY(arena, struct link *, meter->link_count),
                                 .reached_ps = TIME_NEVER};
    agenda_clear(arena, &network->due);
    fair_watch(fluid, on_rate);
    meter_keep_queues(meter);
    struct link *links = NEW_ARRAY(arena, struct link, meter->link_count);
    for (int32_t number = 0; number < meter->link_count; number++) {
        const struct link_spec *spec = &specs[number];
        links[number] = (struct link){.number = number,
                                      .pause_bytes = spec->pause_bytes * spec->ports,
                                      .resume_bytes = spec->resume_bytes * spec->ports,
                                      .latency_ps = spec->latency_ps};
        chunks_reset_link(network->links[number] = &links[number]);
    }
    return &network->network;
}

static void note_change(struct lossless *network, struct link *link)
{
    if (link->stages.count) {
        VEC_PUSH(network->arena, &network->changed, link);
        network->network.unsettled = true;
    }
}

static void set_bandwidth(struct network *network, int32_t number, double bytes_per_s)
{
    fair_network.set_bandwidth(network->fluid, number, bytes_per_s);
    network->meter->ps_per_byte[number] = network->fluid->meter->ps_per_byte[number];
    LOSSLESS(network)->links[number]->ps_per_byte = bytes_per_s > 0 ? 1e12 / bytes_per_s : 0;
    note_change(LOSSLESS(network), LOSSLESS(network)->links[number]);
}

static void set_stuck(struct network *network, int32_t number, bool stuck)
{
    if (LOSSLESS(network)->links[number]->stuck != stuck)
        note_change(LOSSLESS(network), LOSSLESS(network)->links[number]);
    LOSSLESS(network)->links[number]->stuck = stuck;
}

static void update_next(struct lossless *network)
{
    int64_t chunk_ps = chunks_next_ps(network);
    network->network.next_ps = MIN(MIN(network->reached_ps, chunk_ps), network->network.fluid->next_ps);
    network->network.out_of_range |= network->network.fluid->out_of_range;
}

static void list_flow(struct lossless *network, struct lossless_flow *flow)
{
    flow->network = network;
    flow->place = network->flows.count;
    VEC_PUSH(network->arena, &network->flows, flow);
}

static void add_stages(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    const struct path *path = flow->flow.path;
    for (int32_t hop = 0; hop < path->hop_count; hop++)
        VEC_PUSH(network->arena, &flow->stages,
                 (struct stage){.flow = flow,
                                .link = network->links[path->hops[hop].link],
                                .own_queue = !hop || (path->buffers->channels[hop] & OWN_QUEUE),
                                .is_last = hop + 1 == path->hop_count});
    struct stage *own = NULL;
    VEC_EACH(stage, &flow->stages) {
        stage->place = stage->link->stages.count;
        if (!stage->place)
            stage->link->metered_ps = now_ps;
        VEC_PUSH(network->arena, &stage->link->stages, stage);
        if (!stage->own_queue)
            continue;
        stage->previous_own = own;
        if (own)
            own->next_own = stage;
        own = stage;
    }
}

static void start(struct network *base, int64_t now_ps, const struct flow *started)
{
    struct lossless *network = LOSSLESS(base);
    struct lossless_flow *flow = network->spare_flows.count ? network->spare_flows.items[--network->spare_flows.count]
                                                            : NEW(network->arena, struct lossless_flow);
    *flow = (struct lossless_flow){.flow = *started,
                                   .stages = {flow->stages.items, 0, flow->stages.capacity},
                                   .sibling = flow,
                                   .serial = network->started++,
                                   .start_ps = now_ps,
                                   .metered_ps = now_ps,
                                   .fluid_hops = {flow->fluid_hops.items, 0, flow->fluid_hops.capacity},
                                   .blame.root = -1};
    list_flow(network, flow);
    add_stages(network, flow, now_ps);
    if (!started->wire_bytes || (!flow->stages.count && !started->path->max_bytes_per_s)) {
        bool blocked = false;
        VEC_EACH(stage, &flow->stages)
            blocked |= stage->link->ps_per_byte == 0;
        if (!blocked) { /* it ends before the instant settles, so that there is one round of admissions */
            VEC_PUSH(network->arena, &network->news, (struct news){flow, true});
            base->next_ps = network->reached_ps = now_ps;
            return;
        }
    }
    struct lossless_flow *last =
        network->new_flows.count ? network->new_flows.items[network->new_flows.count - 1] : NULL;
    if (last && last->flow.message == started->message) {
        flow->sibling = last->sibling;
        last->sibling = flow;
    }
    VEC_PUSH(network->arena, &network->new_flows, flow);
    base->unsettled = true;
}

static void meter_queue(struct lossless *network, struct link *link, int64_t now_ps)
{
    if (link->metered_ps == now_ps && link->stages.count)
        return;
    for (struct channel *channel = link->channels; channel; channel = channel->next)
        chunks_count_pauses(network, channel, now_ps);
    meter_add_queue(network->network.meter, link->number, link->metered_ps, now_ps,
                    (struct queue_use){link->peak_bytes, link->stuck ? now_ps - link->metered_ps : 0});
    link->peak_bytes = link->queued_bytes;
    link->metered_ps = now_ps;
}

static int32_t flow_count(const struct network *network, int32_t link)
{
    return link == ALL_LINKS ? LOSSLESS(network)->flows.count : LOSSLESS(network)->links[link]->stages.count;
}

static struct flow *flow_at(const struct network *network, int32_t link, int32_t index)
{
    return link == ALL_LINKS ? &LOSSLESS(network)->flows.items[index]->flow
                             : &LOSSLESS(network)->links[link]->stages.items[index]->flow->flow;
}

static void meter(struct network *network, int64_t now_ps, int32_t link)
{
    for (int32_t i = 0; i < flow_count(network, link); i++) {
        struct lossless_flow *flow = (struct lossless_flow *)flow_at(network, link, i);
        meter_flow(flow, now_ps);
        VEC_EACH(stage, &flow->stages)
            meter_queue(LOSSLESS(network), stage->link, now_ps);
    }
}

static void set_state(struct lossless_flow *flow, enum flow_state state)
{
    int32_t fluid = (state == FLOW_FLUID) - (flow->state == FLOW_FLUID);
    int32_t chunked = (state == FLOW_CHUNKED) - (flow->state == FLOW_CHUNKED);
    if (fluid < 0)
        set_load(flow, 0);
    flow->state = state;
    VEC_EACH(stage, &flow->stages) {
        stage->link->fluid_count += fluid;
        stage->link->narrowed_count += flow->narrowed ? fluid : 0;
        stage->link->chunked_count += chunked;
    }
}

/* Leaves it as a new flow that has delivered some bytes. */
static void withdraw(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    if (flow->state == FLOW_FLUID)
        flow->delivered_bytes =
            flow->flow.wire_bytes - fair_network.cancel(network->network.fluid, now_ps, flow->fluid);
    if (flow->state == FLOW_CHUNKED) {
        meter_flow(flow, now_ps);
        chunks_withdraw(network, flow, now_ps);
    }
    set_state(flow, FLOW_NEW);
}

/* The flow can still be read until the next one starts. */
static void remove_flow(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    meter_flow(flow, now_ps);
    VEC_EACH(stage, &flow->stages) {
        struct link *link = stage->link;
        struct stage *last = link->stages.items[stage->place] = link->stages.items[--link->stages.count];
        last->place = stage->place;
        if (!link->stages.count) {
            meter_queue(network, link, now_ps);
            chunks_reset_link(link);
        } else if (link->stages.count == 1 && link->chunked_count) {
            VEC_PUSH(network->arena, &network->thinned, link);
            network->network.unsettled = true;
        }
    }
    struct lossless_flow *before = flow;
    while (before->sibling != flow)
        before = before->sibling;
    before->sibling = flow->sibling;
    struct lossless_flow *last = network->flows.items[flow->place] = network->flows.items[--network->flows.count];
    last->place = flow->place;
    VEC_PUSH(network->arena, &network->spare_flows, flow);
}

static int64_t cancel(struct network *base, int64_t now_ps, struct flow *cancelled)
{
    struct lossless *network = LOSSLESS(base);
    struct lossless_flow *flow = (struct lossless_flow *)cancelled;
    for (int32_t i = 0; flow->state == FLOW_NEW && i < network->new_flows.count; i++)
        if (network->new_flows.items[i] == flow)
            network->new_flows.items[i] = network->new_flows.items[--network->new_flows.count];
    withdraw(network, flow, now_ps);
    remove_flow(network, flow, now_ps);
    base->unsettled = true;
    update_next(network); /* the links that it frees send before new flows join, whatever else is due in the instant */
    return cancelled->bytes - payload_bytes(cancelled, flow->delivered_bytes);
}

/* What it lost is the time that its sender was paused, and then the time that its last byte spent in queues. */
static struct holdup holdup_of(const struct lossless_flow *flow, int64_t tail_ps)
{
    struct holdup holdup = {.root = flow->paused_ps > flow->blame.wait_ps ? flow->pause_root : flow->blame.root};
    if (holdup.root < 0)
        return holdup;
    holdup.lost_ps = flow->paused_ps + MAX(tail_ps, 0);
    VEC_EACH(stage, &flow->stages)
        holdup.crosses |= stage->link->number == holdup.root;
    return holdup;
}

static void announce_left(struct flow *flow)
{
    void (*left)(void *owner, const struct path *path) = flow->left;
    flow->left = NULL;
    if (left)
        left(flow->owner, flow->path);
}

static void finish(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    int64_t flown_ps = 0;
    VEC_EACH(stage, &flow->stages)
        flown_ps += flow->state == FLOW_CHUNKED && !stage->is_last ? stage->link->latency_ps : 0;
    struct holdup holdup = holdup_of(flow, flow->state == FLOW_CHUNKED ? now_ps - flow->left_ps - flown_ps : 0);
    struct flow finished = flow->flow;
    flow->delivered_bytes = finished.wire_bytes;
    set_state(flow, FLOW_NEW);
    remove_flow(network, flow, now_ps);
    announce_left(&finished);
    finished.message->through(finished.message, finished.path->latency_ps - flown_ps, &holdup);
}

static void on_fluid_left(void *owner, const struct path *path)
{
    (void)path;
    struct lossless_flow *flow = owner;
    VEC_PUSH(flow->network->arena, &flow->network->news, (struct news){flow, true});
}

static void advance(struct network *base, int64_t now_ps)
{
    struct lossless *network = LOSSLESS(base);
    chunks_run_instant(network, now_ps);
    while (base->fluid->next_ps <= now_ps)
        fair_network.advance(base->fluid, now_ps);
    base->unsettled |= base->fluid->unsettled;
    for (int32_t i = 0; i < network->news.count; i++) {
        struct news news = network->news.items[i];
        if (news.through)
            finish(network, news.flow, now_ps);
        else
            announce_left(&news.flow->flow);
    }
    network->news.count = 0;
    network->reached_ps = TIME_NEVER;
    update_next(network);
}

static void run_ahead(struct network *base, int64_t until_ps)
{
    struct lossless *network = LOSSLESS(base);
    until_ps = MIN(until_ps, base->fluid->next_ps);
    for (int32_t instants = 0; !network->news.count && instants < INSTANTS_AHEAD_MAX; instants++) {
        int64_t next_ps = chunks_next_ps(network);
        if (next_ps >= until_ps)
            break;
        chunks_run_instant(network, network->reached_ps = next_ps);
    }
    update_next(network);
}

/* How many paths its message takes, if all start on one link. As fluids each would get a whole message's share there.
 */
static int32_t sprayed_ways(const struct lossless_flow *flow)
{
    int32_t ways = 1;
    for (const struct lossless_flow *other = flow->sibling; other != flow; other = other->sibling, ways++)
        if (other->stages.items->link != flow->stages.items->link)
            return 1;
    return ways;
}

/* A fluid flow shares only the links where it has a queue of its own. If a switch's link is slower than those, it keeps
 * to that one's pace, which is right for as long as it has its path to itself. */
static void start_fluid(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    const struct path *path = flow->flow.path;
    flow->fluid_hops.count = 0;
    VEC_EACH(stage, &flow->stages) {
        struct link *link = stage->link;
        if (stage->own_queue)
            VEC_PUSH(network->arena, &flow->fluid_hops, (struct hop){link->number, 1});
        int32_t ways = stage == flow->stages.items ? sprayed_ways(flow) : 1;
        link->mixed =
            link->fluid_count && (link->mixed || link->priority != path->buffers->priority || link->ways != ways);
        link->ways = ways;
        link->priority = path->buffers->priority;
        suspect(network, link);
    }
    int32_t count = flow->fluid_hops.count;
    flow->fluid_path = (struct path){flow->fluid_hops.items, count, count, .max_bytes_per_s = path->max_bytes_per_s};
    struct network *fluid = network->network.fluid;
    flow->narrowed = fair_rate_alone(fluid, path) < fair_rate_alone(fluid, &flow->fluid_path);
    set_state(flow, FLOW_FLUID);
    int64_t bytes = flow->flow.wire_bytes - flow->delivered_bytes;
    fair_network.start(fluid, now_ps,
                       &(struct flow){flow->narrowed ? path : &flow->fluid_path, on_fluid_left, flow, bytes, bytes,
                                      .caller = flow->flow.caller});
}

static bool is_down(const struct link *link)
{
    return link->ps_per_byte == 0 && !link->stuck;
}

static void admit(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    VEC_EACH(stage, &flow->stages)
        if (is_down(stage->link) || (stage->link->stuck && !flow->flow.wire_bytes)) {
            set_state(flow, FLOW_PARKED);
            return;
        }
    start_fluid(network, flow, now_ps);
}

static void readmit(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    withdraw(network, flow, now_ps);
    VEC_PUSH(network->arena, &network->new_flows, flow);
}

static bool is_alone(const struct lossless_flow *flow)
{
    VEC_EACH(stage, &flow->stages)
        if (stage->link->stages.count > 1 || stage->link->stuck)
            return false;
    return flow->sibling == flow;
}

static int by_key(const void *a, const void *b)
{
    const struct lossless_flow *x = *(struct lossless_flow *const *)a, *y = *(struct lossless_flow *const *)b;
    if (x->start_ps != y->start_ps)
        return x->start_ps < y->start_ps ? -1 : 1;
    int order = flow_order(&x->flow, &y->flow);
    return order ? order : (x->serial > y->serial) - (x->serial < y->serial);
}

/* In the order of their keys, since that of the link's stages follows from the order within earlier instants. */
static void review_link(struct lossless *network, struct link *link, int64_t now_ps)
{
    network->scratch.count = 0;
    VEC_EACH(stage, &link->stages)
        VEC_PUSH(network->arena, &network->scratch, (*stage)->flow);
    VEC_SORT(&network->scratch, by_key);
    VEC_EACH(flow, &network->scratch)
        if ((*flow)->state != FLOW_NEW && ((*flow)->state != FLOW_CHUNKED || is_down(link)))
            readmit(network, *flow, now_ps);
    chunks_wake(network, link, now_ps);
}

static void review_flows(struct lossless *network, int64_t now_ps)
{
    VEC_EACH(link, &network->changed)
        review_link(network, *link, now_ps);
    VEC_EACH(link, &network->thinned) {
        struct lossless_flow *flow = (*link)->stages.count ? (*link)->stages.items[0]->flow : NULL;
        if (flow && flow->state == FLOW_CHUNKED && is_alone(flow) &&
            flow->stages.items->waiting_bytes > CHUNKS_WORTH_SAVING * flow->chunk_bytes)
            readmit(network, flow, now_ps);
    }
    network->changed.count = network->thinned.count = 0;
}

/* A millionth allows for the rounding of a bundle's bandwidth. */
static bool is_contended(const struct lossless *network, const struct link *link)
{
    uint64_t capacity = fair_capacity(network->network.fluid, link->number);
    return link->chunked_count || link->stuck || link->load > capacity + capacity / 1000000 ||
           (link->fluid_count > 1 && (link->narrowed_count || link->mixed));
}

/* Lists a fluid flow in `scratch`, as a new one. */
static void stop_flow(struct lossless *network, struct lossless_flow *flow, int64_t now_ps)
{
    if (flow->state != FLOW_FLUID)
        return;
    withdraw(network, flow, now_ps);
    VEC_PUSH(network->arena, &network->scratch, flow);
}

static void stop_fluid(struct lossless *network, const struct link *link, int64_t now_ps)
{
    for (int32_t i = 0; link->fluid_count && i < link->stages.count; i++)
        stop_flow(network, link->stages.items[i]->flow, now_ps);
}

/* Every fluid flow that is connected to a contended link goes on in chunks. */
static void start_chunks(struct lossless *network, int64_t now_ps)
{
    network->scratch.count = 0;
    VEC_EACH(link, &network->suspects) {
        (*link)->suspect = false;
        if ((*link)->fluid_count && is_contended(network, *link))
            stop_fluid(network, *link, now_ps);
    }
    network->suspects.count = 0;
    for (int32_t i = 0; i < network->scratch.count; i++) {
        const struct lossless_flow *flow = network->scratch.items[i];
        VEC_EACH(stage, &flow->stages)
            stop_fluid(network, stage->link, now_ps);
        if (flow->flow.path->buffers->adaptive)
            stop_flow(network, flow->sibling, now_ps);
    }
    VEC_SORT(&network->scratch, by_key);
    VEC_EACH(flow, &network->scratch) {
        if ((*flow)->delivered_bytes == (*flow)->flow.wire_bytes) {
            VEC_PUSH(network->arena, &network->news, (struct news){*flow, true});
            network->reached_ps = now_ps;
            continue;
        }
        set_state(*flow, FLOW_CHUNKED);
        chunks_admit(network, *flow, now_ps);
    }
}

static void settle(struct network *base, int64_t now_ps)
{
    struct lossless *network = LOSSLESS(base);
    base->unsettled = false;
    review_flows(network, now_ps);
    VEC_EACH(flow, &network->new_flows)
        admit(network, *flow, now_ps);
    network->new_flows.count = 0;
    fair_network.settle(base->fluid, now_ps);
    start_chunks(network, now_ps);
    fair_network.settle(base->fluid, now_ps);
    update_next(network);
}

static bool is_due(const struct flow *base, int64_t now_ps)
{
    const struct lossless_flow *flow = (const struct lossless_flow *)base;
    return flow->state == FLOW_FLUID && fair_network.is_due(flow->fluid, now_ps);
}

static double load(const struct network *network, int32_t number)
{
    const struct link *link = LOSSLESS(network)->links[number];
    uint64_t capacity = fair_capacity(network->fluid, number);
    return link->sending || !capacity ? 1 : MIN(1, (double)link->load / (double)capacity);
}

static int64_t wait_ps(const struct network *network, int64_t now_ps, int32_t number)
{
    int64_t since_ps = now_ps;
    for (const struct channel *channel = LOSSLESS(network)->links[number]->channels; channel; channel = channel->next) {
        if (!channel->priority && channel->head)
            since_ps = MIN(since_ps, channel->head->queued_ps);
        if (!channel->priority && channel->resume_ps > now_ps)
            since_ps = MIN(since_ps, channel->pause_ps);
    }
    return now_ps - since_ps;
}

static int64_t last_move_ps(const struct network *network)
{
    int64_t last_ps = 0;
    VEC_EACH(flow, &LOSSLESS(network)->flows)
        last_ps = MAX(last_ps, (*flow)->moved_ps);
    return last_ps;
}

/* The two networks trade the links that the flows use, with all that is on them. */
static void move(struct network *from_base, struct network *to_base)
{
    struct lossless *from = LOSSLESS(from_base), *to = LOSSLESS(to_base);
    ASSERT(!from_base->unsettled && !from->news.count);
    VEC_EACH(flow, &from->flows) {
        list_flow(to, *flow);
        VEC_EACH(stage, &(*flow)->stages) {
            struct link *link = stage->link, *idle = to->links[link->number];
            if (idle == link)
                continue;
            ASSERT(!idle->stages.count);
            from->links[link->number] = idle;
            to->links[link->number] = link;
            chunks_adopt_link(to, link);
        }
    }
    from->flows.count = 0;
    agenda_clear(from->arena, &from->due);
    fair_network.move(from_base->fluid, to_base->fluid);
    to_base->unsettled |= to_base->fluid->unsettled;
    update_next(from);
    update_next(to);
}

const struct network_model lossless_network = {create,
                                               set_bandwidth,
                                               start,
                                               cancel,
                                               advance,
                                               settle,
                                               meter,
                                               flow_count,
                                               flow_at,
                                               is_due,
                                               load,
                                               move,
                                               run_ahead,
                                               set_stuck,
                                               wait_ps,
                                               last_move_ps,
                                               lossless_find_deadlock};

/* Feeds a job's timed messages to the engine, each as an exchange of one lane. */
#include "models/fabric/detours.h"
#include "models/runtime/conditions.h"
#include "models/runtime/match.h"

#include <stdlib.h>

struct traffic_feed {
    struct run *run;
    const struct traffic **by_start;
    int32_t next;
    struct detours detours; /* all the messages count as one call */
    VEC(struct transfer *) delivered;
    uint64_t route_key;
};

/* One message under way. Once that is delivered, the transfer and its wiring serve another. */
struct transfer {
    struct traffic_feed *feed;
    struct wiring *wiring;
    struct run *run;
    struct actor *sender;
    const struct traffic *traffic;
    int32_t chips[2];
    struct lane lane;
    struct plan plan;
    struct detours detours;
};

static struct message_record transfer_message(const struct transfer *transfer, const struct lane_run *lane)
{
    const struct traffic *traffic = transfer->traffic;
    return (struct message_record){traffic - transfer->run->job->traffic.items,
                                   traffic->from,
                                   traffic->to,
                                   traffic->bytes,
                                   lane->start_ps,
                                   lane_arrival_ps(lane)};
}

static void on_endpoint_done(void *object, int32_t endpoint)
{
    (void)object;
    (void)endpoint;
}

static void on_delivered(void *object)
{
    struct transfer *transfer = object;
    transfer->sender->result.end_ps = run_now(transfer->run);
    transfer->run->unfinished--;
    VEC_PUSH(transfer->run->arena, &transfer->feed->delivered, transfer);
}

static void on_flow_starting(void *object, const struct path *path, const struct pacer *pacer)
{
    run_make_way(((struct transfer *)object)->run, path, pacer);
}

static void on_message_left(void *object, const struct lane_run *lane)
{
    const struct run_options *options = &((struct transfer *)object)->run->options;
    const struct wiring *wiring = lane->exchange->wiring;
    prefetch(object, sizeof(struct transfer)); /* it serves another message soon after it arrives */
    prefetch(wiring->endpoint_wires, 1);
    prefetch(wiring->indexes, 1);
    if (options->on_message) {
        struct message_record record = transfer_message(object, lane);
        options->on_message(options->context, &record);
    }
}

static void on_held_up(void *object, const struct wire *wire, const struct holdup *holdup)
{
    (void)wire;
    const struct transfer *transfer = object;
    run_note_holdup(transfer->run,
                    (struct holdup_record){-1, transfer->traffic->from, transfer->traffic->to, holdup->root,
                                           holdup->crosses, 1, holdup->lost_ps, holdup->lost_ps});
}

static const struct exchange_hooks hooks = {.held_up = on_held_up,
                                            .endpoint_done = on_endpoint_done,
                                            .finished = on_delivered,
                                            .flow_starting = on_flow_starting,
                                            .message_left = on_message_left};

struct message_record message_of_lane(const struct lane_run *lane)
{
    const struct exchange_site *site = &lane->exchange->site;
    return site->hooks == &hooks ? transfer_message(site->owner, lane) : match_message(site->owner, lane);
}

static struct transfer *take_transfer(struct traffic_feed *feed)
{
    if (feed->delivered.count)
        return feed->delivered.items[--feed->delivered.count];
    struct transfer *transfer = NEW(feed->run->arena, struct transfer);
    *transfer = (struct transfer){
        .feed = feed,
        .run = feed->run,
        .lane = {.from = 0, .to = 1, .count = 1, .copies = 1, .pieces = 1, .slices = 1},
        .plan = {
            .member_count = 2, .element_bytes = 1, .lanes = {&transfer->lane, 1, 1}, .detours = &transfer->detours}};
    return transfer;
}

static bool route_transfer(struct transfer *transfer, const struct traffic *traffic)
{
    struct run *run = transfer->run;
    transfer->traffic = traffic;
    transfer->sender = run->actor_of_rank[traffic->from];
    transfer->chips[0] = run->job->ranks.items[traffic->from].chip;
    transfer->chips[1] = run->job->ranks.items[traffic->to].chip;
    transfer->lane.length = traffic->bytes;
    transfer->detours = transfer->feed->detours;
    transfer->detours.message_bytes = (double)traffic->bytes;
    uint64_t flow_key = hash_mix(transfer->feed->route_key, (uint64_t)(traffic - run->job->traffic.items));
    struct wiring_request request = {.plan = &transfer->plan,
                                     .chips = transfer->chips,
                                     .flow_key = flow_key,
                                     .caller = flow_key,
                                     .priority = traffic->priority,
                                     .endpoint_count = 2};
    if (transfer->wiring)
        return wiring_renew(transfer->wiring, &request, run->error);
    transfer->wiring = wiring_create(run->arena, &run->view, &request, run->error);
    return transfer->wiring;
}

static void send_transfer(struct traffic_feed *feed, const struct traffic *traffic)
{
    struct run *run = feed->run;
    struct transfer *transfer = take_transfer(feed);
    if (!route_transfer(transfer, traffic)) {
        run_fail(run);
        return;
    }
    struct exchange *exchange =
        exchange_begin(transfer->wiring, (struct exchange_site){run->engine, &hooks, transfer,
                                                                .tally = &run->status.tallies[ACCOUNT_OTHER]});
    exchange_join(exchange, 0);
    exchange_join(exchange, 1);
}

static void send_unless_stalled(void *object, int64_t index)
{
    struct traffic_feed *feed = object;
    struct run *run = feed->run;
    const struct traffic *traffic = &run->job->traffic.items[index];
    int64_t free_ps = MAX(run_now(run), conditions_stall_ends_ps(run->conditions, run->actor_of_rank[traffic->from]));
    if (free_ps == run_now(run))
        send_transfer(feed, traffic);
    else if (free_ps != TIME_NEVER)
        engine_at(run->engine, free_ps, (struct event){send_unless_stalled, feed, index});
}

static void on_traffic_due(void *object, int64_t unused)
{
    (void)unused;
    struct traffic_feed *feed = object;
    struct run *run = feed->run;
    for (; feed->next < run->job->traffic.count && !run->failed; feed->next++) {
        const struct traffic *traffic = feed->by_start[feed->next];
        if (traffic->start_ps > run_now(run)) {
            prefetch(feed->by_start[MIN(feed->next + 2, run->job->traffic.count - 1)], sizeof *traffic);
            engine_at(run->engine, traffic->start_ps, (struct event){on_traffic_due, feed, 0});
            return;
        }
        send_unless_stalled(feed, traffic - run->job->traffic.items);
    }
}

static int by_start(const void *a, const void *b)
{
    const struct traffic *x = *(const struct traffic *const *)a, *y = *(const struct traffic *const *)b;
    return x->start_ps != y->start_ps ? (x->start_ps < y->start_ps ? -1 : 1) : (x > y) - (x < y);
}

static bool join_one_pair(const struct job *job)
{
    const struct traffic *first = job->traffic.items;
    VEC_EACH(other, &job->traffic)
        if (MIN(other->from, other->to) != MIN(first->from, first->to) ||
            MAX(other->from, other->to) != MAX(first->from, first->to))
            return false;
    return true;
}

static struct detours list_traffic(const struct run *run)
{
    const struct job *job = run->job;
    struct detours detours = {run->arena, .alone = true, .pair = join_one_pair(job)};
    if (!fabric_has_detours(run->system->fabric))
        return detours;
    VEC_EACH(rank, &job->ranks)
        detours.alone &= !rank->program;
    VEC_EACH(traffic, &job->traffic)
        detours_add(&detours, run->system->fabric, job->ranks.items[traffic->from].chip,
                    job->ranks.items[traffic->to].chip);
    return detours;
}

void traffic_start(struct run *run)
{
    int32_t count = run->job->traffic.count;
    struct traffic_feed *feed = NEW(run->arena, struct traffic_feed);
    *feed = (struct traffic_feed){.run = run, .by_start = NEW_ARRAY(run->arena, const struct traffic *, count)};
    feed->detours = list_traffic(run);
    feed->route_key = hash_text(run->options.seed, "traffic");
    bool in_order = true;
    for (int32_t i = 0; i < count; i++) {
        feed->by_start[i] = &run->job->traffic.items[i];
        in_order &= !i || feed->by_start[i - 1]->start_ps <= feed->by_start[i]->start_ps;
    }
    if (!in_order)
        qsort(feed->by_start, (size_t)count, sizeof *feed->by_start, by_start);
    run->unfinished += count;
    run->next_message_id = count;
    engine_at(run->engine, 0, (struct event){on_traffic_due, feed, 0});
}

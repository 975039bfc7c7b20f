/* The calculated lanes are brought up to date whenever one of their next messages could have arrived. So the lanes that
 * send real messages hear of every arrival in time. */
#include "models/runtime/shortcuts/rings/pacing.h"

#include "models/runtime/shortcuts/rings/ring.h"
#include "sim/network/fair/fair.h"

enum { NO_RUNNER = INT32_MAX };

/* A real message costs about as much as looking at so many runners, and lining a ring up as so many rounds of them. */
enum { MESSAGE_COST = 32, LINE_UP_ROUNDS = 4 };

struct rings {
    struct claims *claims;
    struct link_loads *loads; /* scratch */
    VEC(struct ring *) spare;
};

struct rings *rings_create(struct claims *claims, struct link_loads *loads)
{
    return arena_copy(claims->run->arena, &(struct rings){.claims = claims, .loads = loads}, 1, sizeof(struct rings));
}

/* When its next message may start; TIME_NEVER if that is not known yet. */
static inline int64_t ready_ps(const struct ring *ring, struct runner *runner)
{
    if (runner->mode == SENDING || leader_of(ring, runner)->sent < runner->sent)
        return TIME_NEVER;
    return MAX(runner->left_ps, ring->arrival_ps[runner->piece]);
}

static void pass_piece_on(int64_t *arrivals_ps, struct runner *runner, int64_t left_ps, int64_t arrival_ps)
{
    runner->left_ps = left_ps;
    arrivals_ps[runner->piece] = arrival_ps;
    runner->piece = runner->piece == runner->cycle_first ? runner->cycle_last : runner->piece - 1;
    runner->sent++;
}

/* Bytes are spread evenly between two charges, so those are at most a window of the meter apart. */
static void charge_from(const struct ring *ring, struct runner *runner, int64_t time_ps)
{
    const struct meter *meter = ring->exchange->site.engine->network->meter;
    lane_of(ring, runner)->uncharged_since_ps = time_ps;
    runner->charge_ps = meter->window_count ? time_add(time_ps, meter->window_ps) : TIME_NEVER;
}

/* Tells the lane of its calculated messages, which have left by then, as if they had all arrived. */
static void charge(const struct ring *ring, struct runner *runner, int64_t left_ps)
{
    const struct runner_lane *held = lane_of(ring, runner);
    struct lane_run *lane = held->lane;
    const struct exchange_site *site = &ring->exchange->site;
    struct ring_messages messages = {runner->sent - lane->left, runner->longer_sent,
                                     held->uncharged_since_ps + lane->wire->before_ps, left_ps};
    if (messages.count)
        ring_messages_charge(messages, ring->exchange->wiring, lane->wire, site->engine->network->meter, site->tally);
    site->tally->simulated += messages.count;
    lane->started = lane->left = runner->sent;
    lane->arrived += messages.count;
    runner->longer_sent = 0;
}

static void on_timer(void *object, int64_t argument);

/* The argument of a timer holds its runner, and then its ticket. */
static uint32_t set_timer(struct ring *ring, int32_t index, int64_t time_ps)
{
    ASSERT(time_ps >= now_of(ring));
    ring->tickets = ring->tickets % UINT32_MAX + 1;
    engine_at(ring->exchange->site.engine, time_ps,
              (struct event){on_timer, ring, (int64_t)pair_key(index, 0) | ring->tickets});
    return ring->tickets;
}

static bool timer_holds(const struct ring *ring, int64_t argument)
{
    int64_t index = argument >> 32;
    if (!ring->exchange || (index != NO_RUNNER && index >= ring->count))
        return false;
    return (uint32_t)argument == (index == NO_RUNNER ? ring->update_timer : ring->runners[index].timer);
}

bool rings_event_lapsed(const struct event *event)
{
    return event->handle == on_timer && !timer_holds(event->object, event->argument);
}

static void update_at(struct ring *ring, int64_t time_ps)
{
    if (time_ps != ring->update_ps)
        ring->update_timer = time_ps == TIME_NEVER ? 0 : set_timer(ring, NO_RUNNER, time_ps);
    ring->update_ps = time_ps;
}

static bool calculates_next(const struct ring *ring, const struct runner *runner)
{
    return runner->mode == CALCULATED && runner->sent < ring->last_message;
}

/* From when its next message is ready, the least time until that arrives or its last one is ready. */
static inline int64_t notice_ps(const struct runner *runner, int32_t to_come)
{
    int64_t busy_ps = runner->times.busy_ps[0];
    return MIN(busy_ps + runner->times.latency_ps, busy_ps * to_come);
}

/* Makes sure that its next message, which is ready at that time, is seen to by then. */
static inline void expect_at(struct ring *ring, struct runner *runner, int64_t time_ps)
{
    if (calculates_next(ring, runner))
        ring->known_until_ps =
            MIN(ring->known_until_ps, time_ps + notice_ps(runner, ring->last_message - runner->sent));
    else if (!runner->timer)
        runner->timer = set_timer(ring, (int32_t)(runner - ring->runners), time_ps);
}

static inline void expect(struct ring *ring, struct runner *runner)
{
    int64_t time_ps = ready_ps(ring, runner);
    if (time_ps != TIME_NEVER)
        expect_at(ring, runner, time_ps);
}

static void expect_soon(struct ring *ring, struct runner *runner)
{
    expect(ring, runner);
    update_at(ring, MIN(ring->update_ps, ring->known_until_ps));
}

/* What a pass over the runners needs of their ring, kept apart so that it can stay in registers. */
struct pass {
    int64_t *arrival_ps;
    int64_t now_ps, known_until_ps;
    int32_t last_message;
    int64_t calculated;
};

static inline struct pass pass_begin(const struct ring *ring)
{
    return (struct pass){ring->arrival_ps, now_of(ring), TIME_NEVER, ring->last_message, 0};
}

/* Works out its messages that were ready before now, of those that its leader has brought, and may expect the next. */
static inline __attribute__((always_inline)) void calculate(struct ring *ring, struct pass *pass, struct runner *runner,
                                                            int32_t brought, bool expects)
{
    while (runner->sent <= brought && runner->mode != SENDING) {
        int64_t from_ps = MAX(runner->left_ps, pass->arrival_ps[runner->piece]);
        int32_t to_come = pass->last_message - runner->sent;
        if (__builtin_expect(runner->mode != CALCULATED || to_come <= 0, 0)) {
            if (expects)
                expect_at(ring, runner, from_ps);
            return;
        }
        if (from_ps >= pass->now_ps) {
            pass->known_until_ps = MIN(pass->known_until_ps, from_ps + notice_ps(runner, to_come));
            return;
        }
        if (__builtin_expect(from_ps >= runner->charge_ps, 0)) {
            charge(ring, runner, runner->left_ps);
            charge_from(ring, runner, from_ps);
        }
        int64_t left_ps = from_ps + runner->times.busy_ps[0];
        if (runner->times.longer && ring_lane_step(&runner->times)) {
            left_ps = from_ps + runner->times.busy_ps[1];
            runner->longer_sent++;
        }
        pass_piece_on(pass->arrival_ps, runner, left_ps, left_ps + runner->times.latency_ps);
        pass->calculated++;
    }
}

/* Round each cycle once, and then for as long as a leader has brought more. Returns when one must be seen to again. */
static inline __attribute__((always_inline)) int64_t calculate_all(struct ring *ring, bool expects)
{
    struct pass pass = pass_begin(ring);
    for (struct runner *first = ring->runners, *last; first < ring->runners + ring->count; first = last + 1) {
        last = &ring->runners[first->cycle_last];
        int32_t brought = last->sent;
        for (struct runner *runner = first; runner <= last; brought = runner++->sent)
            calculate(ring, &pass, runner, brought, expects);
        for (struct runner *runner = first;; brought = runner->sent, runner = runner == last ? first : runner + 1) {
            int32_t before = runner->sent;
            calculate(ring, &pass, runner, brought, expects);
            if (runner->sent == before)
                break;
        }
    }
    ring->calculated += pass.calculated;
    return pass.known_until_ps;
}

/* While all are calculated, nobody needs to hear of them until a last message may be ready. */
static int64_t quiet_until_ps(struct ring *ring)
{
    if (!calculates_next(ring, &ring->runners[ring->uncalculated]))
        return 0;
    int64_t until_ps = TIME_NEVER;
    for (const struct runner *runner = ring->runners; runner < ring->runners + ring->count; runner++) {
        if (!calculates_next(ring, runner)) {
            ring->uncalculated = (int32_t)(runner - ring->runners);
            return 0;
        }
        int64_t busy_ps = time_times(runner->times.busy_ps[0], ring->last_message - runner->sent);
        until_ps = MIN(until_ps, time_add(runner->left_ps, busy_ps));
    }
    return until_ps;
}

static void bring_up_to_date(struct ring *ring)
{
    ring->known_until_ps = calculate_all(ring, true);
}

/* Now, and next when that is needed. */
static void keep_up_to_date(struct ring *ring)
{
    bring_up_to_date(ring);
    int64_t quiet_ps = quiet_until_ps(ring);
    update_at(ring, MAX(ring->known_until_ps, quiet_ps));
}

static bool claim_links(struct ring *ring, const struct runner_lane *held)
{
    struct claims *claims = ring->rings->claims;
    const struct path *path = &held->lane->wire->paths->path;
    for (int32_t i = 0; i < path->contended_count; i++) {
        if (!claims_take_among_own(claims, &ring->holder, path->hops[i].link, ring->exchange))
            return false;
        claims->links[path->hops[i].link].endpoint = held->first_hop + i;
    }
    return true;
}

/* Messages arrive in order, so one that met a queue may still hold up the next. */
static bool start_calculating(struct ring *ring, struct runner *runner)
{
    struct runner_lane *held = lane_of(ring, runner);
    const struct ring_lane *times = &runner->times;
    if (times->busy_ps[0] == TIME_NEVER || runner->sent == ring->last_message ||
        held->lane->arrival_ps > now_of(ring) + times->busy_ps[0] + times->latency_ps ||
        !(ring->alone || claim_links(ring, held)))
        return false;
    ring_lane_seek(&runner->times, held->lane->wire, runner->sent);
    runner->mode = CALCULATED;
    charge_from(ring, runner, now_of(ring));
    return true;
}

static void stop_calculating(struct ring *ring, struct runner *runner, int64_t left_ps)
{
    charge(ring, runner, left_ps);
    runner->mode = WAITING;
}

static struct lane_run *start_sending(struct ring *ring, struct runner *runner)
{
    runner->mode = SENDING;
    runner->timer = 0;
    ring->unfinished -= runner->sent == ring->last_message;
    return lane_of(ring, runner)->lane;
}

static void send(struct ring *ring, struct runner *runner, int64_t time_ps)
{
    if (exchange_send_next(start_sending(ring, runner), time_ps))
        fair_keep_lone_rate(ring->exchange->site.engine->network);
}

static void note_arrival(const struct ring *ring, int64_t arrival_ps)
{
    struct tally *tally = ring->exchange->site.tally;
    tally->last_arrival_ps = MAX(tally->last_arrival_ps, arrival_ps);
}

/* A runner that is up to date makes its message under way, if it has one, a real one. */
static void turn_to_messages(struct ring *ring, struct runner *runner)
{
    if (runner->left_ps <= now_of(ring)) {
        stop_calculating(ring, runner, runner->left_ps);
        return;
    }
    runner->piece = piece_of(ring, runner, --runner->sent);
    ring_lane_seek(&runner->times, lane_of(ring, runner)->lane->wire, runner->sent);
    bool longer = ring_lane_step(&runner->times);
    int64_t from_ps = runner->left_ps - runner->times.busy_ps[longer];
    runner->longer_sent -= longer;
    stop_calculating(ring, runner, from_ps);
    send(ring, runner, from_ps);
    if (ready_ps(ring, follower_of(ring, runner)) == TIME_NEVER)
        follower_of(ring, runner)->timer = 0;
}

static void calculate_one(struct ring *ring, struct runner *runner)
{
    struct pass pass = pass_begin(ring);
    calculate(ring, &pass, runner, leader_of(ring, runner)->sent, false);
    ring->calculated += pass.calculated;
}

static void lane_gives_way(struct ring *ring, struct runner *runner)
{
    if (now_of(ring) > ring->known_until_ps)
        bring_up_to_date(ring);
    else
        calculate_one(ring, runner);
    turn_to_messages(ring, runner);
    expect_soon(ring, runner);
}

static void give_up_link(struct holder *holder, int32_t link, const struct pacer *pacer)
{
    struct ring *ring = (struct ring *)holder;
    if (pacer == &ring->pacer)
        return;
    struct claim *claim = &ring->rings->claims->links[link];
    claim->until_ps = 0;
    int32_t first = claim->endpoint, hop = first;
    do {
        struct runner *runner = &ring->runners[ring->hops.items[hop].runner];
        if (runner->mode == CALCULATED)
            lane_gives_way(ring, runner);
        hop = ring->hops.items[hop].next;
    } while (hop != first);
}

static void turn_all_to_messages(struct ring *ring)
{
    calculate_all(ring, false);
    for (struct runner *runner = ring->runners; runner < ring->runners + ring->count; runner++)
        if (runner->mode == CALCULATED)
            turn_to_messages(ring, runner);
}

static void retire(struct ring *ring)
{
    if (ring->holder.place)
        claims_release(ring->rings->claims, &ring->holder);
    ring->exchange->pacer = NULL;
    ring->exchange = NULL;
    VEC_PUSH(ring->rings->claims->run->arena, &ring->rings->spare, ring);
}

static void ring_gives_way(struct holder *holder);

/* Lanes that move one by one, as when members join far apart, are cheaper as messages. */
static void update(struct ring *ring)
{
    ring->update_ps = TIME_NEVER;
    if (++ring->updates > MESSAGE_COST * (LINE_UP_ROUNDS + ring->calculated / ring->count)) {
        struct exchange *exchange = ring->exchange;
        ring_gives_way(&ring->holder);
        exchange->next_offer = INT32_MAX;
        return;
    }
    keep_up_to_date(ring);
}

static void on_timer(void *object, int64_t argument)
{
    struct ring *ring = object;
    if (!timer_holds(ring, argument))
        return;
    if (argument >> 32 == NO_RUNNER) {
        update(ring);
        return;
    }
    struct runner *runner = &ring->runners[argument >> 32];
    runner->timer = 0;
    if (runner->mode == CALCULATED)
        stop_calculating(ring, runner, runner->left_ps);
    if (start_calculating(ring, runner)) {
        expect_soon(ring, runner);
        return;
    }
    note_arrival(ring, ring->arrival_ps[runner->piece]);
    struct lane_run *lane = start_sending(ring, runner);
    if (!ring->unfinished)
        retire(ring);
    exchange_send_after(lane, 0);
}

/* Whether it is sure to send its next message as a real one, at a time that nothing can change. That needs no timer. */
static bool will_send(const struct ring *ring, struct runner *runner, int64_t time_ps)
{
    bool is_final = time_ps <= now_of(ring) || (time_ps != TIME_NEVER && leader_of(ring, runner)->mode != CALCULATED);
    if (!is_final || runner->mode != WAITING || runner->timer || runner->sent == ring->last_message || ring->alone)
        return false;
    const struct path *path = &lane_of(ring, runner)->lane->wire->paths->path;
    for (const struct hop *hop = path->hops; hop < path->hops + path->contended_count; hop++) {
        int32_t flows = engine_flow_count(ring->exchange->site.engine, hop->link);
        if (flows >= ring->most_on_a_link || (flows && exchange_shares_link(ring->exchange, hop->link)))
            return true;
    }
    return false;
}

static void send_or_expect(struct ring *ring, struct runner *runner)
{
    int64_t time_ps = ready_ps(ring, runner);
    if (will_send(ring, runner, time_ps)) {
        note_arrival(ring, ring->arrival_ps[runner->piece]);
        exchange_send_after(start_sending(ring, runner), time_ps - now_of(ring));
    } else if (time_ps != TIME_NEVER) {
        expect_at(ring, runner, time_ps);
    }
}

static void on_message_left(struct pacer *pacer, struct lane_run *lane)
{
    struct ring *ring = (struct ring *)((char *)pacer - offsetof(struct ring, pacer));
    struct runner *runner = &ring->runners[ring->lanes[lane - ring->exchange->lanes].runner_of_wire];
    pass_piece_on(ring->arrival_ps, runner, now_of(ring), lane->arrival_ps);
    runner->mode = WAITING;
    send_or_expect(ring, follower_of(ring, runner));
    send_or_expect(ring, runner);
    update_at(ring, MIN(ring->update_ps, ring->known_until_ps));
}

/* Of the runner's messages that its follower has not passed on, those that are on their way get their events, unless
 * they had left before it was paced. */
static void restore_arrivals(const struct ring *ring, struct runner *runner)
{
    struct runner *follower = follower_of(ring, runner);
    struct lane_run *lane = lane_of(ring, runner)->lane;
    for (int32_t message = MAX(follower->sent - (follower->mode != SENDING), 0); message < runner->sent; message++) {
        int32_t piece = piece_of(ring, runner, message);
        if (ring->lanes[piece].real_arrival == message + 1)
            continue;
        if (ring->arrival_ps[piece] > now_of(ring))
            exchange_arrive_later(lane, ring->arrival_ps[piece]);
        else
            note_arrival(ring, ring->arrival_ps[piece]);
    }
}

static void ring_gives_way(struct holder *holder)
{
    struct ring *ring = (struct ring *)holder;
    turn_all_to_messages(ring);
    for (struct runner *runner = ring->runners; runner < ring->runners + ring->count; runner++)
        restore_arrivals(ring, runner);
    for (struct runner *runner = ring->runners; runner < ring->runners + ring->count; runner++)
        if (ready_ps(ring, runner) <= now_of(ring))
            send(ring, runner, now_of(ring));
        else if (runner->mode == WAITING)
            lane_of(ring, runner)->lane->busy = false;
    if (ring->calculated > (int64_t)LINE_UP_ROUNDS * ring->count)
        ring->exchange->next_offer = 1;
    retire(ring);
}

void ring_give_way(struct exchange *exchange)
{
    ring_gives_way(&((struct ring *)((char *)exchange->pacer - offsetof(struct ring, pacer)))->holder);
}

void rings_pace(struct rings *rings, struct exchange *exchange, bool alone)
{
    struct arena *arena = rings->claims->run->arena;
    if (!rings->spare.count)
        VEC_PUSH(arena, &rings->spare, NEW(arena, struct ring));
    struct ring *ring = rings->spare.items[rings->spare.count - 1];
    if (!ring_line_up(arena, ring, exchange, rings->loads))
        return;
    rings->spare.count--;
    ring->holder = (struct holder){.yields = true, .give_way = ring_gives_way, .give_up_link = give_up_link};
    ring->pacer.message_left = on_message_left;
    ring->rings = rings;
    ring->alone = alone;
    if (!alone)
        claims_enrol(rings->claims, &ring->holder);
    exchange->pacer = &ring->pacer;
    keep_up_to_date(ring);
}

/* One execution of a wiring: the messages of a collective, a send or a piece of traffic, moving through an engine. */
#pragma once

#include "models/runtime/messages/wiring.h"
#include "sim/engine.h"

struct tally {
    int64_t messages, bytes; /* that the simulated ones stand for, counted as they start */
    int64_t simulated;
    int64_t last_arrival_ps;
};

/* A byte count stops at the top of its range. */
static inline int64_t count_add_product(int64_t count, int64_t times, int64_t amount)
{
    int64_t product, sum;
    bool overflows = __builtin_mul_overflow(times, amount, &product) || __builtin_add_overflow(count, product, &sum);
    return overflows ? INT64_MAX : sum;
}

/* Adds a part that ran that much later than its times say. `simulated` is left as it is. */
static inline void tally_add(struct tally *total, const struct tally *part, int64_t later_ps)
{
    total->messages += part->messages;
    total->bytes = count_add_product(total->bytes, 1, part->bytes);
    total->last_arrival_ps = MAX(total->last_arrival_ps, part->last_arrival_ps + later_ps);
}

/* A message in a network with queues, from its start until it and those before it have left their last links. */
struct in_flight {
    struct message message; /* first, so that a message is its in_flight */
    struct lane_run *lane;
    struct in_flight *next;
    int32_t flows;
    int64_t bytes, start_ps, arrival_ps, queueing_ps, message_id;
    struct holdup holdup; /* the worst of its flows' */
};

struct lane_run {
    struct exchange *exchange;
    const struct wire *wire;
    int32_t blockers;
    int32_t started, left, arrived; /* messages */
    int32_t flows;                  /* of the message under way */
    bool busy;                      /* with a message, or with the overhead before one */
    bool complete;
    int64_t bytes, start_ps, arrival_ps; /* of the latest message */
    int64_t message_id;                  /* the owner's to use */
    int64_t queueing_ps;                 /* that the latest message met */
    struct in_flight *oldest, *newest;
};

/* Of its latest message; TIME_NEVER if that is not known yet. */
static inline int64_t lane_arrival_ps(const struct lane_run *lane)
{
    return lane->flows || lane->oldest ? TIME_NEVER : lane->arrival_ps;
}

struct endpoint_run {
    struct exchange *exchange;
    bool joined;
    bool withdrawn; /* it will not join after all */
    int32_t owed;   /* its own joining, and its wires that are not done with it */
};

/* Starts the messages of an exchange in its place, but for each lane's first. */
struct pacer {
    /* A message has left that is not its lane's last. It counts as arrived, and the lane stays `busy`. */
    void (*message_left)(struct pacer *pacer, struct lane_run *lane);
};

struct task;

struct exchange_hooks {
    void (*endpoint_done)(void *owner, int32_t endpoint);
    void (*finished)(void *owner); /* the exchange has been given back by then */
    /* The rest may be null. */
    void (*flow_starting)(void *owner, const struct path *path, const struct pacer *pacer);
    void (*message_started)(void *owner, struct lane_run *lane);    /* only with the one above */
    void (*message_left)(void *owner, const struct lane_run *lane); /* once its arrival is known */
    void (*message_arrived)(void *owner, const struct lane_run *lane);
    void (*held_up)(void *owner, const struct wire *wire, const struct holdup *holdup);
    void (*offer)(void *owner, struct exchange *exchange); /* now and then, a chance to set its `pacer` */
    /* For hints: where the owner keeps the task that ends with the endpoint, if there is one. */
    struct task *const *(*task_at)(const void *owner, int32_t endpoint);
};

/* Where an exchange runs, and for whom. It may be changed while the exchange is under way, to move it. */
struct exchange_site {
    struct engine *engine;
    const struct exchange_hooks *hooks;
    void *owner;
    struct tally *tally;
    int64_t sequence; /* of its call, among those of its communicator */
};

struct exchange {
    struct exchange_site site;
    struct wiring *wiring;
    struct lane_run *lanes; /* by wire */
    struct endpoint_run *endpoints;
    int32_t open;       /* endpoints and lanes that are not done */
    int32_t next_offer; /* when a lane has sent this many messages */
    struct pacer *pacer;
    struct exchange *next_spare;
};

/* Whether the link has a flow of another exchange. */
bool exchange_shares_link(const struct exchange *exchange, int32_t link);

struct exchange *exchange_begin(struct wiring *wiring, struct exchange_site site);

/* For a wiring of one message between two endpoints, which both started then. Its links must be idle; see
 * exchange_send_next. */
struct exchange *exchange_resume_one(struct wiring *wiring, struct exchange_site site, int64_t start_ps);

/* A hint that a small wiring is about to be used. */
void exchange_fetch_ahead(const struct wiring *wiring);

/* For a network whose flows are all exchanges'. */
void exchange_fetch_owners(const struct flow *const *flows, int32_t count);

/* For making a copy: an exchange in which nothing has started, and then its counts from the lanes and `joined`. */
struct exchange *exchange_create(struct wiring *wiring, struct exchange_site site);
void exchange_recount(struct exchange *exchange);

/* An exchange in which everything has happened, for a wiring whose lanes each send a message between two endpoints. */
struct exchange *exchange_create_finished(struct wiring *wiring, struct exchange_site site);

/* Counts one less in `open`, and at none finishes the exchange. */
void exchange_close_one(struct exchange *exchange);

/* The endpoint's member starts its call, now or at a time to come, and joins after the plan's launch time. Until the
 * end of the instant in which it starts, it may be withdrawn. */
void exchange_join_at(struct exchange *exchange, int32_t endpoint, int64_t start_ps);
/* The same, now and for good. No hook that reports an end is called from within. */
void exchange_join(struct exchange *exchange, int32_t endpoint);

/* For a shortcut: the next message of a busy lane was ready at that time. Returns whether its flow has been started in
 * the past. Then nothing must have slowed it since, and it must not have left yet. */
bool exchange_send_next(struct lane_run *lane, int64_t ready_ps);
/* For a pacer: it is ready after that wait. With none, it may start from within. */
void exchange_send_after(struct lane_run *lane, int64_t wait_ps);
/* For a pacer: a message that it has counted as arrived is still on its way. */
void exchange_arrive_later(struct lane_run *lane, int64_t arrival_ps);

/* Sends what is left of one of its flows by the lane's present route. */
void exchange_reroute_flow(struct flow *flow);

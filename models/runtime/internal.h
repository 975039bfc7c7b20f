/* The state of a run, shared by the files of the runtime and by no one else. */
#pragma once

#include "models/runtime/messages/exchange.h"
#include "models/runtime/state.h"
#include "sim/prefetch.h"

/* What is left of a compute, in time at full speed. */
struct work {
    int64_t left_ps, as_of_ps;
};

/* An operation that has been issued. */
struct task {
    _Alignas(CACHE_LINE) const struct op *op;
    struct actor *actor;
    struct task *next;  /* on its stream, or among a batch's parts */
    struct task *tail;  /* of its stream, while it is the head */
    struct task *batch; /* that it is part of */
    int64_t serial, issued_ps;
    int64_t started_ps; /* TIME_NEVER while it is queued */
    int64_t matched_ps; /* when the last peer started its call; TIME_NEVER until then */
    int64_t ticket;     /* of the event that will end it; an event with another is stale */
    int32_t record;     /* in the actor's timeline, or -1 */
    bool ended;         /* a part stays with its batch */
    union {
        struct {
            struct work work, earlier_work; /* the second is from before the latest change of speed */
        };
        struct {
            struct match *match; /* null while a shortcut holds a send or receive... */
            struct pair *pair;   /* ...for which these two are its own */
            struct task *next_in_line;
            int32_t endpoint;
        };
        struct {
            struct task *parts;
            int32_t open_parts;
        };
        int64_t awaited_count; /* how many operations of its stream a wait needs ended */
    };
};

struct stream {
    _Alignas(CACHE_LINE / 2) struct task *head;
    struct post *post; /* a shortcut's, for the latest operation that was posted here; or null */
    int64_t issued, ended;
};

static inline void stream_append(struct stream *stream, struct task *task)
{
    *(stream->head ? &stream->head->tail->next : &stream->head) = task;
    stream->head->tail = task;
}

/* Whether its one open operation is a shortcut's, and has no task. */
static inline bool stream_is_posted(const struct stream *stream)
{
    return stream->ended < stream->issued && !stream->head;
}

/* Where a rank sits in a communicator. */
struct place {
    struct comm *comm;
    int32_t endpoint;
    struct pair *pair; /* a shortcut's copy of the communicator's */
};

enum { SENDER, RECEIVER }; /* the endpoints of a pair */

/* An entry in a small hash table of the pairs that a rank has used. Once that is full, a new one replaces an old. */
struct recent_pair {
    uint64_t key;
    struct place place;
};

enum { RECENT_PAIRS = 8 };

enum { NOT_WAITING = ALL_STREAMS - 1 };

/* A rank that is simulated; it may stand for several. Members are in order of how often they are read: a pipeline
 * stage's turn needs only three cache lines, which end with the first accounts of `result`. */
struct actor {
    _Alignas(CACHE_LINE) struct run *run;
    struct task *holding;       /* the operation that the host is in */
    VEC(struct stream) streams; /* aligned, so only actor.c can add one */
    int64_t last_ps, issued;
    int32_t awaited; /* by the wait that the host is in, or NOT_WAITING; a wait for a post has no task to hold */
    int32_t open_tasks, waits_on_streams;
    bool finished, stalled, down;
    bool is_ahead; /* of the clock, under its `lease` */

    struct cursor cursor;
    struct lease *lease; /* a shortcut's: its latest, or null */
    union {
        int64_t lease_deadline_ps; /* no watchdog of the operations ahead of the clock fires sooner */
        int64_t wait_issued_ps;    /* of a wait for a post */
    };
    int32_t lease_endpoint;
    uint32_t async_streams; /* a bit, modulo 32, for each that has had an async operation */
    double speed;           /* the product of `fault_speed` and `clock`, with the cost of overlap */
    int32_t contending, computing;
    struct rank_result result;
    int64_t tie_ps, tie_matched_ps; /* under a wait for all: the latest end, and the latest match of what ended then */
    struct place *places;           /* by slot, found on first use */
    struct shift *shift;            /* a shortcut's: its latest, or null */
    const struct op *creating;      /* the call whose communicator the host waits for */
    _Alignas(CACHE_LINE) struct recent_pair recent_pairs[RECENT_PAIRS];

    int32_t rank;
    const struct rank *spec;
    double fault_speed, clock;
    double earlier_speed; /* before the instant in which it last changed under a compute */
    int64_t speed_changed_ps, computing_since_ps, down_ps;
};

/* Those whose calls match: a group, or one sender and one receiver in it. */
struct comm_id {
    int32_t group;
    int32_t from, to; /* members; -1 for the whole group */
    bool apart;       /* the pair has a communicator of its own */
};

/* What every call reads comes last, beside `calls_made`. */
struct comm {
    struct comm_id id;
    const int32_t *chips;              /* by member; null until it has a plan */
    const int32_t *endpoint_of_member; /* null if each member is an endpoint */
    struct map wirings;                /* by a call's address and by its hash */
    struct wiring *latest_routed[2];   /* by the call's `combine`; those of like calls are copies of it */
    struct lease *lease;               /* a shortcut's own... */
    struct pair *pair;                 /* ...and another's */

    struct run *run;
    int32_t member_count, endpoint_count;
    int64_t timeout_ps;          /* TIME_NEVER for none */
    VEC(struct match *) matches; /* those from `first_open` on have not all finished */
    int32_t first_open;
    bool lease_is_active;   /* some of its members may be ahead of the clock */
    int64_t first_sequence; /* of matches[0] */
    int64_t buffered_bytes;
    const struct call *recent_call;
    struct wiring *recent_wiring; /* of that call */
    struct match *spare_matches;
    int64_t *calls_made; /* by endpoint */
};

/* The calls, one from each endpoint of a communicator, that share a sequence number. */
struct match {
    struct comm *comm;
    struct match *next_spare;
    const struct op *op; /* the first to be issued */
    const struct op *send, *recv;
    int64_t sequence;
    struct task **tasks; /* by endpoint: null before it is issued and after it has ended */
    int64_t *start_ps;   /* by endpoint: TIME_NEVER until it starts */
    int32_t started;
    int64_t last_start_ps, disagreed_ps, buffered_bytes;
    bool disagrees, finished;
    struct wiring *wiring;
    struct exchange *exchange;    /* null while a shortcut has taken it over */
    struct deferral *deferral;    /* that shortcut's own... */
    struct split *split;          /* ...with what it becomes if it is intruded on... */
    struct chained_call *chained; /* ...or another's, only while it has the match */
    void *observed;
};

/* What a cosimulator asks of a chip. */
struct request {
    int32_t chip;
    double clock;
    bool down;
};

typedef VEC(struct request) request_vec;

/* How far a run has come. */
struct run_status {
    int64_t tickets;
    int64_t watchdog_ps; /* no watchdog fires before this */
    int64_t cosimulator_ps;
    int64_t skipped_ps, skipped_ops, skipped_work; /* in periods that repeat earlier ones; see run_work */
    struct tally tallies[ACCOUNT_COUNT];
    const char *first_algorithm;
    bool stopped;
    enum stop stop;
    int64_t stop_ps;
    int32_t stop_rank, stop_link;
    const struct op *stop_op;
};

/* Both sums wrap round. */
struct send_sums {
    uint64_t count, issued_ps;
};

struct run {
    struct arena *arena, *parent;
    const struct system *system;
    const struct job *job;
    struct run_options options;
    struct error *error;
    struct link_view view;
    struct engine *engine;
    struct conditions *conditions;

    const struct shortcut_hooks *shortcuts; /* null if every message of every rank is simulated */
    struct shortcuts *shortcut_state;
    int64_t review_ps;                   /* the shortcuts hold until then */
    const int32_t *first_rank_like;      /* by rank: the one that is simulated for it; null if that is each itself */
    const struct block *const *openings; /* by rank: the part of its program for which that holds; null for all of it */
    const struct actor *probe;           /* the shortcuts hear each time that it has gone on; may be null */
    bool opening_ended;                  /* a rank waits there for the shortcuts' review */

    VEC(struct actor) actors;
    struct actor **actor_of_rank;
    int32_t *rank_of_chip; /* -1 for a spare */
    struct map comms, rendezvous;
    struct map early_plans; /* see comm_plan_early */
    VEC(struct task *) spare_tasks;
    int64_t open_tasks, match_endpoints, issued, next_message_id;
    struct send_sums sends; /* for the shortcuts, which look for a period in them */
    double total_ops;
    int64_t unfinished; /* actors and pieces of traffic */
    int64_t shortest_timeout_ps;
    uint64_t jitter_key;
    bool watching, recording;
    request_vec requests; /* in the parent arena, as they may outlive the run */

    struct run_status status;
    bool failed;
    VEC(struct crossing) crossings;
    struct map holdups;
    holdup_vec holdup_records;
    struct run_result result; /* as it was at the first stop */
};

static inline int64_t run_now(const struct run *run)
{
    return run->engine->now_ps;
}

/* The operations and messages that it has simulated. */
static inline int64_t run_work(const struct run *run)
{
    int64_t work = run->issued - run->status.skipped_ops;
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        work += run->status.tallies[account].simulated;
    return work;
}

/* The run ends when the instant does. The first reason stands. */
static inline void run_stop(struct run *run, enum stop stop)
{
    if (!run->status.stopped)
        run->status.stop = stop;
    run->status.stopped = true;
}

/* Ends the run with the error that was just set. */
static inline void run_fail(struct run *run)
{
    run->status.stopped = run->failed = true;
}

/* Before a flow starts on the run's own engine: whatever shortcut holds its links gives them up. `pacer` is its
 * exchange's, or null. */
void run_make_way(struct run *run, const struct path *path, const struct pacer *pacer);

static inline bool op_communicates(const struct op *op)
{
    return op->kind == OP_COLLECTIVE || op->kind == OP_SEND || op->kind == OP_RECV;
}

static inline int32_t actor_group(const struct actor *actor, const struct op *op)
{
    return actor->spec->memberships.items[op->slot].group;
}

static inline int64_t group_timeout_ps(const struct job *job, int32_t group)
{
    return job->groups.items[group].timeout_ps > 0 ? job->groups.items[group].timeout_ps : TIME_NEVER;
}

/* setup.c */
/* A run at time 0 that owns a child of `parent`, with its ranks and traffic set going. Null on error. */
struct run *run_start(struct arena *parent, const struct system *system, const struct job *job,
                      const struct run_options *options, struct shortcuts *shortcut_state, struct error *error);
/* A copy of `model` in a new arena, with idle ranks, an empty engine and no fault in force. Null on error. */
struct run *run_build(const struct run *model);

/* cosimulator.c */
void requests_grant(struct run *run);

/* holdups.c */

void run_note_holdup(struct run *run, struct holdup_record record);

/* lazy.c */
/* True if the operation can be issued. Otherwise the actor is left `creating`, and is woken when it can. */
bool lazy_connect(struct actor *actor, const struct op *op);
/* Whether a send or receive uses a communicator of its own pair, rather than its group's. */
bool lazy_pair_is_apart(const struct actor *actor, const struct op *op, bool batched);

/* progress.c */
/* Calls the run's on_progress, which may cancel it. `aside` is the share done of a collective in a sandbox, or 0. */
void run_report_progress(struct run *run, double aside);

/* traffic.c */
void traffic_start(struct run *run);
/* The record of the latest message of any lane that is under way, whether traffic or a call's. */
struct message_record message_of_lane(const struct lane_run *lane);

/* result.c */
/* Fills `run->result`, which shares nothing that run_resume would change, and ends the recording. */
void result_collect(struct run *run);

/* Runs a job on a system, message by message or by exact shortcuts. */
#pragma once

#include "base/error.h"
#include "models/collective/plan.h"
#include "models/runtime/job.h"
#include "sim/meter.h"

struct run;

enum disturbance_kind {
    DISTURB_CHIP_SPEED,  /* compute runs at `factor` of its speed */
    DISTURB_STALL,       /* the host issues nothing; what it has issued goes on */
    DISTURB_CHIP_DOWN,   /* no host, no compute, and nothing moves on its links */
    DISTURB_LINK_SPEED,  /* both directions keep `factor` of their bandwidth; 0 is down */
    DISTURB_PAUSE_STORM, /* the far end of this one direction pauses it without end */
};

/* A fault as the runtime feels it. Those that overlap multiply. */
struct disturbance {
    enum disturbance_kind kind;
    int32_t target; /* a chip or a link */
    double factor;
    int64_t from_ps, until_ps; /* until TIME_NEVER if it stays */
};

/* A model that runs beside the job and may act on it, such as cooling. It never keeps a finished job alive. */
struct cosimulator {
    void *context;
    /* Called at time 0, and then at each time that it returns (later than now, or TIME_NEVER). A run may start over,
     * so time 0 resets the cosimulator. */
    int64_t (*wake)(void *context, struct run *run, int64_t now_ps);
    /* Whether it is about to act on a job that is stuck, so that time must go on. May be null. */
    bool (*will_act)(void *context);
    bool reads_links; /* it calls run_link_flows or run_link_load, so every message must be simulated */
};

struct message_record {
    int64_t id;
    int32_t from, to; /* ranks, or -1 - node for a switch */
    int64_t bytes;
    int64_t start_ps, end_ps; /* TIME_NEVER if it never arrived */
};

/* Sees a collective's or a send's data move. `state` is the observer's own, one for each matched call. */
struct data_observer {
    void *context;
    /* Once for each member as it starts the call; `*state` is null the first time. */
    void (*joined)(void *context, void **state, const struct plan *plan, int32_t group, int32_t member,
                   const struct op *op);
    void (*sent)(void *state, int32_t lane, int32_t k);
    void (*arrived)(void *state, int32_t lane, int32_t k);
    void (*done)(void *state, int32_t member, int32_t rank, int64_t now_ps);
};

/* Zeroes mean: library `ideal`, shortcuts on, no faults, and nothing recorded but the totals. */
struct run_options {
    const struct library *library;
    uint64_t seed;
    bool no_shortcuts;
    bool lazy;                 /* a group's first call creates its communicator, and blocks the host unwatched */
    int64_t send_buffer_bytes; /* sends to one peer end without their receives while they fit in this */
    int64_t retry_budget_ps;   /* how long a message waits at a link that is down before a crash; 0 is for ever */
    bool reroute;              /* messages go round a link that is down... */
    int64_t reroute_after_ps;  /* ...once it has been down this long */
    const struct disturbance *disturbances;
    int32_t disturbance_count;
    const struct cosimulator *cosimulator;
    const struct data_observer *observer; /* turns shortcuts off */

    bool record_timeline; /* operations, and link use by window */
    void *context;        /* for the two callbacks */
    /* Turns shortcuts off. Called once for each message, in no set order. */
    void (*on_message)(void *context, const struct message_record *message);
    /* Called many times a second; `done` is the share of operations issued. False cancels the run, with an error. */
    bool (*on_progress)(void *context, int64_t now_ps, double done);
};

enum stop {
    STOP_COMPLETED,
    STOP_TIMEOUT, /* a watchdog fired */
    STOP_STUCK,   /* nothing can move, and no watchdog will fire */
    STOP_CRASH,   /* at an OP_CRASH, or by run_abort */
    STOP_GAVE_UP, /* a message outwaited the retry budget */
};

struct op_record {
    const struct op *op;
    int64_t start_ps, end_ps; /* from reaching the head of its stream, or its issue if it never did; TIME_NEVER if it
                                 never ended */
};

/* What one rank did, or each of several that were folded. */
struct rank_result {
    int64_t compute_ps;                /* on any stream */
    int64_t blocked_ps[ACCOUNT_COUNT]; /* the host's time, by the account of the operation that held it */
    int64_t idle_ps[ACCOUNT_COUNT];    /* the part of that before the last peer had started its call */
    VEC(struct op_record) ops;         /* in order of issue; a batch is recorded as its parts */
    int64_t end_ps;                    /* of its program, and of the traffic that it sent */
    int64_vec marks_ps;                /* when it passed each OP_MARK */
};

/* The time that its calls held it beyond its compute, but for waiting for peers to start theirs. */
int64_t rank_communication_ps(const struct rank_result *rank);

/* What back-pressure from one full link cost the messages between two ranks. */
struct holdup_record {
    int32_t group, from, to; /* the group is -1 for traffic, and a rank is -1 for a switch */
    int32_t root;            /* that link */
    bool crosses;            /* they use it, and are not just in the way */
    int64_t messages, lost_ps, worst_ps;
};

typedef VEC(const struct holdup_record *) holdup_vec;

struct run_result {
    enum stop stop;
    int64_t time_ps;
    int64_t messages, simulated_messages;    /* those that the run stands for, and those really moved */
    int32_t simulated_ranks;                 /* fewer than the job has if they were folded */
    int64_t skipped_ps;                      /* of its time, in periods that repeat earlier ones */
    int64_t bytes_by_account[ACCOUNT_COUNT]; /* sent by all ranks */
    int64_vec marks_ps;                      /* when the last rank passed its first OP_MARK, its second, ... */
    const char *first_algorithm;             /* the name of the first collective's plan, or null */
    struct rank_result **ranks;              /* by rank; folded ranks share one */
    const struct meter *meter;               /* its links are classes... */
    const int32_t *meter_link;               /* ...and this gives each fabric link's; the bytes are those of one link */
    bool spread_evenly;                      /* the meter's windows may hold reused collectives, at their mean rates */
    holdup_vec holdups;                      /* only with a timeline, under a lossless transport */
};

/* Runs the job until it stops. The run and its result live in the arena. Null on error. */
struct run *run_job(struct arena *arena, const struct system *system, const struct job *job,
                    const struct run_options *options, struct error *error);
const struct run_result *run_result(const struct run *run);

/* After a timeout: goes on with no watchdog until the job stops again, to learn what would have happened. The result
 * keeps the first stop; state.h shows the new one, which is STOP_TIMEOUT again if the job is still going after as much
 * work again. */
bool run_resume(struct run *run, enum stop *stop, struct error *error);

/* For cosimulators. */
int64_t run_chip_compute_ps(const struct run *run, int32_t chip); /* how long it has computed so far */
/* How long its host has waited for calls that all their members had started. */
int64_t run_chip_communication_ps(const struct run *run, int32_t chip);
void run_set_chip_clock(struct run *run, int32_t chip, double factor);
void run_set_chip_down(struct run *run, int32_t chip); /* for good */
int32_t run_link_flows(const struct run *run, int32_t link);
double run_link_load(const struct run *run, int32_t link); /* the share of its present bandwidth in use; 1 if down */
/* How long the link has kept its lowest class waiting; -1 unless it is lossless. */
int64_t run_link_wait_ps(const struct run *run, int32_t link);
void run_abort(struct run *run); /* stops with STOP_CRASH; the caller knows why */

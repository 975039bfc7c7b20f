/* A job's dumps, joined: its groups, the calls that are still open, and where each member stands in each of them. */
#pragma once

#include "scenarios/import/hang/dump.h"

/* What is known of one member's collectives on a group. */
struct dump_standing {
    int64_t last_sequence;            /* the highest that it lists, or 0 */
    int64_t completed_sequence;       /* the highest that a device event shows completed, or 0 */
    const struct dump_status *status; /* may be null */
};

struct dump_group {
    const char *name;                /* PyTorch's */
    const char *label;               /* ours: "world", or its description and name; unique */
    int32_vec listed;                /* its members in their order; empty if no usable table gives them */
    int32_vec members;               /* ascending */
    struct dump_standing *standings; /* beside `members` */
    int64_t top_sequence, timeout_ms;
    int32_vec guessed; /* members that no dump proves */
    bool on_host, has_p2p;
    bool has_events; /* its entries tell success from failure; otherwise they are only retired */
    int32_t index;
};

struct dump_part {
    int32_t rank;
    struct dump_entry *entry;
};

/* A collective, or a send with its receive. */
struct dump_call {
    struct dump_group *group;
    int64_t sequence;            /* of a collective */
    VEC(struct dump_part) parts; /* ascending by rank */
    int32_vec members;
    int64_t deadline_ms; /* the earliest of its parts', or 0 */
    bool is_p2p;
    bool finished;    /* on every rank, although they disagree about it */
    bool disputed;    /* the first of its group about which the members disagree... */
    bool out_of_step; /* ...and one that follows that */
    bool skipped;     /* the members that have not made it are known to have gone past it */
    int32_t index;    /* among the open calls */

    /* Each member of an open call is in one of these. */
    int32_vec absent;   /* it left no usable dump */
    int32_vec unissued; /* it has not made the call */
    int32_vec queued;   /* it has, behind another that is pending */
    int32_vec waiting;
    int32_vec done;
};

typedef VEC(struct dump_call *) dump_call_vec;

struct dump_rank {
    const struct dump_call *held_in; /* one of its pending calls, and one that it waits in if there is any; or null */
    bool suspect;                    /* it may be at fault, but its dump does not show where it stands */
    bool failed;                     /* its device or process */
    int64_t late_ms;                 /* how long after the first member it made a call whose timeout had run out */
};

struct dump_job {
    struct arena *arena;
    int32_t rank_count, dump_count;
    struct dump **dumps;   /* by rank; null where there is none */
    bool every_rank_dumps; /* so that a missing dump is a sign of death */

    int32_t unseen_count; /* how many more ranks there seem to have been, after the last that is known */
    bool has_lone_caller; /* a dump ends in a group that has had calls, but no other rank's: one more, if it hung */
    VEC(struct dump_group *) groups;
    struct dump_rank *ranks;
    bool timed_out;     /* for certain, whatever the dumps show */
    bool hides_wait;    /* it may have hung in a wait that no dump shows */
    dump_call_vec open; /* pending on some rank; by group, and then in order */
    int32_vec stale;    /* ranks that went on after their dump; their `dumps` are null */
};

/* Finds the groups, and gives each entry its own. */
void dump_job_find_groups(struct dump_job *job);
/* Then settles which entries are pending, and finds the open calls. */
void dump_job_find_calls(struct dump_job *job);

/* Of a member. */
struct dump_standing *dump_standing_of(const struct dump_group *group, int32_t rank);

/* Whether no member can finish it before every member has started it. */
bool dump_op_joins_all(int32_t op);

/* Whether two parts of one call fit together. */
bool dump_agree(const struct dump_entry *a, const struct dump_entry *b);

/* Whether it waits for no member that has a dump. */
static inline bool dump_call_is_ready(const struct dump_call *call)
{
    return call->waiting.count && !call->queued.count && !call->unissued.count;
}

/* The members that agree on a disputed collective, and the call that they would make next, if the dumps show it. */
struct dump_version {
    const struct dump_entry *entry, *next;
    int32_vec ranks;
};

void dump_find_next_calls(const struct dump_job *job, struct dump_version *one, struct dump_version *other);

/* By how long the part missed the deadline of the call's first; 0 if it was in time. */
int64_t dump_overdue_ms(const struct dump_job *job, const struct dump_call *call, const struct dump_part *part);

/* Of a rank that has a part in it. */
const struct dump_entry *dump_call_entry(const struct dump_call *call, int32_t rank);

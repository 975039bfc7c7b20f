/* The ranks, groups and operations of a stored run, in memory, with each call matched to its counterparts. Ranks that
 * share a timeline in the database share it here. */
#pragma once

#include "analysis/store/store.h"
#include "base/map.h"
#include "base/vec.h"
#include "sim/time.h"

enum activity { ACTIVITY_COMPUTE, ACTIVITY_COLLECTIVE, ACTIVITY_SEND, ACTIVITY_RECV, ACTIVITY_WAIT };

struct op_label {
    enum activity activity;
    const char *kind, *name, *group_name, *account;
    int32_t stream, slot, peer_member; /* -1 where there is none */
    int64_t bytes, work_ps;
    double slowdown; /* of the compute beside it */
};

struct stored_op {
    int64_t start_ps, end_ps; /* TIME_NEVER if it never ended */
    int32_t label;
    int32_t sequence; /* of a call, among the rank's calls on that group or channel */
};

struct timeline {
    VEC(struct stored_op) ops; /* in order of issue */
    int64_t end_ps, idle_ps;
    int32_t first_rank;
    struct map channels; /* to the int32_vec of a channel's calls */
};

struct stored_membership {
    int32_t group, member;
};

struct stored_rank {
    int32_t chip;
    struct timeline *timeline;
    VEC(struct stored_membership) memberships; /* by slot */
};

struct member {
    int32_t rank, slot;
};

typedef VEC(struct member) member_vec;

struct stored_group {
    const char *name;
    member_vec members;
    member_vec distinct; /* one of each set of members that share a timeline and a slot */
};

struct stored_job {
    VEC(struct op_label) labels;
    VEC(struct timeline) timelines;
    VEC(struct stored_rank) ranks;
    VEC(struct stored_group) groups;
    int64_t end_ps;
};

/* One operation of one rank; `rank` is -1 for none. */
struct op_place {
    int32_t rank, index;
};

/* Empty for a run with no timeline. Rows that contradict each other fail the store. */
void stored_job_load(struct store *store, struct arena *arena, int64_t run_id, struct stored_job *job);

static inline const struct stored_op *stored_op_at(const struct stored_job *job, struct op_place place)
{
    return &job->ranks.items[place.rank].timeline->ops.items[place.index];
}

static inline const struct op_label *stored_label(const struct stored_job *job, const struct stored_op *op)
{
    return &job->labels.items[op->label];
}

static inline bool label_is_call(const struct op_label *label)
{
    return label->activity != ACTIVITY_COMPUTE && label->activity != ACTIVITY_WAIT;
}

/* The group of a call. */
int32_t stored_group_of(const struct stored_job *job, struct op_place call);

/* The members with whom a call may wait: the distinct ones of a collective, or the peer of a send or receive. */
const struct member *stored_partners(const struct stored_job *job, struct op_place call, int32_t *count);

/* That partner's side of the call, if it made it. */
struct op_place stored_counterpart(const struct stored_job *job, struct op_place call, struct member partner);

/* Fails the store, as one whose table was edited or damaged, unless `sound`. Returns `sound`. */
bool stored_require(struct store *store, bool sound, const char *table);

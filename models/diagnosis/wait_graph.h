/* Who waits for what in a run that has stopped. A node waits for all of the nodes that its edges lead to:
 *
 *     a host       for the operation that it is blocked in, or the communicator that it is creating
 *     an operation for its stream while it is queued; then a call for its match, and a wait for other streams
 *     a stream     for the operations at its head
 *     a match      for each participant that has yet to start it: for its queued call, or else its host
 *
 * The graph's size is that of the pending operations and of the groups that they are on. */
#pragma once

#include "models/diagnosis/call_counts.h"
#include "models/diagnosis/disputes.h"
#include "models/runtime/state.h"

enum presence {
    PRESENCE_NEVER,  /* its program has no such call */
    PRESENCE_ABSENT, /* it has the call, but has not started it */
    PRESENCE_IN,
    PRESENCE_DONE,
};

/* A rank that a match needs. */
struct participant {
    int32_t rank;
    struct channel channel;
    enum presence presence;
    int64_t total;                /* calls on the channel in its whole program */
    int64_t issued_ps, joined_ps; /* if it is in */
    int32_t node;                 /* what the match waits for, if it is absent */
};

enum match_kind { MATCH_COLLECTIVE, MATCH_MESSAGE, MATCH_COMMUNICATOR };

struct match_key {
    enum match_kind kind;
    int32_t group;
    int32_t from, to; /* members, for a message or a pair's communicator; otherwise -1 */
    bool single;
    int64_t sequence;
};

/* Calls that belong together, of which at least one has started and not ended. */
struct match {
    struct match_key key;
    int32_t node;
    VEC(struct participant) participants; /* by member; or the sender and then the receiver */
    int32_t rank;                         /* the first participant in start... */
    const struct op *op;                  /* ...and its call */
    int64_t since_ps;
    bool disagrees;
    bool explained; /* a finding says why it waits, so it is on no cycle */
    struct match *same_hash;
};

enum node_kind { NODE_HOST, NODE_OPERATION, NODE_STREAM, NODE_MATCH };

struct wait_node {
    enum node_kind kind;
    int32_t rank; /* -1 for a match */
    const struct pending_op *pending;
    struct match *match;
    int32_vec edges;
};

struct wait_graph {
    struct arena *arena;
    const struct job *job;
    struct run_state *state;
    struct call_counts *counts;
    const int32_vec **siblings;  /* by group */
    VEC(struct wait_node) nodes; /* node r is the host of rank r */
    VEC(struct match *) matches;
    struct map match_index;
    struct disputes
        disputes; /* the pairs with a pending message, whose programs differ on it or on how many there are */
};

struct wait_graph *wait_graph_build(struct arena *arena, const struct job *job, struct run_state *state,
                                    struct call_counts *counts);

/* Null if no participant is in that match. */
struct match *wait_graph_match(const struct wait_graph *graph, const struct match_key *key);

/* The participant's call that belongs to the match `ahead` calls later; null if it has none. */
const struct op *participant_call(const struct wait_graph *graph, const struct match *match,
                                  const struct participant *participant, int64_t ahead);

/* The participant of `match` as it would be in a sibling of its group: that member, and its channel and total. */
struct participant participant_in_sibling(const struct wait_graph *graph, const struct participant *participant,
                                          int32_t group, int32_t member);

/* The ranks of the participants whose presence is from `first` to `last`. */
int32_vec match_ranks(struct arena *arena, const struct match *match, enum presence first, enum presence last);

/* Which of the group's members the participant is. */
int32_t participant_member(const struct wait_graph *graph, const struct participant *participant);

bool rank_is_suspect(const struct job *job, int32_t rank);
bool rank_finished(struct rank_state *rank);

/* By node: a number that it shares with just those nodes that it both waits for and holds up, or -1 if it is on no
 * cycle. The edges of explained matches do not count. */
int32_t *wait_graph_cycles(const struct wait_graph *graph, int32_t *count);

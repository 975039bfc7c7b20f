/* The words of a diagnosis. Every text lives in the graph's arena. */
#pragma once

#include "models/diagnosis/wait_graph.h"

/* "rank 3" or "ranks 0-2,5". The ranks may be in any order. */
const char *describe_ranks(struct arena *arena, int32_vec ranks);

/* A set of one rank. */
static inline int32_vec rank_alone(struct arena *arena, int32_t rank)
{
    return (int32_vec){arena_copy(arena, &rank, 1, sizeof rank), 1, 1};
}

/* The verb that agrees with that many ranks. */
static inline const char *agree(int32_vec ranks, const char *one, const char *several)
{
    return ranks.count == 1 ? one : several;
}

struct phrase describe_time(int64_t ps);

/* "all_reduce of 4,096 bf16 (line 9)" or "send of 64 MiB to rank 1", as `rank` makes it. */
const char *describe_op(const struct wait_graph *graph, int32_t rank, const struct op *op);

/* "call 3 of group tp", "message 1 from rank 0 to rank 1 in group world". */
const char *describe_match(const struct wait_graph *graph, const struct match *match);

/* The call that the participants of a match wait in, and which one it is. */
const char *describe_wait(const struct wait_graph *graph, const struct match *match);

/* What follows the rank's name in a sentence: "has finished", "is computing". */
const char *describe_activity(const struct wait_graph *graph, int32_t rank);

/* Whether it is the group on which groups are created. */
bool is_creation(const struct wait_graph *graph, const struct match *match);

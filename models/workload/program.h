/* The `program` workload: explicit calls, line by line, each for a set of ranks. */
#pragma once

#include "base/map.h"
#include "models/workload/workload.h"

enum line_kind {
    LINE_COLLECTIVE,
    LINE_COMPUTE,
    LINE_SEND,
    LINE_RECV,
    LINE_WAIT,
    LINE_NEW_GROUP,
    LINE_DESTROY,
    LINE_ABORT,
    LINE_CRASH,
    LINE_GROUP_START,
    LINE_GROUP_END,
    LINE_BATCH,
    LINE_REPEAT,
    LINE_END, /* of the innermost batch or repeat */
};

enum {
    PEER_NEXT = -1, /* the next member of the group, wrapping round */
    PEER_PREVIOUS = -2,
    STREAM_DEFAULT = -1,
};

/* One name may stand for several groups that share no rank, such as every tensor-parallel group. */
struct program_group {
    const char *name;
    VEC(int32_vec) parts;
    bool on_host;
    bool has_splits;    /* so all of its all-to-alls are sends and receives */
    int64_t timeout_ps; /* 0 if not set */
    int32_t stream;     /* if some line names a stream after it; otherwise STREAM_DEFAULT */
};

struct program_line {
    enum line_kind kind;
    const int32_vec *ranks; /* never null; lines share these */
    int32_t group;          /* an index into the program's groups; 0 is the world */
    int32_t peer;           /* or root: a world rank, or PEER_NEXT or PEER_PREVIOUS; see `has_peer` */
    bool has_peer, async, side_thread;
    int32_t stream;
    struct call call;
    int64_vec send_bytes, recv_bytes; /* an all-to-all's splits, by member; empty if it is even */
    int64_t time_ps, times;
    int32_t keep;
    bool all_groups; /* a destroy or an abort */
    const char *name, *label;
    const char *written_as; /* see struct op */
    int32_t line;
};

/* Where a rank stands in one of the program's groups. */
struct program_membership {
    int32_t part, member;
    int32_t slot; /* among the rank's memberships */
};

struct program {
    int32_t rank_count;
    VEC(struct program_group) groups;
    struct map memberships;         /* see program_membership */
    int32_t *slot_counts;           /* by rank */
    VEC(struct program_line) lines; /* flat: a batch or repeat is followed by its lines, and then by LINE_END */
    int32_t named_streams;
    int32_vec serial_launch; /* ranks whose device runs one call at a time, whatever its stream */
    int32_vec swap_threads;  /* ranks on which each race between two threads' calls ends the other way */
    int32_vec suspects;
    int32_t *device_twin;    /* by rank: the next rank, wrapping round, that has its device; null if none is shared */
    int32_t visible_devices; /* in each node; 0 is all */
    double jitter;
    bool lazy_peers; /* a batch first connects to the peers that are new to it */
    bool verify, has_labels, has_threads;
};

workload_build program_build;
workload_resize program_resize;

/* Adds a part to the last of the program's groups. The world comes first, with its ranks in order. */
void program_add_part(struct arena *arena, struct program *program, int32_vec ranks);

/* False if the rank is no member. */
bool program_membership(const struct program *program, int32_t group, int32_t rank, struct program_membership *own);

/* Every rank runs the same compute and the same collectives of the world, so that each is a replica. */
bool program_is_data_parallel(const struct program *program);

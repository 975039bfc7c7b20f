/* What a job's log says about each rank. It takes memory for each rank, and none for each line. */
#pragma once

#include "scenarios/import/hang/dump.h"
#include "scenarios/import/import.h"
#include "scenarios/import/input.h"

/* Logs give dates in too many forms, so a time is a second of the day. */
enum { LOG_NO_TIME = -1, DAY_S = 86400 };

/* A call that timed out. */
struct log_call {
    int32_t op;         /* see torch_op; TORCH_OTHER if the log does not say, and TORCH_RECV for a wait on one peer */
    int32_t group_rank; /* -1 if the log does not say */
    int32_t group_size; /* 0 if the log does not say */
    int32_t time_s;
    int64_t sequence, elements, timeout_ms;
    const char *group;        /* a name that only this group has, or null */
    const char *description;  /* such as "mesh_tp"; may be null */
    int64_t local_group;      /* a number that other groups may have too, or -1 */
    const int32_vec *members; /* may be null */
    bool started;
    bool is_hccl;        /* it has no sequence number */
    int32_t remote_rank; /* HCCL: the member that it waits for, or -1 */
};

struct log_rank {
    int32_t rank;
    struct log_call *call; /* the first that timed out; null if none did */
    struct log_call *tag;  /* the first message about a call that names its group */
    bool signalled;        /* it answered a dump signal, with these counters of the default group */
    int64_t enqueued, completed;
    bool finished_calls; /* Paddle says that a group's last call there has completed */
    int32_t active_s[2]; /* when it last printed something of its own, and when over a minute before that */
    const char *death;   /* what ended it before any timeout, or null */
    int32_t label;       /* in `unplaced`: the launcher's label on its line, or -1 */
};

typedef VEC(struct log_rank *) log_rank_vec;

/* Start one with log_facts_start. */
struct log_facts {
    struct dump_pool pool;
    struct map by_rank;
    log_rank_vec ranks;

    /* Old versions give only the rank within the group. Their reports are kept by that rank and the launcher's label.
     */
    struct map unplaced_index;
    log_rank_vec unplaced;
    bool unplaced_clash; /* several processes report under one rank and label */
    int32_t label_count;

    int32_t stated_size, least_size; /* of the job: as some line says, and as the ranks seen imply */
    struct map processes;            /* those that torchrun ended or saw fail */
    int32_t first_timeout_s, last_line_s, launcher_kill_s;
    bool has_text, timed_out, folded;

    /* The state of the file that is being read. */
    bool file_timed_out;
    int32_t summary_rank; /* of the entry of torchrun's summary */
    int32_t npu_rank;     /* of the last error of torch_npu... */
    struct map npu_ranks; /* ...and by process */
    const char *paddle_group;
};

struct log_facts log_facts_start(struct arena *arena);

/* Adds one line, which it may change. */
void log_read_line(struct log_facts *facts, char *line);

/* Adds all of a file's lines. */
bool log_read(struct log_facts *facts, struct input *input, struct error *error);

/* Null if the log says nothing of it. */
static inline struct log_rank *log_rank_of(const struct log_facts *facts, int32_t rank)
{
    return map_get(&facts->by_rank, (uint64_t)rank);
}
/* Adds it if need be. */
struct log_rank *log_add_rank(struct log_facts *facts, int32_t rank);

/* How much later `to_s` is, within half a day either way; 0 if either is unknown. */
static inline int32_t log_seconds_between(int32_t from_s, int32_t to_s)
{
    return from_s < 0 || to_s < 0 ? 0 : (to_s - from_s + DAY_S + DAY_S / 2) % DAY_S - DAY_S / 2;
}

/* Gives every call its group's name and, but for the default group, the members that follow from the ranks' places in
 * it. `silent` are the ranks with no call. */
void log_find_groups(struct log_facts *facts, int32_t rank_count, const int32_vec *silent);

/* Writes the scenario and the report. */
bool log_diagnose(struct import *import, struct log_facts *facts);

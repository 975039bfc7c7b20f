/* One rank's last calls, as PyTorch's flight recorder keeps them. A job's log is read into the same form. */
#pragma once

#include "base/map.h"
#include "scenarios/import/torch.h"

enum dump_state { DUMP_SCHEDULED, DUMP_STARTED, DUMP_COMPLETED };

/* One call. Equal texts of one pool are one pointer. */
struct dump_entry {
    const char *name, *group_name, *group_description, *dtype;
    const char *site;             /* "file:line" of the innermost frame outside PyTorch, or null */
    int64_t record, local_group;  /* the process's own numbers, or -1 */
    int64_t sequence, batch;      /* the group's count of collectives; the rank's of sends, receives and batches */
    int64_t op_id;                /* its place among all of the rank's calls on the group, or 0 */
    int64_t elements, timeout_ms; /* elements of the whole buffer */
    int64_t created_ms;           /* by its host's clock, or 0 */
    int32_t op;                   /* see torch_op */
    int32_t peer;                 /* a place in the group, or -1 */
    enum dump_state state;
    bool retired, side_thread;
    bool follows_gap; /* the entry before it was left out of the dump, because it had completed */

    /* Filled in when the dumps are joined. */
    struct dump_group *group;
    bool pending;
    bool reached; /* no earlier pending call of the rank holds it back */
};

struct dump_listed_group {
    const char *name, *description;
    const int32_vec *ranks; /* equal lists of one pool are one pointer */
};

/* Counters of one group; -1 is none. */
struct dump_status {
    int64_t local_group, enqueued, completed;
};

struct dump {
    const char *path;
    bool is_json;
    bool whole; /* it holds every call since the process began */
    VEC(struct dump_entry) entries;
    VEC(struct dump_listed_group) groups;
    VEC(struct dump_status) statuses; /* ascending by `local_group` */
    int32_t last_group_size;          /* gloo's table has no names or world ranks, but gives this; otherwise 0 */
};

/* What the dumps of a job share. Start one as `{.arena = arena}`. */
struct dump_pool {
    struct arena *arena;
    struct map texts, rank_lists;
};

const char *dump_intern(struct dump_pool *pool, const char *text);
const int32_vec *dump_intern_ranks(struct dump_pool *pool, const int32_vec *ranks);

int dump_compare_statuses(const void *a, const void *b);
/* Null if there is none. */
const struct dump_status *dump_status_of(const struct dump *dump, int64_t local_group);

static inline bool dump_is_p2p(const struct dump_entry *entry)
{
    return entry->op == TORCH_SEND || entry->op == TORCH_RECV;
}

bool dump_is_on_host(const struct dump_entry *entry);

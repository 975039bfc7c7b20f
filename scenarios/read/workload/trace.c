#include "scenarios/read/workload/trace.h"

#include "base/map.h"
#include "base/ranks.h"
#include "models/workload/trace.h"
#include "scenarios/read/formats/table.h"

#include <stdlib.h>
#include <string.h>

const char *const trace_action_names[] = {"collective", "compute", "cpu", "wait", "send", "recv"};

/* The collectives in the order of enum call_op, and then the other actions in theirs. */
static const char *const op_names[] = {"all_reduce", "reduce_scatter", "all_gather", "all_to_all", "broadcast",
                                       "reduce",     "barrier",        "compute",    "cpu",        "wait",
                                       "send",       "recv",           NULL};
static const char *const backend_names[] = {"nccl", "gloo", NULL};

struct group_keys {
    const struct value *ranks;
    int32_t backend;
};

static const struct key group_keys[] = {
    {"ranks", KEY_VALUE, FIELD(struct group_keys, ranks), "Its members; all by default.", .forms = FORM_RANKS},
    {"backend", KEY_CHOICE, FIELD(struct group_keys, backend), "gloo makes it a group of hosts; nccl by default.",
     .choices = backend_names},
    {0},
};
static const struct section group_section = {.keys = group_keys};

struct trace_keys {
    struct trace trace;
    int32_t format;
    const struct file *file;
    const struct value *groups;
};

static const struct key trace_keys[] = {
    {"format", KEY_INTEGER, FIELD(struct trace_keys, format), "The version of the file's layout; 1 by default.",
     .min = 1},
    {"file", KEY_FILE, FIELD(struct trace_keys, file), "The table of what each rank ran.", .required = true},
    {"ranks", KEY_INTEGER, FIELD(struct trace_keys, trace.rank_count), "How many ranks the job had, traced or not.",
     .required = true, .min = 1, .max = RANKS_MAX},
    {"steps", KEY_INTEGER, FIELD(struct trace_keys, trace.steps), "How many steps the file holds; 1 by default.",
     .min = 1},
    {"recorded_step_time", KEY_TIME, FIELD(struct trace_keys, trace.recorded_step_s),
     "The real job's mean step, shown for comparison."},
    {"groups", KEY_VALUE, FIELD(struct trace_keys, groups), "Groups by name; `world` is always there.",
     .forms = FORM_NAMED, .section = &group_section},
    {"compute_scale", KEY_NUMBER, FIELD(struct trace_keys, trace.compute_scale),
     "Multiplies the time of each compute row: 0.5 for a chip twice as fast; 1 by default.", .max = 1e6},
    {"algorithm", KEY_KIND, FIELD(struct trace_keys, trace.algorithm),
     "Of every all-reduce, all-gather and reduce-scatter; auto by default.", .kinds = algorithms},
    {0},
};
static const struct section trace_section = {.keys = trace_keys};

struct cells {
    int32_t rank, op, peer;
    int64_t bytes;
    double host_us, time_us, flops;
    const char *id, *stream, *group, *tag, *after, *name, *sends, *receives;
};

#define CELL(member) FIELD(struct cells, member)
#define DAY_US 8.64e10
static const struct key columns[] = {
    {"rank", KEY_INTEGER, CELL(rank), "Whose row it is.", .required = true},
    {"id", KEY_TEXT, CELL(id), "What later rows of the rank call it."},
    {"host_us", KEY_NUMBER, CELL(host_us), "The host's work before it issues the row.", .max = DAY_US},
    {"stream", KEY_TEXT, CELL(stream), "Where it runs; with none, on the host."},
    {"op", KEY_CHOICE, CELL(op), "What it does.", .required = true, .choices = op_names},
    {"time_us", KEY_NUMBER, CELL(time_us), "How long it computes.", .max = DAY_US},
    {"size", KEY_BYTES, CELL(bytes), "One rank's whole buffer.", .max = 1e15},
    {"flops", KEY_NUMBER, CELL(flops), "Of compute with no time.", .max = 1e20},
    {"group", KEY_TEXT, CELL(group), "Of a call; world by default."},
    {"peer", KEY_INTEGER, CELL(peer), "The world rank at the other end."},
    {"tag", KEY_TEXT, CELL(tag), "Of a send or receive."},
    {"after", KEY_TEXT, CELL(after), "The ids of rows that must end first, separated by spaces."},
    {"name", KEY_TEXT, CELL(name), "For the timeline."},
    {"sends", KEY_TEXT, CELL(sends), "An all-to-all's bytes to each member, separated by spaces."},
    {"receives", KEY_TEXT, CELL(receives), "Its bytes from each; used for members that were not traced."},
    {0},
};
static const struct section column_section = {.keys = columns};

/* Names are known by their hashes, salted with the rank where each rank has its own. */
struct table_state {
    struct trace *trace;
    struct map groups, members, streams, ids;
};

static uint64_t name_key(int32_t rank, const char *name)
{
    return hash_text(hash_mix(0, (uint64_t)rank), name);
}

static void remember(struct arena *arena, struct map *map, uint64_t key, int32_t number)
{
    *map_slot(arena, map, key) = arena_copy(arena, &number, 1, sizeof number);
}

static bool read_group(struct reader *reader, const struct value *node, struct table_state *state)
{
    struct trace *trace = state->trace;
    struct group_keys keys = {0};
    if (!read_section(reader, node, &group_section, &keys))
        return false;
    struct trace_group *world = &trace->groups.items[TRACE_WORLD];
    struct trace_group group = {.name = node->key, .on_host = keys.backend == 1};
    if (!read_ranks(reader, keys.ranks, trace->rank_count, &group.ranks))
        return false;
    if (!keys.ranks)
        group.ranks = world->ranks;
    if (strcmp(group.name, world->name) == 0) {
        world->on_host = group.on_host;
        return group.ranks.count == trace->rank_count || FAIL_AT(reader, keys.ranks, "world holds every rank");
    }
    remember(reader->arena, &state->groups, name_key(0, group.name), trace->groups.count);
    VEC_EACH(rank, &group.ranks)
        *map_slot(reader->arena, &state->members, pair_key(trace->groups.count, *rank)) = state;
    VEC_PUSH(reader->arena, &trace->groups, group);
    return true;
}

static bool check_member(struct reader *reader, const struct value *at, const struct table_state *state, int32_t group,
                         int32_t rank)
{
    if (rank >= state->trace->rank_count)
        return FAIL_AT(reader, at, "there is no rank %d: workload.ranks is %d", rank, state->trace->rank_count);
    if (group != TRACE_WORLD && !map_get(&state->members, pair_key(group, rank)))
        return FAIL_AT(reader, at, "rank %d is not in group '%s'", rank, state->trace->groups.items[group].name);
    return true;
}

static bool read_call(struct reader *reader, const struct value *node, const struct table_state *state,
                      const struct cells *cells, struct trace_row *row)
{
    const int32_t *group = map_get(&state->groups, name_key(0, cells->group ? cells->group : "world"));
    if (!group)
        return FAIL_AT(reader, value_at(node, "group"), "'%s' is not in workload.groups", cells->group);
    row->group = *group;
    if (!check_member(reader, value_at(node, "rank"), state, row->group, cells->rank))
        return false;
    if (!value_get(node, "size") && (trace_is_p2p(row) || row->op != CALL_BARRIER))
        return FAIL_AT(reader, node, "%s needs a size", op_names[cells->op]);
    if (!trace_is_p2p(row))
        return true;
    if (!value_get(node, "peer") || cells->peer == cells->rank)
        return FAIL_AT(reader, value_at(node, "peer"), "%s needs another rank as its peer", op_names[cells->op]);
    return check_member(reader, value_at(node, "peer"), state, row->group, cells->peer);
}

static bool read_sizes(struct reader *reader, const struct value *cell, int32_t members, int64_vec *sizes)
{
    if (!cell)
        return true;
    char *end = NULL;
    for (const char *at = cell->text; *at; at = end + strspn(end, " ")) {
        int64_t bytes = strtoll(at, &end, 10);
        if (end == at || bytes < 0 || (double)bytes * members > CALL_BYTES_MAX)
            return FAIL_AT(reader, cell,
                           "expected whole numbers of bytes, separated by spaces, and a petabyte at most");
        VEC_PUSH(reader->arena, sizes, bytes);
    }
    return sizes->count == members ||
           FAIL_AT(reader, cell, "has %d sizes, but the group has %d members", sizes->count, members);
}

static bool read_splits(struct reader *reader, const struct value *node, const struct trace *trace,
                        struct trace_row *row)
{
    const struct value *sends = value_get(node, "sends"), *receives = value_get(node, "receives");
    if (!sends && !receives)
        return true;
    if (!sends || row->op != CALL_ALL_TO_ALL)
        return FAIL_AT(reader, node, "`sends` is for an all_to_all, and `receives` goes with it");
    struct trace_splits *splits = NEW(reader->arena, struct trace_splits);
    int32_t members = trace->groups.items[row->group].ranks.count;
    row->splits = splits;
    return read_sizes(reader, sends, members, &splits->sends) &&
           read_sizes(reader, receives, members, &splits->receives);
}

static bool read_after(struct reader *reader, const struct value *node, const struct table_state *state,
                       const struct cells *cells, struct trace_row *row)
{
    for (const char *at = cells->after; at && *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        char *id = arena_printf(reader->arena, "%.*s", (int)length, at);
        const int32_t *before = map_get(&state->ids, name_key(cells->rank, id));
        if (!before)
            return FAIL_AT(reader, value_at(node, "after"), "no earlier row of rank %d has the id '%s'", cells->rank,
                           id);
        VEC_PUSH(reader->arena, &row->after, *before);
        arena_free(id);
        at += length;
    }
    return true;
}

static int32_t stream_number(struct arena *arena, struct table_state *state, const struct cells *cells)
{
    if (!cells->stream)
        return TRACE_HOST;
    const int32_t *known = map_get(&state->streams, name_key(cells->rank, cells->stream));
    if (known)
        return *known;
    text_vec *streams = &state->trace->ranks[cells->rank].streams;
    remember(arena, &state->streams, name_key(cells->rank, cells->stream), streams->count);
    VEC_PUSH(arena, streams, cells->stream);
    return streams->count - 1;
}

static bool read_row(struct reader *reader, const struct value *node, void *context)
{
    struct table_state *state = context;
    struct cells cells = {0};
    if (!read_row_cells(reader, node, &column_section, &cells) ||
        !check_member(reader, value_at(node, "rank"), state, TRACE_WORLD, cells.rank))
        return false;
    bool collective = cells.op <= CALL_BARRIER;
    struct trace_row row = {.action = collective ? TRACE_COLLECTIVE : (enum trace_action)(cells.op - CALL_BARRIER),
                            .op = collective ? (enum call_op)cells.op : CALL_SEND_RECV,
                            .stream = stream_number(reader->arena, state, &cells),
                            .peer = cells.peer,
                            .host_ps = time_from_s(cells.host_us * 1e-6),
                            .time_ps = time_from_s(cells.time_us * 1e-6),
                            .bytes = cells.bytes,
                            .flops = cells.flops,
                            .name = cells.name,
                            .tag = cells.tag};
    if ((collective || trace_is_p2p(&row)) && !read_call(reader, node, state, &cells, &row))
        return false;
    if (!read_splits(reader, node, state->trace, &row) || !read_after(reader, node, state, &cells, &row))
        return false;
    struct trace_rank *rank = &state->trace->ranks[cells.rank];
    if (cells.id) {
        if (map_get(&state->ids, name_key(cells.rank, cells.id)))
            return FAIL_AT(reader, value_at(node, "id"), "rank %d has the id '%s' twice", cells.rank, cells.id);
        remember(reader->arena, &state->ids, name_key(cells.rank, cells.id), rank->rows.count);
    }
    VEC_PUSH(reader->arena, &rank->rows, row);
    return true;
}

static bool read_trace(struct reader *reader, const struct value *node, const struct experiment *experiment,
                       struct workload *workload)
{
    (void)experiment;
    if (value_get_number(node, "format", 1) > TRACE_FORMAT)
        return FAIL_AT(reader, value_at(node, "format"), "a newer podsim wrote this trace; this one reads format %d",
                       TRACE_FORMAT);
    struct trace_keys *keys = NEW(reader->arena, struct trace_keys);
    struct trace *trace = &keys->trace;
    *trace = (struct trace){.steps = 1, .compute_scale = 1};
    if (!read_section(reader, node, &trace_section, keys))
        return false;
    if (trace->rank_count > workload->rank_count)
        return FAIL_AT(reader, value_at(node, "ranks"), "the trace has %d ranks, but there are only %d chips for it",
                       trace->rank_count, workload->rank_count);
    trace->ranks = NEW_ARRAY(reader->arena, struct trace_rank, trace->rank_count);
    struct trace_group world = {.name = "world", .ranks = ranks_all(reader->arena, trace->rank_count)};
    VEC_PUSH(reader->arena, &trace->groups, world);

    struct table_state state = {.trace = trace};
    remember(reader->arena, &state.groups, name_key(0, world.name), TRACE_WORLD);
    if (keys->groups)
        VEC_EACH(group, &keys->groups->children)
            if (!read_group(reader, *group, &state))
                return false;
    if (!read_table(reader, keys->file, &column_section, read_row, &state))
        return false;
    workload->settings = trace;
    workload->rank_count = trace->rank_count;
    workload->steps = trace->steps;
    return true;
}

const struct workload_kind trace_kind = {{"trace", "A recorded job, as `podsim import` writes it.", &trace_section},
                                         read_trace,
                                         trace_build,
                                         .summarize = trace_summarize};

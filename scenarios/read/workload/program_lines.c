#include "scenarios/read/workload/program_lines.h"

#include "models/diagnosis/cause.h"

#include <string.h>

enum { NESTING_MAX = 32, UNROLLED_MAX = 100000000 };

/* The collectives come first, as in enum call_op, then the rest, as in enum line_kind, and then two more collectives.
 */
static const char *const op_names[] = {
    "all_reduce", "reduce_scatter", "all_gather", "all_to_all", "broadcast", "reduce", "barrier", "compute",
    "send",       "recv",           "wait",       "new_group",  "destroy",   "abort",  "crash",   "group_start",
    "group_end",  "batch",          "repeat",     "gather",     "scatter",   NULL,
};
enum { WRITTEN_GATHER = CALL_BARRIER + LINE_END, WRITTEN_SCATTER };

struct written_line {
    struct program_line line;
    int32_t op;
    const struct value *ranks, *peer, *ops, *send_counts, *recv_counts;
    const char *group, *stream, *thread, *parent;
    int64_t count;
};

#define WRITTEN(member) FIELD(struct written_line, member)
#define REDUCTIONS "all_reduce reduce_scatter reduce"
#define COLLECTIVES REDUCTIONS " all_gather all_to_all broadcast"
#define SIZED COLLECTIVES " gather scatter send recv"
#define QUEUED SIZED " barrier compute batch group_end"

static const struct key line_keys[] = {
    {"op", KEY_CHOICE, WRITTEN(op), "What to do.", .required = true, .choices = op_names},
    {"ranks", KEY_VALUE, WRITTEN(ranks), "Who does it; default every member of the group.", .forms = FORM_RANKS},
    {"group", KEY_TEXT, WRITTEN(group), "The process group; default that of the line around it, or world."},
    {"name", KEY_TEXT, WRITTEN(line.name), "What to call it in diagnoses and timelines."},
    {"time", KEY_TIME, WRITTEN(line.time_ps), "At full speed and power.", .required = true, .only = "compute"},
    {"size", KEY_BYTES, WRITTEN(line.call.bytes), "One rank's whole buffer.", .max = 1e15, .only = SIZED},
    {"count", KEY_INTEGER, WRITTEN(count), "That buffer in elements.", .max = 1e14, .only = SIZED},
    {"dtype", KEY_CHOICE, WRITTEN(line.call.dtype), "The elements' type; with `count`, default fp32.",
     .choices = dtype_names, .only = SIZED},
    {"peer", KEY_VALUE, WRITTEN(peer), "A world rank, or the group's `next` or `previous` member.", .required = true,
     .forms = FORM_NUMBER | FORM_TEXT, .only = "send recv"},
    {"root", KEY_VALUE, WRITTEN(peer), "A world rank; default the group's first.", .forms = FORM_NUMBER | FORM_TEXT,
     .only = "broadcast reduce gather scatter"},
    {"label", KEY_TEXT, WRITTEN(line.label), "What the call is meant to carry.", .only = SIZED},
    {"send_counts", KEY_VALUE, WRITTEN(send_counts), "The elements sent to each member.", .forms = FORM_LIST,
     .only = "all_to_all"},
    {"recv_counts", KEY_VALUE, WRITTEN(recv_counts), "The elements expected from each member.", .forms = FORM_LIST,
     .only = "all_to_all"},
    {"parent", KEY_TEXT, WRITTEN(parent), "The group that is split, all of which takes part; default world.",
     .only = "new_group"},
    {"keep", KEY_INTEGER, WRITTEN(line.keep), "With `stream`: how many of its last operations not to wait for.",
     .only = "wait"},
    {"algorithm", KEY_KIND, WRITTEN(line.call.algorithm), "Default auto.", .kinds = algorithms,
     .only = COLLECTIVES " barrier"},
    {"reduce", KEY_CHOICE, WRITTEN(line.call.reduction), "Default sum.", .choices = reduction_names,
     .only = REDUCTIONS},
    {"factor", KEY_NUMBER, WRITTEN(line.call.factor), "What premul_sum multiplies this rank's input by.", .min = -1e30,
     .max = 1e30, .only = REDUCTIONS},
    {"async", KEY_BOOL, WRITTEN(line.async), "The rank goes on at once; default false.", .only = QUEUED},
    {"stream", KEY_TEXT, WRITTEN(stream), "Default one for each group; a wait's default is all of them.",
     .only = QUEUED " wait"},
    {"thread", KEY_TEXT, WRITTEN(thread), "The host thread that runs it; default the main one.",
     .only = QUEUED " wait"},
    {"times", KEY_INTEGER, WRITTEN(line.times), "How often.", .required = true, .max = UNROLLED_MAX, .only = "repeat"},
    {"ops", KEY_VALUE, WRITTEN(ops), "The lines inside.", .required = true, .forms = FORM_LIST,
     .section = &program_line_section, .only = "batch repeat"},
    {0},
};

const struct section program_line_section = {.keys = line_keys, .selector = "op"};

/* A group, a stream, or both. */
struct known_name {
    const char *text;
    int32_t group, stream; /* -1 if it is not that */
    struct known_name *same_hash;
};

struct line_reader {
    struct reader *reader;
    struct program *program;
    struct map names;
    int32_vec *members;      /* by group: the ranks of all its parts */
    int32_t *creation_group; /* by group: the one on which it is split, or 0 */
    int32_t *depth_of;       /* by rank: how many of the open batches and repeats it runs */
    double *unrolled;        /* by rank: its operations so far, with repeats unrolled */
};

/* The batch or repeat around a line. */
struct scope {
    const int32_vec *ranks;
    int32_t group, depth;
    double times;
    bool in_batch;
};

static struct known_name *known_name(struct line_reader *lines, const char *text)
{
    void **slot = map_slot(lines->reader->arena, &lines->names, hash_text(0, text));
    for (struct known_name *name = *slot; name; name = name->same_hash)
        if (!strcmp(name->text, text))
            return name;
    struct known_name *name = NEW(lines->reader->arena, struct known_name);
    *name = (struct known_name){text, -1, -1, *slot};
    return *slot = name;
}

static bool find_group(struct line_reader *lines, const struct value *at, const char *name, int32_t *found)
{
    const struct program *program = lines->program;
    if (!name)
        return true;
    *found = known_name(lines, name)->group;
    if (*found >= 0)
        return true;
    const char **names = NEW_ARRAY(lines->reader->arena, const char *, program->groups.count + 1);
    for (int32_t group = 0;
         group < program->groups.count && strcmp(program->groups.items[group].name, CREATION_GROUP) != 0; group++)
        names[group] = program->groups.items[group].name;
    return FAIL_AT(lines->reader, at, "no group '%s' in workload.groups; %s", name,
                   name_advice(lines->reader->arena, name, names));
}

static int32_t stream_number(struct line_reader *lines, const char *text)
{
    struct known_name *name = known_name(lines, text);
    if (name->stream < 0)
        name->stream = lines->program->named_streams++;
    if (name->group >= 0)
        lines->program->groups.items[name->group].stream = name->stream;
    return name->stream;
}

static bool find_ranks(struct line_reader *lines, const struct value *node, const struct scope *scope,
                       struct written_line *written)
{
    struct reader *reader = lines->reader;
    int32_t group = written->line.group;
    const int32_vec *candidates =
        lines->members[group].count < scope->ranks->count ? &lines->members[group] : scope->ranks;
    if (written->ranks) {
        int32_vec *listed = NEW(reader->arena, int32_vec);
        if (!read_ranks(reader, written->ranks, lines->program->rank_count, listed))
            return false;
        candidates = listed;
    }

    int32_vec *kept = NEW(reader->arena, int32_vec);
    VEC_EACH(rank, candidates) {
        struct program_membership own;
        bool member = program_membership(lines->program, group, *rank, &own);
        if (!member && written->ranks)
            return FAIL_AT(reader, written->ranks, "rank %d is not in group %s", *rank,
                           written->parent ? written->parent : lines->program->groups.items[group].name);
        if (!member || lines->depth_of[*rank] != scope->depth)
            continue;
        VEC_PUSH(reader->arena, kept, *rank);
        lines->unrolled[*rank] += scope->times;
        if (lines->unrolled[*rank] > UNROLLED_MAX)
            return FAIL_AT(reader, node, "with its repeats, rank %d would run more than %s operations", *rank,
                           format_count(UNROLLED_MAX).text);
    }
    if (!kept->count && scope->ranks->count)
        reader_warn(reader, node, "no rank runs this line: none of its ranks runs the line around it");
    written->line.ranks = kept;
    if (kept->count == candidates->count) {
        arena_free(kept->items);
        written->line.ranks = candidates;
    }
    return true;
}

static bool find_peer(struct line_reader *lines, struct written_line *written)
{
    static const char *const neighbours[] = {"next", "previous", NULL};
    const struct program *program = lines->program;
    const struct value *at = written->peer;
    struct program_line *line = &written->line;
    line->has_peer = at != NULL;
    if (!at)
        return true;
    int32_t neighbour = at->kind == VALUE_TEXT && line->kind != LINE_COLLECTIVE ? name_find(at->text, neighbours) : -1;
    if (neighbour >= 0) {
        line->peer = neighbour ? PEER_PREVIOUS : PEER_NEXT;
        return true;
    }
    if (!read_int32(lines->reader, at, 0, program->rank_count - 1, &line->peer))
        return false;

    const char *group = program->groups.items[line->group].name;
    struct program_membership peer, own;
    if (!program_membership(program, line->group, line->peer, &peer))
        return FAIL_AT(lines->reader, at, "rank %d is not in group %s; `%s` is a world rank", line->peer, group,
                       at->key);
    VEC_EACH(rank, line->ranks)
        if (program_membership(program, line->group, *rank, &own) && own.part != peer.part)
            return FAIL_AT(lines->reader, at, "ranks %d and %d are in different %s groups", *rank, line->peer, group);
    return true;
}

static bool read_counts(struct line_reader *lines, const struct value *list, const struct program_line *line,
                        int64_vec *bytes)
{
    const struct program_group *group = &lines->program->groups.items[line->group];
    if (list->children.count != group->parts.items[0].count)
        return FAIL_AT(lines->reader, list, "has %d counts, but group %s has %d members", list->children.count,
                       group->name, group->parts.items[0].count);
    VEC_EACH(item, &list->children) {
        int64_t count = 0;
        if (!read_integer(lines->reader, *item, 0, (int64_t)1e14, &count))
            return false;
        VEC_PUSH(lines->reader->arena, bytes, count * dtype_bytes(line->call.dtype));
    }
    return true;
}

static bool complete_splits(struct line_reader *lines, const struct value *node, struct written_line *written)
{
    struct program_line *line = &written->line;
    if (!written->send_counts || !written->recv_counts || value_get(node, "size") || value_get(node, "count") ||
        value_get(node, "algorithm"))
        return FAIL_AT(lines->reader, node,
                       "`send_counts` and `recv_counts` go together, and with no size or algorithm");
    line->call.dtype = value_get(node, "dtype") ? line->call.dtype : DTYPE_FP32;
    lines->program->groups.items[line->group].has_splits = true;
    return read_counts(lines, written->send_counts, line, &line->send_bytes) &&
           read_counts(lines, written->recv_counts, line, &line->recv_bytes);
}

static bool complete_call(struct line_reader *lines, const struct value *node, struct written_line *written)
{
    struct reader *reader = lines->reader;
    struct call *call = &written->line.call;
    call->op = written->line.kind == LINE_COLLECTIVE ? (enum call_op)written->op : CALL_SEND_RECV;
    lines->program->has_labels |=
        written->line.kind == LINE_COLLECTIVE && (written->line.label || lines->program->verify);
    /* Each member's part goes straight to or from the root, and so moves as a direct reduce's or broadcast's buffer. */
    if (written->op >= WRITTEN_GATHER) {
        call->op = written->op == WRITTEN_GATHER ? CALL_REDUCE : CALL_BROADCAST;
        call->algorithm = name_find("direct", kind_names(reader->arena, algorithms));
        written->line.written_as = op_names[written->op];
    }
    if (call->op == CALL_BARRIER)
        return true;
    if (written->send_counts || written->recv_counts)
        return complete_splits(lines, node, written);
    if ((call->reduction == REDUCE_PREMUL_SUM) != (value_get(node, "factor") != NULL))
        return FAIL_AT(reader, value_at(node, "factor"), "`reduce: premul_sum` and `factor` go together");

    bool has_size = value_get(node, "size"), has_count = value_get(node, "count");
    if (has_size && has_count)
        return FAIL_AT(reader, value_at(node, "count"), "give `size` or `count`, not both");
    if (!has_size && !has_count) {
        reader_warn(reader, node, "no `size` or `count`; taken as one element");
        written->count = 1;
    }
    if (!value_get(node, "dtype") && (!has_size || (lines->program->verify && call->bytes % 4 == 0)))
        call->dtype = DTYPE_FP32;
    if (!has_size)
        call->bytes = written->count * dtype_bytes(call->dtype);
    if (call->bytes % dtype_bytes(call->dtype))
        return FAIL_AT(reader, value_at(node, "size"), "is not a whole number of %s elements",
                       dtype_names[call->dtype]);
    return true;
}

/* The CPU group on which that one is split, with the same ranks. */
static int32_t creation_group(struct line_reader *lines, int32_t parent)
{
    struct program *program = lines->program;
    if (lines->creation_group[parent])
        return lines->creation_group[parent];
    int32_t index = lines->creation_group[parent] = program->groups.count;
    VEC_PUSH(lines->reader->arena, &program->groups,
             (struct program_group){CREATION_GROUP, .on_host = true, .stream = STREAM_DEFAULT});
    VEC_EACH(part, &program->groups.items[parent].parts)
        program_add_part(lines->reader->arena, program, *part);
    lines->members[index] = lines->members[parent];
    return index;
}

/* Ranks agree on a new group only if their calls are equal, so the call's size stands for the group. */
static bool complete_new_group(struct line_reader *lines, const struct value *node, struct written_line *written)
{
    struct program_line *line = &written->line;
    int32_t parent = 0;
    if (!line->group)
        return FAIL_AT(lines->reader, node, "new_group needs `group`: the name of one in workload.groups");
    if (!find_group(lines, value_at(node, "parent"), written->parent, &parent))
        return false;
    line->call = (struct call){.op = CALL_BARRIER, .bytes = line->group};
    line->label = lines->program->groups.items[line->group].name;
    line->name = line->name ? line->name : CREATION_GROUP;
    line->group = creation_group(lines, parent);
    return true;
}

static bool find_stream(struct line_reader *lines, const struct value *node, struct written_line *written)
{
    struct reader *reader = lines->reader;
    struct program_line *line = &written->line;
    if (line->keep && !written->stream)
        return FAIL_AT(reader, value_at(node, "keep"), "needs `stream`");
    if (written->stream)
        line->stream = stream_number(lines, written->stream);
    if (written->thread && (written->stream || line->async))
        return FAIL_AT(reader, value_at(node, "thread"), "a thread runs its lines in turn: drop `stream` and `async`");
    if (written->thread) {
        line->stream = stream_number(lines, arena_printf(reader->arena, "thread %s", written->thread));
        line->async = line->side_thread = line->kind != LINE_WAIT;
        lines->program->has_threads = true;
    }
    return true;
}

static bool read_lines(struct line_reader *lines, const struct value *list, const struct scope *scope);

static bool read_inside(struct line_reader *lines, const struct written_line *written, const struct scope *outer)
{
    const struct program_line *line = &written->line;
    bool batch = line->kind == LINE_BATCH;
    struct scope scope = {line->ranks, line->group, outer->depth + 1, outer->times, batch};
    if (!batch)
        scope.times *= (double)line->times;
    if (scope.depth > NESTING_MAX)
        return FAIL_AT(lines->reader, written->ops, "repeats nest more than %d deep", NESTING_MAX);

    int32_t opened_at = lines->program->lines.count - 1;
    VEC_EACH(rank, line->ranks)
        lines->depth_of[*rank]++;
    if (!read_lines(lines, written->ops, &scope))
        return false;
    VEC_EACH(rank, line->ranks)
        lines->depth_of[*rank]--;
    VEC_PUSH(lines->reader->arena, &lines->program->lines,
             (struct program_line){.kind = LINE_END, .ranks = line->ranks});
    if (!batch && !line->times)
        lines->program->lines.count = opened_at;
    return true;
}

static bool read_line(struct line_reader *lines, const struct value *node, const struct scope *scope)
{
    struct reader *reader = lines->reader;
    struct written_line written = {.line = {.group = scope->group, .stream = STREAM_DEFAULT, .line = node->line}};
    struct program_line *line = &written.line;
    if (!read_section(reader, node, &program_line_section, &written))
        return false;
    line->kind = written.op >= WRITTEN_GATHER ? LINE_COLLECTIVE : (enum line_kind)MAX(written.op - CALL_BARRIER, 0);
    bool is_call = line->kind == LINE_COLLECTIVE || line->kind == LINE_SEND || line->kind == LINE_RECV;
    if (scope->in_batch && !is_call)
        return FAIL_AT(reader, value_at(node, "op"), "a batch holds only sends, receives and collectives");
    if (scope->in_batch && (line->async || written.stream))
        reader_warn(reader, node, "`async` and `stream` count only on the batch itself");
    if (line->kind == LINE_DESTROY || line->kind == LINE_ABORT) {
        if (scope->depth)
            return FAIL_AT(reader, node, "a group can be closed only once, so not in a repeat");
        line->all_groups = !written.group;
        line->written_as = op_names[written.op];
    }

    if (!find_stream(lines, node, &written) ||
        !find_group(lines, value_at(node, "group"), written.group, &line->group) ||
        (line->kind == LINE_NEW_GROUP && !complete_new_group(lines, node, &written)) ||
        !find_ranks(lines, node, scope, &written) || !find_peer(lines, &written) ||
        (is_call && !complete_call(lines, node, &written)))
        return false;
    VEC_PUSH(reader->arena, &lines->program->lines, *line);
    return !written.ops || read_inside(lines, &written, scope);
}

static bool read_lines(struct line_reader *lines, const struct value *list, const struct scope *scope)
{
    VEC_EACH(node, &list->children)
        if (!read_line(lines, *node, scope))
            return false;
    return true;
}

bool read_program_lines(struct reader *reader, const struct value *ops, struct program *program)
{
    struct line_reader lines = {
        .reader = reader,
        .program = program,
        .members = NEW_ARRAY(reader->arena, int32_vec, 2 * program->groups.count),
        .creation_group = NEW_ARRAY(reader->arena, int32_t, program->groups.count),
        .depth_of = NEW_ARRAY(reader->arena, int32_t, program->rank_count),
        .unrolled = NEW_ARRAY(reader->arena, double, program->rank_count),
    };
    for (int32_t group = 0; group < program->groups.count; group++) {
        known_name(&lines, program->groups.items[group].name)->group = group;
        VEC_EACH(part, &program->groups.items[group].parts)
            VEC_EXTEND(reader->arena, &lines.members[group], part);
    }
    return read_lines(&lines, ops, &(struct scope){.ranks = &lines.members[0], .times = 1});
}

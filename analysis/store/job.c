/* Stores a job's groups, and its ranks' timelines: each distinct timeline, part of one, and label once. */
#include "analysis/store/tables.h"

#include <string.h>

static const char *const stored_account_names[ACCOUNT_COUNT] = {[ACCOUNT_COMPUTE] = "compute",
                                                                [ACCOUNT_TP] = "tp",
                                                                [ACCOUNT_CP] = "cp",
                                                                [ACCOUNT_EP] = "ep",
                                                                [ACCOUNT_PP] = "pp",
                                                                [ACCOUNT_DP] = "dp",
                                                                [ACCOUNT_OPTIMIZER] = "optimizer",
                                                                [ACCOUNT_OTHER] = "other"};

/* A part ends after a wait, where ranks that do alike get out of step, unless that would leave it very short. */
enum { PART_OPS_MIN = 8, PART_OPS_MAX = 48 };

struct part {
    int64_t first_op, start_ps, first_row, op_count;
};

struct writer {
    struct arena *arena;
    const struct job *job;
    struct batch *rows, *labels, *timelines, *parts, *accounts;
    struct seen texts, namings, labels_by_op, labels_by_content, parts_by_content, timelines_by_result,
        timelines_by_content;
    int64_t text_count, naming_count;
    int64_t *name_of_group; /* as numbered by text_number */
    int64_vec words;        /* scratch */
    VEC(struct part) cut;   /* of the timeline in hand */
};

static int64_t text_number(struct writer *writer, const char *text)
{
    if (!text)
        return -1;
    size_t length = strlen(text), words = length / 8 + 1;
    char *padded = memcpy(arena_alloc(writer->arena, words, 8), text, length);
    int64_t *number = seen_number(&writer->texts, padded, words * 8);
    arena_free(padded);
    return *number < 0 ? *number = writer->text_count++ : *number;
}

/* Equal for ranks whose groups have the same names, slot by slot. */
static int64_t naming_number(struct writer *writer, const struct rank *rank)
{
    writer->words.count = 0;
    VEC_EACH(membership, &rank->memberships)
        VEC_PUSH(writer->arena, &writer->words, writer->name_of_group[membership->group]);
    int64_t *number = seen_number(&writer->namings, writer->words.items, (size_t)writer->words.count * sizeof(int64_t));
    return *number < 0 ? *number = writer->naming_count++ : *number;
}

static const char *kind_name(const struct op *op)
{
    static const char *const names[] = {
        [OP_COMPUTE] = "compute", [OP_SEND] = "send",     [OP_RECV] = "recv", [OP_BATCH] = "batch",
        [OP_WAIT] = "wait",       [OP_REPEAT] = "repeat", [OP_MARK] = "mark", [OP_CRASH] = "crash"};
    if (op->kind != OP_COLLECTIVE)
        return names[op->kind];
    return op->written_as ? op->written_as : call_op_names[op->call->op];
}

static struct cell unless_negative(int64_t integer)
{
    return integer < 0 ? CELL_NULL : CELL_INTEGER(integer);
}

static int64_t add_label(struct writer *writer, const struct rank *rank, const struct op *op)
{
    bool has_peer = op->kind == OP_SEND || op->kind == OP_RECV, is_call = has_peer || op->kind == OP_COLLECTIVE;
    const char *kind = kind_name(op), *name = op->name ? op->name : kind;
    const char *group = is_call ? writer->job->groups.items[rank->memberships.items[op->slot].group].name : NULL;
    int64_t stream = is_call || op->async ? op->stream : -1, bytes = is_call ? op->call->bytes : -1;
    int64_t slot = is_call ? op->slot : -1, peer = has_peer ? op->peer : -1;
    int64_t work_ps = op->kind == OP_COMPUTE ? op->time_ps : -1;
    const int64_t content[] = {text_number(writer, kind),
                               text_number(writer, name),
                               text_number(writer, group),
                               op->account,
                               op->async,
                               stream,
                               bytes,
                               slot,
                               peer,
                               work_ps,
                               op->contends};
    int64_t *label = seen_number(&writer->labels_by_content, content, sizeof content);
    if (*label < 0) {
        *label = batch_count(writer->labels);
        BATCH_ADD(writer->labels, CELL_TEXT(kind), CELL_TEXT(name), CELL_TEXT(group),
                  CELL_TEXT(stored_account_names[op->account]), CELL_INTEGER(op->async), unless_negative(stream),
                  unless_negative(bytes), unless_negative(slot), unless_negative(peer), unless_negative(work_ps),
                  op->contends ? CELL_REAL(writer->job->overlap_slowdown) : CELL_NULL);
    }
    return *label;
}

static int64_t label_of(struct writer *writer, const struct rank *rank, int64_t naming, const struct op *op)
{
    const int64_t key[] = {(int64_t)(intptr_t)op, naming};
    int64_t *label = seen_number(&writer->labels_by_op, key, sizeof key);
    return *label < 0 ? *label = add_label(writer, rank, op) : *label;
}

static int32_t part_length(const struct rank_result *result, int32_t first_op)
{
    int32_t most = MIN(PART_OPS_MAX, result->ops.count - first_op);
    for (int32_t length = PART_OPS_MIN; length < most; length++)
        if (result->ops.items[first_op + length - 1].op->kind == OP_WAIT)
            return length;
    return most;
}

static struct part add_part(struct writer *writer, const struct rank *rank, int64_t naming,
                            const struct rank_result *result, int32_t first_op)
{
    const struct op_record *records = &result->ops.items[first_op];
    struct part part = {.first_op = first_op, .start_ps = records->start_ps, .op_count = part_length(result, first_op)};
    struct {
        int64_t label, offset_ps, duration_ps;
    } rows[PART_OPS_MAX];
    for (int64_t i = 0; i < part.op_count; i++) {
        rows[i].label = label_of(writer, rank, naming, records[i].op);
        rows[i].offset_ps = records[i].start_ps - part.start_ps;
        rows[i].duration_ps = records[i].end_ps == TIME_NEVER ? -1 : records[i].end_ps - records[i].start_ps;
    }
    int64_t *first_row = seen_number(&writer->parts_by_content, rows, (size_t)part.op_count * sizeof *rows);
    if (*first_row < 0) {
        *first_row = batch_count(writer->rows);
        for (int64_t i = 0; i < part.op_count; i++)
            BATCH_ADD(writer->rows, CELL_INTEGER(rows[i].label), CELL_INTEGER(rows[i].offset_ps),
                      unless_negative(rows[i].duration_ps));
    }
    part.first_row = *first_row;
    return part;
}

/* By all that is stored of a result: its parts, and its totals. */
static int64_t *timeline_number(struct writer *writer, const struct rank_result *result)
{
    struct arena *arena = writer->arena;
    int64_vec *words = &writer->words;
    words->count = 0;
    VEC_EACH(part, &writer->cut) {
        VEC_PUSH(arena, words, part->first_row);
        VEC_PUSH(arena, words, part->start_ps);
    }
    VEC_PUSH(arena, words, result->end_ps);
    VEC_PUSH(arena, words, result->compute_ps);
    for (int account = 0; account < ACCOUNT_COUNT; account++) {
        VEC_PUSH(arena, words, result->blocked_ps[account]);
        VEC_PUSH(arena, words, result->idle_ps[account]);
    }
    return seen_number(&writer->timelines_by_content, words->items, (size_t)words->count * sizeof *words->items);
}

static int64_t add_timeline(struct writer *writer, const struct rank *rank, int64_t naming,
                            const struct rank_result *result)
{
    writer->cut.count = 0;
    for (int32_t op = 0; op < result->ops.count;) {
        struct part part = add_part(writer, rank, naming, result, op);
        VEC_PUSH(writer->arena, &writer->cut, part);
        op += (int32_t)part.op_count;
    }
    int64_t *timeline = timeline_number(writer, result);
    if (*timeline >= 0)
        return *timeline;
    *timeline = batch_count(writer->timelines);
    BATCH_ADD(writer->timelines, CELL_INTEGER(*timeline), CELL_INTEGER(result->ops.count),
              result->end_ps == TIME_NEVER ? CELL_NULL : CELL_INTEGER(result->end_ps),
              CELL_INTEGER(result->compute_ps));
    VEC_EACH(part, &writer->cut)
        BATCH_ADD(writer->parts, CELL_INTEGER(*timeline), CELL_INTEGER(part->first_op), CELL_INTEGER(part->start_ps),
                  CELL_INTEGER(part->first_row), CELL_INTEGER(part->first_row + part->op_count - 1));
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        if (result->blocked_ps[account] || result->idle_ps[account])
            BATCH_ADD(writer->accounts, CELL_INTEGER(*timeline), CELL_TEXT(stored_account_names[account]),
                      CELL_INTEGER(result->blocked_ps[account]), CELL_INTEGER(result->idle_ps[account]));
    return *timeline;
}

static void add_groups(struct store *store, int64_t run_id, const struct job *job)
{
    struct batch *groups = batch_start(store, "comm_groups", run_id),
                 *memberships = batch_start(store, "memberships", run_id);
    VEC_EACH(group, &job->groups)
        BATCH_ADD(groups, CELL_INTEGER(group - job->groups.items), CELL_TEXT(group->name),
                  CELL_INTEGER(group->ranks.count), CELL_INTEGER(group->on_host), cell_seconds(group->timeout_ps));
    VEC_EACH(rank, &job->ranks)
        VEC_EACH(membership, &rank->memberships)
            BATCH_ADD(memberships, CELL_INTEGER(rank - job->ranks.items),
                      CELL_INTEGER(membership - rank->memberships.items), CELL_INTEGER(membership->group),
                      CELL_INTEGER(membership->member));
    batch_finish(groups);
    batch_finish(memberships);
}

void store_add_job(struct store *store, int64_t run_id, const struct job *job, const struct run_result *result)
{
    struct arena *arena = arena_create(store->arena);
    struct writer writer = {.arena = arena,
                            .job = job,
                            .rows = batch_start(store, "op_rows", run_id),
                            .labels = batch_start(store, "op_labels", run_id),
                            .timelines = batch_start(store, "timelines", run_id),
                            .parts = batch_start(store, "timeline_parts", run_id),
                            .accounts = batch_start(store, "timeline_accounts", run_id),
                            .name_of_group = NEW_ARRAY(arena, int64_t, job->groups.count)};
    writer.texts = writer.namings = writer.labels_by_op = writer.labels_by_content = writer.parts_by_content =
        writer.timelines_by_result = writer.timelines_by_content = (struct seen){.arena = arena};
    for (int32_t group = 0; group < job->groups.count; group++)
        writer.name_of_group[group] = text_number(&writer, job->groups.items[group].name);

    struct batch *ranks = batch_start(store, "rank_timelines", run_id);
    for (int32_t number = 0; number < job->ranks.count && !store->failed; number++) {
        const struct rank *rank = &job->ranks.items[number];
        const int64_t naming = naming_number(&writer, rank), key[] = {(int64_t)(intptr_t)result->ranks[number], naming};
        int64_t *timeline = seen_number(&writer.timelines_by_result, key, sizeof key);
        if (*timeline < 0)
            *timeline = add_timeline(&writer, rank, naming, result->ranks[number]);
        BATCH_ADD(ranks, CELL_INTEGER(number), CELL_INTEGER(rank->chip), CELL_INTEGER(*timeline));
    }
    batch_finish(ranks);
    batch_finish(writer.rows);
    batch_finish(writer.labels);
    batch_finish(writer.timelines);
    batch_finish(writer.parts);
    batch_finish(writer.accounts);
    arena_destroy(arena);
    add_groups(store, run_id, job);
}

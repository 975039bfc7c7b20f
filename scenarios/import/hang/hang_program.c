/* Dumps hold no future, so the program takes the kindest view of it: a rank that waits would go on to make every call
 * that is waited for, unless its dump shows that it has passed one. Only an idle rank is taken to make no more. */
#include "base/ranks.h"
#include "scenarios/import/hang/hang.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_TIMEOUT_MS = 600000, TIMEOUT_MS_MAX = 1000000000, VERSIONS_MAX = 64, LARGE_GROUP = 256 };

struct writer {
    struct arena *arena;
    const struct dump_job *job;
    struct value *groups;
    struct value *begun, *owed; /* lines: of the calls that ranks have started, and of those that they come to later */
    int32_vec suspects;
    bool async; /* some rank has started several */
};

static void put_time(struct value *map, const char *key, int64_t time_ms)
{
    value_put_text(map, key, arena_printf(map->arena, "%.10g s", (double)time_ms / 1000));
}

static void declare_group(struct writer *writer, const struct dump_call *call)
{
    const struct dump_group *group = call->group;
    if (value_get(writer->groups, group->label))
        return;
    struct value *node = value_put_map(writer->groups, group->label);
    if (strcmp(group->label, "world") != 0)
        ranks_put_text(node, "ranks", call->is_p2p ? &group->members : &call->members);
    put_time(node, "timeout", group->timeout_ms > 0 ? MIN(group->timeout_ms, TIMEOUT_MS_MAX) : DEFAULT_TIMEOUT_MS);
    /* gloo may raise where calls disagree, but this job went on waiting. */
    if (group->on_host && !call->disputed)
        value_put_text(node, "backend", "gloo");
}

static struct value *put_line(struct value *list, const int32_vec *ranks, const char *op)
{
    struct value *line = value_put_map(list, NULL);
    if (ranks)
        ranks_put_text(line, "ranks", ranks);
    value_put_text(line, "op", op);
    return line;
}

/* Messages flow among the members that have come, and may number their square. So in a large group a barrier stands
 * for a call on which they agree, and an all-gather for an all-to-all. */
static int32_t replayed_op(const struct dump_call *call, int32_t op)
{
    if (call->members.count <= LARGE_GROUP)
        return op;
    return !call->disputed ? CALL_BARRIER : op == CALL_ALL_TO_ALL ? CALL_ALL_GATHER : op;
}

static void put_name(struct value *line, const struct dump_call *call, const struct dump_entry *entry)
{
    struct text name = {.arena = line->arena};
    if (replayed_op(call, entry->op) != entry->op)
        text_printf(&name, ", a stand-in for %s of %s elements", torch_program_op(entry->op),
                    format_count(entry->elements).text);
    if (!call->is_p2p && entry->sequence > 0)
        text_printf(&name, ", SeqNum %lld", (long long)entry->sequence);
    if (entry->site)
        text_printf(&name, ", %s", entry->site);
    if (name.length)
        value_put_text(line, "name", name.data + 2);
}

static void put_call(struct writer *writer, struct value *list, const struct dump_call *call, const int32_vec *ranks,
                     const struct dump_entry *entry)
{
    const struct dump_part *first = call->parts.items;
    int32_t op = replayed_op(call, entry->op);
    for (int32_t i = 0; i < (call->is_p2p ? ranks->count : MIN(ranks->count, 1)); i++) {
        int32_t *rank = &ranks->items[i];
        bool sends = (first->entry->op == TORCH_SEND) == (first->rank == *rank);
        struct value *line = call->is_p2p ? put_line(list, &(int32_vec){rank, 1, 1}, sends ? "send" : "recv")
                                          : put_line(list, ranks, torch_program_op(op));
        value_put_text(line, "group", call->group->label);
        if (call->is_p2p)
            value_put_number(line, "peer", call->members.items[call->members.items[0] == *rank]);
        if (op != CALL_BARRIER) {
            value_put_number(line, "count", (double)entry->elements);
            value_put_text(line, "dtype",
                           dtype_names[entry->elements || *entry->dtype ? torch_dtype(entry->dtype) : DTYPE_BYTES]);
        }
        if (call->members.count > LARGE_GROUP && op != TORCH_GATHER && op != TORCH_SCATTER)
            value_put_text(line, "algorithm", call->disputed ? "ring" : "tree");
        put_name(line, call, entry);
        bool threaded = entry->side_thread && call->disputed,
             async = !threaded && list == writer->begun && writer->async;
        if (threaded)
            value_put_text(line, "thread", "other");
        if (async)
            value_put_bool(line, "async", true);
        if (async && call->is_p2p)
            value_put_text(line, "stream", arena_printf(writer->arena, "message %d", call->index));
    }
}

static bool sets_meet(const int32_vec *a, const int32_vec *b)
{
    VEC_EACH(rank, a->count < b->count ? a : b)
        if (ranks_contain(a->count < b->count ? b : a, *rank))
            return true;
    return false;
}

/* Whether a rank that waits in `later` has gone past `call`: a peer has made both, and `call` first. A barrier ends a
 * phase, so it comes after whatever its members wait in. */
static bool has_passed(const struct dump_call *call, const struct dump_call *later)
{
    bool ends_phase = later->parts.items[0].entry->op == CALL_BARRIER && call->parts.items[0].entry->op != CALL_BARRIER;
    return call->skipped || sets_meet(&call->waiting, ends_phase ? &later->members : &later->queued);
}

/* The members that have yet to start the call, and would. */
static int32_vec find_owing(const struct writer *writer, const struct dump_call *call)
{
    int32_vec owing = ranks_sorted(writer->arena, &call->queued);
    const struct dump_call *judged = NULL;
    bool passed = false;
    VEC_EACH(rank, &call->unissued) {
        const struct dump_call *held_in = writer->job->ranks[*rank].held_in;
        if (held_in && held_in != judged)
            passed = has_passed(call, judged = held_in);
        if (held_in && !passed)
            VEC_PUSH(writer->arena, &owing, *rank);
    }
    ranks_sort(&owing);
    return owing;
}

static void put_agreed_call(struct writer *writer, const struct dump_call *call)
{
    const struct dump_entry *entry = dump_call_entry(call, call->waiting.items[0]);
    int32_vec unstarted = find_owing(writer, call), begun = ranks_without(writer->arena, &call->members, &call->absent);
    begun = ranks_without(writer->arena, &begun, &call->queued);
    begun = ranks_without(writer->arena, &begun, &call->unissued);
    bool explained = call->absent.count || !dump_call_is_ready(call);
    VEC_EACH(rank, &call->members)
        explained |= writer->job->ranks[*rank].failed || writer->job->ranks[*rank].late_ms;
    /* Every member is in it, and nothing shows which one holds it up. One stands in for that rank. */
    if (!explained) {
        VEC_EXTEND(writer->arena, &writer->suspects, &call->waiting);
        begun = ranks_without(writer->arena, &begun, &(int32_vec){&call->waiting.items[call->waiting.count - 1], 1, 1});
    }
    put_call(writer, writer->begun, call, &begun, entry);
    put_call(writer, writer->owed, call, &unstarted, entry);
}

/* A member whose version is unknown gets no line, so that it does not tip the vote. */
static void put_disputed_call(struct writer *writer, const struct dump_call *call)
{
    struct dump_version versions[VERSIONS_MAX] = {0};
    int32_t count = 0;
    int32_vec known = {0};
    VEC_EACH(part, &call->parts) {
        int32_t i = 0;
        while (i < count && !dump_agree(versions[i].entry, part->entry))
            i++;
        if (i == VERSIONS_MAX || !writer->job->dumps[part->rank])
            continue;
        if (i == count)
            versions[count++].entry = part->entry;
        VEC_PUSH(writer->arena, &versions[i].ranks, part->rank);
        VEC_PUSH(writer->arena, &known, part->rank);
    }
    int32_vec unknown = ranks_without(writer->arena, &call->members, &known);
    VEC_EXTEND(writer->arena, &writer->suspects, &unknown);
    if (count == 2 && !call->is_p2p)
        dump_find_next_calls(writer->job, &versions[0], &versions[1]);
    for (const struct dump_version *version = versions; version < versions + count; version++) {
        int32_vec queued = ranks_common(writer->arena, &version->ranks, &call->queued);
        int32_vec begun = ranks_without(writer->arena, &version->ranks, &queued);
        /* No message flows once two versions have met, so the few go first. */
        if (begun.count > LARGE_GROUP)
            put_time(put_line(writer->begun, &begun, "compute"), "time", 1);
        put_call(writer, writer->begun, call, &begun, version->entry);
        put_call(writer, writer->owed, call, &queued, version->entry);
        if (version->next)
            put_call(writer, writer->owed, call, &version->ranks, version->next);
    }
}

/* A wide call comes after the narrow ones that its members wait in; the other order would make up new deadlocks. */
static int by_width(const void *left, const void *right)
{
    const struct dump_call *a = *(struct dump_call *const *)left, *b = *(struct dump_call *const *)right;
    return a->members.count != b->members.count ? a->members.count - b->members.count : a->index - b->index;
}

/* The sends and receives that are waited in, and one collective of each group: the rest queue behind that. */
static dump_call_vec choose_calls(struct writer *writer)
{
    dump_call_vec calls = {0};
    VEC_EACH(open, &writer->job->open) {
        struct dump_call *call = *open, **last = calls.count ? &calls.items[calls.count - 1] : NULL;
        if (call->out_of_step || !(call->waiting.count || call->disputed))
            continue;
        if (!last || call->is_p2p || (*last)->is_p2p || (*last)->group != call->group)
            VEC_PUSH(writer->arena, &calls, call);
        else if (call->disputed && !(*last)->unissued.count)
            *last = call;
    }
    VEC_SORT(&calls, by_width);
    int32_t *begun = NEW_ARRAY(writer->arena, int32_t, writer->job->rank_count);
    VEC_EACH(call, &calls) {
        VEC_EACH(rank, &(*call)->waiting)
            writer->async |= begun[*rank]++ > 0;
        VEC_EACH(rank, &(*call)->done)
            writer->async |= begun[*rank]++ > 0;
    }
    return calls;
}

static void put_ranks(struct writer *writer, struct value *faults)
{
    for (int32_t rank = 0; rank < writer->job->rank_count; rank++) {
        const struct dump_rank *state = &writer->job->ranks[rank];
        if (state->failed || state->late_ms)
            put_time(put_line(writer->begun, &(int32_vec){&rank, 1, 1}, "compute"), "time",
                     MIN(MAX(state->late_ms, 1), 2LL * TIMEOUT_MS_MAX));
        if (state->failed) {
            struct value *fault = value_put_map(faults, NULL);
            value_put_text(fault, "kind", "chip-down");
            value_put_number(fault, "chip", rank);
        } else if (state->suspect || !writer->job->dumps[rank]) {
            VEC_PUSH(writer->arena, &writer->suspects, rank);
        }
    }
}

void hang_write_program(struct import *import, const struct dump_job *job)
{
    struct arena *arena = import->arena;
    struct writer writer = {arena, job, value_create(arena, VALUE_MAP), value_create(arena, VALUE_LIST),
                            .owed = value_create(arena, VALUE_LIST)};
    struct value *faults = value_create(arena, VALUE_LIST);
    put_ranks(&writer, faults);
    dump_call_vec calls = choose_calls(&writer);
    VEC_EACH(call, &calls) {
        declare_group(&writer, *call);
        ((*call)->disputed ? put_disputed_call : put_agreed_call)(&writer, *call);
    }
    if (writer.async)
        put_line(writer.begun, NULL, "wait");
    VEC_EACH(line, &writer.owed->children)
        value_put(writer.begun, NULL, *line);
    if (job->hides_wait) {
        writer.suspects = ranks_all(arena, job->rank_count);
        value_put_text(put_line(writer.begun, &(int32_vec){writer.suspects.items, 1, 1}, "barrier"), "name",
                       "a stand-in for a wait that is not on record");
    } else if (!calls.count) {
        writer.suspects.count = 0;
        put_line(writer.begun, NULL, "barrier");
    }

    import_put_switch(import, job->rank_count, "50 GB/s");
    struct value *workload = value_put_map(import->scenario, "workload");
    value_put_text(workload, "kind", "program");
    if (job->rank_count == 1)
        value_put_number(workload, "chips", 1);
    ranks_sort(&writer.suspects);
    if (writer.suspects.count)
        ranks_put_text(workload, "suspects", &writer.suspects);
    if (writer.groups->children.count)
        value_put(workload, "groups", writer.groups);
    value_put(workload, "ops", writer.begun);
    if (faults->children.count)
        value_put(import->scenario, "faults", faults);
}

#include "scenarios/import/flight_recorder/dump_replay.h"

#include "base/ranks.h"

#include <string.h>

enum { DEFAULT_TIMEOUT_MS = 600000, TIMEOUT_MS_MAX = 1000000000 };

struct replay {
    struct arena *arena;
    const struct dump_job *job;
    struct value *groups, *ops, *faults;
    bool async; /* with several faults, so that one does not hide the next */
};

static void put_time(struct value *map, const char *key, int64_t time_ms)
{
    value_put_text(map, key, arena_printf(map->arena, "%.10g s", (double)time_ms / 1000));
}

/* Returns the name under which it is declared. `members` may differ from the group's own. */
static const char *declare_group(struct replay *replay, const struct dump_group *group, const int32_vec *members)
{
    bool whole = members->count == group->members.count;
    const char *label = whole ? group->label : arena_printf(replay->arena, "%s_part", group->label);
    if (value_get(replay->groups, label))
        return label;
    struct value *node = value_put_map(replay->groups, label);
    if (strcmp(label, "world") != 0)
        ranks_put_text(node, "ranks", members);
    int64_t timeout_ms = group->timeout_ms > 0 ? MIN(group->timeout_ms, TIMEOUT_MS_MAX) : DEFAULT_TIMEOUT_MS;
    put_time(node, "timeout", timeout_ms);
    if (group->on_host)
        value_put_text(node, "backend", "gloo");
    return label;
}

static const char *op_name(int32_t op)
{
    static const char *const others[] = {"reduce", "broadcast", "send", "recv", "all_reduce", "all_reduce"};
    return op <= CALL_BARRIER ? call_op_names[op] : others[op - TORCH_GATHER];
}

static const char *dtype_name(const char *torch_name)
{
    bool real = strstr(torch_name, "Float") || strstr(torch_name, "Half") || strstr(torch_name, "Double");
    switch (torch_element_bytes(torch_name)) {
    case 1:
        return real ? "fp8" : "int8";
    case 2:
        return torch_name[0] == 'B' ? "bf16" : "fp16";
    case 4:
        return real ? "fp32" : "int32";
    case 8:
        return real ? "fp64" : "int64";
    default:
        return "fp32";
    }
}

static struct value *put_line(struct replay *replay, struct value *list, const int32_vec *ranks, int32_t op,
                              const char *group, const struct dump_entry *entry)
{
    struct value *line = value_put_map(list, NULL);
    if (ranks)
        ranks_put_text(line, "ranks", ranks);
    value_put_text(line, "op", op_name(op));
    value_put_text(line, "group", group);
    if (op != CALL_BARRIER) {
        value_put_number(line, "count", (double)MAX(entry->elements, 1));
        value_put_text(line, "dtype", dtype_name(entry->dtype));
    }
    if (replay->async)
        value_put_bool(line, "async", true);
    return line;
}

/* `own` makes each end of a send call as it did, and not as its counterpart expects. */
static void put_call(struct replay *replay, const struct dump_call *call, const int32_vec *ranks, bool own)
{
    if (!ranks->count)
        return;
    const char *group = declare_group(replay, call->group, &call->group->members);
    if (!call->is_p2p) {
        const struct dump_entry *entry = dump_call_entry(call, -1);
        put_line(replay, replay->ops, ranks, entry->op, group, entry);
        return;
    }
    const struct dump_part *first = &call->parts.items[0];
    VEC_EACH(rank, ranks) {
        bool sends = (first->entry->op == TORCH_SEND) == (first->rank == *rank);
        struct value *line = put_line(replay, replay->ops, &(int32_vec){rank, 1, 1}, sends ? TORCH_SEND : TORCH_RECV,
                                      group, own ? dump_call_entry(call, *rank) : first->entry);
        value_put_number(line, "peer", call->members.items[call->members.items[0] == *rank]);
    }
}

/* Members whose version is unknown are left out of the group, so that they do not tip the vote. */
static void put_mismatch(struct replay *replay, const struct dump_call *call)
{
    int32_vec issuers = {0};
    VEC_EACH(part, &call->parts)
        VEC_PUSH(replay->arena, &issuers, part->rank);
    const char *group = declare_group(replay, call->group, &issuers);
    bool *written = NEW_ARRAY(replay->arena, bool, call->parts.count);
    for (int32_t first = 0; first < call->parts.count; first++) {
        if (written[first])
            continue;
        const struct dump_entry *entry = call->parts.items[first].entry;
        int32_vec ranks = {0};
        for (int32_t i = first; i < call->parts.count; i++)
            if (!written[i] && dump_compare(entry, call->parts.items[i].entry) == DUMP_SAME) {
                written[i] = true;
                VEC_PUSH(replay->arena, &ranks, call->parts.items[i].rank);
            }
        put_line(replay, replay->ops, &ranks, entry->op, group, entry);
    }
}

/* One side makes its call, and then everyone makes the one that the other side came to early. */
static void put_shift(struct replay *replay, const struct dump_finding *finding)
{
    const struct dump_call *call = finding->calls.items[0];
    const char *group = declare_group(replay, call->group, &call->members);
    const struct dump_entry *odd = dump_call_entry(call, finding->ranks.items[0]), *usual = odd;
    VEC_EACH(part, &call->parts)
        if (dump_compare(odd, part->entry) != DUMP_SAME)
            usual = part->entry;
    bool inserted = finding->sign == SIGN_INSERTED;
    const struct dump_entry *early = inserted ? usual : odd, *skipped = inserted ? odd : usual;
    int32_vec callers = inserted ? finding->ranks : ranks_without(replay->arena, &call->members, &finding->ranks);
    put_line(replay, replay->ops, &callers, skipped->op, group, skipped);
    put_line(replay, replay->ops, NULL, early->op, group, early);
}

/* Each rank first makes the call that it waits in, and then those that it owes. */
static void put_cycle(struct replay *replay, const struct dump_finding *finding)
{
    bool async = replay->async;
    replay->async = false;
    VEC_EACH(call, &finding->calls)
        put_call(replay, *call, &(*call)->waiting, false);
    VEC_EACH(call, &finding->calls) {
        int32_vec rest = ranks_without(replay->arena, &(*call)->members, &(*call)->waiting);
        put_call(replay, *call, &rest, false);
    }
    replay->async = async;
}

static void put_faults(struct replay *replay, const char *kind, const int32_vec *ranks)
{
    VEC_EACH(rank, ranks) {
        struct value *fault = value_put_map(replay->faults, NULL);
        value_put_text(fault, "at", "0 s");
        value_put_text(fault, "kind", kind);
        value_put_number(fault, "chip", *rank);
        if (strcmp(kind, "link-down") == 0)
            value_put_number(fault, "tier", 0);
    }
}

static void put_dead(struct replay *replay, const struct dump_finding *finding)
{
    const struct dump_call *call = finding->calls.items[0];
    put_faults(replay, "chip-down", &finding->ranks);
    if (call->members.count > 1 && !ranks_without(replay->arena, &finding->ranks, &call->members).count) {
        put_call(replay, call, &call->members, false);
        return;
    }
    /* The call's members do not include both the dead and someone to wait for them. */
    int32_vec all = ranks_all(replay->arena, replay->job->rank_count);
    const struct dump_entry *entry = dump_call_entry(call, -1);
    struct dump_group world = *call->group;
    world.label = "world";
    world.members = all;
    put_line(replay, replay->ops, NULL, call->is_p2p ? CALL_BARRIER : entry->op, declare_group(replay, &world, &all),
             entry);
}

/* Left out of the program, a send would blame both of its ends, and a call that most lack would blame its callers. */
static void put_never_called(struct replay *replay, const struct dump_finding *finding)
{
    const struct dump_call *call = finding->calls.items[0];
    int32_vec others = ranks_without(replay->arena, &call->members, &finding->ranks);
    bool stalls = call->is_p2p || others.count < finding->ranks.count;
    if (stalls)
        put_faults(replay, "stall", &finding->ranks);
    put_call(replay, call, stalls ? &call->members : &others, false);
}

static void put_delay(struct replay *replay, const struct dump_finding *finding)
{
    struct value *line = value_put_map(replay->ops, NULL);
    ranks_put_text(line, "ranks", &finding->ranks);
    value_put_text(line, "op", "compute");
    put_time(line, "time", MIN(finding->late_ms, 2LL * TIMEOUT_MS_MAX));
}

static void put_finding(struct replay *replay, const struct dump_finding *finding)
{
    const struct dump_call *call = finding->calls.items[0];
    switch (finding->sign) {
    case SIGN_MISMATCH:
        if (call->is_p2p)
            put_call(replay, call, &call->members, true);
        else
            put_mismatch(replay, call);
        break;
    case SIGN_SHIFTED:
    case SIGN_INSERTED:
        put_shift(replay, finding);
        break;
    case SIGN_LEFT_BEHIND:
    case SIGN_NEVER_STARTED:
    case SIGN_NO_DUMP:
        put_dead(replay, finding);
        break;
    case SIGN_LATE:
        put_delay(replay, finding);
        put_call(replay, call, &call->members, false);
        break;
    case SIGN_NEVER_CALLED:
        put_never_called(replay, finding);
        break;
    case SIGN_EXTRA_CALL:
        put_call(replay, call, &finding->ranks, false);
        break;
    case SIGN_UNMATCHED_P2P:
        put_call(replay, call, &call->waiting, false);
        break;
    case SIGN_CYCLE:
        put_cycle(replay, finding);
        break;
    case SIGN_ALL_PRESENT:
        put_faults(replay, "link-down", &finding->ranks);
        put_call(replay, call, &call->members, false);
        break;
    }
}

static void put_last_call(struct replay *replay)
{
    const struct dump_entry *last = NULL;
    for (int32_t rank = 0; rank < replay->job->rank_count && !last; rank++)
        if (replay->job->dumps[rank])
            VEC_EACH(entry, &replay->job->dumps[rank]->entries)
                last = dump_is_p2p(entry) ? last : entry;
    if (last)
        put_line(replay, replay->ops, NULL, last->op, declare_group(replay, last->group, &last->group->members), last);
    else
        put_line(replay, replay->ops, NULL, CALL_BARRIER, "world", NULL);
}

static void put_expectation(struct value *expect, const dump_finding_vec *findings)
{
    value_put_text(expect, "outcome", findings->count ? "timeout" : "completed");
    if (!findings->count)
        return;
    struct value *list = findings->count > 1 ? value_put_list(expect, "diagnoses") : NULL;
    VEC_EACH(finding, findings) {
        struct value *diagnosis = list ? value_put_map(list, NULL) : value_put_map(expect, "diagnosis");
        value_put_text(diagnosis, "cause", dump_finding_cause(finding));
        if (finding->sign != SIGN_ALL_PRESENT)
            ranks_put_list(diagnosis, "ranks", &finding->ranks);
    }
}

void dump_write_replay(struct import *import, const struct dump_job *job, const dump_finding_vec *findings)
{
    struct arena *arena = import->arena;
    import_put_switch(import, job->rank_count, "50 GB/s");
    struct value *workload = value_put_map(import->scenario, "workload");
    value_put_text(workload, "kind", "program");
    if (job->rank_count == 1)
        value_put_number(workload, "chips", 1);
    struct replay replay = {arena,
                            job,
                            value_create(arena, VALUE_MAP),
                            value_create(arena, VALUE_LIST),
                            value_create(arena, VALUE_LIST),
                            findings->count > 1};
    VEC_EACH(finding, findings)
        put_finding(&replay, finding);
    if (replay.async)
        value_put_text(value_put_map(replay.ops, NULL), "op", "wait");
    if (!findings->count)
        put_last_call(&replay);
    if (replay.groups->children.count)
        value_put(workload, "groups", replay.groups);
    value_put(workload, "ops", replay.ops);
    if (replay.faults->children.count)
        value_put(import->scenario, "faults", replay.faults);
    put_expectation(value_put_map(import->scenario, "expect"), findings);
}

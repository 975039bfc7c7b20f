/* Plants a fault in a small model of a job, whose hosts run ahead of their devices, and dumps it in each style. */
#include "tests/scenarios/import/dump_text.h"

#include <stdlib.h>

enum { RANKS = 12, INNER = 3, OUTER = RANKS / INNER, GROUPS = 1 + OUTER + INNER, CALLS = 60, PERIOD = 6 };
enum fault { STALL, KILL, DEVICE_ERROR, WRONG_SIZE, SKIP, FAULT_COUNT };
enum style { WHOLE, WRAPPED, PENDING_ONLY, STYLE_COUNT };

struct model {
    struct test_entry calls[RANKS][CALLS];
    int limit[RANKS]; /* it issues no more than this many */
    int completed[RANKS];
};

static bool is_member(int group, int rank)
{
    return group == 0 || group == 1 + rank / INNER || group == 1 + OUTER + rank % INNER;
}

static void write_program(struct model *model, int rank)
{
    int inner = 1 + rank / INNER, outer = 1 + OUTER + rank % INNER;
    const struct test_entry period[PERIOD] = {
        {.group = inner, .name = "nccl:_all_gather_base", .elements = 12},
        {.group = outer, .name = "nccl:all_reduce", .elements = 24},
        {.group = inner, .name = "nccl:_reduce_scatter_base", .elements = 36},
        {.group = inner, .name = "nccl:all_reduce", .elements = 48},
        {.group = outer, .name = "nccl:all_reduce", .elements = 60},
        {.group = 0, .name = "nccl:all_reduce", .elements = 1},
    };
    for (int i = 0; i < CALLS; i++)
        model->calls[rank][i] = period[i % PERIOD];
    model->limit[rank] = CALLS - 1;
}

static bool try_call(struct model *model, int rank)
{
    const struct test_entry own = model->calls[rank][model->completed[rank]];
    for (int peer = 0; peer < RANKS; peer++) {
        const struct test_entry *other = &model->calls[peer][model->completed[peer]];
        if (is_member(own.group, peer) && (model->completed[peer] == model->limit[peer] || other->group != own.group ||
                                           other->elements != own.elements))
            return false;
    }
    for (int peer = 0; peer < RANKS; peer++)
        model->completed[peer] += is_member(own.group, peer);
    return true;
}

static const char *dump(struct model *model, int rank, int ahead, enum style style)
{
    struct text entries = {.arena = test_arena()}, table = entries, statuses = entries;
    int enqueued[GROUPS] = {0}, completed[GROUPS] = {0};
    int issued = MIN(model->limit[rank], model->completed[rank] + ahead);
    for (int i = 0; i < issued; i++) {
        struct test_entry entry = model->calls[rank][i];
        entry.sequence = ++enqueued[entry.group];
        entry.retired = i < model->completed[rank];
        entry.state = entry.retired ? "completed" : "scheduled";
        completed[entry.group] += entry.retired;
        if (style == WHOLE || (style == WRAPPED ? i >= issued - 14 : !entry.retired))
            test_append_entry(&entries, i, entry);
    }
    for (int group = 0; group < GROUPS; group++) {
        if (!is_member(group, rank))
            continue;
        text_printf(&table, "%s\"%d\": {\"ranks\": \"[", group ? "," : "", group);
        for (int peer = 0; peer < RANKS; peer++)
            if (is_member(group, peer))
                text_printf(&table, "%d, ", peer);
        text_printf(&table, "]\"}");
        text_printf(&statuses, "%s\"%d\": {\"last_enqueued_collective\": %d, \"last_completed_collective\": %d}",
                    group ? "," : "", group, enqueued[group], completed[group]);
    }
    return test_dump_text(
        arena_printf(test_arena(), "\"pg_config\": {%s}, \"pg_status\": {%s},", table.data, statuses.data), &entries);
}

static const char *diagnose(enum fault fault, enum style style, int culprit, int at, int ahead, int lost)
{
    struct model model = {0};
    for (int rank = 0; rank < RANKS; rank++)
        write_program(&model, rank);
    struct test_entry *call = &model.calls[culprit][at];
    if (fault <= DEVICE_ERROR)
        model.limit[culprit] = at;
    if (fault == WRONG_SIZE)
        call->elements += 1200;
    if (fault == SKIP)
        memmove(call, call + 1, (size_t)(CALLS - at - 1) * sizeof *call);
    for (int rank = 0; rank < RANKS;)
        rank = try_call(&model, rank) ? 0 : rank + 1;
    if (fault == DEVICE_ERROR)
        model.completed[culprit] -= 3;
    const char *dumps[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        dumps[rank] = rank == lost || (rank == culprit && fault == KILL) ? NULL : dump(&model, rank, ahead, style);
    return test_diagnose_dumps(dumps, RANKS);
}

Test(planted_dumps, finds_a_planted_fault_in_every_style_of_dump)
{
    static const char *const causes[] = {"missing-call", "dead-rank", "dead-rank", "size-mismatch", "missing-call"};
    for (uint64_t seed = 0; seed < 150; seed++) {
        enum fault fault = (enum fault)(seed % FAULT_COUNT);
        enum style style = (enum style)(seed / FAULT_COUNT % STYLE_COUNT);
        int culprit = (int)(hash_mix(seed, 1) % RANKS), at = 18 + (int)(hash_mix(seed, 2) % 12);
        int ahead = 8 + (int)(hash_mix(seed, 3) % 5), lost = (int)(hash_mix(seed, 4) % (2 * RANKS));
        /* A second missing dump cannot be told from a killed rank's, and in a group of three it ties the vote. */
        if (lost == culprit || fault == KILL || fault >= WRONG_SIZE)
            lost = -1;
        /* The one call on the world group is always the same, so no trace of skipping it remains but the wait. */
        at -= fault == SKIP && at % PERIOD == PERIOD - 1;
        const char *found = diagnose(fault, style, culprit, at, ahead, lost);
        cr_expect_str_eq(found, arena_printf(test_arena(), "%s %d", causes[fault], culprit),
                         "seed %d: fault %d, style %d, on rank %d at %d: %s", (int)seed, fault, style, culprit, at,
                         found);
    }
}

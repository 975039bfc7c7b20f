#include "scenarios/import/recording.h"

#include "base/ranks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { NAME_BYTES_MAX = 60, EXAMPLES_MAX = 3 };

void recording_prepare(struct recording *recording, struct import *import)
{
    *recording = (struct recording){.import = import, .arena = import->arena, .steps = 1};
    recording_group(recording, (struct recorded_group){.name = "world"});
}

int32_t recording_group(struct recording *recording, struct recorded_group group)
{
    uint64_t key = hash_text(group.inferred, group.name);
    VEC_EACH(rank, &group.ranks)
        key = hash_mix(key, (uint64_t)*rank);
    void **slot = map_slot(recording->arena, &recording->group_index, key);
    if (*slot)
        return *(int32_t *)*slot;
    int32_t index = recording->groups.count;
    *slot = arena_copy(recording->arena, &index, 1, sizeof index);
    group.ranks = ranks_sorted(recording->arena, &group.ranks);
    group.name = recording_name(recording, group.name);
    /* Groups that were split from one parent may share a name. */
    while (map_get(&recording->group_index, hash_text(2, group.name)))
        group.name = arena_printf(recording->arena, "%s_%d", group.name, index);
    *map_slot(recording->arena, &recording->group_index, hash_text(2, group.name)) = recording;
    VEC_PUSH(recording->arena, &recording->groups, group);
    return index;
}

const char *recording_name(struct recording *recording, const char *name)
{
    char cell[NAME_BYTES_MAX + 1] = {0};
    name += strncmp(name, "void ", 5) == 0 ? 5 : 0;
    /* A spreadsheet would take these for the start of a formula. */
    name += strspn(name, " =+-@#");
    size_t length = 0;
    for (; name[length] && length < NAME_BYTES_MAX; length++)
        cell[length] =
            (char)(name[length] < ' ' || name[length] > '~' || strchr(",;\"", name[length]) ? '_' : name[length]);
    while (length && cell[length - 1] == ' ')
        cell[--length] = '\0';
    void **slot = map_slot(recording->arena, &recording->names, hash_text(0, cell));
    if (!*slot)
        *slot = arena_text(recording->arena, length ? cell : "unnamed");
    return *slot;
}

void recording_flaw(struct recording *recording, enum flaw flaw, const char *format, ...)
{
    struct tally *tally = &recording->flaws[flaw];
    tally->count++;
    if (tally->examples.count == EXAMPLES_MAX)
        return;
    char example[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(example, sizeof example, format, arguments);
    va_end(arguments);
    VEC_EACH(known, &tally->examples)
        if (strcmp(*known, example) == 0)
            return;
    VEC_PUSH(recording->arena, &tally->examples, arena_text(recording->arena, example));
}

static int compare_ranks(const void *a, const void *b)
{
    return (*(const struct recorded_rank *const *)a)->rank - (*(const struct recorded_rank *const *)b)->rank;
}

static bool settle_ranks(struct recording *recording)
{
    struct recorded_rank **ranks = recording->ranks.items;
    VEC_SORT(&recording->ranks, compare_ranks);
    for (int32_t i = 0; i < recording->ranks.count; i++) {
        if (i && ranks[i]->rank == ranks[i - 1]->rank)
            return FAIL(recording->import->error,
                        "%s and %s are both traces of rank %d: import one recording of one job at a time",
                        ranks[i - 1]->path, ranks[i]->path, ranks[i]->rank);
        recording->rank_count = MAX(recording->rank_count, ranks[i]->rank + 1);
        VEC_EACH(recorded, &ranks[i]->rows)
            if (trace_is_p2p(&recorded->row))
                recording->rank_count = MAX(recording->rank_count, recorded->row.peer + 1);
    }
    VEC_EACH(group, &recording->groups)
        if (group->ranks.count)
            recording->rank_count = MAX(recording->rank_count, group->ranks.items[group->ranks.count - 1] + 1);
    return import_settle_rank_count(recording->import, &recording->rank_count);
}

static bool settle_members(struct recording *recording)
{
    int32_vec all = ranks_all(recording->arena, recording->rank_count);
    VEC_EACH(group, &recording->groups)
        if (!group->ranks.count && !group->inferred)
            group->ranks = all;
    VEC_EACH(rank, &recording->ranks)
        VEC_EACH(recorded, &(*rank)->rows) {
            struct trace_row *row = &recorded->row;
            struct recorded_group *group = &recording->groups.items[row->group];
            bool is_member = ranks_contain(&group->ranks, (*rank)->rank);
            if (trace_is_p2p(row) && (group->inferred || !is_member || !ranks_contain(&group->ranks, row->peer)))
                row->group = TRACE_WORLD;
            else if (!is_member && group->inferred)
                VEC_PUSH(recording->arena, &group->ranks, (*rank)->rank);
            else if (!is_member)
                return FAIL(recording->import->error, "%s: rank %d calls %s on group %s, which it is not in",
                            (*rank)->path, (*rank)->rank, row->name, group->name);
        }
    return true;
}

/* What the members recorded of one call. */
struct agreement {
    int64_t bytes, shortest_ps;
    enum call_op op;
    int32_t callers;
    bool uneven, told, split;
};

struct matcher {
    struct recording *recording;
    struct map counts;       /* (rank, route) -> calls so far */
    struct map agreements;   /* (route, ordinal) -> struct agreement */
    int32_t *traced_members; /* by group */
    bool *traced;            /* by rank */
};

static struct agreement *agreement_for(struct matcher *matcher, int32_t rank, const struct trace_row *row)
{
    struct arena *arena = matcher->recording->arena;
    uint64_t route = hash_text(hash_mix(0, (uint64_t)row->group), row->tag ? row->tag : "");
    if (trace_is_p2p(row))
        route = row->action == TRACE_SEND ? hash_mix(hash_mix(route, (uint64_t)rank), (uint64_t)row->peer)
                                          : hash_mix(hash_mix(route, (uint64_t)row->peer), (uint64_t)rank);
    uint64_t *count = MAP_ITEM(arena, &matcher->counts, hash_mix(route, (uint64_t)rank), uint64_t);
    void **slot = map_slot(arena, &matcher->agreements, hash_mix(route, (*count)++));
    if (!*slot)
        *slot =
            arena_copy(arena, &(struct agreement){.bytes = -1, .shortest_ps = TIME_NEVER}, 1, sizeof(struct agreement));
    return *slot;
}

static void contribute(struct matcher *matcher, int32_t rank, struct recorded_row *recorded)
{
    struct trace_row *row = &recorded->row;
    if (recorded->bytes_per_member && row->bytes > 0) {
        int64_t members = matcher->recording->groups.items[row->group].ranks.count;
        row->bytes = MIN(row->bytes, RECORDING_BYTES_MAX / members) * members;
    }
    if (row->splits && row->splits->sends.count != matcher->recording->groups.items[row->group].ranks.count)
        row->splits = NULL;
    struct agreement *agreement = agreement_for(matcher, rank, row);
    agreement->split |= row->splits != NULL;
    agreement->callers++;
    agreement->shortest_ps = MIN(agreement->shortest_ps, recorded->recorded_ps);
    bool differs = row->bytes != agreement->bytes || (!trace_is_p2p(row) && row->op != agreement->op);
    agreement->uneven |= row->bytes >= 0 && agreement->bytes >= 0 && differs;
    if (row->bytes > agreement->bytes) {
        agreement->bytes = row->bytes;
        agreement->op = row->op;
    }
}

static void conform(struct matcher *matcher, int32_t rank, struct recorded_row *recorded)
{
    struct recording *recording = matcher->recording;
    struct trace_row *row = &recorded->row;
    struct agreement *agreement = agreement_for(matcher, rank, row);
    int32_t expected = trace_is_p2p(row) ? 1 + matcher->traced[row->peer] : matcher->traced_members[row->group];
    if (agreement->callers < expected) {
        recording_flaw(recording, FLAW_UNPAIRED, "%s on rank %d", row->name, rank);
        if (recording->job_ran) {
            *row = (struct trace_row){.action = TRACE_CPU,
                                      .stream = row->stream,
                                      .host_ps = row->host_ps,
                                      .time_ps = agreement->shortest_ps,
                                      .name = row->name,
                                      .after = row->after};
            return;
        }
    }
    if (agreement->split && row->op == CALL_ALL_TO_ALL && row->bytes >= 0)
        return;
    if (agreement->bytes < 0) {
        /* The member that came last waited for nobody, so its time is nearest to the call's own. */
        recording_flaw(recording, FLAW_NO_SIZE, "%s on rank %d", row->name, rank);
        row->op = trace_is_p2p(row) ? row->op : CALL_BARRIER;
        row->bytes = 0;
        row->splits = NULL;
        row->time_ps = agreement->shortest_ps;
    } else if (row->bytes < 0 || row->op == CALL_ALL_TO_ALL || recording->job_ran) {
        if (agreement->uneven && !agreement->told)
            recording_flaw(recording, FLAW_UNEVEN, "%s on rank %d", row->name, rank);
        agreement->told = true;
        row->op = agreement->op;
        row->bytes = agreement->bytes;
    }
}

static void match_calls(struct recording *recording)
{
    struct matcher matcher = {.recording = recording,
                              .traced_members = NEW_ARRAY(recording->arena, int32_t, recording->groups.count),
                              .traced = NEW_ARRAY(recording->arena, bool, recording->rank_count)};
    VEC_EACH(rank, &recording->ranks)
        matcher.traced[(*rank)->rank] = true;
    for (int32_t group = 0; group < recording->groups.count; group++)
        VEC_EACH(member, &recording->groups.items[group].ranks)
            matcher.traced_members[group] += matcher.traced[*member];
    for (int32_t pass = 0; pass < 2; pass++) {
        matcher.counts = (struct map){0};
        VEC_EACH(rank, &recording->ranks)
            VEC_EACH(recorded, &(*rank)->rows)
                if (recorded->row.action == TRACE_COLLECTIVE || trace_is_p2p(&recorded->row))
                    (pass ? conform : contribute)(&matcher, (*rank)->rank, recorded);
    }
}

bool recording_settle(struct recording *recording)
{
    if (!settle_ranks(recording) || !settle_members(recording))
        return false;
    match_calls(recording);
    return true;
}

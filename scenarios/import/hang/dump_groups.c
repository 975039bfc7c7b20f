/* Works out a job's groups from its dumps: by their tables where those are usable, and otherwise by who logs what. */
#include "base/ranks.h"
#include "scenarios/import/hang/dump_job.h"

#include <stdlib.h>
#include <string.h>

struct finder {
    struct dump_job *job;
    struct map unusable; /* names with a table that leaves out its own rank, and so holds no world ranks */
    struct map sets;     /* a listed group's ranks -> the same, ascending */
    struct map groups;   /* (name, listed ranks or null) -> group */
    struct map listed;   /* (name, rank) -> a group that some table puts the rank in */
    struct map labels;
};

static uint64_t key_of(const void *pointer, uint64_t other)
{
    return hash_mix(hash_mix(0, (uintptr_t)pointer), other);
}

static const int32_vec *set_of(struct finder *finder, const int32_vec *ranks)
{
    void **slot = map_slot(finder->job->arena, &finder->sets, (uintptr_t)ranks);
    if (!*slot) {
        int32_vec set = ranks_sorted(finder->job->arena, ranks);
        *slot = arena_copy(finder->job->arena, &set, 1, sizeof set);
    }
    return *slot;
}

static const char *make_label(struct finder *finder, const char *name, const char *description, bool is_world)
{
    struct arena *arena = finder->job->arena;
    bool described = *description && strcmp(description, "undefined") != 0;
    char *label = is_world ? arena_text(arena, "world")
                           : arena_printf(arena, "%.60s_%.40s", described ? description : "group", name);
    for (char *at = label; *at; at++)
        if (*at <= ' ' || *at > 'z' || *at == '.')
            *at = '_';
    while (map_get(&finder->labels, hash_text(0, label)))
        label = arena_printf(arena, "%s_%d", label, finder->job->groups.count);
    *map_slot(arena, &finder->labels, hash_text(0, label)) = label;
    return label;
}

static struct dump_group *group_for(struct finder *finder, const char *name, const char *description,
                                    const int32_vec *ranks)
{
    struct dump_job *job = finder->job;
    struct dump_group *group = map_get(&finder->groups, key_of(name, (uintptr_t)ranks));
    if (group)
        return group;
    bool is_world = (strcmp(name, "0") == 0 || strcmp(description, "default_pg") == 0) &&
                    (!ranks || ranks->count == job->rank_count) && !map_get(&finder->labels, hash_text(0, "world"));
    group = NEW(job->arena, struct dump_group);
    *group = (struct dump_group){
        .name = name, .label = make_label(finder, name, description, is_world), .index = job->groups.count};
    if (ranks) {
        group->listed = *ranks;
        group->members = *set_of(finder, ranks);
    } else if (is_world) {
        group->listed = group->members = ranks_all(job->arena, job->rank_count);
    }
    VEC_EACH(rank, &group->listed)
        if (!map_get(&finder->listed, key_of(name, (uint64_t)*rank)))
            *map_slot(job->arena, &finder->listed, key_of(name, (uint64_t)*rank)) = group;
    *map_slot(job->arena, &finder->groups, key_of(name, (uintptr_t)ranks)) = group;
    VEC_PUSH(job->arena, &job->groups, group);
    return group;
}

static void read_tables(struct finder *finder)
{
    struct dump_job *job = finder->job;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (job->dumps[rank])
            VEC_EACH(listed, &job->dumps[rank]->groups)
                if (listed->ranks && !ranks_contain(set_of(finder, listed->ranks), rank))
                    *map_slot(job->arena, &finder->unusable, (uintptr_t)listed->name) = finder;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (job->dumps[rank])
            VEC_EACH(listed, &job->dumps[rank]->groups)
                if (listed->ranks && !map_get(&finder->unusable, (uintptr_t)listed->name)) {
                    struct dump_group *group = group_for(finder, listed->name, listed->description, listed->ranks);
                    *map_slot(job->arena, &finder->listed, key_of(listed->name, (uint64_t)rank)) = group;
                }
}

static void assign_entries(struct finder *finder, int32_t rank)
{
    VEC_EACH(entry, &finder->job->dumps[rank]->entries) {
        struct dump_group *group = map_get(&finder->listed, key_of(entry->group_name, (uint64_t)rank));
        if (!group)
            group = group_for(finder, entry->group_name, entry->group_description, NULL);
        if (!group->listed.count && !ranks_contain(&group->members, rank))
            VEC_PUSH(finder->job->arena, &group->members, rank);
        group->on_host |= dump_is_on_host(entry);
        group->has_p2p |= dump_is_p2p(entry);
        group->timeout_ms = MAX(group->timeout_ms, entry->timeout_ms);
        if (!dump_is_p2p(entry))
            group->top_sequence = MAX(group->top_sequence, entry->sequence);
        entry->group = group;
    }
}

static struct dump_group *newest_group(const struct dump *dump)
{
    const struct dump_entry *newest = NULL;
    VEC_EACH(entry, &dump->entries)
        if (!newest || entry->local_group > newest->local_group)
            newest = entry;
    return newest ? newest->group : NULL;
}

/* The ranks that may belong to a group without having logged it: those with no dump, or else those that have
 * joined some group of its size and logged none, if this is its first call or their buffers have wrapped. */
static int32_vec hidden_members(const struct dump_job *job, const struct dump_group *group, int32_t size,
                                struct dump_group *const *newest, bool in_first_call)
{
    int32_vec absent = {0}, silent = {0};
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        if (!job->dumps[rank])
            VEC_PUSH(job->arena, &absent, rank);
        else if ((in_first_call || !job->dumps[rank]->whole) && job->dumps[rank]->last_group_size == size &&
                 !ranks_contain(&group->members, rank) && (!newest[rank] || newest[rank]->members.count != size))
            VEC_PUSH(job->arena, &silent, rank);
    }
    return absent.count + group->members.count == size ? absent : silent;
}

/* A gloo dump gives the size of the last group that its rank joined, which shows when loggers are too few. */
static void add_hidden_members(struct dump_job *job)
{
    struct dump_group **newest = NEW_ARRAY(job->arena, struct dump_group *, job->rank_count);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        newest[rank] = job->dumps[rank] ? newest_group(job->dumps[rank]) : NULL;
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        struct dump_group *group = newest[rank];
        if (!group || group->listed.count || job->dumps[rank]->last_group_size <= group->members.count)
            continue;
        const struct dump *dump = job->dumps[rank];
        const struct dump_entry *last = &dump->entries.items[dump->entries.count - 1];
        if (last->group != group)
            continue;
        int32_vec hidden = hidden_members(job, group, dump->last_group_size, newest, group->top_sequence == 1);
        if (!hidden.count && (group->members.count == 1 || !last->retired))
            job->unseen_count = MAX(job->unseen_count, dump->last_group_size - group->members.count);
        if (hidden.count + group->members.count != dump->last_group_size)
            continue;
        VEC_EXTEND(job->arena, &hidden, &group->members);
        group->members = ranks_sorted(job->arena, &hidden);
    }
}

static const struct dump_entry *last_entry(const struct dump *dump)
{
    return dump && dump->entries.count ? &dump->entries.items[dump->entries.count - 1] : NULL;
}

/* A process numbers the groups that it joins, and lists those that it has used. The default group is 0. */
static bool has_unused_group(const struct dump *dump)
{
    int64_t used = 0, top = 0;
    VEC_EACH(status, &dump->statuses) {
        used += status->local_group > 0;
        top = status->local_group;
    }
    return top > used;
}

/* The ranks outside the group that best fit one that has joined it and not come: idle, with a group unused. */
static int32_vec likely_members(const struct dump_job *job, const struct dump_group *group)
{
    int32_vec likeliest = {0};
    int32_t best = 0;
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        const struct dump_entry *last = last_entry(job->dumps[rank]);
        int32_t fit = 2 * has_unused_group(job->dumps[rank]) + (!last || last->retired);
        if (fit < best || ranks_contain(&group->members, rank))
            continue;
        likeliest.count = fit > best ? 0 : likeliest.count;
        best = fit;
        VEC_PUSH(job->arena, &likeliest, rank);
    }
    return likeliest;
}

/* Some versions of gloo give no size either. Then a first call that never ended is the only sign of more members. */
static void guess_hidden_members(struct dump_job *job)
{
    int32_t *waiting = NEW_ARRAY(job->arena, int32_t, job->groups.count);
    for (int32_t rank = 0; rank < job->rank_count; rank++) {
        const struct dump_entry *last = last_entry(job->dumps[rank]);
        if (!last || job->dumps[rank]->last_group_size || last->group->listed.count || !last->group->on_host)
            continue;
        job->has_lone_caller |= last->group->members.count == 1 && last->sequence > 1;
        waiting[last->group->index] += last->sequence == 1 && !last->retired;
    }
    VEC_EACH(each, &job->groups) {
        struct dump_group *group = *each;
        if (job->dump_count < job->rank_count || waiting[group->index] != group->members.count)
            continue;
        int32_vec likely = likely_members(job, group);
        if (!likely.count || likely.count > group->members.count)
            continue;
        group->guessed = ranks_sorted(job->arena, &likely);
        VEC_EXTEND(job->arena, &likely, &group->members);
        group->members = ranks_sorted(job->arena, &likely);
    }
}

struct dump_standing *dump_standing_of(const struct dump_group *group, int32_t rank)
{
    int32_t low = PARTITION_POINT(at, 0, group->members.count - 1, group->members.items[at] < rank);
    ASSERT(group->members.items[low] == rank);
    return &group->standings[low];
}

static int compare_numeric_names(const void *a, const void *b)
{
    const char *left = (*(const struct dump_group *const *)a)->name,
               *right = (*(const struct dump_group *const *)b)->name;
    return strlen(left) != strlen(right) ? (strlen(left) > strlen(right) ? 1 : -1) : strcmp(left, right);
}

/* Statuses are keyed by the process's own numbers for its groups, which only entries reveal. But those numbers, and
 * names that are numbers, both count groups as they are made: so the two tables pair up in order. */
static void pair_statuses_in_order(struct finder *finder, int32_t rank)
{
    const struct dump *dump = finder->job->dumps[rank];
    if (!dump->groups.count || dump->groups.count != dump->statuses.count)
        return;
    struct dump_group **groups = NEW_ARRAY(finder->job->arena, struct dump_group *, dump->groups.count);
    for (int32_t i = 0; i < dump->groups.count; i++) {
        const char *name = dump->groups.items[i].name;
        groups[i] = map_get(&finder->listed, key_of(name, (uint64_t)rank));
        if (!groups[i] || name[strspn(name, "0123456789")])
            return;
    }
    qsort(groups, (size_t)dump->groups.count, sizeof *groups, compare_numeric_names);
    for (int32_t i = 0; i < dump->groups.count; i++) {
        const struct dump_status *known = dump_standing_of(groups[i], rank)->status;
        if (known && known != &dump->statuses.items[i])
            return;
    }
    for (int32_t i = 0; i < dump->groups.count; i++)
        dump_standing_of(groups[i], rank)->status = &dump->statuses.items[i];
}

static void fill_standings(struct finder *finder, int32_t rank)
{
    const struct dump *dump = finder->job->dumps[rank];
    VEC_EACH(entry, &dump->entries) {
        struct dump_standing *standing = dump_standing_of(entry->group, rank);
        standing->status = dump_status_of(dump, entry->local_group);
        if (dump_is_p2p(entry))
            continue;
        standing->last_sequence = MAX(standing->last_sequence, entry->sequence);
        if (entry->state == DUMP_COMPLETED)
            standing->completed_sequence = MAX(standing->completed_sequence, entry->sequence);
    }
    pair_statuses_in_order(finder, rank);
}

/* A backend with no device events retires its entries and leaves them all "scheduled". */
static bool devices_report(const struct dump_job *job)
{
    bool any_retired = false;
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (job->dumps[rank])
            VEC_EACH(entry, &job->dumps[rank]->entries) {
                if (entry->state != DUMP_SCHEDULED)
                    return true;
                any_retired |= entry->retired && !dump_is_on_host(entry) && strncmp(entry->name, "nccl:", 5) != 0;
            }
    return !any_retired;
}

void dump_job_find_groups(struct dump_job *job)
{
    struct finder finder = {.job = job};
    read_tables(&finder);
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (job->dumps[rank])
            assign_entries(&finder, rank);
    add_hidden_members(job);
    guess_hidden_members(job);
    bool has_events = devices_report(job);
    VEC_EACH(group, &job->groups) {
        (*group)->standings = NEW_ARRAY(job->arena, struct dump_standing, (*group)->members.count);
        (*group)->has_events = has_events && !(*group)->on_host;
    }
    for (int32_t rank = 0; rank < job->rank_count; rank++)
        if (job->dumps[rank])
            fill_standings(&finder, rank);
}

#include "analysis/store/stored_job.h"

#include <string.h>

bool stored_require(struct store *store, bool sound, const char *table)
{
    if (!sound && !store->failed)
        store->failed = !FAIL(store->error, "%s is damaged: its table %s contradicts the others", store->path, table);
    return sound;
}

static bool is_index(int64_t index, int32_t count)
{
    return index >= 0 && index < count;
}

static enum activity activity_of(const char *kind)
{
    static const char *const kinds[] = {
        [ACTIVITY_COMPUTE] = "compute", [ACTIVITY_SEND] = "send", [ACTIVITY_RECV] = "recv", [ACTIVITY_WAIT] = "wait"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i] && strcmp(kind, kinds[i]) == 0)
            return (enum activity)i;
    return ACTIVITY_COLLECTIVE;
}

static void load_labels(struct store *store, struct arena *arena, int64_t run_id, struct stored_job *job)
{
    STORE_EACH(row, store,
               "SELECT kind, name, group_name, account, ifnull(stream, -1), ifnull(slot, -1), "
               "ifnull(peer_member, -1), bytes, work_ps, slowdown FROM op_labels "
               "WHERE id BETWEEN ?1 << 32 AND ((?1 + 1) << 32) - 1 ORDER BY id",
               run_id) {
        const char *kind = store_text(store, row, 0);
        VEC_PUSH(arena, &job->labels,
                 (struct op_label){activity_of(kind), kind, store_text(store, row, 1), store_text(store, row, 2),
                                   store_text(store, row, 3), sqlite3_column_int(row, 4), sqlite3_column_int(row, 5),
                                   sqlite3_column_int(row, 6), sqlite3_column_int64(row, 7),
                                   sqlite3_column_int64(row, 8), sqlite3_column_double(row, 9)});
    }
}

static uint64_t channel_key(enum activity activity, int32_t slot, int32_t peer_member)
{
    return (uint64_t)(uint32_t)slot << 35 | (uint64_t)(uint32_t)peer_member << 3 | activity;
}

static void add_op(struct arena *arena, struct timeline *timeline, const struct op_label *label, struct stored_op op)
{
    if (label_is_call(label)) {
        int32_vec *calls = MAP_ITEM(arena, &timeline->channels,
                                    channel_key(label->activity, label->slot, label->peer_member), int32_vec);
        op.sequence = calls->count;
        VEC_PUSH(arena, calls, timeline->ops.count);
    }
    VEC_PUSH(arena, &timeline->ops, op);
}

static void load_timelines(struct store *store, struct arena *arena, int64_t run_id, struct stored_job *job)
{
    STORE_EACH(row, store,
               "SELECT end_ps, (SELECT sum(idle_ps) FROM timeline_accounts a WHERE a.run_id = ?1 "
               "AND a.timeline_id = t.timeline_id) FROM timelines t WHERE run_id = ?1 "
               "ORDER BY timeline_id",
               run_id) {
        int64_t end_ps = sqlite3_column_int64(row, 0);
        job->end_ps = MAX(job->end_ps, end_ps);
        VEC_PUSH(arena, &job->timelines,
                 (struct timeline){.end_ps = end_ps, .idle_ps = sqlite3_column_int64(row, 1), .first_rank = -1});
    }
    STORE_EACH(row, store,
               "SELECT timeline_id, label, start_ps, ifnull(duration_ps, -1) FROM timeline_rows WHERE run_id = ?1 "
               "ORDER BY timeline_id, first_op, row_id",
               run_id) {
        int32_t timeline = sqlite3_column_int(row, 0), label = sqlite3_column_int(row, 1);
        int64_t start_ps = sqlite3_column_int64(row, 2), duration_ps = sqlite3_column_int64(row, 3);
        bool sound = is_index(timeline, job->timelines.count) && is_index(label, job->labels.count) && start_ps >= 0;
        if (stored_require(store, sound, "op_rows"))
            add_op(
                arena, &job->timelines.items[timeline], &job->labels.items[label],
                (struct stored_op){start_ps, duration_ps < 0 ? TIME_NEVER : time_add(start_ps, duration_ps), label, 0});
    }
}

static void load_ranks(struct store *store, struct arena *arena, int64_t run_id, struct stored_job *job)
{
    int32_t chip_count = (int32_t)store_integer(store, "SELECT count(*) FROM chips WHERE run_id = ?1", run_id);
    STORE_EACH(row, store, "SELECT chip, timeline_id FROM rank_timelines WHERE run_id = ?1 ORDER BY rank", run_id) {
        int32_t chip = sqlite3_column_int(row, 0), index = sqlite3_column_int(row, 1);
        if (!stored_require(store, is_index(chip, chip_count) && is_index(index, job->timelines.count), "ranks"))
            continue;
        struct timeline *timeline = &job->timelines.items[index];
        if (timeline->first_rank < 0)
            timeline->first_rank = job->ranks.count;
        VEC_PUSH(arena, &job->ranks, (struct stored_rank){.chip = chip, .timeline = timeline});
    }
    VEC_EACH(timeline, &job->timelines)
        stored_require(store, timeline->first_rank >= 0, "ranks");
}

static void load_groups(struct store *store, struct arena *arena, int64_t run_id, struct stored_job *job)
{
    STORE_EACH(row, store, "SELECT name FROM comm_groups WHERE run_id = ?1 ORDER BY group_id", run_id)
        VEC_PUSH(arena, &job->groups, (struct stored_group){.name = store_text(store, row, 0)});
    STORE_EACH(row, store, "SELECT rank, slot, group_id FROM memberships WHERE run_id = ?1 ORDER BY group_id, member",
               run_id) {
        struct member member = {sqlite3_column_int(row, 0), sqlite3_column_int(row, 1)};
        int32_t group = sqlite3_column_int(row, 2);
        bool sound = is_index(member.rank, job->ranks.count) && is_index(group, job->groups.count) &&
                     is_index(member.slot, job->groups.count);
        if (!stored_require(store, sound, "memberships"))
            continue;
        struct stored_rank *rank = &job->ranks.items[member.rank];
        member_vec *members = &job->groups.items[group].members;
        while (rank->memberships.count <= member.slot)
            VEC_PUSH(arena, &rank->memberships, (struct stored_membership){-1, -1});
        rank->memberships.items[member.slot] = (struct stored_membership){group, members->count};
        VEC_PUSH(arena, members, member);
    }
}

static void list_distinct_members(struct arena *arena, struct stored_job *job)
{
    struct stored_membership *seen =
        NEW_ARRAY(arena, struct stored_membership, job->timelines.count); /* a group plus one, and a slot */
    for (int32_t index = 0; index < job->groups.count; index++) {
        struct stored_group *group = &job->groups.items[index];
        VEC_EACH(member, &group->members) {
            struct stored_membership *last = &seen[job->ranks.items[member->rank].timeline - job->timelines.items];
            if (last->group != index + 1 || last->member != member->slot)
                VEC_PUSH(arena, &group->distinct, *member);
            *last = (struct stored_membership){index + 1, member->slot};
        }
    }
    arena_free(seen);
}

static bool calls_have_groups(const struct stored_job *job, const struct stored_rank *rank)
{
    const struct timeline *timeline = rank->timeline;
    VEC_EACH(membership, &rank->memberships)
        if (membership->group < 0)
            return false;
    MAP_EACH(entry, &timeline->channels) {
        const int32_vec *calls = entry->value;
        const struct op_label *label = stored_label(job, &timeline->ops.items[calls->items[0]]);
        if (!is_index(label->slot, rank->memberships.count) ||
            (label->activity != ACTIVITY_COLLECTIVE &&
             !is_index(label->peer_member,
                       job->groups.items[rank->memberships.items[label->slot].group].members.count)))
            return false;
    }
    return true;
}

void stored_job_load(struct store *store, struct arena *arena, int64_t run_id, struct stored_job *job)
{
    *job = (struct stored_job){0};
    load_labels(store, arena, run_id, job);
    load_timelines(store, arena, run_id, job);
    load_ranks(store, arena, run_id, job);
    load_groups(store, arena, run_id, job);
    list_distinct_members(arena, job);
    VEC_EACH(rank, &job->ranks)
        stored_require(store, calls_have_groups(job, rank), "memberships");
}

int32_t stored_group_of(const struct stored_job *job, struct op_place call)
{
    return job->ranks.items[call.rank].memberships.items[stored_label(job, stored_op_at(job, call))->slot].group;
}

const struct member *stored_partners(const struct stored_job *job, struct op_place call, int32_t *count)
{
    const struct op_label *label = stored_label(job, stored_op_at(job, call));
    const struct stored_group *group = &job->groups.items[stored_group_of(job, call)];
    *count = label->activity == ACTIVITY_COLLECTIVE ? group->distinct.count : 1;
    return label->activity == ACTIVITY_COLLECTIVE ? group->distinct.items : &group->members.items[label->peer_member];
}

struct op_place stored_counterpart(const struct stored_job *job, struct op_place call, struct member partner)
{
    const struct stored_op *op = stored_op_at(job, call);
    const struct op_label *label = stored_label(job, op);
    uint64_t key = label->activity == ACTIVITY_COLLECTIVE
                       ? channel_key(ACTIVITY_COLLECTIVE, partner.slot, -1)
                       : channel_key(label->activity == ACTIVITY_SEND ? ACTIVITY_RECV : ACTIVITY_SEND, partner.slot,
                                     job->ranks.items[call.rank].memberships.items[label->slot].member);
    const int32_vec *calls = map_get(&job->ranks.items[partner.rank].timeline->channels, key);
    return calls && op->sequence < calls->count ? (struct op_place){partner.rank, calls->items[op->sequence]}
                                                : (struct op_place){-1, -1};
}

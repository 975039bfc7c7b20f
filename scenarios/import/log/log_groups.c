/* No watchdog lists its group's members. But each gives its own place in the group, and groups have even strides. */
#include "base/ranks.h"
#include "scenarios/import/log/log_facts.h"

#include <string.h>

/* How many times in all a silent rank may be taken for a member. */
enum { GUESSES_MAX = 1 << 18 };

/* The ranks whose calls have one key. */
struct cohorts {
    struct map index;
    VEC(log_rank_vec *) all;
};

static void add_to_cohort(struct arena *arena, struct cohorts *cohorts, uint64_t key, struct log_rank *rank)
{
    void **slot = map_slot(arena, &cohorts->index, key);
    if (!*slot)
        VEC_PUSH(arena, &cohorts->all, *slot = NEW(arena, log_rank_vec));
    VEC_PUSH(arena, (log_rank_vec *)*slot, rank);
}

/* The first stride at which groups of one size tile the job and give these ranks their places; 0 if none does. */
static int32_t find_stride(const log_rank_vec *ranks, int32_t rank_count)
{
    for (int32_t stride = 1; stride <= rank_count; stride++)
        for (int32_t size = 1; rank_count % stride == 0 && size <= rank_count / stride; size++) {
            int32_t fitting = 0;
            while (rank_count / stride % size == 0 && fitting < ranks->count &&
                   ranks->items[fitting]->rank / stride % size == ranks->items[fitting]->call->group_rank)
                fitting++;
            if (fitting == ranks->count)
                return stride;
        }
    return 0;
}

/* Before PyTorch 2.5, like groups share a number, or have none. */
static void name_groups(struct log_facts *facts, int32_t rank_count)
{
    struct arena *arena = facts->pool.arena;
    struct cohorts unnamed = {0};
    VEC_EACH(rank, &facts->ranks) {
        struct log_call *call = (*rank)->call;
        if (call && call->op == TORCH_RECV) {
            *call = (struct log_call){TORCH_RECV, -1, .timeout_ms = call->timeout_ms,
                                      .group = dump_intern(&facts->pool, "peers")};
        } else if (call && !call->group) {
            /* Equal counts are the only sign that two calls are one. */
            uint64_t key = call->local_group >= 0 ? hash_mix(1, (uint64_t)call->local_group)
                                                  : hash_mix(2, (uint64_t)call->sequence);
            add_to_cohort(arena, &unnamed, key, *rank);
        }
    }
    VEC_EACH(cohort, &unnamed.all) {
        int32_t stride = find_stride(*cohort, rank_count);
        VEC_EACH(rank, *cohort) {
            struct log_call *call = (*rank)->call;
            int32_t first = (*rank)->rank - call->group_rank * stride;
            call->group =
                dump_intern(&facts->pool, arena_printf(arena, "%d_from_%d", (int)(cohort - unnamed.all.items), first));
        }
    }
}

/* The members up to the last known one, or all if the size is known; only the callers if their stride is uneven. */
static int32_vec infer_members(struct arena *arena, const log_rank_vec *callers, int32_t rank_count, int32_t *size)
{
    int32_vec ranks = {0};
    const struct log_rank *first = callers->items[0], *other = callers->items[callers->count - 1];
    int32_t places = other->call->group_rank - first->call->group_rank, top = 0;
    int64_t stride = places ? (other->rank - first->rank) / places : 0,
            base = first->rank - first->call->group_rank * stride;
    VEC_EACH(caller, callers) {
        const struct log_call *call = (*caller)->call;
        stride = call->group_rank >= 0 && (*caller)->rank == base + call->group_rank * stride ? stride : 0;
        *size = MAX(*size, call->group_size);
        top = MAX(top, MAX(call->group_rank + 1, *size));
        VEC_PUSH(arena, &ranks, (*caller)->rank);
    }
    if (*size == rank_count)
        return ranks_all(arena, rank_count);
    for (int32_t place = 0; stride > 0 && base >= 0 && base + (top - 1) * stride < rank_count && place < top; place++)
        VEC_PUSH(arena, &ranks, (int32_t)(base + place * stride));
    ranks_sort(&ranks);
    return ranks;
}

/* The list that the log gives, if it is a set of the job's ranks that has every caller. */
static const int32_vec *listed_members(struct arena *arena, const log_rank_vec *callers, int32_t rank_count)
{
    const int32_vec *listed = callers->items[0]->call->members;
    if (!listed)
        return NULL;
    int32_vec set = ranks_sorted(arena, listed);
    bool fits = set.count == listed->count && set.items[set.count - 1] < rank_count;
    VEC_EACH(caller, callers)
        fits &= ranks_contain(&set, (*caller)->rank);
    return fits ? listed : NULL;
}

void log_find_groups(struct log_facts *facts, int32_t rank_count, const int32_vec *silent)
{
    struct arena *arena = facts->pool.arena;
    name_groups(facts, rank_count);
    struct cohorts groups = {0};
    VEC_EACH(rank, &facts->ranks)
        if ((*rank)->call)
            add_to_cohort(arena, &groups, (uintptr_t)(*rank)->call->group, *rank);
    int64_t guesses = 0;
    VEC_EACH(callers, &groups.all) {
        const int32_vec *members = listed_members(arena, *callers, rank_count);
        const struct log_call *example = (*callers)->items[0]->call;
        if (!members) {
            int32_t size = example->local_group >= 0 && strcmp(example->group, "0") == 0 ? rank_count : 0;
            int32_vec ranks = infer_members(arena, *callers, rank_count, &size);
            /* Where the group may have more members, any silent rank may be one. */
            bool lacks_one = ranks.count > (*callers)->count;
            if (ranks.count != size && guesses < GUESSES_MAX && (!lacks_one || groups.all.count == 1)) {
                guesses += silent->count;
                VEC_EXTEND(arena, &ranks, silent);
                ranks_sort(&ranks);
            }
            members = dump_intern_ranks(&facts->pool, &ranks);
        }
        bool is_world = groups.all.count == 1 && members->count == rank_count && !example->description;
        VEC_EACH(caller, *callers) {
            (*caller)->call->members = members;
            (*caller)->call->group = is_world ? dump_intern(&facts->pool, "0") : example->group;
        }
    }
}

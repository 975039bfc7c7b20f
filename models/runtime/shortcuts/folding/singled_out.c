#include "models/runtime/shortcuts/folding/singled_out.h"

#include "models/runtime/comm.h"
#include "models/runtime/shortcuts/folding/uses.h"

struct search {
    const struct run *run;
    int32_t *ranks, count; /* that are singled out */
    bool *is_singled_out;  /* by rank */
};

static void single_out(struct search *search, int32_t rank)
{
    if (!search->is_singled_out[rank])
        search->ranks[search->count++] = rank;
    search->is_singled_out[rank] = true;
}

/* For as long as a member sends to just one other. */
static void follow_ring(struct search *search, struct comm_id id, const struct call *call, int32_t member)
{
    enum { NONE, SEVERAL = -1 };
    const struct run *run = search->run;
    struct arena *arena = arena_create(NULL);
    struct error ignored;
    const struct comm_plan *made = comm_plan(arena, run, id, call, NULL, &ignored);
    if (made) {
        const struct plan *plan = &made->plan;
        int32_t *next = NEW_ARRAY(arena, int32_t, plan->member_count); /* by member: another, plus one */
        VEC_EACH(lane, &plan->lanes)
            if (lane->count && lane->from < plan->member_count && next[lane->from] != lane->to + 1)
                next[lane->from] = next[lane->from] == NONE && lane->to < plan->member_count ? lane->to + 1 : SEVERAL;
        for (int32_t steps = 1; steps < plan->member_count && next[member] > NONE; steps++)
            single_out(search, comm_rank(run->job, id, member = next[member] - 1));
    }
    arena_destroy(arena);
}

/* -1 unless faults strike just one. */
static int32_t struck_rank(const struct run *run, const effect_vec *effects)
{
    int32_t struck = -1;
    VEC_EACH(effect, effects) {
        int32_t rank = effect->on_link ? -1 : run->rank_of_chip[effect->disturbance.target];
        if (rank >= 0 && struck >= 0 && rank != struck)
            return -1;
        struck = MAX(struck, rank);
    }
    return struck;
}

bool all_are_singled_out(struct arena *scratch, const struct run *run, const effect_vec *effects,
                         struct map *known_uses)
{
    const struct job *job = run->job;
    int32_t struck = struck_rank(run, effects);
    if (struck < 0)
        return false;
    struct search search = {run, NEW_ARRAY(scratch, int32_t, job->ranks.count), 0,
                            NEW_ARRAY(scratch, bool, job->ranks.count)};
    bool *followed = NEW_ARRAY(scratch, bool, job->groups.count);
    single_out(&search, struck);
    for (int32_t i = 0; i < search.count && search.count < job->ranks.count; i++) {
        const struct rank *rank = &job->ranks.items[search.ranks[i]];
        const use_vec *uses = uses_of(scratch, known_uses, rank->program);
        VEC_EACH(use, uses) {
            int32_t member;
            struct comm_id id = comm_of_call(job, rank, use->op, &member);
            if (use->op->kind != OP_COLLECTIVE) {
                single_out(&search, comm_rank(job, id, !member));
            } else if (!followed[id.group]) {
                followed[id.group] = true;
                follow_ring(&search, id, use->op->call, member);
            }
        }
    }
    return search.count == job->ranks.count;
}

#include "models/planner/search.h"

#include "base/os/clock.h"
#include "base/os/parallel.h"
#include "models/planner/placements.h"
#include "models/workload/placement.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* For each thread, in one round. A larger round keeps the threads busier, and wastes more when the search ends. */
enum { EXAMINED_AT_ONCE = 128, SIMULATED_AT_ONCE = 4 };

/* The CPU time that a simulation is allowed at first, and the factor by which that grows when only costlier ones
 * remain.
 */
static const double FIRST_ALLOWANCE_S = 0.25, ALLOWANCE_GROWTH = 4;

/* How far past its time limit a search goes while it has simulated nothing. */
static const double GRACE_S = 60;

/* Of the time limit, which is kept for placements. */
static const double PLACEMENT_SHARE = 0.2;

typedef VEC(struct candidate *) candidate_list;

struct searcher {
    struct arena *arena;
    const struct search *search;
    struct floors floors;
    candidate_list all;     /* the plain ones, and then the rest, each by rough bound */
    int32_t examined;       /* the first so many of them */
    candidate_list waiting; /* examined, and fit to simulate; the lowest bound last */
    candidate_list best;    /* fastest first */
    candidate_list put_off;
    double allowance_s, ends_at_s;
    int32_t simulated;
    struct candidate **round;
    int32_t round_count;
};

/* The step time that a layout must beat to be listed. */
static double cutoff_s(const struct searcher *searcher)
{
    const struct search *search = searcher->search;
    return search->exhaustive || searcher->best.count < search->top
               ? INFINITY
               : searcher->best.items[search->top - 1]->step_time_s;
}

static double deadline_s(const struct searcher *searcher)
{
    return searcher->search->exhaustive ? INFINITY : searcher->ends_at_s + (searcher->simulated == 0 ? GRACE_S : 0);
}

/* Candidates are in one array, in the order of their knobs, which breaks ties. */
static int order(double a_s, double b_s, const struct candidate *a, const struct candidate *b)
{
    return a_s != b_s ? (a_s > b_s) - (a_s < b_s) : (a > b) - (a < b);
}

/* Few, and usually near the best. If the rough bound knows only compute, they are examined first, so that a search that
 * is cut short has a good list. */
static bool is_plain(const struct knobs *knobs)
{
    return knobs->of[KNOB_CP] == 1 && knobs->of[KNOB_VPP] <= 4 && knobs->of[KNOB_SHARDING] == SHARDING_ZERO1;
}

static int by_rough_bound(const void *first, const void *second)
{
    const struct candidate *a = *(struct candidate *const *)first, *b = *(struct candidate *const *)second;
    return a->plain != b->plain ? b->plain - a->plain : order(a->rough_s, b->rough_s, a, b);
}

static int by_falling_bound(const void *first, const void *second)
{
    const struct candidate *a = *(struct candidate *const *)first, *b = *(struct candidate *const *)second;
    return order(b->bound_s, a->bound_s, b, a);
}

static void bound_roughly(void *context, int32_t index)
{
    struct searcher *searcher = context;
    candidates_bound_roughly(searcher->search, &searcher->floors, searcher->round[index]);
}

/* Kin share most of the work. */
static void bound_all_roughly(struct searcher *searcher)
{
    struct map last_of_kin = {0};
    candidate_list firsts = {0};
    bool plain_first = !rough_bound_has_calls(searcher->search);
    VEC_EACH(entry, &searcher->all) {
        struct candidate *candidate = *entry;
        uint64_t key = 0;
        for (enum knob knob = 0; knob < KNOB_COUNT; knob++)
            key = knob == KNOB_VPP || knob == KNOB_SHARDING ? key : hash_mix(key, (uint64_t)candidate->knobs.of[knob]);
        void **last = map_slot(searcher->arena, &last_of_kin, key);
        if (*last)
            ((struct candidate *)*last)->kin = candidate;
        else
            VEC_PUSH(searcher->arena, &firsts, candidate);
        *last = candidate;
        candidate->plain = plain_first && is_plain(&candidate->knobs);
    }
    searcher->round = firsts.items;
    parallel_for(firsts.count, searcher->search->threads, bound_roughly, searcher);
}

static void examine(void *context, int32_t index)
{
    struct searcher *searcher = context;
    if (searcher->round[index]->verdict == VERDICT_OPEN)
        candidate_examine(searcher->search, &searcher->floors, searcher->round[index]);
}

static void simulate(void *context, int32_t index)
{
    const struct searcher *searcher = context;
    const struct run_limits limits = {cutoff_s(searcher), searcher->allowance_s, deadline_s(searcher)};
    if (clock_wall_s() <= limits.wall_s)
        candidate_simulate(searcher->search, limits, searcher->round[searcher->round_count - 1 - index]);
}

static void report_progress(const struct searcher *searcher)
{
    const struct search *search = searcher->search;
    if (search->on_progress)
        search->on_progress(search->context, searcher->examined, searcher->all.count, searcher->simulated);
}

/* No layout that is still to be examined has a lower bound. */
static double next_rough_s(const struct searcher *searcher)
{
    if (searcher->examined == searcher->all.count)
        return INFINITY;
    const struct candidate *next = searcher->all.items[searcher->examined];
    return next->plain ? 0 : next->rough_s;
}

static void sort_waiting(struct searcher *searcher)
{
    if (searcher->waiting.count > 0)
        qsort(searcher->waiting.items, (size_t)searcher->waiting.count, sizeof(struct candidate *), by_falling_bound);
}

static void examine_round(struct searcher *searcher)
{
    int32_t count = MIN(EXAMINED_AT_ONCE * searcher->search->threads, searcher->all.count - searcher->examined);
    searcher->round = searcher->all.items + searcher->examined;
    parallel_for(count, searcher->search->threads, examine, searcher);
    searcher->examined += count;
    for (int32_t index = 0; index < count; index++)
        if (searcher->round[index]->verdict == VERDICT_OPEN)
            VEC_PUSH(searcher->arena, &searcher->waiting, searcher->round[index]);
    sort_waiting(searcher);
    report_progress(searcher);
}

static void finish_bound(void *context, int32_t index)
{
    struct searcher *searcher = context;
    candidate_finish_bound(searcher->search, &searcher->floors, searcher->round[index]);
}

/* Of so many that are next in line, which may then no longer be. False if all were final already. */
static bool finish_bounds(struct searcher *searcher, int32_t count)
{
    searcher->round = searcher->waiting.items + searcher->waiting.count - count;
    bool all_final = true;
    for (int32_t index = 0; index < count; index++)
        all_final &= searcher->round[index]->bound_is_final;
    if (all_final)
        return false;
    parallel_for(count, searcher->search->threads, finish_bound, searcher);
    sort_waiting(searcher);
    return true;
}

static void rank_among_best(struct searcher *searcher, struct candidate *candidate)
{
    VEC_PUSH(searcher->arena, &searcher->best, candidate);
    struct candidate **at = searcher->best.items + searcher->best.count - 1;
    for (; at > searcher->best.items && order(candidate->step_time_s, at[-1]->step_time_s, candidate, at[-1]) < 0; at--)
        *at = at[-1];
    *at = candidate;
}

static void simulate_round(struct searcher *searcher, int32_t count)
{
    searcher->waiting.count -= count;
    searcher->round = searcher->waiting.items + searcher->waiting.count;
    searcher->round_count = count;
    parallel_for(count, searcher->search->threads, simulate, searcher);
    for (int32_t index = 0; index < count; index++) {
        struct candidate *candidate = searcher->round[index];
        searcher->simulated += candidate->simulated;
        if (candidate->verdict == VERDICT_OPEN)
            VEC_PUSH(searcher->arena, &searcher->put_off, candidate);
        else if (candidate->verdict == VERDICT_TIMED)
            rank_among_best(searcher, candidate);
    }
    report_progress(searcher);
}

static void raise_allowance(struct searcher *searcher)
{
    int32_t kept = 0;
    searcher->allowance_s *= ALLOWANCE_GROWTH;
    VEC_EACH(candidate, &searcher->put_off) {
        if ((*candidate)->cost_s <= searcher->allowance_s)
            VEC_PUSH(searcher->arena, &searcher->waiting, *candidate);
        else
            searcher->put_off.items[kept++] = *candidate;
    }
    searcher->put_off.count = kept;
    sort_waiting(searcher);
}

/* Whether a good list now matters more than the fewest simulations: after a third of the time limit, or all of it if
 * plain layouts are still to be examined. */
static bool is_late(const struct searcher *searcher)
{
    bool plain_left = searcher->examined < searcher->all.count && searcher->all.items[searcher->examined]->plain;
    double early_s = plain_left ? 0 : searcher->search->time_limit_s * 2 / 3;
    return !searcher->search->exhaustive && clock_wall_s() > searcher->ends_at_s - early_s;
}

/* How many of the waiting layouts may yet be listed and, unless it is late, are known to come before every other. */
static int32_t count_ready(const struct searcher *searcher, int32_t most)
{
    int32_t count = 0;
    for (; count < MIN(most, searcher->waiting.count); count++) {
        double bound_s = searcher->waiting.items[searcher->waiting.count - 1 - count]->bound_s;
        if (bound_s > cutoff_s(searcher) || (bound_s >= next_rough_s(searcher) && !is_late(searcher)))
            break;
    }
    return count;
}

/* Tries the most promising so far, and allows more each time that all of those prove costly. */
static void settle_for_any(struct searcher *searcher)
{
    const struct search *search = searcher->search;
    int32_t put_off = searcher->put_off.count,
            count = MIN(MIN(search->threads, search->simulations_max), searcher->waiting.count);
    simulate_round(searcher, count);
    if (searcher->put_off.count == put_off + count)
        raise_allowance(searcher);
}

/* No limit cuts this short, so the first listed is never slower than the layout that the user already has. */
static void start_from_given(struct searcher *searcher, struct candidate *given)
{
    const struct search *search = searcher->search;
    candidate_examine(search, &searcher->floors, given);
    if (given->verdict == VERDICT_OPEN)
        candidate_simulate(search, (struct run_limits){INFINITY, INFINITY, INFINITY}, given);
    searcher->simulated += given->simulated;
    if (given->verdict == VERDICT_TIMED)
        rank_among_best(searcher, given);
}

/* Its index, or -1 if the search leaves it out. A free knob may keep a value that the search would pass over. */
static int32_t find_given(struct arena *arena, const struct search *search, knobs_vec *layouts)
{
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
        bool allowed = search->given && search->allowed[knob].count == 0;
        VEC_EACH(value, &search->allowed[knob])
            allowed |= search->given && *value == search->given->of[knob];
        if (!allowed)
            return -1;
    }
    for (int32_t index = 0; index < layouts->count; index++)
        if (memcmp(&layouts->items[index], search->given, sizeof *search->given) == 0)
            return index;
    VEC_PUSH(arena, layouts, *search->given);
    return layouts->count - 1;
}

static void run_search(struct searcher *searcher)
{
    const struct search *search = searcher->search;
    qsort(searcher->all.items, (size_t)searcher->all.count, sizeof(struct candidate *), by_rough_bound);
    while (searcher->simulated < search->simulations_max && clock_wall_s() <= deadline_s(searcher)) {
        int32_t wanted = MIN(SIMULATED_AT_ONCE * search->threads, search->simulations_max - searcher->simulated);
        int32_t ready = count_ready(searcher, wanted);
        bool more = searcher->examined < searcher->all.count && next_rough_s(searcher) <= cutoff_s(searcher);
        if (searcher->simulated == 0 && ready > 0 && is_late(searcher))
            settle_for_any(searcher);
        else if (more && ready < (is_late(searcher) ? 1 : wanted))
            examine_round(searcher);
        else if (ready > 0 && !search->exhaustive && finish_bounds(searcher, ready))
            continue;
        else if (ready > 0)
            simulate_round(searcher, ready);
        else if (searcher->put_off.count > 0)
            raise_allowance(searcher);
        else
            return;
    }
}

/* The list keeps its layouts, but they may change places. */
static struct placement_counts search_placements(struct searcher *searcher)
{
    const struct search *search = searcher->search;
    int32_t count = MIN(searcher->best.count, search->top);
    double ends_at_s = fmax(searcher->ends_at_s, clock_wall_s()) + search->time_limit_s * PLACEMENT_SHARE;
    struct placement_counts counts =
        placements_improve(searcher->arena, search, &searcher->floors, searcher->best.items, count,
                           search->simulations_max - searcher->simulated, search->exhaustive ? INFINITY : ends_at_s);
    for (searcher->best.count = 0; searcher->best.count < count;)
        rank_among_best(searcher, searcher->best.items[searcher->best.count]);
    return counts;
}

static void put_placement(const struct placement *placement, struct value *item, struct value *set)
{
    struct value *map = value_put_map(item, "placement");
    value_put_text(map, "policy", placement_policy_names[placement->policy]);
    struct value *order = value_put_list(map, "order");
    VEC_EACH(axis, &placement->order)
        value_put_text(order, NULL, *axis);
    value_put(set, "placement", value_copy(item->arena, map));
}

void search_put_layout(const struct candidate *candidate, int32_t rank_count, struct value *item)
{
    const int32_t *of = candidate->knobs.of;
    struct value *set = value_create(item->arena, VALUE_MAP);
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
        const struct knob_key *key = &knob_keys[knob];
        if (key->choices)
            value_put_text(item, key->name, key->choices[of[knob]]);
        else
            value_put_number(item, key->name, of[knob]);
        value_put(set, key->path, value_copy(item->arena, value_get(item, key->name)));
    }
    int32_t dp = rank_count / (of[KNOB_TP] * of[KNOB_CP] * of[KNOB_PP]);
    value_put_number(item, "dp", dp);
    value_put_number(item, "peak_memory_bytes", round(candidate->memory_bytes));
    if (candidate->verdict == VERDICT_TIMED) {
        value_put_bool(item, "fits_memory", true);
        value_put_number(item, "step_time_s", candidate->step_time_s);
        if (!isnan(candidate->bound_s))
            value_put_number(item, "bound_s", candidate->bound_s);
        value_put_number(item, "mfu", candidate->mfu);
        value_put_number(item, "tokens_per_s", candidate->tokens_per_s);
    }
    if (candidate->placement)
        put_placement(candidate->placement, item, set);
    value_put(item, "set", set);
}

/* What became of the layouts. One whose bound rules it out counts as too slow even if it was looked at before that
 * was known, since which those are depends on the threads. */
struct tally {
    int32_t simulated, too_large, too_slow, untried, failed;
    double untried_bound_s;
    const struct candidate *first_failed;
};

static struct tally count_layouts(const struct searcher *searcher)
{
    struct tally tally = {.untried_bound_s = INFINITY};
    double limit_s = cutoff_s(searcher);
    VEC_EACH(entry, &searcher->all) {
        const struct candidate *candidate = *entry;
        double bound_s = fmax(candidate->rough_s, candidate->bound_s);
        if (bound_s > limit_s) {
            tally.too_slow++;
        } else if (candidate->verdict == VERDICT_FAILED) {
            tally.first_failed = tally.failed++ ? tally.first_failed : candidate;
        } else if (candidate->verdict == VERDICT_OPEN) {
            tally.untried++;
            tally.untried_bound_s = fmin(tally.untried_bound_s, bound_s);
        } else {
            *(candidate->simulated ? &tally.simulated : &tally.too_large) += 1;
        }
    }
    return tally;
}

/* Of those that are too large. Each one's memory is known only as far as it took to see that. */
static const struct candidate *find_smallest(const struct searcher *searcher)
{
    const struct candidate *smallest = NULL;
    VEC_EACH(entry, &searcher->all) {
        struct candidate *candidate = *entry;
        double least_bytes = smallest ? smallest->memory_bytes : INFINITY;
        if (candidate->verdict != VERDICT_TOO_LARGE || candidate->memory_bytes >= least_bytes)
            continue;
        candidate->memory_bytes =
            fmax(candidate->memory_bytes, candidate_least_bytes(searcher->search, candidate, least_bytes));
        smallest = candidate->memory_bytes < least_bytes ? candidate : smallest;
    }
    return smallest;
}

static void put_results(const struct searcher *searcher, struct tally tally, struct placement_counts placements,
                        struct value *result)
{
    const struct search *search = searcher->search;
    struct value *layouts = value_put_list(result, "layouts");
    for (int32_t index = 0; index < MIN(searcher->best.count, search->top); index++)
        search_put_layout(searcher->best.items[index], search->experiment->workload.rank_count,
                          value_put_map(layouts, NULL));

    struct value *counts = value_put_map(result, "search");
    value_put_number(counts, "layouts", searcher->all.count);
    value_put_number(counts, "simulated", tally.simulated);
    value_put_number(counts, "too_large", tally.too_large);
    value_put_number(counts, "too_slow", tally.too_slow);
    value_put_number(counts, "untried", tally.untried);
    value_put_number(counts, "failed", tally.failed);
    value_put_number(counts, "placements", placements.tried);
    value_put_number(counts, "placements_untried", placements.untried);
    if (tally.untried > 0)
        value_put_number(counts, "untried_bound_s", tally.untried_bound_s);
    if (tally.first_failed)
        value_put_text(counts, "first_failure", tally.first_failed->failure);
    const struct candidate *smallest = searcher->best.count == 0 ? find_smallest(searcher) : NULL;
    if (smallest)
        search_put_layout(smallest, search->experiment->workload.rank_count, value_put_map(result, "smallest"));
}

/* Leaves `fastest` as it is if no layout is timed. */
static struct value *search_space(struct arena *arena, const struct search *search, struct candidate *fastest,
                                  struct error *error)
{
    struct searcher searcher = {.arena = arena_create(arena),
                                .search = search,
                                .allowance_s = search->exhaustive ? INFINITY : FIRST_ALLOWANCE_S,
                                .ends_at_s =
                                    clock_wall_s() + search->time_limit_s * (1 - search->placements * PLACEMENT_SHARE)};
    searcher.floors = (struct floors){.arena = arena_create(searcher.arena), .lock = PTHREAD_MUTEX_INITIALIZER};
    int32_t rank_count = search->experiment->workload.rank_count;
    knobs_vec layouts = {0};
    if (!space_list(searcher.arena, search->training, rank_count, search->allowed, &layouts, error))
        return NULL;
    int32_t given = find_given(searcher.arena, search, &layouts);
    struct candidate *candidates = NEW_ARRAY(searcher.arena, struct candidate, layouts.count);
    searcher.all.items = NEW_ARRAY(searcher.arena, struct candidate *, layouts.count);
    for (; searcher.all.count < layouts.count; searcher.all.count++) {
        candidates[searcher.all.count].knobs = layouts.items[searcher.all.count];
        searcher.all.items[searcher.all.count] = &candidates[searcher.all.count];
    }
    bound_all_roughly(&searcher);
    if (given >= 0)
        start_from_given(&searcher, &candidates[given]);
    run_search(&searcher);
    if (searcher.best.count > 0)
        *fastest = *searcher.best.items[0];
    for (int32_t index = 0; search->best && index < MIN(searcher.best.count, search->top); index++)
        VEC_PUSH(arena, search->best, searcher.best.items[index]->knobs);
    struct tally tally = count_layouts(&searcher);
    struct placement_counts placements =
        search->placements ? search_placements(&searcher) : (struct placement_counts){0};

    struct value *result = value_create(arena, VALUE_MAP);
    value_put_number(result, "chips", rank_count);
    value_put_number(result, "capacity_bytes", search_capacity_bytes(search));
    put_results(&searcher, tally, placements, result);
    for (int32_t index = 0; index < layouts.count; index++)
        if (candidates[index].arena)
            arena_destroy(candidates[index].arena);
    arena_destroy(searcher.arena);
    return result;
}

struct value *search_layouts(struct arena *arena, const struct search *search, struct error *error)
{
    return search_space(arena, search, &(struct candidate){0}, error);
}

bool search_fastest(struct arena *arena, const struct search *search, struct knobs *fastest)
{
    struct candidate best = {0};
    search_space(arena, search, &best, &(struct error){0});
    *fastest = best.knobs;
    return best.step_time_s > 0;
}

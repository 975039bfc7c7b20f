/* Ranks that others wait for: a chip that computes below full speed, a host that issues nothing, or one member of a
 * group with more work than the rest. Waiting is never compute time, so a rank that only waits is never blamed. */
#include "analysis/findings/evidence.h"

#include <math.h>
#include <string.h>

enum { NOISE_SAMPLES_MAX = 1 << 16, OWN_FINDINGS_MAX = 4 };

#define SLOW_MARGIN 0.005   /* of its compute time */
#define NOISE_SIGMAS 5      /* by which a slow chip must stand out from jitter */
#define STALL_SHARE 0.01    /* of the run */
#define IMBALANCE_RATIO 1.1 /* to the next member's work... */
#define AGREEMENT 0.05      /* ...while the others are this close together */

struct pace {
    double work_ps, taken_ps, work_squares; /* of the computes that ended */
    double *lost_ps;                        /* by operation */
    double slow_work_ps, slow_taken_ps;     /* of those that took longer than their work */
    int64_t first_ps, last_ps;              /* likewise */
};

struct suspect {
    int32_t chip, rank;
    double measure, cost_ps; /* its speed; its time stalled; or its extra work */
    int64_t start_ps, end_ps;
};

typedef VEC(struct suspect) suspect_vec;
typedef VEC(double) double_vec;

struct overlap {
    int64_t start_ps, end_ps;
    double slowdown;
};

typedef VEC(struct overlap) overlap_vec;

static int by_start(const void *left, const void *right)
{
    const struct overlap *a = left, *b = right;
    return (a->start_ps > b->start_ps) - (a->start_ps < b->start_ps);
}

/* The disjoint stretches in which the rank's own communication slowed its compute. */
static overlap_vec list_overlaps(struct arena *arena, const struct stored_job *job, const struct timeline *timeline)
{
    overlap_vec overlaps = {0};
    VEC_EACH(op, &timeline->ops)
        if (stored_label(job, op)->slowdown > 0)
            VEC_PUSH(arena, &overlaps, (struct overlap){op->start_ps, op->end_ps, stored_label(job, op)->slowdown});
    if (!overlaps.count)
        return overlaps;
    VEC_SORT(&overlaps, by_start);
    struct overlap *last = overlaps.items;
    VEC_EACH(overlap, &overlaps) {
        if (overlap->start_ps <= last->end_ps)
            last->end_ps = MAX(last->end_ps, overlap->end_ps);
        else
            *++last = *overlap;
    }
    overlaps.count = (int32_t)(last - overlaps.items) + 1;
    return overlaps;
}

/* The work that a healthy chip does in the time that this compute took. */
static double time_given_ps(const overlap_vec *overlaps, const struct stored_op *op)
{
    int32_t low = PARTITION_POINT(at, 0, overlaps->count, overlaps->items[at].end_ps <= op->start_ps);
    double time_ps = (double)(op->end_ps - op->start_ps);
    for (; low < overlaps->count && overlaps->items[low].start_ps < op->end_ps; low++) {
        const struct overlap *overlap = &overlaps->items[low];
        int64_t shared_ps = MIN(overlap->end_ps, op->end_ps) - MAX(overlap->start_ps, op->start_ps);
        time_ps -= (double)shared_ps * overlap->slowdown / (1 + overlap->slowdown);
    }
    return time_ps;
}

/* Appends to `changes` how the logarithm of its speed differs from each compute to the next. */
static struct pace measure_pace(const struct evidence *evidence, const struct timeline *timeline, double_vec *changes)
{
    struct pace pace = {.lost_ps = NEW_ARRAY(evidence->arena, double, timeline->ops.count), .first_ps = TIME_NEVER};
    overlap_vec overlaps = list_overlaps(evidence->arena, &evidence->job, timeline);
    double previous = 0;
    VEC_EACH(op, &timeline->ops) {
        double work_ps = (double)stored_label(&evidence->job, op)->work_ps;
        if (work_ps <= 0 || op->end_ps == TIME_NEVER)
            continue;
        double taken_ps = fmax(time_given_ps(&overlaps, op), 1);
        pace.work_ps += work_ps;
        pace.taken_ps += taken_ps;
        pace.work_squares += work_ps * work_ps;
        pace.lost_ps[op - timeline->ops.items] = taken_ps - work_ps;
        if (taken_ps > work_ps * (1 + SLOW_MARGIN)) {
            pace.slow_work_ps += work_ps;
            pace.slow_taken_ps += taken_ps;
            pace.first_ps = MIN(pace.first_ps, op->start_ps);
            pace.last_ps = MAX(pace.last_ps, op->end_ps);
        }
        if (previous > 0 && changes->count < NOISE_SAMPLES_MAX)
            VEC_PUSH(evidence->arena, changes, fabs(log(taken_ps / work_ps / previous)));
        previous = taken_ps / work_ps;
    }
    arena_free(overlaps.items);
    return pace;
}

/* The sigma of the jitter on each compute. No fault makes a compute quicker, so without such a one there is none. */
static double estimate_jitter(const struct evidence *evidence, const struct pace *paces, double_vec *changes)
{
    const double median_change_of_unit_normal = 0.9539;
    bool quicker = false;
    for (int32_t i = 0; i < evidence->job.timelines.count; i++)
        for (int32_t op = 0; op < evidence->job.timelines.items[i].ops.count; op++)
            quicker |= paces[i].lost_ps[op] < -1000;
    return quicker ? lower_median(changes->items, changes->count) / median_change_of_unit_normal : 0;
}

static int worst_first(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    if (a->cost_ps != b->cost_ps)
        return a->cost_ps > b->cost_ps ? -1 : 1;
    return a->measure != b->measure ? (a->measure > b->measure) - (a->measure < b->measure) : a->chip - b->chip;
}

/* Ends the explanation with those who waited: peers that were idle for longer than the suspect. */
static const char *name_waiters(struct evidence *evidence, struct finding *finding, const int32_vec *ranks,
                                int32_t worst)
{
    const struct stored_rank *all = evidence->job.ranks.items;
    text_vec names = {0};
    int32_vec peers = peers_of(evidence, ranks, &names), waiters = {0};
    VEC_EACH(peer, &peers)
        if (all[*peer].timeline->idle_ps > all[worst].timeline->idle_ps)
            VEC_PUSH(evidence->arena, &waiters, *peer);
    const char *groups = put_group_names(evidence->arena, finding->details, &names);
    ranks_put_list(finding->details, "waiting_ranks", &waiters);
    if (!waiters.count)
        return "";
    return arena_printf(evidence->arena, " In %s, %s only %s.", groups, name_numbers(evidence->arena, "rank", &waiters),
                        waiters.count > 1 ? "wait" : "waits");
}

/* One finding for suspects that are alike, of which the first is the worst. */
static void report(struct evidence *evidence, const char *cause, const struct suspect *suspects, int32_t count)
{
    struct arena *arena = evidence->arena;
    bool everyone = count == evidence->job.ranks.count && count > 1;
    struct finding *finding = findings_add(evidence, everyone ? "slow-chips" : "straggler", cause);
    int32_vec ranks = {0};
    finding->start_ps = TIME_NEVER;
    for (int32_t i = 0; i < count; i++) {
        VEC_PUSH(arena, &finding->chips, suspects[i].chip);
        VEC_PUSH(arena, &ranks, suspects[i].rank);
        finding->cost_ps += suspects[i].cost_ps;
        finding->start_ps = MIN(finding->start_ps, suspects[i].start_ps);
        finding->end_ps = MAX(finding->end_ps, suspects[i].end_ps);
    }
    ranks_sort(&finding->chips);
    ranks_sort(&ranks);
    value_put_number(finding->where, "chip", suspects->chip);
    ranks_put_list(finding->details, "chips", &finding->chips);
    ranks_put_list(finding->details, "ranks", &ranks);
    finding->place = name_numbers(arena, "chip", &finding->chips);
    const char *who = arena_printf(arena, "%s (%s)", finding->place, name_numbers(arena, "rank", &ranks)),
               *waiters = name_waiters(evidence, finding, &ranks, suspects->rank);
    if (strcmp(cause, "slow") == 0) {
        value_put_number(finding->details, "speed", suspects->measure);
        finding->explanation = arena_printf(arena, "Compute on %s averaged %.3g%% of full speed.%s", who,
                                            100 * suspects->measure, waiters);
        finding->advice = "Check its clock, temperature and power limit, or move its work to a spare.";
    } else if (strcmp(cause, "stall") == 0) {
        finding->explanation = arena_printf(arena, "The host of %s issued nothing for %s.%s", who,
                                            format_ps(suspects->measure).text, waiters);
        finding->advice = "Look on that host for data loading, garbage collection or a checkpoint at that time.";
    } else {
        finding->explanation = arena_printf(arena, "There is %s more compute on %s than on its peers.%s",
                                            format_ps(suspects->measure).text, who, waiters);
        finding->advice = "Spread the work evenly. In an imported trace, the chip itself may have been slow.";
    }
}

/* A few are listed one by one. Of more, those within 5% of each other's measure share a finding. */
static void report_all(struct evidence *evidence, const char *cause, suspect_vec *suspects)
{
    if (!suspects->count)
        return;
    VEC_SORT(suspects, worst_first);
    bool grouped = suspects->count > OWN_FINDINGS_MAX || suspects->count == evidence->job.ranks.count;
    int32_t findings = 0;
    for (suspect_vec alike = {0}; suspects->count; alike.count = 0) {
        double measure = suspects->items[0].measure;
        int32_t kept = 0;
        VEC_EACH(suspect, suspects) {
            if (!alike.count || (grouped && fabs(suspect->measure - measure) <= 0.05 * measure))
                VEC_PUSH(evidence->arena, &alike, *suspect);
            else
                suspects->items[kept++] = *suspect;
        }
        suspects->count = kept;
        if (findings++ < FINDINGS_OF_A_KIND_MAX && alike.count)
            report(evidence, cause, alike.items, alike.count);
    }
    findings_to_list(evidence, findings, "sets of stragglers");
}

static const struct pace *pace_of(const struct evidence *evidence, const struct pace *paces, int32_t rank)
{
    return &paces[evidence->job.ranks.items[rank].timeline - evidence->job.timelines.items];
}

/* By rank: what the critical path spent there. */
struct toll {
    double compute_ps, lost_ps, stalled_ps;
    int64_t first_stall_ps, last_stall_ps;
};

static struct toll *count_tolls(const struct evidence *evidence, const struct pace *paces, double mean_jitter)
{
    struct toll *tolls = NEW_ARRAY(evidence->arena, struct toll, evidence->job.ranks.count);
    VEC_EACH(segment, &evidence->path) {
        struct toll *toll = &tolls[segment->op.rank];
        double time_ps = (double)(segment->end_ps - segment->start_ps);
        if (segment->kind == SEGMENT_COMPUTE) {
            double work_ps = (double)stored_label(&evidence->job, stored_op_at(&evidence->job, segment->op))->work_ps;
            toll->compute_ps += time_ps;
            toll->lost_ps +=
                pace_of(evidence, paces, segment->op.rank)->lost_ps[segment->op.index] - work_ps * (mean_jitter - 1);
        } else if (segment->kind == SEGMENT_STALL) {
            toll->first_stall_ps = toll->stalled_ps > 0 ? toll->first_stall_ps : segment->start_ps;
            toll->last_stall_ps = segment->end_ps;
            toll->stalled_ps += time_ps;
        }
    }
    return tolls;
}

/* The rank that has far more work than the other members, while those agree; or -1. Pipeline stages are meant to
 * differ, and two members cannot outvote each other unless the gap is wide. In training, replicas differ with
 * their data, so the others must agree exactly. */
static int32_t overworked_member(const struct evidence *evidence, const struct pace *paces, int32_t group,
                                 double *ratio)
{
    bool by_data = evidence->trains;
    const member_vec *members = &evidence->job.groups.items[group].members;
    if (members->count < (by_data ? 3 : 2) || !evidence->loads[group].collectives || evidence->loads[group].pairs)
        return -1;
    int32_t most = members->items[0].rank;
    VEC_EACH(member, members)
        if (pace_of(evidence, paces, member->rank)->work_ps > pace_of(evidence, paces, most)->work_ps)
            most = member->rank;
    double low = INFINITY, high = 0, work_ps = pace_of(evidence, paces, most)->work_ps;
    VEC_EACH(member, members)
        if (member->rank != most) {
            low = fmin(low, pace_of(evidence, paces, member->rank)->work_ps);
            high = fmax(high, pace_of(evidence, paces, member->rank)->work_ps);
        }
    *ratio = high > 0 ? work_ps / high : INFINITY;
    bool stands_out = work_ps > high * (members->count == 2 ? 1.9 : IMBALANCE_RATIO) &&
                      high - low <= (by_data ? 0 : fmin(AGREEMENT * high, (work_ps - high) / 4));
    return stands_out ? most : -1;
}

static void find_overworked(struct evidence *evidence, const struct pace *paces, const struct toll *tolls)
{
    suspect_vec suspects = {0};
    bool *listed = NEW_ARRAY(evidence->arena, bool, evidence->job.ranks.count);
    for (int32_t group = 0; group < evidence->job.groups.count; group++) {
        double ratio = 1;
        int32_t rank = overworked_member(evidence, paces, group, &ratio);
        if (rank < 0 || listed[rank])
            continue;
        double cost_ps = (tolls[rank].compute_ps - tolls[rank].lost_ps) * (1 - 1 / ratio);
        listed[rank] = cost_ps >= NOTABLE_SHARE * (double)evidence->end_ps;
        if (listed[rank])
            VEC_PUSH(evidence->arena, &suspects,
                     (struct suspect){evidence->job.ranks.items[rank].chip, rank,
                                      pace_of(evidence, paces, rank)->work_ps * (1 - 1 / ratio), cost_ps, 0, 0});
    }
    report_all(evidence, "more-work", &suspects);
}

void find_stragglers(struct evidence *evidence)
{
    const struct stored_job *job = &evidence->job;
    struct pace *paces = NEW_ARRAY(evidence->arena, struct pace, job->timelines.count);
    double_vec changes = {0};
    for (int32_t i = 0; i < job->timelines.count; i++)
        paces[i] = measure_pace(evidence, &job->timelines.items[i], &changes);
    double sigma = estimate_jitter(evidence, paces, &changes), mean_jitter = exp(sigma * sigma / 2);
    const struct toll *tolls = count_tolls(evidence, paces, mean_jitter);

    suspect_vec slow = {0}, stalled = {0};
    for (int32_t rank = 0; rank < job->ranks.count; rank++) {
        const struct pace *pace = pace_of(evidence, paces, rank);
        const struct toll *toll = &tolls[rank];
        int32_t chip = job->ranks.items[rank].chip;
        double margin = pace->work_ps > 0 ? NOISE_SIGMAS * sigma * sqrt(pace->work_squares) / pace->work_ps : 0;
        if (pace->taken_ps > pace->work_ps * mean_jitter * exp(SLOW_MARGIN + margin)) {
            double speed =
                sigma > 0 ? pace->work_ps * mean_jitter / pace->taken_ps : pace->slow_work_ps / pace->slow_taken_ps;
            VEC_PUSH(evidence->arena, &slow,
                     (struct suspect){chip, rank, speed, fmax(toll->lost_ps, 0), pace->first_ps, pace->last_ps});
        }
        if (toll->stalled_ps > STALL_SHARE * (double)evidence->end_ps)
            VEC_PUSH(evidence->arena, &stalled,
                     (struct suspect){chip, rank, toll->stalled_ps, toll->stalled_ps, toll->first_stall_ps,
                                      toll->last_stall_ps});
    }
    report_all(evidence, "slow", &slow);
    report_all(evidence, "stall", &stalled);
    find_overworked(evidence, paces, tolls);
}

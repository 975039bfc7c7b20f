/* The critical path. It is traced backward from the last operation to end: within a rank to the operation whose end let
 * the present one start, and within a call to the member that started it last. */
#include "analysis/findings/evidence.h"

#include <stdlib.h>
#include <string.h>

enum { RANKS_LISTED = 8 };

struct ending {
    int64_t end_ps;
    int32_t index;
};

typedef VEC(struct ending) ending_vec;

struct tracer {
    struct evidence *evidence;
    const struct stored_job *job;
    ending_vec *endings; /* by timeline, and sorted on first use */
};

static int by_end(const void *left, const void *right)
{
    const struct ending *a = left, *b = right;
    return a->end_ps != b->end_ps ? (a->end_ps > b->end_ps) - (a->end_ps < b->end_ps) : a->index - b->index;
}

/* A wait ends with what it waited for, so it is left out. */
static const ending_vec *endings_of(struct tracer *tracer, int32_t rank)
{
    const struct timeline *timeline = tracer->job->ranks.items[rank].timeline;
    ending_vec *endings = &tracer->endings[timeline - tracer->job->timelines.items];
    if (endings->count)
        return endings;
    VEC_EACH(op, &timeline->ops)
        if (op->end_ps != TIME_NEVER && stored_label(tracer->job, op)->activity != ACTIVITY_WAIT)
            VEC_PUSH(tracer->evidence->arena, endings,
                     (struct ending){op->end_ps, (int32_t)(op - timeline->ops.items)});
    VEC_SORT(endings, by_end);
    return endings;
}

/* Of the rank's operations that were issued before `next`, the last to end by `time_ps`; its index is -1 for none. */
static struct ending ending_before(struct tracer *tracer, struct op_place next, int64_t time_ps)
{
    const ending_vec *endings = endings_of(tracer, next.rank);
    int32_t low =
        PARTITION_POINT(at, 0, endings->count, by_end(&endings->items[at], &(struct ending){time_ps, next.index}) < 0);
    while (low > 0 && endings->items[low - 1].index >= next.index)
        low--;
    return low ? endings->items[low - 1] : (struct ending){0, -1};
}

/* Among members that started together, the one that was ready last. `tied` says whether there were several. */
static struct op_place last_starter(struct tracer *tracer, struct op_place call, bool *tied)
{
    const struct stored_op *own = stored_op_at(tracer->job, call);
    struct op_place last = call;
    int64_t last_ps = own->start_ps;
    int32_t count;
    const struct member *partners = stored_partners(tracer->job, call, &count);
    *tied = true;
    for (int32_t i = 0; i < count; i++) {
        struct op_place other = stored_counterpart(tracer->job, call, partners[i]);
        int64_t start_ps = other.rank < 0 ? TIME_NEVER : stored_op_at(tracer->job, other)->start_ps;
        if (start_ps > own->end_ps)
            continue;
        *tied &= start_ps == own->start_ps;
        if (start_ps > last_ps || (start_ps == last_ps && ending_before(tracer, other, start_ps).end_ps >
                                                              ending_before(tracer, last, last_ps).end_ps)) {
            last = other;
            last_ps = start_ps;
        }
    }
    return last;
}

static void add_segment(struct evidence *evidence, struct segment segment)
{
    if (segment.end_ps > segment.start_ps)
        VEC_PUSH(evidence->arena, &evidence->path, segment);
}

static int32_t last_rank_to_work(const struct stored_job *job)
{
    int32_t rank = -1;
    int64_t last_ps = -1;
    VEC_EACH(timeline, &job->timelines)
        VEC_EACH(op, &timeline->ops)
            if (op->end_ps != TIME_NEVER && op->end_ps > last_ps) {
                last_ps = op->end_ps;
                rank = timeline->first_rank;
            }
    return rank;
}

static void trace_backward(struct tracer *tracer, struct op_place next)
{
    struct evidence *evidence = tracer->evidence;
    const struct stored_job *job = tracer->job;
    bool finished = true;
    VEC_EACH(timeline, &job->timelines)
        VEC_EACH(op, &timeline->ops)
            finished &= op->end_ps != TIME_NEVER;
    enum segment_kind gap = finished ? SEGMENT_STALL : SEGMENT_STUCK;
    /* Calls of no length could lead round in a circle, so after a turn for each rank the walk stays on one. */
    int32_t jumps_in_place = 0;
    for (int64_t now_ps = job->end_ps; now_ps > 0;) {
        struct ending ending = ending_before(tracer, next, now_ps);
        add_segment(evidence, (struct segment){gap, next, -1, ending.end_ps, now_ps});
        if (ending.index < 0)
            return;
        struct op_place place = {next.rank, ending.index};
        const struct stored_op *op = stored_op_at(job, place);
        bool is_call = label_is_call(stored_label(job, op)), tied = false;
        next = is_call && jumps_in_place <= job->ranks.count ? last_starter(tracer, place, &tied) : place;
        int64_t start_ps = stored_op_at(job, next)->start_ps;
        add_segment(evidence, (struct segment){is_call ? SEGMENT_TRANSFER : SEGMENT_COMPUTE, place,
                                               is_call ? stored_group_of(job, place) : -1, start_ps, op->end_ps});
        jumps_in_place = start_ps < now_ps ? 0 : jumps_in_place + (next.rank != place.rank);
        gap = tied && op->sequence == 0 ? SEGMENT_SETUP : SEGMENT_STALL;
        now_ps = start_ps;
    }
}

void trace_critical_path(struct evidence *evidence)
{
    struct tracer tracer = {evidence, &evidence->job,
                            NEW_ARRAY(evidence->arena, ending_vec, evidence->job.timelines.count)};
    int32_t rank = last_rank_to_work(&evidence->job);
    if (rank < 0)
        return;
    trace_backward(&tracer, (struct op_place){rank, INT32_MAX});
    for (int32_t i = 0, j = evidence->path.count - 1; i < j; i++, j--) {
        struct segment early = evidence->path.items[j];
        evidence->path.items[j] = evidence->path.items[i];
        evidence->path.items[i] = early;
    }
}

struct portion {
    const char *cause, *group;
    int32_t order;
    int64_t time_ps;
};

static int longest_first(const void *left, const void *right)
{
    const struct portion *a = left, *b = right;
    return a->time_ps != b->time_ps ? (a->time_ps < b->time_ps) - (a->time_ps > b->time_ps) : a->order - b->order;
}

static struct portion portion_of(const struct stored_job *job, const struct segment *segment)
{
    static const char *const causes[] = {
        [SEGMENT_SETUP] = "setup", [SEGMENT_STALL] = "stall", [SEGMENT_STUCK] = "stuck"};
    if (segment->kind >= SEGMENT_SETUP)
        return (struct portion){.cause = causes[segment->kind]};
    const struct op_label *label = stored_label(job, stored_op_at(job, segment->op));
    if (segment->kind == SEGMENT_COMPUTE && strcmp(label->account, "other") == 0)
        return (struct portion){.cause = label->name};
    if (segment->kind == SEGMENT_COMPUTE)
        return (struct portion){.cause = strcmp(label->account, "optimizer") == 0 ? "optimizer" : "compute"};
    return (struct portion){.cause = label->activity == ACTIVITY_COLLECTIVE ? label->kind : "send_recv",
                            .group = label->group_name};
}

static void list_causes(const struct evidence *evidence, struct value *list)
{
    struct portion *portions = NEW_ARRAY(evidence->arena, struct portion, evidence->path.count);
    struct map known = {0};
    int32_t count = 0;
    VEC_EACH(segment, &evidence->path) {
        struct portion portion = portion_of(&evidence->job, segment);
        void **slot = map_slot(evidence->arena, &known,
                               hash_text(hash_text(0, portion.cause), portion.group ? portion.group : ""));
        if (!*slot) {
            portion.order = count;
            portions[count] = portion;
            *slot = &portions[count++];
        }
        ((struct portion *)*slot)->time_ps += segment->end_ps - segment->start_ps;
    }
    qsort(portions, (size_t)count, sizeof *portions, longest_first);
    for (int32_t i = 0; i < count; i++) {
        struct value *item = value_put_map(list, NULL);
        value_put_text(item, "cause", portions[i].cause);
        if (portions[i].group)
            value_put_text(item, "group", portions[i].group);
        value_put_number(item, "time_s", time_to_s(portions[i].time_ps));
        value_put_number(item, "share", (double)portions[i].time_ps / (double)evidence->job.end_ps);
    }
}

static void list_ranks(const struct evidence *evidence, struct value *list)
{
    int32_t count = evidence->job.ranks.count;
    struct portion *portions = NEW_ARRAY(evidence->arena, struct portion, count);
    for (int32_t rank = 0; rank < count; rank++)
        portions[rank].order = rank;
    VEC_EACH(segment, &evidence->path)
        portions[segment->op.rank].time_ps += segment->end_ps - segment->start_ps;
    qsort(portions, (size_t)count, sizeof *portions, longest_first);
    for (int32_t i = 0; i < MIN(count, RANKS_LISTED) && portions[i].time_ps; i++) {
        struct value *item = value_put_map(list, NULL);
        value_put_number(item, "rank", portions[i].order);
        value_put_number(item, "time_s", time_to_s(portions[i].time_ps));
    }
}

void describe_critical_path(const struct evidence *evidence, struct value *out)
{
    value_put_number(out, "time_s", time_to_s(evidence->job.end_ps));
    list_causes(evidence, value_put_list(out, "causes"));
    list_ranks(evidence, value_put_list(out, "ranks"));
}

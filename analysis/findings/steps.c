/* Steps that took much longer than the rest. A step is what one rank's operations repeat, so steps that do different
 * work, as GRPO's do, are never compared. */
#include "analysis/findings/evidence.h"

#include <math.h>

enum { STEPS_MIN = 3, TRIMMED_MAX = 3 };

#define SPIKE_RATIO 1.1
#define SPIKE_SIGMAS 6

/* The length of the shortest run of labels that the whole repeats, perhaps with a last one cut short. */
static int32_t period_of(const int32_t *labels, int32_t count, int32_t *borders)
{
    borders[0] = 0;
    for (int32_t i = 1, border = 0; i < count; i++) {
        while (border && labels[i] != labels[border])
            border = borders[border - 1];
        borders[i] = border += labels[i] == labels[border];
    }
    return count - borders[count - 1];
}

/* When the first step began and each one ended; empty if there are too few. A few operations may precede or follow. */
static int64_vec find_boundaries(const struct evidence *evidence, const struct timeline *timeline, bool *pipelined)
{
    int32_vec labels = {0};
    int64_vec ends_ps = {0}, boundaries = {0};
    int64_t latest_ps = 0;
    VEC_EACH(op, &timeline->ops) {
        enum activity activity = stored_label(&evidence->job, op)->activity;
        if (op->end_ps == TIME_NEVER)
            break;
        if (activity == ACTIVITY_WAIT)
            continue;
        *pipelined |= activity == ACTIVITY_SEND || activity == ACTIVITY_RECV;
        VEC_PUSH(evidence->arena, &labels, op->label);
        VEC_PUSH(evidence->arena, &ends_ps, latest_ps = MAX(latest_ps, op->end_ps));
    }
    int32_t *borders = NEW_ARRAY(evidence->arena, int32_t, labels.count);
    for (int32_t trim = 0; trim < (TRIMMED_MAX + 1) * (TRIMMED_MAX + 1) && !boundaries.count; trim++) {
        int32_t first = trim / (TRIMMED_MAX + 1), count = labels.count - first - trim % (TRIMMED_MAX + 1);
        if (count < STEPS_MIN || count < labels.count / 2)
            continue;
        int32_t period = period_of(labels.items + first, count, borders);
        for (int32_t end = first; count / period >= STEPS_MIN && end <= first + count; end += period)
            VEC_PUSH(evidence->arena, &boundaries, end ? ends_ps.items[end - 1] : 0);
    }
    return boundaries;
}

/* The costliest finding that began or ended within the run, and was at work then. */
static const struct finding *cause_of(const struct evidence *evidence, int64_t start_ps, int64_t end_ps)
{
    const struct finding *cause = NULL;
    VEC_EACH(entry, &evidence->findings) {
        const struct finding *finding = *entry;
        bool passing = finding->end_ps - finding->start_ps < evidence->end_ps - evidence->end_ps / 20;
        if (passing && finding->start_ps < end_ps && start_ps < finding->end_ps && finding->cost_ps > 0 &&
            (!cause || finding->cost_ps > cause->cost_ps))
            cause = finding;
    }
    return cause;
}

static void report(struct evidence *evidence, const int64_vec *boundaries, const int32_vec *spikes, double usual_ps)
{
    const int64_t *at_ps = boundaries->items;
    int32_t worst = spikes->items[0];
    double cost_ps = 0;
    VEC_EACH(step, spikes) {
        cost_ps += (double)(at_ps[*step + 1] - at_ps[*step]) - usual_ps;
        if (at_ps[*step + 1] - at_ps[*step] > at_ps[worst + 1] - at_ps[worst])
            worst = *step;
    }
    const struct finding *cause = cause_of(evidence, at_ps[worst], at_ps[worst + 1]);
    struct finding *finding = findings_add(evidence, "step-spike", NULL);
    finding->cost_ps = cost_ps;
    finding->explained_by = cause;
    finding->start_ps = at_ps[spikes->items[0]];
    finding->end_ps = at_ps[spikes->items[spikes->count - 1] + 1];
    finding->place = name_numbers(evidence->arena, "step", spikes);
    value_put_number(finding->where, "step", worst);
    ranks_put_list(finding->details, "steps", spikes);
    finding->explanation = arena_printf(
        evidence->arena, "Step %d, counted from 0, took %s, where the median of %s steps is %s.%s", worst,
        format_ps((double)(at_ps[worst + 1] - at_ps[worst])).text, format_count(boundaries->count - 1).text,
        format_ps(usual_ps).text,
        spikes->count > 1 ? arena_printf(evidence->arena, " In all, %d steps stand out.", spikes->count) : "");
    finding->advice = cause ? arena_printf(evidence->arena, "See to %s, which held the job up then.", cause->place)
                            : "Compare that step with another in `podsim report`, or in `podsim export`'s trace.";
}

void find_step_spikes(struct evidence *evidence)
{
    if (!evidence->path.count)
        return;
    const struct segment *last = &evidence->path.items[evidence->path.count - 1];
    bool pipelined = false;
    int64_vec boundaries = find_boundaries(evidence, evidence->job.ranks.items[last->op.rank].timeline, &pipelined);
    int32_t count = boundaries.count - 1;
    if (count < STEPS_MIN)
        return;
    double *times_ps = NEW_ARRAY(evidence->arena, double, count);
    for (int32_t step = 0; step < count; step++)
        times_ps[step] = (double)(boundaries.items[step + 1] - boundaries.items[step]);
    double usual_ps = lower_median(times_ps, count);
    for (int32_t step = 0; step < count; step++)
        times_ps[step] = fabs(times_ps[step] - usual_ps);
    const double sigmas_per_median_deviation = 1.4826;
    double noise_ps = SPIKE_SIGMAS * sigmas_per_median_deviation * lower_median(times_ps, count);
    double limit_ps = fmax(SPIKE_RATIO * usual_ps, usual_ps + noise_ps), excess_ps = 0;

    /* The first step also fills a pipeline, and the last drains it, so those count only with a cause. */
    int32_vec spikes = {0};
    for (int32_t step = 0; step < count; step++) {
        int64_t start_ps = boundaries.items[step], end_ps = boundaries.items[step + 1];
        bool is_edge = step == 0 || (pipelined && step == count - 1);
        if ((double)(end_ps - start_ps) > limit_ps && (!is_edge || cause_of(evidence, start_ps, end_ps))) {
            VEC_PUSH(evidence->arena, &spikes, step);
            excess_ps += (double)(end_ps - start_ps) - usual_ps;
        }
    }
    if (spikes.count && excess_ps >= 0.01 * (double)evidence->end_ps)
        report(evidence, &boundaries, &spikes, usual_ps);
}

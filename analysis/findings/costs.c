/* What findings cost, by rerunning the job without their causes. */
#include "analysis/findings/evidence.h"
#include "models/fault/kinds/kind.h"

#include <math.h>
#include <string.h>

static bool has_cause(const struct finding *finding, const char *cause)
{
    return finding->cause && strcmp(finding->cause, cause) == 0;
}

/* The finding that it is an effect of, or else itself. */
static const struct finding *root_of(const struct finding *finding)
{
    while (finding->explained_by)
        finding = finding->explained_by;
    return finding;
}

/* A finding with chips and no `cause` is of the cooling. */
static bool comes_from(const struct evidence *evidence, const struct finding *finding,
                       const struct written_fault *fault)
{
    return !has_cause(finding, "more-work") && (finding->cause || fault->kind->effect == EFFECT_HIDDEN) &&
           finding_shows_fault(&evidence->machine, finding, fault->kind, fault->target);
}

/* None if one of them also explains another loss, since the rerun would gain both. */
static int32_vec faults_behind(const struct evidence *evidence, const struct finding *finding,
                               const struct repair_tester *tester)
{
    int32_vec faults = {0};
    VEC_EACH(fault, &tester->faults)
        if (comes_from(evidence, finding, fault))
            VEC_PUSH(evidence->arena, &faults, fault->index);
    ranks_sort(&faults);
    VEC_EACH(fault, &tester->faults)
        VEC_EACH(other, &evidence->findings)
            if (root_of(*other) != root_of(finding) && ranks_contain(&faults, fault->index) &&
                comes_from(evidence, *other, fault))
                return (int32_vec){0};
    return faults;
}

static void measure(const struct evidence *evidence, struct finding *finding, const struct repair_tester *tester)
{
    const struct repair repair = {
        faults_behind(evidence, finding, tester),
        .placement = strcmp(finding->kind, "bad-placement") == 0 || has_cause(finding, "placement"),
        .congested_tier =
            has_cause(finding, "overloaded") ? (int32_t)value_get_number(finding->details, "tier", -1) : -1};
    double gain_s = 0;
    /* A fault that gains nothing cost nothing, but a design may have a better remedy than the one tried. */
    finding->measured = tester->gain(tester->context, &repair, &gain_s) && (repair.faults.count || gain_s > 0);
    if (finding->measured)
        finding->cost_ps = fmax(0, gain_s) * 1e12;
}

/* Causes come before their effects, and the worst first, in case the time runs out. */
void measure_costs(struct evidence *evidence, const struct repair_tester *tester)
{
    VEC_EACH(entry, &evidence->findings) {
        struct finding *finding = *entry;
        const struct finding *cause = finding->explained_by;
        int32_t effects = 0;
        VEC_EACH(other, &evidence->findings)
            effects += (*other)->explained_by == cause;
        if (!cause || !cause->measured) {
            measure(evidence, finding, tester);
        } else if (effects == 1 && strcmp(finding->kind, "step-spike") != 0) {
            finding->cost_ps = cause->cost_ps;
            finding->measured = true;
        } else {
            finding->cost_ps = fmin(finding->cost_ps, cause->cost_ps);
        }
    }
}

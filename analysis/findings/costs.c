/* What findings cost, by rerunning the job without their causes. */
#include "analysis/findings/evidence.h"
#include "base/value_tree.h"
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

static bool is_kind(const struct finding *finding, const char *kind)
{
    return strcmp(finding->kind, kind) == 0;
}

/* Null unless the end of the run waits for it: a rerun does not show what an earlier job gains. */
static const char *critical_victim(const struct evidence *evidence, const struct finding *finding)
{
    const struct value *group = value_find(finding->details, "victims.0.group");
    VEC_EACH(segment, &evidence->path)
        if (group && segment->kind == SEGMENT_TRANSFER &&
            strcmp(evidence->job.groups.items[segment->group].name, group->text) == 0)
            return group->text;
    return NULL;
}

/* Nothing in the fabric relieves a receiver's own link, so that keeps its estimate. */
static struct repair repair_of_design(const struct evidence *evidence, const struct finding *finding)
{
    bool in_fabric = has_cause(finding, "overloaded") && finding->nodes[1] >= evidence->machine.chips.count;
    return (struct repair){.placement = is_kind(finding, "bad-placement") || has_cause(finding, "placement"),
                           .congested_tier = in_fabric ? (int32_t)value_get_number(finding->details, "tier", -1) : -1,
                           .congestion_control = has_cause(finding, "shared-link"),
                           .favoured_group = critical_victim(evidence, finding)};
}

/* Whether the rerun for the congestion at one link also mends that at another. */
static bool also_mends(const struct evidence *evidence, const struct repair *repair, const struct finding *other)
{
    const struct repair own = repair_of_design(evidence, other);
    return !other->measured &&
           ((own.congested_tier >= 0 && own.congested_tier == repair->congested_tier) ||
            (own.congestion_control && repair->congestion_control) ||
            (own.favoured_group && repair->favoured_group && strcmp(own.favoured_group, repair->favoured_group) == 0));
}

/* An incast costs at least what its victims lose, and its estimate may be just theirs. */
static void charge_root(const struct evidence *evidence, const struct finding *victims, double estimate_ps)
{
    VEC_EACH(root, &evidence->findings)
        if (is_kind(victims, "head-of-line") && victims->explained_by == *root &&
            ((*root)->cost_ps < victims->cost_ps || (!(*root)->measured && (*root)->cost_ps == estimate_ps))) {
            (*root)->cost_ps = victims->cost_ps;
            (*root)->measured = victims->measured;
        }
}

/* Findings that one rerun mends share its gain as their estimates do. */
static void measure(const struct evidence *evidence, struct finding *finding, const struct repair_tester *tester)
{
    struct repair repair = repair_of_design(evidence, finding);
    repair.faults = faults_behind(evidence, finding, tester);
    double gain_s = 0, estimates_ps = 0;
    /* A fault that gains nothing cost nothing, but a design may have a better remedy than the one tried. */
    if (!tester->gain(tester->context, &repair, &gain_s) || (!repair.faults.count && gain_s <= 0))
        return;
    VEC(struct finding *) mended = {0};
    VEC_EACH(other, &evidence->findings)
        if (*other == finding || (!repair.faults.count && !repair.placement && also_mends(evidence, &repair, *other))) {
            VEC_PUSH(evidence->arena, &mended, *other);
            estimates_ps += (*other)->cost_ps;
        }
    VEC_EACH(each, &mended) {
        double share = estimates_ps > 0 ? (*each)->cost_ps / estimates_ps : 1.0 / mended.count;
        double estimate_ps = (*each)->cost_ps;
        (*each)->cost_ps = share * fmax(0, gain_s) * 1e12;
        (*each)->measured = true;
        charge_root(evidence, *each, estimate_ps);
    }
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
        if (finding->measured)
            continue;
        if (!cause || !cause->measured || is_kind(finding, "head-of-line")) {
            measure(evidence, finding, tester);
        } else if (effects == 1 && !is_kind(finding, "step-spike")) {
            finding->cost_ps = cause->cost_ps;
            finding->measured = true;
        } else {
            finding->cost_ps = fmin(finding->cost_ps, cause->cost_ps);
        }
    }
    VEC_EACH(finding, &evidence->findings)
        charge_root(evidence, *finding, NAN);
}

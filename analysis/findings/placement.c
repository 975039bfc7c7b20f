/* Groups whose members lie further apart than they need to. Groups of one name are judged together: if they send
 * much more than the groups whose place they would take, or else against the same chips taken in rank order. */
#include "analysis/findings/shapes.h"

#include <math.h>
#include <string.h>

#define HEAVIER 2 /* than those that it would displace */
/* A transfer that takes more than this many times its links' mean load is held up by something else. */
#define UNEVEN 6

enum { PARTNERS_MAX = 64 }; /* in a larger group, a sample stands for a member's partners */

/* The groups of one name. */
struct family {
    const char *name;
    int32_vec groups;
    double sent_bytes, critical_ps;
    bool all_to_all, collectives;
    int32_t size;
};

typedef VEC(struct family) family_vec;

/* How a family lies among places of some kind, such as servers or leaves. Each figure is a mean over its groups. */
struct spread {
    double places, needed; /* that a group touches, and that could hold it */
    double crossings;      /* from one member to the next, round the group */
};

static family_vec list_families(const struct evidence *evidence)
{
    const struct stored_job *job = &evidence->job;
    struct family *families = NEW_ARRAY(evidence->arena, struct family, job->groups.count);
    struct family **family_of = NEW_ARRAY(evidence->arena, struct family *, job->groups.count);
    struct map by_name = {0};
    int32_t count = 0;
    for (int32_t index = 0; index < job->groups.count; index++) {
        const struct stored_group *group = &job->groups.items[index];
        const struct group_load *load = &evidence->loads[index];
        if (load->sent_bytes <= 0 || group->members.count < 2)
            continue;
        void **slot = map_slot(evidence->arena, &by_name, hash_text(0, group->name));
        struct family *family = family_of[index] = *slot ? *slot : (*slot = &families[count++]);
        family->name = group->name;
        family->sent_bytes = fmax(family->sent_bytes, load->sent_bytes);
        family->all_to_all |= load->all_to_all;
        family->collectives |= load->collectives && !load->pairs;
        family->size = MAX(family->size, group->members.count);
        VEC_PUSH(evidence->arena, &family->groups, index);
    }
    VEC_EACH(segment, &evidence->path)
        if (segment->kind == SEGMENT_TRANSFER && family_of[segment->group])
            family_of[segment->group]->critical_ps += (double)(segment->end_ps - segment->start_ps);
    return (family_vec){families, count, count};
}

static int32_t chip_of(const struct evidence *evidence, const member_vec *members, int32_t index)
{
    return evidence->job.ranks.items[members->items[index % members->count].rank].chip;
}

/* Chips by place: the domain of a tier, or the leaf that they hang on. */
struct places {
    const int32_t *of_chip;
    int32_t capacity;
};

static struct spread measure_spread(const struct evidence *evidence, const struct family *family, struct places places)
{
    struct spread spread = {0};
    int32_vec touched = {0};
    VEC_EACH(group, &family->groups) {
        const member_vec *members = &evidence->job.groups.items[*group].members;
        touched.count = 0;
        for (int32_t i = 0; i < members->count; i++) {
            int32_t place = places.of_chip[chip_of(evidence, members, i)];
            VEC_PUSH(evidence->arena, &touched, place);
            spread.crossings += place != places.of_chip[chip_of(evidence, members, i + 1)];
        }
        ranks_sort(&touched);
        spread.places += touched.count;
        spread.needed += (double)divide_up(members->count, places.capacity);
    }
    arena_free(touched.items);
    double count = family->groups.count;
    return (struct spread){spread.places / count, spread.needed / count, spread.crossings / count};
}

static bool share_a_rank(const struct evidence *evidence, const struct family *family, const struct family *other)
{
    VEC_EACH(member, &evidence->job.groups.items[family->groups.items[0]].members)
        VEC_EACH(membership, &evidence->job.ranks.items[member->rank].memberships)
            if (strcmp(evidence->job.groups.items[membership->group].name, other->name) == 0)
                return true;
    return false;
}

/* What a rank sends in its other groups that these places keep together, and that would have to make room. */
static double displaced_bytes(const struct evidence *evidence, const family_vec *families, const struct family *family,
                              struct places places)
{
    double bytes = 0;
    VEC_EACH(other, families)
        if (other != family && share_a_rank(evidence, family, other)) {
            struct spread spread = measure_spread(evidence, other, places);
            if (spread.places < other->size && spread.places < 2 * spread.needed)
                bytes += other->sent_bytes;
        }
    return bytes;
}

static struct finding *report(struct evidence *evidence, const struct family *family, int32_t tier, double cost_ps,
                              const char *explanation)
{
    struct finding *finding = findings_add(evidence, "bad-placement", NULL);
    finding->cost_ps = cost_ps;
    finding->place = arena_printf(evidence->arena, "group %s", family->name);
    finding->explanation = arena_printf(evidence->arena, "%s Its transfers take %s of the critical path.", explanation,
                                        format_ps(family->critical_ps).text);
    finding->advice = arena_printf(evidence->arena,
                                   "Put the members of %s on neighbouring chips: `placement: topology-aware`, the "
                                   "default, does so if the system has enough chips to keep each group whole.",
                                   family->name);
    value_put_text(finding->where, "group", family->name);
    value_put_number(finding->details, "tier", tier);
    return finding;
}

/* The costliest overloaded link of the tier that the family uses, or null. */
static struct finding *overload_in(const struct evidence *evidence, const struct family *family, int32_t tier)
{
    VEC_EACH(finding, &evidence->findings) {
        const struct value *details = (*finding)->details, *groups = value_get(details, "groups");
        if (!value_get(details, "load_ratio") || value_get_number(details, "tier", -1) != tier)
            continue;
        VEC_EACH(name, &groups->children)
            if (strcmp((*name)->text, family->name) == 0)
                return *finding;
    }
    return NULL;
}

/* The link stays first, as what was measured, and the placement follows it. */
static void blame_for_overload(struct evidence *evidence, struct finding *overload, struct finding *placement)
{
    overload->cause = "placement";
    overload->explanation = arena_printf(evidence->arena, "%s The placement of %s sends this traffic here.",
                                         overload->explanation, placement->place);
    overload->advice = placement->advice;
    overload->cost_ps = placement->cost_ps = fmax(overload->cost_ps, placement->cost_ps);
    placement->explained_by = overload;
}

/* An overloaded link there that would rank above the placement is put down to it. */
static void report_in_tier(struct evidence *evidence, const struct family *family, int32_t tier, double cost_ps,
                           const char *explanation)
{
    struct finding *overload = overload_in(evidence, family, tier),
                   *placement = report(evidence, family, tier, cost_ps, explanation);
    if (overload && overload->cost_ps >= cost_ps)
        blame_for_overload(evidence, overload, placement);
}

/* One group on chips that were picked by number, as a benchmark of the links between them is. */
static bool is_probe(const struct evidence *evidence, const family_vec *families)
{
    return evidence->in_order && families->count == 1 && families->items[0].groups.count == 1;
}

/* A group that leaves a fast domain needlessly. */
static bool check_domains(struct evidence *evidence, const family_vec *families, const struct family *family,
                          int32_t tier)
{
    const struct stored_machine *machine = &evidence->machine;
    const struct stored_tier *inner = &machine->tiers.items[tier], *outer = inner + 1;
    if (inner->domain_chips >= machine->chips.count || is_probe(evidence, families) ||
        outer->chip_bytes_per_s * 1.5 > inner->chip_bytes_per_s)
        return false;
    int32_t *domains = NEW_ARRAY(evidence->arena, int32_t, machine->chips.count);
    for (int32_t chip = 0; chip < machine->chips.count; chip++)
        domains[chip] = chip / inner->domain_chips;
    struct places places = {domains, inner->domain_chips};
    struct spread spread = measure_spread(evidence, family, places);
    double displaced = displaced_bytes(evidence, families, family, places);
    arena_free(domains);
    bool fits = family->size <= inner->domain_chips;
    if (fits ? spread.places == 1 : spread.places < 2 * spread.needed || displaced > 0)
        return false;
    double ratio = fmax(outer->chip_bytes_per_s / inner->chip_bytes_per_s, fits ? 0 : spread.needed / spread.places);
    /* Only the time that the bytes take is saved, and those of the groups that make room take longer. */
    double bytes_ps = family->sent_bytes / outer->chip_bytes_per_s * 1e12;
    double cost_ps = fmin(family->critical_ps, 1.5 * bytes_ps) * (1 - ratio) * (1 - displaced / family->sent_bytes);
    if (family->sent_bytes < HEAVIER * displaced || cost_ps < NOTABLE_SHARE * (double)evidence->end_ps)
        return false;
    const char *explanation =
        arena_printf(evidence->arena,
                     "Group %s, of %d ranks, is spread over %.3g domains of tier %d, where %.3g would hold it, so "
                     "it crosses tier %d, at %s a chip rather than %s.",
                     family->name, family->size, spread.places, tier, spread.needed, tier + 1,
                     format_si(outer->chip_bytes_per_s, "B/s").text, format_si(inner->chip_bytes_per_s, "B/s").text);
    report_in_tier(evidence, family, tier + 1, cost_ps, explanation);
    return true;
}

/* A group that overloads the links between switches needlessly. */
static bool check_leaves(struct evidence *evidence, const family_vec *families, const struct family *family,
                         int32_t tier)
{
    const struct stored_machine *machine = &evidence->machine;
    struct finding *overload = overload_in(evidence, family, tier);
    if (!overload || MIN(overload->nodes[0], overload->nodes[1]) < machine->chips.count)
        return false;
    struct places places = {machine->tiers.items[tier].switch_of_chip, 1};
    int32_t *population = NEW_ARRAY(evidence->arena, int32_t, machine->node_names.count + 1);
    for (int32_t chip = 0; chip < machine->chips.count; chip++) {
        int32_t count = ++population[places.of_chip[chip] + 1];
        places.capacity = MAX(places.capacity, count);
    }
    struct spread spread = measure_spread(evidence, family, places);
    bool scattered = spread.places >= (evidence->in_order ? 2 : 1.4) * spread.needed,
         shuffled = !family->all_to_all && spread.crossings >= 1.5 * spread.places && spread.places > 1;
    if (!(scattered || shuffled) || family->sent_bytes < HEAVIER * displaced_bytes(evidence, families, family, places))
        return false;
    const char *explanation = arena_printf(
        evidence->arena,
        "Group %s, of %d ranks, lies under %.3g switches of tier %d, where %.3g would hold it, and changes switch %.3g "
        "times from member to member.",
        family->name, family->size, spread.places, tier, spread.needed, spread.crossings);
    blame_for_overload(evidence, overload, report(evidence, family, tier, 0, explanation));
    return true;
}

/* `chips` gives each rank's. */
static double mean_hops(const struct evidence *evidence, const struct family *family, const struct stored_tier *tier,
                        const int32_t *chips)
{
    double hops = 0, count = 0;
    VEC_EACH(group, &family->groups) {
        const member_vec *members = &evidence->job.groups.items[*group].members;
        for (int32_t i = 0; i < members->count; i++)
            hops +=
                machine_hops(tier, chips[members->items[i].rank], chips[members->items[(i + 1) % members->count].rank]);
        count += members->count;
    }
    return hops / count;
}

/* A group whose neighbours in order are far apart on a grid, so that their routes share links. */
static bool check_grid(struct evidence *evidence, const family_vec *families, const struct family *family,
                       int32_t index)
{
    const struct stored_tier *tier = &evidence->machine.tiers.items[index];
    double hops = mean_hops(evidence, family, tier, evidence->chips_as_placed), peak_bytes = 0, displaced = 0;
    bool apart = hops >= 1.5 || hops > 2 * mean_hops(evidence, family, tier, evidence->chips_in_order);
    VEC_EACH(link, &evidence->machine.links)
        if (link->tier == index)
            peak_bytes = fmax(peak_bytes, link->bytes);
    VEC_EACH(other, families)
        if (other != family && share_a_rank(evidence, family, other))
            displaced += other->sent_bytes;
    double ratio = peak_bytes / evidence->most_sent_bytes, cost_ps = family->critical_ps * (1 - 1 / ratio);
    if (family->all_to_all || !apart || ratio < 1.45 || family->sent_bytes < HEAVIER * displaced ||
        cost_ps < NOTABLE_SHARE * (double)evidence->end_ps)
        return false;
    const char *explanation =
        arena_printf(evidence->arena,
                     "Each member of group %s is on average %.3g links of tier %d from the next, so a link carries "
                     "up to %.3g times what a rank sends.",
                     family->name, hops, index, ratio);
    struct finding *overload = overload_in(evidence, family, index),
                   *placement = report(evidence, family, index, cost_ps, explanation);
    if (overload)
        blame_for_overload(evidence, overload, placement);
    return true;
}

/* Groups that lie across the ends of domains, though their ranks are in order. The worst sets the pace. */
static bool check_straddling(struct evidence *evidence, const struct family *family, int32_t span, int32_t tier)
{
    const struct stored_tier *inner = &evidence->machine.tiers.items[tier], *outer = inner + 1;
    int32_t needed = (int32_t)divide_up(span, inner->domain_chips), most = 0, straddling = 0;
    while (span % needed != 0)
        needed++;
    VEC_EACH(group, &family->groups) {
        const member_vec *members = &evidence->job.groups.items[*group].members;
        int32_t domains = 1;
        for (int32_t i = 1; i < members->count; i++)
            domains += chip_of(evidence, members, i) / inner->domain_chips !=
                       chip_of(evidence, members, i - 1) / inner->domain_chips;
        most = MAX(most, domains);
        straddling += domains > needed;
    }
    double ratio = needed == 1 ? outer->chip_bytes_per_s / inner->chip_bytes_per_s : (double)needed / most;
    double cost_ps = fmin(family->critical_ps, 1.5 * family->sent_bytes / outer->chip_bytes_per_s * 1e12) * (1 - ratio);
    if (straddling == 0 || (needed > 1 && !family->all_to_all) || cost_ps < NOTABLE_SHARE * (double)evidence->end_ps)
        return false;
    const char *explanation =
        arena_printf(evidence->arena,
                     "%d of the %d groups %s, of %d ranks, straddle up to %d domains of tier %d, where %d would hold "
                     "each, so they cross tier %d, at %s a chip rather than %s.",
                     straddling, family->groups.count, family->name, family->size, most, tier, needed, tier + 1,
                     format_si(outer->chip_bytes_per_s, "B/s").text, format_si(inner->chip_bytes_per_s, "B/s").text);
    report_in_tier(evidence, family, tier + 1, cost_ps, explanation);
    return true;
}

/* All-to-all groups that lie long and flat on a mesh or torus, and so have few links across their middle. */
static bool check_flatness(struct evidence *evidence, const family_vec *families, const struct family *family,
                           int32_t span)
{
    const struct stored_tier *tier = evidence->machine.tiers.items;
    if (!family->all_to_all || tier->dims.count < 2 || tier->kind->cliques)
        return false;
    struct box best = best_box(tier, span), worst = {0};
    VEC_EACH(group, &family->groups) {
        struct box box =
            box_round(evidence, tier, evidence->job.groups.items[*group].members.items->rank / span * span, span);
        worst = box.load > worst.load ? box : worst;
    }
    double ratio = worst.load / best.load, cost_ps = family->critical_ps * (1 - 1 / ratio);
    double others_ps = -family->critical_ps; /* another shape may slow them as much */
    VEC_EACH(other, families)
        others_ps += other->critical_ps;
    if (!(ratio >= 1.45) || cost_ps < others_ps || cost_ps < NOTABLE_SHARE * (double)evidence->end_ps)
        return false;
    const char *explanation = arena_printf(
        evidence->arena,
        "Group %s, of %d ranks, lies over %s chips of tier 0, so its all-to-all loads a link %.3g times as much as in "
        "a box of %s.",
        family->name, family->size, box_text(evidence->arena, tier, &worst), ratio,
        box_text(evidence->arena, tier, &best));
    report_in_tier(evidence, family, 0, cost_ps, explanation);
    return true;
}

static int32_t family_span(const struct evidence *evidence, const struct family *family)
{
    return group_span(&evidence->job.groups.items[family->groups.items[0]]);
}

static bool is_critical(const struct evidence *evidence, const struct family *family)
{
    return family->critical_ps >= NOTABLE_SHARE * (double)evidence->end_ps;
}

static void check_shapes(struct evidence *evidence, const family_vec *families)
{
    VEC_EACH(family, families) {
        int32_t span = family_span(evidence, family);
        bool done = span == 0 || !is_critical(evidence, family) || check_flatness(evidence, families, family, span);
        for (int32_t tier = 0; tier + 1 < evidence->machine.tiers.count && !done; tier++)
            done = evidence->machine.tiers.items[tier].dims.count < 2 && check_straddling(evidence, family, span, tier);
    }
}

/* Whether training's axes nest in their own order, which is the accepted one: to choose among orders, simulate them. */
static bool nests_axes(const struct evidence *evidence, const family_vec *families)
{
    int32_t least = evidence->job.ranks.count;
    VEC_EACH(family, families)
        if (family_span(evidence, family) > 0)
            least = MIN(least, family_span(evidence, family));
    return evidence->trains && runs_are_compact(evidence, least);
}

/* Adds to `by_tier` the seconds that a byte from each member to the others takes of a chip's bandwidth there, and
 * returns their sum. The order of the members does not count, since a library may choose its own. */
static double wire_s(const struct evidence *evidence, const struct family *family, const int32_t *chips,
                     double *by_tier)
{
    const struct stored_machine *machine = &evidence->machine;
    double pairs = 0, total_s = 0;
    VEC_EACH(group, &family->groups) {
        const member_vec *members = &evidence->job.groups.items[*group].members;
        int32_t stride = (members->count / PARTNERS_MAX) | 1;
        for (int32_t i = 0; i < members->count; i++)
            for (int32_t j = 1; j < members->count; j += stride, pairs++) {
                int32_t from = chips[members->items[i].rank], to = chips[members->items[(i + j) % members->count].rank];
                for (int32_t index = 0; index < machine->tiers.count; index++) {
                    const struct stored_tier *tier = &machine->tiers.items[index];
                    bool leaves =
                        from % tier->domain_chips / tier->unit_chips != to % tier->domain_chips / tier->unit_chips;
                    if (leaves && tier->chip_bytes_per_s > 0)
                        by_tier[index] +=
                            (tier->dims.count ? machine_hops(tier, from, to) : 1) / tier->chip_bytes_per_s;
                }
            }
    }
    for (int32_t index = 0; index < machine->tiers.count; index++)
        total_s += by_tier[index] /= pairs;
    return total_s;
}

/* Whether the job as a whole would gain from rank order, in which its groups may be closer together or further apart.
 */
static void check_against_rank_order(struct evidence *evidence, const family_vec *families)
{
    int32_t tiers = evidence->machine.tiers.count, worst_tier = 0;
    const struct family *worst = NULL;
    double net_ps = 0, worst_ps = 0, worst_ratio = 1;
    VEC_EACH(family, families) {
        double *placed = NEW_ARRAY(evidence->arena, double, tiers),
               *ordered = NEW_ARRAY(evidence->arena, double, tiers);
        double placed_s = wire_s(evidence, family, evidence->chips_as_placed, placed),
               ratio = placed_s / wire_s(evidence, family, evidence->chips_in_order, ordered);
        double gain_ps = fmin(family->critical_ps, UNEVEN * family->sent_bytes * placed_s * 1e12) * (1 - 1 / ratio);
        net_ps += gain_ps;
        if (!(gain_ps > worst_ps && ratio >= 1.25))
            continue;
        worst = family, worst_ps = gain_ps, worst_ratio = ratio, worst_tier = 0;
        for (int32_t tier = 1; tier < tiers; tier++)
            if (placed[tier] - ordered[tier] > placed[worst_tier] - ordered[worst_tier])
                worst_tier = tier;
    }
    if (worst && net_ps >= NOTABLE_SHARE * (double)evidence->end_ps)
        report_in_tier(evidence, worst, worst_tier, net_ps,
                       arena_printf(evidence->arena,
                                    "The members of group %s lie far apart in tier %d: a byte between them takes %.3g "
                                    "times the link time that it would with the same chips in rank order.",
                                    worst->name, worst_tier, worst_ratio));
}

void find_bad_placement(struct evidence *evidence)
{
    const struct stored_machine *machine = &evidence->machine;
    family_vec families = list_families(evidence);
    int32_t earlier = evidence->findings.count;
    if (!nests_axes(evidence, &families)) {
        VEC_EACH(family, &families) {
            bool done = !family->collectives || !is_critical(evidence, family);
            for (int32_t tier = 0; tier < machine->tiers.count && !done; tier++)
                done = (tier + 1 < machine->tiers.count && check_domains(evidence, &families, family, tier)) ||
                       (machine->tiers.items[tier].dims.count ? check_grid : check_leaves)(evidence, &families, family,
                                                                                           tier);
        }
        if (evidence->findings.count == earlier && !evidence->in_order)
            check_against_rank_order(evidence, &families);
    }
    if (evidence->findings.count == earlier && evidence->trains)
        check_shapes(evidence, &families);
}

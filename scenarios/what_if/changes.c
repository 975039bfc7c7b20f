#include "scenarios/what_if/changes.h"

#include "base/os/parallel.h"
#include "base/ranks.h"
#include "base/value_tree.h"
#include "models/fault/kinds/kind.h"
#include "models/workload/placement.h"
#include "models/workload/runtime_settings.h"
#include "scenarios/planning.h"
#include "scenarios/read/recovery/faults.h"
#include "scenarios/read/workload/workload.h"

#include <string.h>

enum { FAULTS_MENDED_MAX = 32, LAYOUTS_SIMULATED_MAX = 16 };

#define TEXT(...) arena_printf(changes->arena, __VA_ARGS__)

/* With an empty `set`. If there is `instead_of`, it is the fallback of that change. */
static struct change *propose(struct changes *changes, enum change_kind kind, const char *text,
                              struct change *instead_of)
{
    struct change *change = NEW(changes->arena, struct change);
    *change = (struct change){.kind = kind, .text = text, .set = value_create(changes->arena, VALUE_MAP)};
    if (instead_of)
        instead_of->fallback = change;
    else
        VEC_PUSH(changes->arena, &changes->all, change);
    return change;
}

void changes_list_faults(const struct changes *changes, struct repair_tester *tester)
{
    const struct value *written = value_get(changes->scenario->root, "faults");
    if (!written || written->children.count > FAULTS_MENDED_MAX)
        return;
    struct reader reader = {.arena = changes->arena,
                            .error = &(struct error){0},
                            .path = changes->source->path,
                            .stored = changes->source->stored};
    for (int32_t index = 0; index < written->children.count; index++) {
        struct value *root = value_create(changes->arena, VALUE_MAP);
        value_put(value_put_list(root, "faults"), NULL, value_copy(changes->arena, written->children.items[index]));
        struct experiment alone = changes->scenario->experiment;
        alone.faults = NULL;
        if (!read_faults(&reader, root, &alone) || !alone.faults)
            continue;
        /* A flapping fault is listed again for each outage. */
        VEC_EACH(fault, &alone.faults->faults)
            if (fault->at_s == alone.faults->faults.items[0].at_s)
                VEC_PUSH(
                    changes->arena, &tester->faults,
                    (struct written_fault){index, fault->kind, TEXT("%s", fault_target(fault, alone.system).text)});
    }
}

static void mend(struct changes *changes, const int32_vec *mended, const char *text)
{
    const struct value *written = value_get(changes->scenario->root, "faults");
    struct value *set = propose(changes, CHANGE_MEND, text, NULL)->set;
    if (mended->count == written->children.count || mended->count == 1) {
        value_put_text(set, mended->count == written->children.count ? "faults" : TEXT("faults.%d", mended->items[0]),
                       NULL);
        return;
    }
    struct value *rest = value_put_list(set, "faults");
    for (int32_t index = 0; index < written->children.count; index++)
        if (!ranks_contain(mended, index))
            value_put(rest, NULL, value_copy(changes->arena, written->children.items[index]));
}

void changes_mend_faults(struct changes *changes)
{
    const struct value *root = changes->scenario->root, *written = value_get(root, "faults");
    if (written && written->children.count > 1) {
        int32_vec all = ranks_all(changes->arena, written->children.count);
        mend(changes, &all, TEXT("mend all %s faults", format_count(all.count).text));
    }
    struct repair_tester listed = {0};
    changes_list_faults(changes, &listed);
    VEC_EACH(fault, &listed.faults) {
        bool several = fault + 1 < listed.faults.items + listed.faults.count && fault[1].index == fault->index;
        if (fault == listed.faults.items || fault[-1].index != fault->index)
            mend(changes, &(int32_vec){&fault->index, 1, 1},
                 TEXT("mend the %s of %s%s", fault->kind->kind.name, fault->target, several ? " and others" : ""));
    }
    const struct value *classes = value_find(root, "campaign.failures");
    for (int32_t i = 0; classes && classes->kind == VALUE_LIST && i < classes->children.count; i++) {
        const struct value *class = classes->children.items[i];
        const char *text =
            TEXT("have no %s failures", class->text ? class->text : value_get_text(class, "kind", "such"));
        value_put_text(propose(changes, CHANGE_MEND, text, NULL)->set, TEXT("campaign.failures.%d", i), NULL);
    }
}

static struct change *set_text(struct changes *changes, const char *text, const char *path, const char *value)
{
    struct change *change = propose(changes, CHANGE_SET, text, NULL);
    value_put_text(change->set, path, value);
    return change;
}

/* Some schedules take just one or two chunks on each stage. */
static void try_chunks(struct changes *changes, struct change *change, const char *prefix)
{
    const struct change *plain = change;
    for (int32_t vpp = 1; vpp <= 2; vpp++) {
        change = propose(changes, CHANGE_SET, TEXT("%s, with vpp %d", plain->text, vpp), change);
        change->set = value_copy(changes->arena, plain->set);
        value_put_number(change->set, TEXT("%s.parallel.vpp", prefix), vpp);
    }
}

/* Each other value of the keys that change how work is run, and not what it computes. */
static void vary_key(struct changes *changes, const struct value *workload, const struct key *key)
{
    static const char *const tunable[] = {"schedule", "recompute", "sequence_parallel", "algorithm", NULL};
    if (!strstr(key->name, "overlap") && name_find(key->name, tunable) < 0)
        return;
    const char *prefix = value_path(changes->arena, workload), *path = TEXT("%s.%s", prefix, key->name);
    const char *whose = workload->parent == changes->scenario->root
                            ? ""
                            : TEXT(" in job %s", value_get_text(workload->parent, "name",
                                                                value_path(changes->arena, workload->parent)));
    if (key->type == KEY_BOOL)
        value_put_bool(propose(changes, CHANGE_SET, TEXT("turn on %s%s", key->name, whose), NULL)->set, path, true);
    for (const char *const *choice = key->kinds ? kind_names(changes->arena, key->kinds) : key->choices;
         choice && *choice; choice++) {
        if (name_matches(value_get_text(workload, key->name, ""), *choice))
            continue;
        struct change *change = set_text(changes, TEXT("set %s to %s%s", key->name, *choice, whose), path, *choice);
        if (!strcmp(key->name, "schedule"))
            try_chunks(changes, change, prefix);
    }
}

static void vary_workload(struct changes *changes, const struct value *workload)
{
    const struct kind *kind = kind_find(workloads, value_get_text(workload, "kind", ""));
    for (const struct section *section = kind ? kind->section : NULL; section; section = section->include)
        for (const struct key *key = section->keys; key && key->name; key++)
            vary_key(changes, workload, key);
}

static void place_by_topology(struct changes *changes)
{
    if (value_get(changes->scenario->root, "placement"))
        set_text(changes, "place ranks by the topology", "placement", "topology-aware");
}

static void vary_placement(struct changes *changes)
{
    const struct value *root = changes->scenario->root;
    place_by_topology(changes);
    if (value_get(root, "placement") || !changes->scenario->experiment.workload.axes.count)
        return;
    set_text(changes, "place rank r on chip r", "placement", "linear");
    struct value *set = propose(changes, CHANGE_SET, "place each pipeline's stages side by side", NULL)->set;
    struct value *order = value_put_list(set, "placement.order");
    for (const char *const *axis = (const char *const[]){"tp", "cp", "pp", "dp", NULL}; *axis; axis++)
        value_put_text(order, NULL, *axis);
}

static const struct tier_spec *tier_at(const struct changes *changes, int32_t index)
{
    return &changes->scenario->experiment.system->fabric->tiers.items[index].spec;
}

static const char *tier_name(const struct changes *changes, int32_t index)
{
    const struct tier_spec *tier = tier_at(changes, index);
    return TEXT("tier %d (%s)", index, tier->technology ? tier->technology : tier->kind->kind.name);
}

static void route_adaptively(struct changes *changes, int32_t index)
{
    if (tier_at(changes, index)->routing == ROUTING_ECMP)
        set_text(changes, TEXT("route adaptively in %s", tier_name(changes, index)),
                 TEXT("system.fabric.%d.routing", index), "adaptive");
}

static bool is_lossless(const struct changes *changes, int32_t index)
{
    return tier_at(changes, index)->transport.kind == TRANSPORT_LOSSLESS;
}

static void control_congestion(struct changes *changes)
{
    struct value *set = NULL;
    for (int32_t index = 0; index < changes->scenario->experiment.system->fabric->tiers.count; index++) {
        if (!is_lossless(changes, index))
            continue;
        if (!set)
            set = propose(changes, CHANGE_SET, "use congestion control (transport fair)", NULL)->set;
        value_put_text(set, TEXT("system.fabric.%d.transport", index), "fair");
    }
}

void changes_favour_group(struct changes *changes, const char *group)
{
    const struct experiment *experiment = &changes->scenario->experiment;
    const char *path = TEXT("runtime.priorities.%s", group);
    VEC_EACH(change, &changes->all)
        if (value_get((*change)->set, path))
            return;
    int32_t highest = 0;
    VEC_EACH(given, &experiment->runtime->priorities)
        highest = MAX(highest, given->priority);
    VEC_EACH(job, &experiment->workload.parts)
        highest = MAX(highest, job->priority);
    value_put_number(propose(changes, CHANGE_SET, TEXT("give group %s a higher priority class", group), NULL)->set,
                     path, MIN(highest + 1, PRIORITY_MAX));
}

void changes_against_deadlock(struct changes *changes)
{
    for (int32_t index = 0; index < changes->scenario->experiment.system->fabric->tiers.count; index++) {
        int32_t now = MAX(tier_at(changes, index)->virtual_channels, 1), more = MIN(2 * now, VIRTUAL_CHANNELS_MAX);
        if (!is_lossless(changes, index) || more == now)
            continue;
        const char *text = TEXT("use %d virtual channels in %s", more, tier_name(changes, index));
        value_put_number(propose(changes, CHANGE_SET, text, NULL)->set,
                         TEXT("system.fabric.%d.virtual_channels", index), more);
    }
    control_congestion(changes);
}

void changes_of_settings(struct changes *changes)
{
    const struct value *workload = value_get(changes->scenario->root, "workload"), *jobs = value_get(workload, "jobs");
    vary_placement(changes);
    vary_workload(changes, workload);
    for (int32_t i = 0; jobs && i < jobs->children.count; i++) {
        const struct value *job = jobs->children.items[i];
        vary_workload(changes, value_get(job, "workload"));
        if (value_get(job, "placement"))
            set_text(changes, TEXT("place job %s by the topology", value_get_text(job, "name", TEXT("%d", i))),
                     TEXT("workload.jobs.%d.placement", i), NULL);
    }
    for (int32_t index = 0; index < changes->scenario->experiment.system->fabric->tiers.count; index++)
        route_adaptively(changes, index);
    control_congestion(changes);
}

static void buy_uplinks(struct changes *changes, int32_t index, double ratio)
{
    double now = tier_at(changes, index)->oversubscription;
    if (ratio < 1 || ratio >= now)
        return;
    const char *text = TEXT("oversubscribe %s by %g:1, not %g:1", tier_name(changes, index), ratio, now);
    struct value *set = propose(changes, CHANGE_BUY, text, NULL)->set;
    value_put_number(set, TEXT("system.fabric.%d.oversubscription", index), ratio);
    if (value_find(changes->scenario->root, TEXT("system.fabric.%d.uplinks", index)))
        value_put_text(set, TEXT("system.fabric.%d.uplinks", index), NULL);
}

/* A scenario gives the bandwidth by one of three keys, and refuses a second. */
static void buy_bandwidth(struct changes *changes, int32_t index)
{
    const struct tier_spec *tier = tier_at(changes, index);
    double chip_rate = 2 * (double)tier->chip_bytes_per_s;
    const char *text =
        TEXT("double the bandwidth of %s, to %s a chip", tier_name(changes, index), format_si(chip_rate, "B/s").text);
    struct change *change = propose(changes, CHANGE_BUY, text, NULL);
    bool by_nic = tier->scale_out && (index == 0 || !tier_at(changes, index - 1)->scale_out) &&
                  value_find(changes->scenario->root, "system.nic_bandwidth");
    if (!by_nic) {
        value_put_text(change->set, TEXT("system.fabric.%d.bandwidth", index),
                       TEXT("%.12g GB/s", 2e-9 * (double)tier->bytes_per_s));
        change = propose(changes, CHANGE_BUY, text, change);
    }
    value_put_text(change->set, by_nic ? "system.nic_bandwidth" : TEXT("system.fabric.%d.chip_bandwidth", index),
                   TEXT("%.12g GB/s", chip_rate / 1e9));
}

void changes_of_hardware(struct changes *changes)
{
    const struct fabric *fabric = changes->scenario->experiment.system->fabric;
    for (int32_t index = 0; index < fabric->tiers.count; index++) {
        const struct tier *tier = &fabric->tiers.items[index];
        const char *name = tier_name(changes, index);
        if (tier->spec.kind->irregular)
            continue;
        buy_uplinks(changes, index, 1);
        if (tier->spec.oversubscription > 2)
            buy_uplinks(changes, index, tier->spec.oversubscription / 2);
        buy_bandwidth(changes, index);
        if (tier->spec.latency_ps > 1)
            value_put_text(propose(changes, CHANGE_BUY, TEXT("halve the latency of %s", name), NULL)->set,
                           TEXT("system.fabric.%d.latency", index),
                           TEXT("%.12g us", (double)tier->spec.latency_ps / 2e6));
        if (tier->node_count && !tier->spec.reduces)
            value_put_bool(propose(changes, CHANGE_BUY, TEXT("reduce in the switches of %s", name), NULL)->set,
                           TEXT("system.fabric.%d.reduces", index), true);
        if (!tier->spec.scale_out && index + 1 < fabric->tiers.count && tier[1].spec.scale_out)
            value_put_number(
                propose(changes, CHANGE_BUY, TEXT("double the scale-up domain, to %d chips", 2 * tier->span), NULL)
                    ->set,
                "system.domain", 2 * tier->span);
    }
}

void changes_for_repair(struct changes *changes, const struct repair *repair)
{
    if (repair->faults.count)
        mend(changes, &repair->faults, "");
    if (repair->placement)
        place_by_topology(changes);
    if (repair->congestion_control)
        control_congestion(changes);
    if (repair->favoured_group)
        changes_favour_group(changes, repair->favoured_group);
    if (repair->congested_tier < 0 ||
        repair->congested_tier >= changes->scenario->experiment.system->fabric->tiers.count)
        return;
    buy_uplinks(changes, repair->congested_tier, 1);
    route_adaptively(changes, repair->congested_tier);
}

static void propose_layout(struct changes *changes, const struct planning *planning, const struct knobs *given,
                           const struct value *best)
{
    struct text text = {.arena = changes->arena};
    struct value *set = value_create(changes->arena, VALUE_MAP);
    for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
        const struct knob_key *key = &knob_keys[knob];
        const struct value *value = value_get(best, key->name);
        const char *now = key->choices ? value->text : TEXT("%.0f", value->number);
        if (given && !strcmp(now, key->choices ? key->choices[given->of[knob]] : TEXT("%d", given->of[knob])))
            continue;
        text_printf(&text, "%s %s %s", text.length ? "," : "change the layout to", key->name, now);
        value_put(set, key->path, value_copy(changes->arena, value));
    }
    VEC_EACH(path, &planning->removals)
        value_put_text(set, *path, NULL);
    if (text.length)
        propose(changes, CHANGE_SET, text.data, NULL)->set = set;
}

/* Faults make layouts slow to simulate and their bounds loose, so the search is of the healthy job. */
bool changes_of_layout(struct changes *changes, double time_limit_s)
{
    struct scenario_source healthy = *changes->source;
    healthy.root = value_without(changes->arena, healthy.root, (const char *const[]){"faults", NULL});
    struct search search = {
        .top = 1, .simulations_max = LAYOUTS_SIMULATED_MAX, .time_limit_s = time_limit_s, .threads = core_count()};
    struct planning planning = {0};
    struct error error;
    if (!planning_read(changes->arena, &healthy, NULL, &(text_vec){0}, &planning, &search, &error) || planning.grpo)
        return true;
    /* Few values of vpp make for a quarter of the layouts. */
    int32_t chunks[] = {1, 2, 4, 8, search.given ? search.given->of[KNOB_VPP] : 1};
    search.allowed[KNOB_VPP] = ranks_sorted(changes->arena, &(int32_vec){chunks, COUNT_OF(chunks), COUNT_OF(chunks)});
    const struct value *plan = time_limit_s > 0 ? search_layouts(changes->arena, &search, &error) : NULL;
    if (value_find(plan, "layouts.0"))
        propose_layout(changes, &planning, search.given, value_find(plan, "layouts.0"));
    return plan && value_get_number(value_get(plan, "search"), "untried", 0) == 0;
}

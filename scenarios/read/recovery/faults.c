#include "scenarios/read/recovery/faults.h"

#include "models/facility/settings.h"

#include <math.h>
#include <stdlib.h>

enum { OUTAGES_MAX = 1000000 };

struct written_fault {
    struct fault fault;
    const struct value *link, *switch_name;
    int32_t indices[DOMAIN_COUNT], tier, times;
    double every_s;
};

#define WRITTEN(member) FIELD(struct written_fault, member)

static const struct key fault_keys[] = {
    {"kind", KEY_KIND, WRITTEN(fault.kind), "What fails.", .required = true, .kinds = fault_kinds},
    {"at", KEY_TIME, WRITTEN(fault.at_s), "When it begins; default 0."},
    {"for", KEY_TIME, WRITTEN(fault.for_s), "How long it lasts; by default it stays.", .positive = true},
    {"every", KEY_TIME, WRITTEN(every_s), "Makes it flap: the time from one start to the next.", .positive = true},
    {"times", KEY_INTEGER, WRITTEN(times), "How often a flapping fault strikes.", .min = 1, .max = OUTAGES_MAX},
    {"chip", KEY_INTEGER, WRITTEN(indices[DOMAIN_CHIP]), "The chip, or the one whose links fail."},
    {"node", KEY_INTEGER, WRITTEN(indices[DOMAIN_NODE]), "The node."},
    {"rack", KEY_INTEGER, WRITTEN(indices[DOMAIN_RACK]), "The rack."},
    {"cdu", KEY_INTEGER, WRITTEN(indices[DOMAIN_CDU]), "The coolant distribution unit."},
    {"switch", KEY_VALUE, WRITTEN(switch_name), "The switch, such as t1.leaf3.", .forms = FORM_TEXT},
    {"link", KEY_VALUE, WRITTEN(link), "The link's two ends: chips or switches.", .forms = FORM_LIST},
    {"tier", KEY_INTEGER, WRITTEN(tier), "Only the links in this tier; default all."},
    {0},
};

const struct section fault_section = {.keys = fault_keys};

bool check_fault_key(struct reader *reader, const struct value *node, const struct fault *fault, const char *key,
                     bool allowed)
{
    return allowed || !value_get(node, key) ||
           FAIL_AT(reader, value_get(node, key), "does not apply when kind is %s", fault->kind->kind.name);
}

static bool check_index(struct reader *reader, const struct value *node, const char *key, int32_t index, int64_t count)
{
    if (index < count)
        return true;
    return FAIL_AT(reader, value_at(node, key), "the system has no %s %d; its %ss are numbered 0 to %d", key, index,
                   key, (int32_t)count - 1);
}

static bool read_target(struct reader *reader, const struct value *node, struct written_fault *written,
                        const struct system *system)
{
    struct fault *fault = &written->fault;
    const char *kind = fault->kind->kind.name;
    unsigned targets = TARGET(fault->kind->component) | fault->kind->other_targets;
    struct text keys = {.arena = reader->arena};
    for (enum domain domain = DOMAIN_COUNT - 1; domain > DOMAIN_NONE; domain--) {
        if (targets & TARGET(domain))
            text_printf(&keys, "%s`%s`", keys.length ? " or " : "", domain_names[domain]);
        if (!value_get(node, domain_names[domain]))
            continue;
        if (!check_fault_key(reader, node, fault, domain_names[domain], targets & TARGET(domain)))
            return false;
        if (fault->target != DOMAIN_NONE)
            return FAIL_AT(reader, node, "a %s fault has one target; list a fault for each", kind);
        fault->target = domain;
        fault->index = written->indices[domain];
        if (domain <= DOMAIN_CDU &&
            !check_index(reader, node, domain_names[domain], fault->index, domain_count(system, domain)))
            return false;
    }
    if (!(targets & TARGET(fault->target)))
        return FAIL_AT(reader, node, "a %s fault needs %s", kind, keys.data);
    return check_fault_key(reader, node, fault, "tier", targets & TARGET(DOMAIN_LINK)) &&
           check_index(reader, node, "tier", written->tier, system->fabric->tiers.count);
}

/* `*share` is lowered if the name is that of one physical switch among several that act as one. */
static bool read_node(struct reader *reader, const struct value *at, const struct fabric *fabric, int32_t *node,
                      double *share)
{
    if (at->kind != VALUE_TEXT)
        return read_int32(reader, at, 0, fabric->chip_count - 1, node);
    double part = 1;
    *node = fabric_find_node(fabric, at->text, &part);
    if (*node >= 0) {
        *share = MIN(*share, part);
        return true;
    }
    if (fabric->node_count == fabric->chip_count)
        return FAIL_AT(reader, at, "there is no switch '%s': this fabric has none", at->text);
    const char **names = NEW_ARRAY(reader->arena, const char *, fabric->node_count - fabric->chip_count + 1);
    for (int32_t i = fabric->chip_count; i < fabric->node_count; i++)
        names[i - fabric->chip_count] = arena_text(reader->arena, fabric_node_name(fabric, i).text);
    const char *nearest = name_nearest(at->text, names);
    return FAIL_AT(reader, at, "there is no switch '%s'; did you mean '%s'?", at->text, nearest ? nearest : names[0]);
}

static bool refuse_link(struct reader *reader, const struct value *at, const struct fabric *fabric, const int32_t *ends)
{
    enum { SHOWN = 8 };
    struct text neighbours = {.arena = reader->arena};
    int32_t first = fabric->first_out[ends[0]], count = fabric->first_out[ends[0] + 1] - first;
    for (int32_t i = 0; i < MIN(count, SHOWN); i++)
        text_printf(&neighbours, "%s%s", i ? ", " : "",
                    fabric_node_name(fabric, fabric->links.items[fabric->out_links[first + i]].to).text);
    struct phrase from = fabric_node_name(fabric, ends[0]);
    return FAIL_AT(reader, at, "there is no such link between %s and %s; %s is linked to %s%s", from.text,
                   fabric_node_name(fabric, ends[1]).text, from.text, count ? neighbours.data : "nothing",
                   count > SHOWN ? " and more" : "");
}

static bool read_link(struct reader *reader, struct written_fault *written, const struct fabric *fabric, double *share)
{
    const struct value *at = written->link;
    int32_t ends[2] = {0};
    if (at->children.count != 2)
        return FAIL_AT(reader, at, "a link is its two ends, such as [3, 4] or [3, t1.leaf0]");
    if (!read_node(reader, at->children.items[0], fabric, &ends[0], share) ||
        !read_node(reader, at->children.items[1], fabric, &ends[1], share))
        return false;
    int32_vec between = {0};
    fabric_links_between(reader->arena, fabric, ends[0], ends[1], &between);
    VEC_EACH(link, &between)
        if (written->tier < 0 || fabric->links.items[*link].tier == written->tier)
            VEC_PUSH(reader->arena, &written->fault.links, *link);
    return written->fault.links.count || refuse_link(reader, at, fabric, ends);
}

static bool find_links(struct reader *reader, const struct value *node, struct written_fault *written,
                       const struct fabric *fabric)
{
    struct fault *fault = &written->fault;
    double share = 1;
    if (written->link) {
        if (!read_link(reader, written, fabric, &share))
            return false;
    } else if (written->switch_name) {
        if (!read_node(reader, written->switch_name, fabric, &fault->index, &share))
            return false;
        if (fault->index < fabric->chip_count)
            return FAIL_AT(reader, written->switch_name, "that is a chip; use `kind: chip-down`");
        fabric_node_links(reader->arena, fabric, fault->index, -1, &fault->links);
    } else if (fault_is_on_links(fault->kind)) {
        bool on_nic = fault->kind->pauses && written->tier < 0; /* which is in the chip's outermost tier */
        if (on_nic)
            written->tier = fabric->tiers.count;
        do {
            written->tier -= on_nic;
            fabric_node_links(reader->arena, fabric, fault->index, written->tier, &fault->links);
        } while (on_nic && !fault->links.count && written->tier > 0);
        if (!fault->links.count)
            return FAIL_AT(reader, node, "chip %d has no links there", fault->index);
    }
    if (share < 1)
        fault->factor = 1 - share * (1 - fault->factor);
    return true;
}

bool finish_fault(struct reader *reader, const struct value *node, const struct experiment *experiment,
                  struct fault *fault)
{
    if (!value_get(node, "factor"))
        fault->factor = fault->kind->default_factor;
    if (fault_needs_coolant(fault->kind) && !(experiment->facility && experiment->facility->cooling))
        return FAIL_AT(reader, value_at(node, "kind"),
                       "%s is a cooling fault, but this system has no liquid cooling; add `cooling: true` under system",
                       fault->kind->kind.name);
    fault->one_pump = value_get(node, "pump") != NULL;
    if (fault->one_pump && fault->pump >= experiment->facility->cooling->pumps.count)
        return FAIL_AT(reader, value_at(node, "pump"), "a CDU's pumps are numbered 0 to %d; set system.cooling.pumps",
                       experiment->facility->cooling->pumps.count - 1);
    return true;
}

static bool share_power(struct reader *reader, const struct value *node, struct fault *fault,
                        const struct system *system)
{
    if (fault->power_w <= 0)
        return true;
    int32_t first, end;
    fault_chips(fault, system, &first, &end);
    fault->power_w /= end - first;
    double rated_w = system_chip(system, first)->power_w;
    const char *share = arena_printf(reader->arena, "it is shared by %d chips, and leaves each %s of its %s",
                                     end - first, format_si(fault->power_w, "W").text, format_si(rated_w, "W").text);
    if (fault->power_w < rated_w / 100)
        return FAIL_AT(reader, value_at(node, "power"), "too low: %s", share);
    if (fault->power_w > rated_w)
        reader_warn(reader, value_at(node, "power"), "has no effect: %s", share);
    return true;
}

static bool add_outages(struct reader *reader, const struct value *node, const struct written_fault *written,
                        struct fault_list *list)
{
    if ((written->every_s > 0) != (value_get(node, "times") != NULL))
        return FAIL_AT(reader, node, "a flapping fault needs `for`, `every` and `times`");
    if (written->every_s > 0 && written->fault.for_s >= written->every_s)
        return FAIL_AT(reader, value_at(node, "every"), "a flapping fault needs a `for` that is shorter than `every`");
    if (list->faults.count + written->times > OUTAGES_MAX)
        return FAIL_AT(reader, node, "more than %s faults in all", format_count(OUTAGES_MAX).text);
    for (int32_t i = 0; i < written->times; i++) {
        struct fault outage = written->fault;
        outage.at_s += i * written->every_s;
        VEC_PUSH(reader->arena, &list->faults, outage);
    }
    return true;
}

static bool read_fault(struct reader *reader, const struct value *node, const struct experiment *experiment,
                       struct fault_list *list)
{
    struct written_fault written = {.fault = {.for_s = INFINITY, .target = DOMAIN_NONE}, .tier = -1, .times = 1};
    if (!read_section(reader, node, &fault_section, &written))
        return false;
    written.fault.line = node->line;
    return finish_fault(reader, node, experiment, &written.fault) &&
           read_target(reader, node, &written, experiment->system) &&
           share_power(reader, node, &written.fault, experiment->system) &&
           find_links(reader, node, &written, experiment->system->fabric) && add_outages(reader, node, &written, list);
}

static int by_time(const void *left, const void *right)
{
    const struct fault *a = left, *b = right;
    return a->at_s != b->at_s ? (a->at_s > b->at_s) - (a->at_s < b->at_s) : a->line - b->line;
}

bool read_faults(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *node = value_get(root, "faults");
    if (!node)
        return true;
    if (!expect_list(reader, node))
        return false;
    struct fault_list *list = NEW(reader->arena, struct fault_list);
    VEC_EACH(item, &node->children)
        if (!read_fault(reader, *item, experiment, list))
            return false;
    VEC_EACH(fault, &list->faults) {
        if (fault->kind->effect == EFFECT_CHIPS_CORRUPT && !value_get(root, "recovery") &&
            !value_get(root, "campaign")) {
            reader_warn(reader, node, "a %s has no effect without a recovery policy or a campaign",
                        fault->kind->kind.name);
            break;
        }
    }
    if (list->faults.count) {
        VEC_SORT(&list->faults, by_time);
        experiment->faults = list;
    }
    return true;
}

#include "scenarios/read/recovery/failures.h"

#include "models/facility/settings.h"
#include "models/recovery/failures/parts.h"
#include "scenarios/read/recovery/faults.h"

#include <math.h>

enum { CLASSES_MAX = 1000 };

static const char *const holder_names[] = {"chip", "node", "rack", "cdu", NULL};

static const struct key spread_keys[] = {
    {"domain", KEY_CHOICE, FIELD(struct spread_settings, domain), "What it spreads within.", .required = true,
     .choices = holder_names},
    {"probability", KEY_FRACTION, FIELD(struct spread_settings, probability),
     "That each other such part there fails with it.", .required = true},
    {0},
};

static const struct key hot_keys[] = {
    {"doubles_every", KEY_NUMBER, FIELD(struct heat_settings, doubles_every_k),
     "The rise, in degrees, that doubles the rate.", .required = true, .min = 1},
    {"reference", KEY_TEMPERATURE, FIELD(struct heat_settings, reference_c),
     "The temperature at which `mtbf` holds; by default the chip's own in the healthy system.", .max = 200},
    {0},
};

static const struct key lemon_keys[] = {
    {"share", KEY_FRACTION, FIELD(struct lemon_settings, share), "Of the nodes.", .required = true},
    {"factor", KEY_NUMBER, FIELD(struct lemon_settings, factor), "How many times as often their parts fail.",
     .required = true, .min = 1, .max = 1e6},
    {0},
};

static const struct key flap_keys[] = {
    {"for", KEY_TIME, FIELD(struct flap_settings, for_s), "How long each outage lasts.", .required = true, .min = 1e-6},
    {"every", KEY_TIME, FIELD(struct flap_settings, every_s), "From one start to the next.", .required = true,
     .min = 1e-6},
    {0},
};

static const struct key recurrence_keys[] = {
    {"probability", KEY_FRACTION, FIELD(struct recurrence_settings, probability), "That a repair misses the cause.",
     .required = true, .max = 0.99},
    {"after", KEY_TIME, FIELD(struct recurrence_settings, after_s), "The mean time until the fault is then back.",
     .required = true, .positive = true},
    {0},
};

#define CLASS(member) FIELD(struct failure_class, member)
#define SHAPE_RANGE .min = 0.1, .max = 100

static const struct key class_keys[] = {
    {"kind", KEY_KIND, CLASS(fault.kind), "What fails.", .kinds = fault_kinds},
    {"name", KEY_TEXT, CLASS(name), "The cause, for `events`."},
    {"mtbf", KEY_TIME, CLASS(mtbf_s), "The mean time that one part works before it fails.", .positive = true},
    {"per", KEY_CHOICE, CLASS(per), "Makes `mtbf` that of all such parts in a chip, node, rack or CDU.",
     .choices = holder_names},
    {"distribution", KEY_CHOICE, NO_FIELD, "Of lifetimes; weibull if there is a `shape`.",
     .choices = (const char *const[]){"exponential", "weibull", NULL}},
    {"shape", KEY_NUMBER, CLASS(shape),
     "Of the Weibull distribution: below 1 parts fail young, and above 1 they wear out.", SHAPE_RANGE},
    {"age", KEY_CHOICE, CLASS(age), "Of the parts at the start; default mixed.",
     .choices = (const char *const[]){"mixed", "new", NULL}},
    {"repair", KEY_TIME, CLASS(repair_s),
     "From failure to repair, or never; default 0 for chip-down, node-down and rack-down.", .or_never = true},
    {"repair_shape", KEY_NUMBER, CLASS(repair_shape),
     "Draws repairs from a Weibull distribution with this shape, and `repair` as its mean.", SHAPE_RANGE},
    {"spread", KEY_SECTION, CLASS(spread), "Correlates failures within a fault domain.",
     .section = &(const struct section){.keys = spread_keys}},
    {"lemons", KEY_SECTION, CLASS(lemons), "Makes some nodes fail more often.",
     .section = &(const struct section){.keys = lemon_keys}},
    {"flap", KEY_SECTION, CLASS(flap), "Makes the fault come and go until its repair.",
     .section = &(const struct section){.keys = flap_keys}},
    {"recurs", KEY_SECTION, CLASS(recurs), "Makes the fault return after some repairs.",
     .section = &(const struct section){.keys = recurrence_keys}},
    {"needs_crew", KEY_BOOL, CLASS(needs_crew),
     "Whether its repair waits for one of `repair_crews`; default true, but for a stall."},
    {"hot", KEY_SECTION, CLASS(hot), "Makes hot chips fail sooner.",
     .section = &(const struct section){.keys = hot_keys}},
    {"tier", KEY_INTEGER, CLASS(tier), "Only the parts in this tier; default all."},
    {"links", KEY_CHOICE, CLASS(links), "Which links fail; default all.",
     .choices = (const char *const[]){"all", "of-chips", "between-switches", NULL}},
    {"preset", KEY_TEXT, NO_FIELD,
     "In place of `kind` and `mtbf`: a mix of failures, such as llama3, or a file of one."},
    {"scale", KEY_NUMBER, NO_FIELD, "Multiplies the rates of a preset's failures; default 1.", .positive = true},
    {0},
};

const struct section failure_section = {.keys = class_keys};

struct mix {
    const struct value *failures;
    double scale, repair_s;
    struct lemon_settings lemons;
};

static const struct key mix_keys[] = {
    {"failures", KEY_VALUE, FIELD(struct mix, failures), "The classes of failure.", .required = true,
     .forms = FORM_LIST},
    {"lemons", KEY_SECTION, FIELD(struct mix, lemons), "For each of its classes that strikes a node's parts.",
     .section = &(const struct section){.keys = lemon_keys}},
    {"scale", KEY_NUMBER, FIELD(struct mix, scale), "Multiplies their rates.", .positive = true},
    {"repair", KEY_TIME, FIELD(struct mix, repair_s), "Replaces their repair times that are not 0.", .or_never = true},
    {0},
};

static bool check_lifetimes(struct reader *reader, const struct value *node, const struct failure_class *class)
{
    const struct fault_kind *kind = class->fault.kind;
    const char *distribution = value_get_text(node, "distribution", NULL);
    if (!value_get(node, "mtbf"))
        return FAIL_AT(reader, node, "missing key 'mtbf' (the mean time that one part works before it fails)");
    if (value_get(node, "scale"))
        return FAIL_AT(reader, value_at(node, "scale"),
                       "applies only to a preset; a Weibull distribution is given by `mtbf` and `shape`");
    if (distribution && name_matches(distribution, "weibull") != (value_get(node, "shape") != NULL))
        return FAIL_AT(reader, value_at(node, "distribution"), "weibull needs a `shape`, and exponential takes none");
    bool deadly = kind->effect == EFFECT_CHIPS_DOWN;
    if (!deadly && !value_get(node, "repair"))
        return FAIL_AT(reader, node, "missing key 'repair' (how long a %s lasts, or never)", kind->kind.name);
    if (!deadly && class->repair_s == 0)
        reader_warn(reader, value_at(node, "repair"), "a %s that lasts no time has no effect", kind->kind.name);
    return true;
}

static bool is_of_node(const struct fault_kind *kind)
{
    return kind->component <= DOMAIN_NODE || kind->component == DOMAIN_LINK;
}

static bool check_parts(struct reader *reader, const struct value *node, const struct failure_class *class,
                        const struct experiment *experiment)
{
    const struct system *system = experiment->system;
    const struct fault *fault = &class->fault;
    enum domain own = fault->kind->component;
    bool on_links = fault_is_on_links(fault->kind);
    if (!check_fault_key(reader, node, fault, "hot", own == DOMAIN_CHIP && !fault_is_facility(fault->kind)) ||
        !check_fault_key(reader, node, fault, "tier", on_links) ||
        !check_fault_key(reader, node, fault, "links", own == DOMAIN_LINK))
        return false;
    if (!check_fault_key(reader, node, fault, "lemons", is_of_node(fault->kind)) ||
        !check_fault_key(reader, node, fault, "flap", fault->kind->effect != EFFECT_CHIPS_CORRUPT))
        return false;
    if (class->flap.every_s > 0 && class->flap.for_s >= class->flap.every_s)
        return FAIL_AT(reader, value_at(node, "flap"), "needs a `for` that is shorter than `every`");
    if (fault->power_w > 0)
        return FAIL_AT(reader, value_at(node, "power"), "is only for `faults`; give `factor`");
    if (class->tier >= system->fabric->tiers.count)
        return FAIL_AT(reader, value_at(node, "tier"), "the system's tiers are numbered 0 to %d",
                       system->fabric->tiers.count - 1);
    if (value_get(node, "spread") && !on_links && class->spread.domain + (class->pumps > 0) <= own)
        return FAIL_AT(reader, value_at(node, "spread"), "its `domain` must be larger than the %s that fails",
                       domain_names[own]);
    if (!(experiment->facility && experiment->facility->cooling) && class->hot.doubles_every_k > 0)
        return FAIL_AT(reader, value_at(node, "hot"),
                       "chips have no temperature in this system; add `cooling: true` under system");
    struct arena *scratch = arena_create(reader->arena);
    if (on_links && !parts_list(scratch, system, class).count)
        reader_warn(reader, node, "has no effect: the fabric has no such %s",
                    own == DOMAIN_SWITCH ? "switches" : "links");
    arena_destroy(scratch);
    return true;
}

static bool read_class(struct reader *reader, const struct value *node, const struct experiment *experiment,
                       struct campaign *campaign)
{
    struct failure_class class = {.per = DOMAIN_NONE, .shape = 1, .tier = -1, .hot.reference_c = NAN};
    if (!read_section(reader, node, &failure_section, &class))
        return false;
    if (!class.fault.kind)
        return FAIL_AT(reader, node, "missing key 'kind' (%s)",
                       name_advice(reader->arena, "", kind_names(reader->arena, fault_kinds)));
    if (campaign->failures.count == CLASSES_MAX)
        return FAIL_AT(reader, node, "there are more than %d classes of failure", CLASSES_MAX);
    if (!finish_fault(reader, node, experiment, &class.fault))
        return false;
    if (!value_get(node, "needs_crew"))
        class.needs_crew = class.fault.kind->effect != EFFECT_CHIPS_STALLED;
    if (class.fault.kind->plant.stops_pumps && !class.fault.one_pump &&
        experiment->facility->cooling->pumps.count > 1) {
        class.pumps = experiment->facility->cooling->pumps.count;
        class.fault.one_pump = true;
    }
    VEC_PUSH(reader->arena, &campaign->failures, class);
    return check_lifetimes(reader, node, &class) && check_parts(reader, node, &class, experiment);
}

static bool read_mix(struct reader *reader, const struct value *at, const struct experiment *experiment,
                     struct campaign *campaign)
{
    struct mix mix = {.scale = 1, .repair_s = -1};
    const struct value *node = reader_resolve(reader, at, "failures", NULL);
    if (!node || !read_section(reader, node, &(const struct section){.keys = mix_keys}, &mix))
        return false;
    VEC_EACH(item, &mix.failures->children) {
        if (!read_class(reader, *item, experiment, campaign))
            return false;
        struct failure_class *class = &campaign->failures.items[campaign->failures.count - 1];
        class->mtbf_s /= mix.scale;
        if (mix.lemons.share > 0 && is_of_node(class->fault.kind))
            class->lemons = mix.lemons;
        if (mix.repair_s >= 0 && class->repair_s > 0)
            class->repair_s = mix.repair_s;
    }
    return true;
}

static bool read_item(struct reader *reader, const struct value *at, const struct experiment *experiment,
                      struct campaign *campaign)
{
    return (at->kind == VALUE_TEXT || value_get(at, "preset") ? read_mix : read_class)(reader, at, experiment,
                                                                                       campaign);
}

bool read_failures(struct reader *reader, const struct value *at, const struct experiment *experiment,
                   struct campaign *campaign)
{
    if (!at || at->kind != VALUE_LIST)
        return !at || read_item(reader, at, experiment, campaign);
    VEC_EACH(item, &at->children)
        if (!read_item(reader, *item, experiment, campaign))
            return false;
    return true;
}

#include "scenarios/read/system/tiers.h"

#include "scenarios/read/system/edges.h"

#include <stdlib.h>
#include <string.h>

enum { ROUTING_UNSET = -1 };

/* A tier as written. */
struct tier_entry {
    struct tier_spec spec;
    int32_vec dims;
    int32_t routing, network, medium, striping; /* indices in their names */
    const struct file *file;
    const struct value *rails, *slices;
    const struct value *node;
};

struct tier_entries {
    struct tier_entry items[FABRIC_TIERS_MAX];
    int32_t count;
};

static const char *const routing_names[] = {"dimension-order", "balanced", "adaptive", "ecmp", NULL};
static const char *const network_names[] = {"scale-up", "scale-out", NULL};
static const char *const medium_names[] = {"copper", "optical", NULL};
static const char *const striping_names[] = {"capacity", "even", NULL};
static const char *const rails_names[] = {"only", NULL};

#define SPEC(member) FIELD(struct tier_entry, spec.member)
#define ENTRY(member) FIELD(struct tier_entry, member)
#define REGULAR "ring mesh torus full-mesh switch fat-tree pcie-tree dragonfly"

static const struct key tier_keys[] = {
    {"kind", KEY_CHOICE, SPEC(kind), "The shape; needed unless the tier changes a preset's.",
     .choices = tier_kind_names},
    {"size", KEY_INTEGER, SPEC(size), "The units that it joins. The last tier may leave this to `chips`.", .min = 1,
     .max = FABRIC_CHIPS_MAX},
    {"dims", KEY_INTEGERS, ENTRY(dims), "Units along each dimension, x first.", .min = 1, .max = FABRIC_CHIPS_MAX,
     .only = "mesh torus full-mesh"},
    {"bandwidth", KEY_BANDWIDTH, SPEC(bytes_per_s), "Of one link, in one direction.", .min = 1, .max = 1e15},
    {"chip_bandwidth", KEY_BANDWIDTH, SPEC(chip_bytes_per_s),
     "Of all of a chip's links in this tier, in one direction.", .min = 1, .max = 1e15, .only = REGULAR},
    {"latency", KEY_TIME, SPEC(latency_ps), "Of one link; 0 by default.", .max = 3600},
    {"routing", KEY_CHOICE, ENTRY(routing), "How a message chooses among equal paths.", .choices = routing_names},
    {"network", KEY_CHOICE, ENTRY(network),
     "Scale-out by default for a fat tree, a dragonfly, and a later tier with switches.", .choices = network_names},
    {"technology", KEY_TEXT, SPEC(technology), "A label for reports, such as nvlink4. It changes no time."},
    {"medium", KEY_CHOICE, ENTRY(medium),
     "Of the chips' links, for pricing; by default copper only within a rack's scale-up network.",
     .choices = medium_names},
    {"reduces", KEY_BOOL, SPEC(reduces), "Its switches can reduce, as with NVLS or SHARP.",
     .only = "switch fat-tree links"},
    {"cables", KEY_INTEGER, SPEC(cables), "Physical links that act as one link; it changes counts, not speed.",
     .min = 1, .max = 1024, .only = REGULAR},
    {"planes", KEY_INTEGER, SPEC(planes), "Physical switches that act as one switch; it changes counts, not speed.",
     .min = 1, .max = 1024, .only = "switch fat-tree"},
    {"twisted", KEY_BOOL, SPEC(twisted), "Wrapping round a short axis also moves half way along the long ones.",
     .only = "torus"},
    {"slices", KEY_VALUE, ENTRY(slices),
     "Smaller dims, in rising order; a system or a job takes the first that holds its chips.", .forms = FORM_LIST,
     .only = "mesh torus full-mesh"},
    {"mesh_below", KEY_INTEGER, SPEC(mesh_below), "With fewer units than this, there is no wrap-around.",
     .only = "torus"},
    {"leaf", KEY_INTEGER, SPEC(leaf), "Units under one leaf switch or router.", .min = 1, .max = FABRIC_CHIPS_MAX,
     .only = "fat-tree pcie-tree dragonfly"},
    {"oversubscription", KEY_VALUE, NO_FIELD,
     "A leaf's bandwidth down over its bandwidth up, as 2 or 2:1; 1 by default.", .forms = FORM_NUMBER | FORM_TEXT,
     .only = "fat-tree"},
    {"rails", KEY_VALUE, ENTRY(rails),
     "true: each chip position has its own leaves; only: and no spine joins them; a number: that many rails.",
     .forms = FORM_BOOL | FORM_NUMBER | FORM_TEXT, .choices = rails_names, .only = "fat-tree"},
    {"radix", KEY_INTEGER, SPEC(radix), "Ports of a switch, from which follow the levels that the tier needs.",
     .min = 4, .max = 65536, .only = "switch fat-tree"},
    {"levels", KEY_INTEGER, SPEC(levels), "Levels of switches; 2 by default, or as `radix` needs.", .min = 2,
     .max = TIER_LEVELS_MAX, .only = "fat-tree"},
    {"group", KEY_INTEGER, SPEC(group), "Routers in one group.", .min = 1, .max = 65536, .only = "dragonfly"},
    {"global_links", KEY_INTEGER, SPEC(global_links),
     "Each router's links to other groups; half of `group` by default.", .min = 1, .max = 1024, .only = "dragonfly"},
    {"file", KEY_FILE, ENTRY(file), "CSV with from, to, bandwidth and latency.", .only = "links"},
    {"striping", KEY_CHOICE, ENTRY(striping), "How a message is split over shortest paths; by capacity by default.",
     .choices = striping_names, .only = "links"},
    {0},
};
const struct section tier_section = {.keys = tier_keys, .selector = "kind", .size = sizeof(struct tier_entry)};

static bool read_rails(struct reader *reader, struct tier_entry *entry)
{
    const struct value *at = entry->rails;
    struct tier_spec *spec = &entry->spec;
    if (!at)
        return true;
    if (at->kind == VALUE_NUMBER) {
        spec->rails = RAILS_JOINED;
        return read_int32(reader, at, 1, FABRIC_CHIPS_MAX, &spec->rail_count);
    }
    if (at->kind == VALUE_TEXT && name_matches(at->text, "only")) {
        spec->rails = RAILS_ONLY;
        return true;
    }
    bool joined = false;
    if (!read_bool(reader, at, &joined))
        return FAIL_AT(reader, at, "expected true, false, only or a number of rails, not '%s'", at->text);
    spec->rails = joined ? RAILS_JOINED : RAILS_NONE;
    return true;
}

static bool read_oversubscription(struct reader *reader, const struct value *at, double *ratio)
{
    if (!at)
        return true;
    if (at->kind == VALUE_TEXT && strchr(at->text, ':')) {
        char *colon, *end;
        double down = strtod(at->text, &colon);
        colon += strspn(colon, " ");
        double up = strtod(colon + 1, &end);
        if (*colon != ':' || *end || !(up > 0))
            return FAIL_AT(reader, at, "expected a number such as 2, or a ratio such as 2:1, not '%s'", at->text);
        *ratio = down / up;
    } else if (!read_quantity(reader, at, QUANTITY_NUMBER, ratio)) {
        return false;
    }
    return (*ratio >= 0.01 && *ratio <= 1e6) ||
           FAIL_AT(reader, at, "must be from 0.01 to 1,000,000; 2 gives a leaf half as much bandwidth up as down");
}

static bool read_routing(struct reader *reader, struct tier_entry *entry)
{
    struct tier_spec *spec = &entry->spec;
    if (entry->routing == ROUTING_UNSET)
        return true;
    spec->routing = (enum tier_routing)(ROUTING_SINGLE + entry->routing);
    const struct value *at = value_get(entry->node, "routing");
    if (spec->routing == ROUTING_SINGLE && (spec->kind == TIER_FAT_TREE || spec->kind == TIER_DRAGONFLY))
        return FAIL_AT(reader, at, "a %s has no dimensions; use adaptive or ecmp", tier_kind_names[spec->kind]);
    if (spec->routing == ROUTING_ADAPTIVE && (spec->kind <= TIER_FULL_MESH || spec->kind == TIER_LINKS))
        return FAIL_AT(reader, at, "adaptive is for fat trees; here use dimension-order, balanced or ecmp");
    if (spec->routing != ROUTING_BALANCED && value_get(entry->node, "striping"))
        return FAIL_AT(reader, at, "this takes one path, so `striping` has no effect; use balanced, or remove it");
    return true;
}

static bool set_dims(struct reader *reader, const struct value *at, const int32_vec *dims, struct tier_spec *spec)
{
    if (dims->count < 1 || dims->count > TIER_DIMS_MAX)
        return FAIL_AT(reader, at, "give 1 to %d dimensions", TIER_DIMS_MAX);
    spec->dim_count = dims->count;
    memcpy(spec->dims, dims->items, (size_t)dims->count * sizeof *dims->items);
    return true;
}

static bool read_slices(struct reader *reader, struct tier_entry *entry)
{
    for (int32_t index = 0; entry->slices && index < entry->slices->children.count; index++) {
        const struct value *slice = entry->slices->children.items[index];
        int32_vec dims = {0};
        if (!expect_list(reader, slice))
            return false;
        VEC_EACH(length, &slice->children) {
            VEC_PUSH(reader->arena, &dims, 1);
            if (!read_int32(reader, *length, 1, FABRIC_CHIPS_MAX, &dims.items[dims.count - 1]))
                return false;
        }
        if (!set_dims(reader, slice, &dims, &(struct tier_spec){0}))
            return false;
        VEC_PUSH(reader->arena, &entry->spec.slices, dims);
    }
    return true;
}

static bool check_needed_keys(struct reader *reader, const struct tier_entry *entry)
{
    const struct tier_spec *spec = &entry->spec;
    const struct value *node = entry->node;
    if (spec->bytes_per_s > 0 && spec->chip_bytes_per_s > 0)
        return FAIL_AT(reader, value_at(node, "chip_bandwidth"), "give `bandwidth` or `chip_bandwidth`, not both");
    if (spec->kind == TIER_LINKS)
        return entry->file || FAIL_AT(reader, node, "missing key 'file': a CSV with from, to, bandwidth and latency");
    if (spec->bytes_per_s == 0 && spec->chip_bytes_per_s == 0)
        return FAIL_AT(reader, node, "missing key 'bandwidth' (of one link) or 'chip_bandwidth' (of all of a chip's)");
    if ((spec->kind == TIER_MESH || spec->kind == TIER_TORUS) && spec->dim_count == 0)
        return FAIL_AT(reader, node, "missing key 'dims': a %s needs them, as in dims: [4, 4]",
                       tier_kind_names[spec->kind]);
    return true;
}

static bool read_tier(struct reader *reader, const struct value *node, int32_t index, struct tier_entry *entry)
{
    *entry = (struct tier_entry){.routing = ROUTING_UNSET, .node = node};
    struct tier_spec *spec = &entry->spec;
    if (!expect_map(reader, node))
        return false;
    if (!value_get(node, "kind"))
        return FAIL_AT(reader, node, "missing key 'kind'; %s", name_advice(reader->arena, "", tier_kind_names));
    if (!read_section(reader, node, &tier_section, entry) ||
        (value_get(node, "dims") && !set_dims(reader, value_get(node, "dims"), &entry->dims, spec)) ||
        !check_needed_keys(reader, entry) || !read_slices(reader, entry) || !read_rails(reader, entry) ||
        !read_routing(reader, entry) ||
        !read_oversubscription(reader, value_get(node, "oversubscription"), &spec->oversubscription))
        return false;
    bool switched =
        spec->kind == TIER_FAT_TREE || spec->kind == TIER_DRAGONFLY || (index > 0 && spec->kind >= TIER_SWITCH);
    spec->scale_out = value_get(node, "network") ? entry->network == 1 : switched;
    spec->medium = value_get(node, "medium") ? (enum tier_medium)(MEDIUM_COPPER + entry->medium) : MEDIUM_BY_REACH;
    spec->stripe_evenly = entry->striping == 1;
    if (spec->kind == TIER_PCIE_TREE && !spec->technology)
        spec->technology = "pcie";
    return !entry->file || read_edges(reader, entry->file, spec);
}

/* Takes the first of the tier's slices that holds `units`, if there is one. */
static void take_slice(struct tier_spec *spec, int64_t units)
{
    VEC_EACH(dims, &spec->slices) {
        struct tier_spec smaller = *spec;
        smaller.size = 0;
        smaller.dim_count = dims->count;
        memcpy(smaller.dims, dims->items, (size_t)dims->count * sizeof *dims->items);
        if (tier_spec_units(&smaller, 1) >= units && tier_spec_units(&smaller, 1) < tier_spec_units(spec, 1)) {
            *spec = smaller;
            return;
        }
    }
}

/* Gives the tier exactly `units`, keeping its inner dimensions whole. False if they do not divide them. */
static bool resize(struct tier_spec *spec, int32_t units)
{
    spec->size = units;
    for (int32_t dim = 0; dim < spec->dim_count; dim++) {
        if (units <= spec->dims[dim] || dim == spec->dim_count - 1)
            spec->dims[dim] = units;
        if (units % spec->dims[dim] != 0)
            return false;
        units /= spec->dims[dim];
    }
    return true;
}

static int32_t scale_up_tiers(const struct tier_entries *tiers)
{
    int32_t count = 0;
    while (count < tiers->count && !tiers->items[count].spec.scale_out)
        count++;
    return count;
}

/* The chips in one domain of the first `count` tiers; a tier with no size yet counts as one unit. */
static int32_t chips_in(const struct tier_entries *tiers, int32_t count)
{
    int64_t chips = 1;
    for (int32_t index = 0; index < count; index++)
        chips = MIN(chips * MAX(tier_spec_units(&tiers->items[index].spec, (int32_t)chips), 1), INT32_MAX);
    return (int32_t)chips;
}

static bool apply_domain(struct reader *reader, const struct value *at, int32_t domain, struct tier_entries *tiers)
{
    int32_t count = scale_up_tiers(tiers), full = chips_in(tiers, count), left = domain;
    if (count == 0)
        return FAIL_AT(reader, at, "the first tier is not a scale-up network, so there is no domain to resize");
    if (domain > full)
        reader_warn(reader, at, "the system as built has %d chips in a scale-up domain; %d is a what-if", full, domain);
    for (int32_t index = 0; index < count; index++) {
        struct tier_entry *entry = &tiers->items[index];
        if (entry->spec.kind == TIER_LINKS)
            return FAIL_AT(reader, at, "a `links` tier cannot be resized; change its file");
        take_slice(&entry->spec, left);
        int64_t own = tier_spec_units(&entry->spec, 1);
        int32_t units = index == count - 1 || own == 0 ? left : (int32_t)MIN(left, own);
        if (left % units != 0 || !resize(&entry->spec, units))
            return FAIL_AT(reader, at, "%d chips do not make whole rows of tier %d, a %s", domain, index,
                           tier_kind_names[entry->spec.kind]);
        left /= units;
    }
    return true;
}

static bool apply_nic_bandwidth(struct reader *reader, const struct value *at, uint64_t bytes_per_s,
                                struct tier_entries *tiers)
{
    int32_t index = scale_up_tiers(tiers);
    if (index == tiers->count || tiers->items[index].spec.kind == TIER_LINKS)
        return FAIL_AT(reader, at, "the fabric has no scale-out tier whose bandwidth this could set");
    tiers->items[index].spec.bytes_per_s = 0;
    tiers->items[index].spec.chip_bytes_per_s = bytes_per_s;
    return true;
}

/* The values of a built-in preset give their file as "preset NAME". */
static bool is_built_in(struct arena *arena, const struct value *value)
{
    static const char prefix[] = "preset ";
    return value && value->file && strncmp(value->file, prefix, strlen(prefix)) == 0 &&
           name_find(value->file + strlen(prefix), preset_names(arena, "systems")) >= 0;
}

static bool cap_first_tier(struct arena *arena, struct tier_entry *entry, uint64_t most_bytes_per_s)
{
    if (!is_built_in(arena, value_get(entry->node, "chip_bandwidth")) || most_bytes_per_s == 0 ||
        entry->spec.chip_bytes_per_s <= most_bytes_per_s)
        return false;
    entry->spec.chip_bytes_per_s = most_bytes_per_s;
    return true;
}

/* Picks slices, and gives the last tier the size that the chips need. With one unit, that tier is left out. */
static bool fit_chips(struct reader *reader, const struct fabric_wishes *wishes, struct tier_entries *tiers)
{
    for (int32_t index = 0; index < tiers->count; index++) {
        struct tier_entry *entry = &tiers->items[index];
        int64_t needed = divide_up(wishes->chips, chips_in(tiers, index));
        if (needed > 0)
            take_slice(&entry->spec, needed);
        int64_t units = tier_spec_units(&entry->spec, 1);
        if (units < entry->spec.mesh_below && !entry->spec.twisted)
            entry->spec.kind = TIER_MESH;
        if (units > 0 || entry->spec.kind == TIER_LINKS)
            continue;
        if (index < tiers->count - 1 || (needed == 0 && (!wishes->from_preset || index == 0)))
            return FAIL_AT(reader, entry->node,
                           "missing key 'size'; only the last tier may leave it to `system.chips`");
        entry->spec.size = (int32_t)needed;
        if (needed <= 1 && index > 0)
            tiers->count--;
    }
    return true;
}

/* The builder's errors start with "tier N: " where one tier is at fault. */
static void locate_build_error(struct reader *reader, const struct value *system, const struct tier_entries *tiers)
{
    const char *message = reader->error->message;
    long index = strncmp(message, "tier ", strlen("tier ")) == 0 ? strtol(message + strlen("tier "), NULL, 10) : -1;
    reader_locate_error(reader,
                        index >= 0 && index < tiers->count ? tiers->items[index].node : value_at(system, "chips"));
}

bool read_fabric(struct reader *reader, const struct value *system, const struct fabric_wishes *wishes,
                 struct read_fabric *out)
{
    const struct value *list = value_get(system, "fabric");
    if (!list)
        return FAIL_AT(reader, system, "give `preset`, such as dgx-h100, or `fabric`, a list of tiers");
    if (!expect_list(reader, list))
        return false;
    if (list->children.count < 1 || list->children.count > FABRIC_TIERS_MAX)
        return FAIL_AT(reader, list, "give 1 to %d tiers", FABRIC_TIERS_MAX);
    struct tier_entries tiers = {.count = list->children.count};
    for (int32_t index = 0; index < tiers.count; index++)
        if (!read_tier(reader, list->children.items[index], index, &tiers.items[index]))
            return false;
    out->capped = cap_first_tier(reader->arena, tiers.items, wishes->scale_up_bytes_per_s_max);
    out->full_domain = chips_in(&tiers, scale_up_tiers(&tiers));
    if ((wishes->domain > 0 && !apply_domain(reader, value_at(system, "domain"), wishes->domain, &tiers)) ||
        (wishes->nic_bytes_per_s > 0 &&
         !apply_nic_bandwidth(reader, value_at(system, "nic_bandwidth"), wishes->nic_bytes_per_s, &tiers)) ||
        !fit_chips(reader, wishes, &tiers))
        return false;
    if (wishes->nic_bytes_per_s > 0 && scale_up_tiers(&tiers) == tiers.count)
        reader_warn(reader, value_at(system, "nic_bandwidth"),
                    "all chips are in one scale-up domain, so no NIC is used");
    if (wishes->nic_bytes_per_s > 0 && wishes->nic_bytes_per_s < 1000000)
        reader_warn(reader, value_at(system, "nic_bandwidth"),
                    "this is only %s; a bare number is in bytes per second, so write the unit, as in 400 Gb/s",
                    format_si((double)wishes->nic_bytes_per_s, "B/s").text);

    struct tier_spec specs[FABRIC_TIERS_MAX];
    for (int32_t index = 0; index < tiers.count; index++)
        specs[index] = tiers.items[index].spec;
    out->fabric = fabric_build(reader->arena, specs, tiers.count, wishes->chips, reader->error);
    if (!out->fabric)
        locate_build_error(reader, system, &tiers);
    return out->fabric != NULL;
}

/* Each key of a change also displaces the keys that say the same thing another way. */
static struct value *override_tier(struct arena *arena, const struct value *tier, const struct value *change)
{
    const char *kind = value_get_text(change, "kind", NULL);
    if (kind && !name_matches(kind, value_get_text(tier, "kind", "")))
        return value_copy(arena, change);
    static const char *const rivals[][4] = {{"bandwidth", "chip_bandwidth"}, {"size", "dims", "slices"}};
    for (size_t row = 0; row < COUNT_OF(rivals); row++)
        if (value_get(change, rivals[row][0]) || value_get(change, rivals[row][1]))
            tier = value_without(arena, tier, rivals[row]);
    return value_overlay(arena, tier, change);
}

struct value *override_tiers(struct reader *reader, const struct value *tiers, const struct value *changes)
{
    bool replaces = changes->kind != VALUE_MAP;
    VEC_EACH(change, &changes->children)
        replaces = replaces && value_get(*change, "kind");
    if (replaces || tiers->kind != VALUE_LIST)
        return value_copy(reader->arena, changes);
    struct value *merged = value_copy(reader->arena, tiers);
    for (int32_t position = 0; position < changes->children.count; position++) {
        const struct value *change = changes->children.items[position];
        char *end = NULL;
        long index = change->key ? strtol(change->key, &end, 10) : position;
        if ((end && (*end || end == change->key)) || index < 0 || index >= merged->children.count) {
            reader_error(reader, change,
                         "the preset has tiers 0 to %d; give changes by number, as in {0: {latency: 1 us}}",
                         merged->children.count - 1);
            return NULL;
        }
        if (!expect_map(reader, change))
            return NULL;
        struct value *tier = override_tier(reader->arena, merged->children.items[index], change);
        tier->parent = merged;
        tier->key = NULL;
        merged->children.items[index] = tier;
    }
    return merged;
}

#include "scenarios/read/system/system.h"

#include "scenarios/read/system/facility.h"
#include "scenarios/read/system/tiers.h"
#include "scenarios/read/system/transport.h"

enum { PRESET_DEPTH_MAX = 8, NODE_CHIPS = 8, RACK_CHIPS = 64, CDU_RACKS = 8 };

/* Assumed: on an H100, 2.6 GB for the CUDA context and NCCL's buffers. */
static const double library_share = 0.03;

static const struct key chip_keys[] = {
    {"flops", KEY_FLOPS, FIELD(struct chip, flops), "Dense 16-bit peak.", .required = true, .min = 1},
    {"fp8_flops", KEY_FLOPS, FIELD(struct chip, fp8_flops), "Dense 8-bit peak, if the chip has one."},
    {"memory", KEY_BYTES, FIELD(struct chip, memory_bytes), "Its capacity.", .required = true, .min = 1},
    {"library_memory", KEY_BYTES, FIELD(struct chip, library_bytes),
     .help = "What the runtime and the libraries' buffers take of it; 3% by default."},
    {"memory_bandwidth", KEY_BANDWIDTH, FIELD(struct chip, memory_bytes_per_s), "Its peak.", .required = true,
     .min = 1},
    {"power", KEY_POWER, FIELD(struct chip, power_w), "At full load.", .required = true, .positive = true},
    {"scale_up_bandwidth", KEY_BANDWIDTH, FIELD(struct chip, scale_up_bytes_per_s),
     "For a chip with fewer links than its siblings: it caps the first tier of a built-in system preset.", .min = 1,
     .max = 1e15},
    {0},
};
static const struct section chip_section = {.keys = chip_keys, .size = sizeof(struct chip)};

static const struct key price_keys[] = {
    {"cost", KEY_MONEY, FIELD(struct price, usd), "In US dollars."},
    {"power", KEY_POWER, FIELD(struct price, watts), "What it draws."},
    {"bandwidth", KEY_BANDWIDTH, FIELD(struct price, bytes_per_s),
     "What this buys; other speeds are priced in proportion. Without it, each physical part has this price."},
    {"radix", KEY_INTEGER, FIELD(struct price, radix),
     "For a port: how many one switch has. A larger switch is priced as several levels of these.", .min = 4,
     .max = 65536},
    {0},
};
static const struct section price_section = {.keys = price_keys, .size = sizeof(struct price)};

#define PART(name) #name, KEY_SECTION, FIELD(struct price_list, name)
static const struct key price_list_keys[] = {
    {PART(copper_link), "A copper link.", .section = &price_section},
    {PART(optical_link), "An optical link, with the transceivers at both ends.", .section = &price_section},
    {PART(scale_up_port), "A port of a scale-up switch.", .section = &price_section},
    {PART(scale_out_port), "A port of a scale-out switch.", .section = &price_section},
    {PART(nic), "A chip's end of a scale-out link.", .section = &price_section},
    {PART(ocs_port), "A port of an optical circuit switch.", .section = &price_section},
    {PART(long_haul_link), "The two ends of a link between sites.", .section = &price_section},
    {PART(long_haul_km), "Each kilometre of such a link.", .section = &price_section},
    {"chip", KEY_MONEY, FIELD(struct price_list, chip_usd), "The cost of one chip, which is listed apart."},
    {0},
};
static const struct section price_list_section = {.keys = price_list_keys, .size = sizeof(struct price_list)};

struct packaging {
    int32_t node, rack, racks_per_cdu;
};

static const struct key packaging_keys[] = {
    {"node", KEY_INTEGER, FIELD(struct packaging, node), "Chips in a server or tray; 8 by default.", .min = 1,
     .max = FABRIC_CHIPS_MAX},
    {"rack", KEY_INTEGER, FIELD(struct packaging, rack), "Chips in a rack; 64 by default.", .min = 1,
     .max = FABRIC_CHIPS_MAX},
    {"racks_per_cdu", KEY_INTEGER, FIELD(struct packaging, racks_per_cdu), "Racks on one coolant loop; 8 by default.",
     .min = 1, .max = FABRIC_CHIPS_MAX},
    {0},
};
static const struct section packaging_section = {.keys = packaging_keys, .size = sizeof(struct packaging)};

struct generation {
    const struct value *chips, *chip, *bandwidths;
};

static const struct key generation_keys[] = {
    {"chips", KEY_VALUE, FIELD(struct generation, chips), "Which chips, such as 64-127.", .required = true,
     .forms = FORM_RANKS},
    {"chip", KEY_VALUE, FIELD(struct generation, chip), "What they are.", .required = true,
     .forms = FORM_TEXT | FORM_MAP, .section = &chip_section, .presets = "chips"},
    {"chip_bandwidth", KEY_VALUE, FIELD(struct generation, bandwidths),
     "What such a chip can send into each tier, innermost first; a link runs at the rate of its slower end.",
     .forms = FORM_LIST},
    {0},
};
static const struct section generation_section = {.keys = generation_keys, .size = sizeof(struct generation)};

struct system_entry {
    struct fabric_request request;
    struct packaging packaging;
    VEC(struct generation) generations;
    const char *library, *warning;
};

#define ENTRY(member) FIELD(struct system_entry, member)
static const struct key system_keys[] = {
    {"preset", KEY_VALUE, NO_FIELD, "A system preset, or a YAML file with these same keys.", .forms = FORM_TEXT,
     .presets = "systems"},
    {"chips", KEY_INTEGER, ENTRY(request.chips), "How many; by default the whole fabric, or one domain of a preset.",
     .min = 1, .max = FABRIC_CHIPS_MAX},
    {"chip", KEY_VALUE, NO_FIELD, "A chip preset, or its figures; h100 by default.", .forms = FORM_TEXT | FORM_MAP,
     .section = &chip_section, .presets = "chips"},
    {"fabric", KEY_VALUE, NO_FIELD, "The tiers, innermost first. Beside a preset, changes to its tiers.",
     .forms = FORM_LIST | FORM_NAMED, .section = &tier_section},
    {"domain", KEY_INTEGER, ENTRY(request.domain), "Chips in use in each scale-up domain.", .min = 1,
     .max = FABRIC_CHIPS_MAX},
    {"nic_bandwidth", KEY_BANDWIDTH, ENTRY(request.nic_bytes_per_s), "Scale-out bandwidth of each chip.", .min = 1,
     .max = 1e15},
    {"transport", KEY_VALUE, NO_FIELD, "How links deal with congestion: fair, the default, or lossless.",
     .forms = FORM_TEXT | FORM_MAP, .section = &transport_section},
    {"packaging", KEY_SECTION, ENTRY(packaging), "Chips per node and rack.", .section = &packaging_section},
    {"generations", KEY_SECTIONS, ENTRY(generations), "Chips that differ from `chip`.", .section = &generation_section},
    {"prices", KEY_VALUE, NO_FIELD, "A price list, or a file with one; `published` by default.",
     .forms = FORM_TEXT | FORM_MAP, .section = &price_list_section, .presets = "prices"},
    {"library", KEY_TEXT, ENTRY(library), "The default for `runtime.library`."},
    {"warning", KEY_TEXT, ENTRY(warning), "Shown by every run that uses this system."},
    {"cooling", KEY_VALUE, NO_FIELD, "The cooling plant.", .forms = FORM_BOOL | FORM_TEXT | FORM_MAP,
     .section = &cooling_section, .presets = "cooling"},
    {"control_plane", KEY_VALUE, NO_FIELD, "The network that carries heartbeats.",
     .forms = FORM_BOOL | FORM_TEXT | FORM_MAP, .section = &control_plane_section},
    {0},
};
const struct section system_section = {.keys = system_keys, .size = sizeof(struct system_entry)};

/* A value that the scenario did not write, but whose errors point at `place`. */
static struct value *implied_text(struct arena *arena, const struct value *place, const char *text)
{
    struct value *value = value_create(arena, VALUE_TEXT);
    value->text = text;
    value->file = place->file;
    value->line = place->line;
    return value;
}

/* `upper` without its `preset`, laid on `lower`. Null on error. */
static struct value *lay_over(struct reader *reader, const struct value *lower, const struct value *upper)
{
    struct arena *arena = reader->arena;
    struct value *merged =
        value_overlay(arena, lower, value_without(arena, upper, (const char *const[]){"preset", NULL}));
    const struct value *tiers = value_get(lower, "fabric"), *changes = value_get(upper, "fabric");
    if (tiers && changes) {
        struct value *fabric = override_tiers(reader, tiers, changes);
        if (!fabric)
            return NULL;
        value_put(merged, "fabric", fabric);
    }
    /* Some of a chip's figures change the preset's chip; all of them describe another. */
    const struct value *named = value_get(lower, "chip");
    struct value *chip = value_get(merged, "chip");
    bool partial = false;
    for (const struct key *key = chip_keys; key->name; key++)
        partial |= key->required && !value_get(chip, key->name);
    if (named && named->kind == VALUE_TEXT && chip->kind == VALUE_MAP && partial && !value_get(chip, "preset"))
        value_put(chip, "preset", value_copy(arena, named));
    return merged;
}

/* Lays the system on its preset, and that on its own. Null on error. */
static const struct value *resolve_system(struct reader *reader, const struct value *node, const char **name)
{
    const struct value *layers[PRESET_DEPTH_MAX];
    int32_t count = 0;
    if (node->kind != VALUE_TEXT && !expect_map(reader, node))
        return NULL;
    if (node->kind == VALUE_MAP)
        layers[count++] = node;
    for (const struct value *at = count > 0 ? value_get(node, "preset") : node; at; at = value_get(node, "preset")) {
        if (count == PRESET_DEPTH_MAX)
            return FAIL_NULL_AT(reader, at, "presets name each other more than %d deep; is there a loop?",
                                PRESET_DEPTH_MAX);
        const char *written = NULL;
        if (!read_text(reader, at, &written) || !(node = reader_preset(reader, at, "systems")) ||
            !expect_map(reader, node))
            return NULL;
        const char *const *names = preset_names(reader->arena, "systems");
        int32_t known = name_find(written, names);
        if (!*name || (known >= 0 && name_find(*name, names) < 0))
            *name = known >= 0 ? names[known] : written;
        layers[count++] = node;
    }
    const struct value *merged = layers[--count];
    while (merged && count > 0)
        merged = lay_over(reader, merged, layers[--count]);
    return merged;
}

static bool add_chip_kind(struct reader *reader, const struct value *at, struct system *system)
{
    struct chip chip = {.library_bytes = -1};
    const struct value *node = reader_resolve(reader, at, "chips", &chip.name);
    if (!node || !read_section(reader, node, &chip_section, &chip))
        return false;
    if (chip.library_bytes < 0)
        chip.library_bytes = library_share * chip.memory_bytes;
    if (!chip.name)
        chip.name = "custom";
    VEC_PUSH(reader->arena, &system->chip_kinds, chip);
    return true;
}

static bool limit_links(struct reader *reader, const struct value *list, const int32_vec *chips, struct fabric *fabric)
{
    for (int32_t tier = 0; list && tier < list->children.count; tier++) {
        const struct value *at = list->children.items[tier];
        double bytes_per_s = 0;
        if (!read_quantity(reader, at, QUANTITY_BANDWIDTH, &bytes_per_s))
            return false;
        if (bytes_per_s < 1)
            return FAIL_AT(reader, at, "must be at least 1 B/s");
        if (tier >= fabric->tiers.count || fabric->tiers.items[tier].spec.kind->irregular) {
            reader_warn(reader, at, "this has no effect: the fabric has no tier %d, or takes its links from a file",
                        tier);
            continue;
        }
        double most = (double)fabric->tiers.items[tier].spec.chip_bytes_per_s;
        if (bytes_per_s > most)
            return FAIL_AT(reader, at, "tier %d gives a chip %s; give the tier the fastest generation's bandwidth",
                           tier, format_si(most, "B/s").text);
        VEC_EACH(chip, chips)
            fabric_limit_chip(fabric, tier, *chip, (uint64_t)bytes_per_s);
    }
    return true;
}

static bool read_generations(struct reader *reader, const struct system_entry *entry, struct fabric *fabric,
                             struct system *system)
{
    if (entry->generations.count == 0)
        return true;
    int32_t *kinds = NEW_ARRAY(reader->arena, int32_t, fabric->chip_count);
    VEC_EACH(generation, &entry->generations) {
        int32_vec chips = {0};
        if (!read_ranks(reader, generation->chips, fabric->chip_count, &chips) ||
            !add_chip_kind(reader, generation->chip, system) ||
            !limit_links(reader, generation->bandwidths, &chips, fabric))
            return false;
        uint64_t own_bytes_per_s =
            (uint64_t)system->chip_kinds.items[system->chip_kinds.count - 1].scale_up_bytes_per_s;
        const struct tier_spec *first = &fabric->tiers.items[0].spec;
        bool capped = !generation->bandwidths && own_bytes_per_s > 0 && !first->scale_out && !first->kind->irregular;
        for (int32_t index = 0; capped && index < chips.count; index++)
            fabric_limit_chip(fabric, 0, chips.items[index], own_bytes_per_s);
        if (!generation->bandwidths && !capped)
            VEC_PRINTF(reader->arena, &system->notes,
                       "the %s chips' links run at the tiers' bandwidth, as their generation "
                       "gives no chip_bandwidth",
                       system->chip_kinds.items[system->chip_kinds.count - 1].name);
        VEC_EACH(chip, &chips) {
            if (kinds[*chip] != 0)
                return FAIL_AT(reader, generation->chips, "chip %d is also in generation %d", *chip, kinds[*chip] - 1);
            kinds[*chip] = system->chip_kinds.count - 1;
        }
    }
    system->kind_of_chip = kinds;
    return true;
}

/* `written` is the scenario's own `packaging`, which may be null. */
static bool settle_packaging(struct reader *reader, const struct value *written, const struct system_entry *entry,
                             int32_t full_domain, struct system *system)
{
    int32_t node = entry->packaging.node, rack = entry->packaging.rack, domain = entry->request.domain;
    if (node == 0) {
        node = NODE_CHIPS;
        while (rack % node != 0)
            node--;
    }
    if (rack == 0 || (rack % node != 0 && !value_get(written, "rack")))
        rack = MAX((rack > 0 ? rack : RACK_CHIPS) / node, 1) * node;
    if (rack % node != 0)
        return FAIL_AT(reader, value_at(written, "rack"), "a rack of %d chips does not hold whole nodes of %d", rack,
                       node);
    /* Chips that `domain` leaves out of use are missing from the node or rack that the domain fills. */
    if (domain > 0 && domain < full_domain && !value_get(written, "node") && !value_get(written, "rack")) {
        if (rack % full_domain == 0)
            rack = rack / full_domain * domain;
        if (node % full_domain == 0)
            node = node / full_domain * domain;
        node = MIN(node, rack);
    }
    system->chips_per_node = node;
    system->chips_per_rack = rack;
    system->racks_per_cdu = entry->packaging.racks_per_cdu;
    return true;
}

static bool read_prices(struct reader *reader, const struct value *node, struct system *system)
{
    struct price_list *prices = NEW(reader->arena, struct price_list);
    const struct value *at = value_get(node, "prices");
    const struct value *list =
        reader_resolve(reader, at ? at : implied_text(reader->arena, node, "published"), "prices", &prices->name);
    system->prices = prices;
    return list && read_section(reader, list, &price_list_section, prices);
}

bool read_system(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *written = value_get(root, "system");
    if (!written)
        return FAIL_AT(reader, root, "missing key 'system'");
    struct system *system = NEW(reader->arena, struct system);
    const struct value *node = resolve_system(reader, written, &system->name);
    struct system_entry entry = {.packaging.racks_per_cdu = CDU_RACKS, .request.from_preset = system->name != NULL};
    struct read_fabric built = {0};
    if (!node || !read_section(reader, node, &system_section, &entry))
        return false;
    const struct value *chip = value_get(node, "chip");
    if (!add_chip_kind(reader, chip ? chip : implied_text(reader->arena, node, "h100"), system))
        return false;
    entry.request.scale_up_bytes_per_s_max = (uint64_t)system->chip_kinds.items[0].scale_up_bytes_per_s;
    if (!read_fabric(reader, node, &entry.request, &built))
        return false;
    system->fabric = built.fabric;
    system->library = entry.library;
    if (built.capped)
        VEC_PRINTF(reader->arena, &system->notes, "chip %s limits tier 0 to %s a chip",
                   system->chip_kinds.items[0].name,
                   format_si(system->chip_kinds.items[0].scale_up_bytes_per_s, "B/s").text);
    if (!read_generations(reader, &entry, built.fabric, system) ||
        !settle_packaging(reader, value_get(written, "packaging"), &entry, built.full_domain, system) ||
        !read_prices(reader, node, system))
        return false;
    if (entry.warning)
        reader_warn(reader, NULL, "%s", entry.warning);
    VEC_EACH(tier, &built.fabric->tiers)
        if (tier->spec.kind->note)
            VEC_PRINTF(reader->arena, &system->notes, "in tier %d, %s", (int32_t)(tier - built.fabric->tiers.items),
                       tier->spec.kind->note(reader->arena, tier));
    experiment->system = system;
    return true;
}

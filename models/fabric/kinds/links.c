/* A tier of kind `links`: any graph of chips and switches, repeated for each domain and routed by shortest paths. */
#include "models/fabric/search.h"

static bool settle(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    (void)chip_count;
    struct tier_spec *spec = &tier->spec;
    if (spec->routing == ROUTING_DEFAULT)
        spec->routing = ROUTING_BALANCED;
    VEC_EACH(edge, &spec->edges) {
        if (MAX(edge->from, edge->to) >= tier->span)
            return FAIL(error, "a link names chip %d, but size leaves room for only %d chips",
                        MAX(edge->from, edge->to), tier->span);
        spec->latency_ps = MAX(spec->latency_ps, edge->latency_ps);
    }
    *links = (double)spec->edges.count * tier->domains;
    if (*links <= FABRIC_LINKS_MAX)
        tier->node_count = spec->switch_names.count * tier->domains;
    return true;
}

/* -1 for a chip that the last domain lacks. */
static int32_t node_of(const struct fabric *fabric, const struct tier *tier, int32_t domain, int32_t end)
{
    if (end < 0)
        return tier->first_node + domain * tier->spec.switch_names.count - 1 - end;
    int32_t chip = domain * tier->span + end;
    return chip < fabric->chip_count ? chip : -1;
}

/* The links differ, so the tier's figures are those of its fastest chip link and its best-connected chip. */
static void note_bandwidths(struct arena *arena, struct tier *tier)
{
    struct tier_spec *spec = &tier->spec;
    uint64_t *totals = NEW_ARRAY(arena, uint64_t, tier->span);
    spec->bytes_per_s = spec->chip_bytes_per_s = 1;
    VEC_EACH(edge, &spec->edges) {
        const int32_t ends[] = {edge->from, edge->to};
        for (size_t side = 0; side < COUNT_OF(ends); side++) {
            if (ends[side] < 0)
                continue;
            totals[ends[side]] = MIN(totals[ends[side]] + edge->bytes_per_s, (uint64_t)INT64_MAX);
            spec->bytes_per_s = MAX(spec->bytes_per_s, edge->bytes_per_s);
            spec->chip_bytes_per_s = MAX(spec->chip_bytes_per_s, totals[ends[side]]);
        }
    }
    arena_free(totals);
}

static void wire(struct arena *arena, struct fabric *fabric, const struct tier *tier)
{
    for (int32_t domain = 0; domain < tier->domains; domain++) {
        VEC_EACH(edge, &tier->spec.edges) {
            struct fabric_link link = {.from = node_of(fabric, tier, domain, edge->from),
                                       .to = node_of(fabric, tier, domain, edge->to),
                                       .bytes_per_s = edge->bytes_per_s,
                                       .latency_ps = edge->latency_ps,
                                       .cables = 1};
            if (link.from >= 0 && link.to >= 0)
                fabric_add_link(arena, fabric, link);
        }
    }
    note_bandwidths(arena, &fabric->tiers.items[fabric->tiers.count - 1]);
}

static void route(struct leg *leg)
{
    const struct tier_spec *spec = &leg->fabric->tiers.items[leg->tier].spec;
    enum search_spread spread = spec->striping == STRIPING_EVEN ? SPREAD_EVENLY : SPREAD_BY_CAPACITY;
    if (spec->routing != ROUTING_BALANCED)
        spread = spec->routing == ROUTING_ECMP ? SPREAD_HASHED : SPREAD_FIRST;
    search_paths(leg, &(struct search_bounds){.last_tier = leg->tier}, spread);
}

static const char *note(struct arena *arena, const struct tier *tier)
{
    (void)arena;
    return tier->spec.routing != ROUTING_BALANCED ? "a message takes one shortest path, and is not striped"
           : tier->spec.striping == STRIPING_EVEN ? "a message is striped evenly over its shortest paths"
                                                  : "a message is striped by capacity over its shortest paths";
}

static const struct key keys[] = {
    {"file", KEY_FILE, SPEC(file), "CSV with from, to, bandwidth and latency.", .required = true},
    {"striping", KEY_CHOICE, SPEC(striping), "How a message is split over shortest paths; by capacity by default.",
     .choices = (const char *const[]){"capacity", "even", NULL}},
    {REDUCES_KEY},
    {FORWARD_LATENCY_KEY},
    {FORWARD_BANDWIDTH_KEY},
    {0},
};

const struct tier_kind links_topology = {{"links", "Any graph, from a file.", &(const struct section){.keys = keys}},
                                         .irregular = true,
                                         .routings = "dimension-order, balanced or ecmp",
                                         .switch_words = (const char *const[]){"switch"},
                                         .settle = settle,
                                         .wire = wire,
                                         .route = route,
                                         .note = note};

/* Sites that are far apart. Chips have no links here: each site has a gateway on the top switches of its own network,
 * and every two gateways are linked. */
#include "models/fabric/search.h"
#include "sim/time.h"

/* Light in silica fibre, whose group index is 1.468. */
static const double SECONDS_PER_KM = 1.468 / 299792.458;
/* Assumed: NCCL's buffer of 4 MiB on each of a connection's two channels. */
static const double WINDOW_BYTES = 8 << 20;

static bool settle(struct tier *tier, int32_t chip_count, double *links, struct error *error)
{
    (void)error;
    struct tier_spec *spec = &tier->spec;
    spec->latency_ps += time_from_s(spec->distance_km * SECONDS_PER_KM);
    spec->window_bytes = spec->window_bytes > 0 ? spec->window_bytes : WINDOW_BYTES;
    spec->leaf = spec->size;
    tier->node_count = tier->domains * spec->size;
    *links = chip_count + 0.5 * tier->node_count * (spec->size - 1);
    return true;
}

static int32_t gateway(const struct tier *tier, int32_t chip)
{
    return tier->first_node + chip / tier->stride;
}

/* A gateway is part of its site's top level, so the links between them cost nothing and are as fast as the rest. */
static void attach_gateways(struct arena *arena, struct fabric *fabric, const struct tier *tier,
                            const struct tier *site)
{
    int32_t first = site->level[site->spec.levels - 1].first_node;
    int32_t count = site->first_node + site->node_count - first;
    bool *used = NEW_ARRAY(arena, bool, count);
    for (int32_t link = site->first_link; link < site->first_link + site->link_count; link++)
        if (fabric->links.items[link].from >= first)
            used[fabric->links.items[link].from - first] = true;
    uint64_t bytes_per_s = (uint64_t)MIN((double)tier->spec.bytes_per_s * MAX(tier->spec.size - 1, 1), 1e15);
    for (int32_t top = 0; top < count; top++) {
        int32_t domain = top / (count / site->domains);
        if (used[top])
            fabric_add_link(arena, fabric,
                            (struct fabric_link){first + top, tier->first_node + domain, .bytes_per_s = bytes_per_s});
    }
    arena_free(used);
}

static void wire(struct arena *arena, struct fabric *fabric, const struct tier *tier)
{
    struct tier *own = &fabric->tiers.items[fabric->tiers.count - 1];
    const struct tier *site = own - 1;
    attach_gateways(arena, fabric, tier, site);
    for (int32_t one = 0; one < tier->node_count; one++)
        for (int32_t other = one + 1; other * tier->stride < fabric->chip_count && other % tier->spec.size != 0;
             other++)
            fabric_add_link(arena, fabric, tier_link(tier, tier->first_node + one, tier->first_node + other));
    own->spec.chip_bytes_per_s = MIN(site->spec.chip_bytes_per_s, tier->spec.bytes_per_s);
    own->taper = (double)own->spec.chip_bytes_per_s * tier->stride / (double)tier->spec.bytes_per_s;
}

/* Up the sender's site by a shortest way, across, and down the receiver's. */
static void route(struct leg *leg)
{
    const struct tier *tier = &leg->fabric->tiers.items[leg->tier];
    const struct search_bounds bounds = {.last_tier = leg->tier};
    struct leg up = *leg, down = *leg;
    up.to = gateway(tier, leg->from);
    down.from = gateway(tier, leg->to);
    search_paths(&up, &bounds, SPREAD_HASHED);
    leg_step(&up, down.from, 0);
    if (!up.broken)
        search_paths(&down, &bounds, SPREAD_HASHED);
    if ((leg->broken = up.broken || down.broken))
        return;
    struct route_path *last = &leg->route->paths.items[--leg->route->paths.count];
    last[-1].count += last->count;
}

static void describe(const struct tier *tier, struct value *map)
{
    value_put_number(map, "distance_km", tier->spec.distance_km);
    value_put_number(map, "latency_s", time_to_s(tier->spec.latency_ps));
    value_put_number(map, "window_bytes", tier->spec.window_bytes);
}

static const char *note(struct arena *arena, const struct tier *tier)
{
    double round_trip_s = 2 * time_to_s(tier->spec.latency_ps);
    return arena_printf(
        arena, "a round trip takes %s, and with a window of %s a message gets at most %s",
        format_seconds(round_trip_s).text, format_si(tier->spec.window_bytes, "B").text,
        format_si(MIN(tier->spec.window_bytes / round_trip_s, (double)tier->spec.chip_bytes_per_s), "B/s").text);
}

static const char *refuse(struct arena *arena, const void *settings, const char **key)
{
    (void)arena, (void)key;
    const struct tier_spec *spec = settings;
    return spec->size == 0          ? "missing key 'size', the number of sites"
           : spec->bytes_per_s == 0 ? "missing key 'bandwidth', between two sites"
                                    : NULL;
}

static const struct key keys[] = {
    {"distance_km", KEY_NUMBER, SPEC(distance_km), "Of fibre between two sites; its delay adds to `latency`.",
     .required = true, .positive = true, .max = 1e5},
    {"window", KEY_BYTES, SPEC(window_bytes), "The most that one message has in flight; 8 MiB by default.", .min = 1024,
     .max = 1e15},
    {CABLES_KEY},
    {0},
};

const struct tier_kind long_haul_topology = {
    {"long-haul", "Sites, each reached through its own network, with a link between any two.",
     &(const struct section){keys, .refuse = refuse}},
    .between_sites = true,
    .scale_out = true,
    .routings = "auto",
    .switch_words = (const char *const[]){"site"},
    .settle = settle,
    .wire = wire,
    .route = route,
    .describe = describe,
    .note = note};

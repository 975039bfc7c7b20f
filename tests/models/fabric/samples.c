#include "tests/models/fabric/samples.h"

#include "sim/random.h"

#include <criterion/criterion.h>
#include <string.h>

int32_t draw(gsl_rng *random, int32_t low, int32_t high)
{
    return low + (int32_t)gsl_rng_uniform_int(random, (unsigned long)high - (unsigned long)low + 1);
}

/* A random tree over the chips and a few switches, and then a few more links, some of them parallel. */
static void draw_graph(struct arena *arena, gsl_rng *random, struct tier_spec *spec, int32_t chips)
{
    int32_t switches = draw(random, 0, 3), nodes = chips + switches;
    for (int32_t index = 0; index < switches; index++)
        VEC_PUSH(arena, &spec->switch_names, arena_printf(arena, "box%d", index));
    for (int32_t index = 1; index < nodes + 4; index++) {
        int32_t from = index < nodes ? index : draw(random, 1, nodes - 1);
        VEC_PUSH(arena, &spec->edges,
                 (struct tier_edge){from - switches, draw(random, 0, from - 1) - switches,
                                    (uint64_t)draw(random, 1, 4) * 1000, 1});
    }
    spec->routing = draw(random, 0, 1) ? ROUTING_DEFAULT : draw(random, 0, 1) ? ROUTING_SINGLE : ROUTING_ECMP;
    spec->striping = (enum tier_striping)draw(random, 0, 1);
}

static void draw_grid(gsl_rng *random, struct tier_spec *spec, int32_t room)
{
    spec->routing = (enum tier_routing[]){ROUTING_DEFAULT, ROUTING_BALANCED, ROUTING_ECMP}[draw(random, 0, 2)];
    if (spec->kind == tier_kind_named("ring"))
        return;
    spec->size = 0;
    if (spec->kind == tier_kind_named("torus") && room >= 18 && draw(random, 0, 1)) {
        spec->twisted = true;
        spec->dim_count = room >= 54 ? 3 : 2;
        spec->dims[0] = spec->dims[1] = spec->dims[2] = spec->dim_count == 2 && room >= 32 ? 4 : 3;
        spec->dims[draw(random, 0, spec->dim_count - 1)] *= 2;
        return;
    }
    for (int32_t dims = draw(random, 1, 3); dims > 0 && room >= 2; dims--) {
        spec->dims[spec->dim_count] = draw(random, 2, MIN(room, 5));
        room /= spec->dims[spec->dim_count++];
    }
}

/* Sets an integer key of the kind's own struct, if it has one of that name. */
static void set_own_key(struct arena *arena, struct tier_spec *spec, const char *name, int32_t number)
{
    const struct section *section = spec->kind->kind.section;
    spec->own = arena_alloc(arena, 1, MAX(section->size, sizeof *spec));
    for (const struct key *key = section->keys; key->name; key++)
        if (strcmp(key->name, name) == 0)
            memcpy((char *)spec->own + key->offset, &number, sizeof number);
}

static struct tier_spec draw_tier(struct arena *arena, gsl_rng *random, int32_t stride, int32_t room)
{
    static const char *const names[] = {"ring",     "mesh",      "torus",     "full-mesh", "switch",
                                        "fat-tree", "pcie-tree", "dragonfly", "links"};
    struct tier_spec spec = {.kind = tier_kind_named(names[draw(random, 0, COUNT_OF(names) - 1)]),
                             .size = draw(random, 2, MIN(room, 12)),
                             .bytes_per_s = (uint64_t)draw(random, 1, 4) * 1200,
                             .latency_ps = 1};
    if (spec.kind->direct)
        draw_grid(random, &spec, room);
    else if (spec.kind == tier_kind_named("links"))
        draw_graph(arena, random, &spec, stride * spec.size);
    else if (spec.kind != tier_kind_named("switch"))
        spec.leaf = draw(random, 1, 3);
    if (spec.kind == tier_kind_named("fat-tree")) {
        spec.rails = (enum tier_rails)draw(random, RAILS_NONE, RAILS_ONLY);
        spec.rail_count = draw(random, 0, 1) * 2;
        spec.oversubscription = draw(random, 1, 2);
        spec.levels = draw(random, 0, 1) * draw(random, 2, 4);
    }
    if (spec.kind == tier_kind_named("fat-tree") || spec.kind == tier_kind_named("dragonfly"))
        spec.routing = draw(random, 0, 1) ? ROUTING_ECMP : ROUTING_DEFAULT;
    set_own_key(arena, &spec, "group", draw(random, 1, 3));
    return spec;
}

const struct fabric *random_fabric(struct arena *arena, uint64_t seed, int32_t chips_max)
{
    gsl_rng *random = random_stream(arena, seed, "fabric", 0);
    struct tier_spec specs[3];
    int32_t count = 0, chips = 1;
    for (int32_t wanted = draw(random, 1, 3); count < wanted && chips_max / chips >= 2; count++) {
        specs[count] = draw_tier(arena, random, chips, chips_max / chips);
        chips *= (int32_t)tier_spec_units(&specs[count], chips);
    }
    struct error error;
    const struct fabric *fabric =
        fabric_build(arena, specs, count, draw(random, 0, 2) ? chips : draw(random, 2, chips), &error);
    cr_assert(fabric, "seed %llu: %s", (unsigned long long)seed, error.message);
    return fabric;
}

int32_t *all_hops(struct arena *arena, const struct fabric *fabric, int32_t tier, const bool *avoid)
{
    int32_t count = fabric->node_count, *hops = NEW_ARRAY(arena, int32_t, count * count);
    for (int32_t pair = 0; pair < count * count; pair++)
        hops[pair] = pair / count == pair % count ? 0 : UNREACHABLE;
    for (int32_t index = 0; index < fabric->links.count; index++) {
        const struct fabric_link *link = &fabric->links.items[index];
        if ((tier < 0 || link->tier == tier) && !(avoid && avoid[index]))
            hops[link->from * count + link->to] = 1;
    }
    for (int32_t via = 0; via < count; via++)
        for (int32_t from = 0; from < count; from++)
            for (int32_t to = 0; hops[from * count + via] < UNREACHABLE && to < count; to++)
                hops[from * count + to] =
                    MIN(hops[from * count + to], hops[from * count + via] + hops[via * count + to]);
    return hops;
}

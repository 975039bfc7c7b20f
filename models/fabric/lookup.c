/* Finds nodes and links: by name, by their ends, and by tier. */
#include "models/fabric/internal.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

int32_t fabric_common_tier(const struct fabric *fabric, int32_t chip, int32_t other)
{
    if (chip == other)
        return -1;
    int32_t tier = 0;
    while (tier_domain(&fabric->tiers.items[tier], chip) != tier_domain(&fabric->tiers.items[tier], other))
        tier++;
    return tier;
}

const struct tier *fabric_switch_tier(const struct fabric *fabric, int32_t node)
{
    const struct tier *tier = fabric->tiers.items;
    while (node >= tier->first_node + tier->node_count)
        tier++;
    return tier;
}

int32_t fabric_first_link_to(const struct fabric *fabric, int32_t node, int32_t other)
{
    enum { SCANNED_MAX = 8 }; /* counting takes no branch that depends on the ends */
    int32_t first = fabric->first_out[node], end = fabric->first_out[node + 1], earlier = 0;
    if (end - first > SCANNED_MAX)
        return PARTITION_POINT(at, first, end, fabric->out_ends[at] < other);
    for (int32_t at = first; at < end; at++)
        earlier += fabric->out_ends[at] < other;
    return first + earlier;
}

/* The node's first neighbour in [first, end), or -1. */
static int32_t first_neighbour(const struct fabric *fabric, int32_t node, int32_t first, int32_t end)
{
    int32_t out = fabric_first_link_to(fabric, node, first);
    int32_t found = out < fabric->first_out[node + 1] ? fabric->out_ends[out] : end;
    return found < end ? found : -1;
}

int32_t fabric_chip_switch(const struct fabric *fabric, int32_t tier, int32_t chip)
{
    const struct tier *owner = &fabric->tiers.items[tier];
    return first_neighbour(fabric, chip, owner->first_node, owner->first_node + owner->node_count);
}

int32_t fabric_parent_switch(const struct fabric *fabric, int32_t node)
{
    const struct tier *tier = fabric_switch_tier(fabric, node);
    int32_t above = tier_level_of(tier, node) + 1;
    if (above == tier->spec.levels)
        return -1;
    return first_neighbour(fabric, node, tier->level[above].first_node, tier->first_node + tier->node_count);
}

void fabric_links_between(struct arena *arena, const struct fabric *fabric, int32_t node, int32_t other,
                          int32_vec *links)
{
    int32_t end = fabric_first_link_to(fabric, node, other + 1);
    for (int32_t out = fabric_first_link_to(fabric, node, other); out < end; out++)
        VEC_PUSH(arena, links, fabric->out_links[out]);
}

void fabric_node_links(struct arena *arena, const struct fabric *fabric, int32_t node, int32_t tier, int32_vec *links)
{
    for (int32_t out = fabric->first_out[node]; out < fabric->first_out[node + 1]; out++)
        if (tier < 0 || fabric->links.items[fabric->out_links[out]].tier == tier)
            VEC_PUSH(arena, links, fabric->out_links[out]);
}

struct phrase fabric_node_name(const struct fabric *fabric, int32_t node)
{
    if (node < fabric->chip_count)
        return phrase_printf("%d", node);
    const struct tier *tier = fabric_switch_tier(fabric, node);
    int32_t number = (int32_t)(tier - fabric->tiers.items);
    if (tier->spec.switch_names.count > 0) {
        const text_vec *names = &tier->spec.switch_names;
        int32_t index = node - tier->first_node;
        if (number == fabric->tiers.count - 1)
            return phrase_printf("%s", names->items[index]);
        return phrase_printf(tier->domains == 1 ? "t%d.%s" : "t%d.%s.%d", number, names->items[index % names->count],
                             index / names->count);
    }
    /* A node that stands for several switches has a plural name. */
    int32_t level = tier_level_of(tier, node);
    return phrase_printf("t%d.%s%s%d", number, tier->spec.kind->switch_words[level],
                         tier->level[level].node_width > 1 ? "s" : "", node - tier->level[level].first_node);
}

/* Reads the digits at `*text` and moves past them; -1 if there are none. */
static int64_t take_number(const char **text)
{
    if (!isdigit((unsigned char)**text))
        return -1;
    char *end;
    long long number = strtoll(*text, &end, 10);
    *text = end;
    return MIN(number, INT32_MAX);
}

/* Moves past `word` if the text starts with it, in any letter case. */
static bool take_word(const char **text, const char *word)
{
    if (strncasecmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    return true;
}

/* "spine3", "spines0", or either with a plane, as in "switch0.2". */
static int32_t find_in_level(const struct tier *tier, int32_t level, const char *name, double *share)
{
    const struct tier_level *own = &tier->level[level];
    int32_t end = level + 1 < tier->spec.levels ? own[1].first_node : tier->first_node + tier->node_count;
    if (end == own->first_node || tier->spec.switch_names.count > 0 ||
        !take_word(&name, tier->spec.kind->switch_words[level]))
        return -1;
    int32_t width = own->node_width > 1 && take_word(&name, "s") ? 1 : own->node_width;
    int64_t index = take_number(&name);
    bool one_plane = take_word(&name, ".");
    int64_t plane = one_plane ? take_number(&name) : 0;
    if (*name || index < 0 || index / width >= end - own->first_node || plane < 0 || plane >= tier->spec.planes)
        return -1;
    *share = 1.0 / width / (one_plane ? tier->spec.planes : 1);
    return own->first_node + (int32_t)(index / width);
}

/* "NAME", or "NAME.DOMAIN" if the graph is repeated. */
static int32_t find_in_graph(const struct tier *tier, const char *name)
{
    const text_vec *names = &tier->spec.switch_names;
    for (int32_t index = 0; index < names->count; index++) {
        const char *rest = name;
        if (!take_word(&rest, names->items[index]))
            continue;
        int64_t domain = tier->domains == 1 ? 0 : take_word(&rest, ".") ? take_number(&rest) : -1;
        if (!*rest && domain >= 0 && domain < tier->domains)
            return tier->first_node + (int32_t)domain * names->count + index;
    }
    return -1;
}

static int32_t find_switch(const struct fabric *fabric, const char *name, double *share)
{
    const char *rest = name;
    int64_t number = take_word(&rest, "t") ? take_number(&rest) : -1;
    int32_t node = -1;
    if (number >= 0 && number < fabric->tiers.count && take_word(&rest, ".")) {
        const struct tier *tier = &fabric->tiers.items[number];
        node = find_in_graph(tier, rest);
        for (int32_t level = 0; node < 0 && level < tier->spec.levels; level++)
            node = find_in_level(tier, level, rest, share);
    }
    /* A switch of the user's own also answers to the name in its file. */
    for (int32_t tier = fabric->tiers.count - 1; node < 0 && tier >= 0; tier--)
        node = find_in_graph(&fabric->tiers.items[tier], name);
    return node;
}

int32_t fabric_find_node(const struct fabric *fabric, const char *name, double *share)
{
    double unused;
    share = share ? share : &unused;
    *share = 1;
    const char *rest = name;
    int64_t chip = take_number(&rest);
    if (chip >= 0 && !*rest)
        return chip < fabric->chip_count ? (int32_t)chip : -1;
    int32_t node = find_switch(fabric, name, share);
    return node >= 0 && fabric_degree(fabric, node) > 0 ? node : -1;
}

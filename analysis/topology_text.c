#include "analysis/topology_text.h"

#include "analysis/summary/summary.h"

static void write_measures(const struct value *map, struct text *out)
{
    summary_row(out, "links", "%s, of which %s are optical", count_of(map, "links").text,
                count_of(map, "optical_links").text);
    summary_row(out, "switches", "%s", count_of(map, "switches").text);
    summary_row(out, "diameter", "%s%s link%s", number_of(map, "diameter_exact") != 0 ? "" : "at least ",
                count_of(map, "diameter").text, number_of(map, "diameter") == 1 ? "" : "s");
    summary_row(out, "bisection", "%s%s each way", number_of(map, "bisection_exact") != 0 ? "" : "at most ",
                format_si(number_of(map, "bisection_bytes_per_s"), "B/s").text);
    summary_row(out, "network cost", "$%s", count_of(map, "cost_usd").text);
    summary_row(out, "network power", "%s", format_si(number_of(map, "power_w"), "W").text);
}

static void write_chips(const struct value *topology, struct text *out)
{
    struct text chips = {.arena = out->arena};
    VEC_EACH(kind, &value_get(topology, "chip_kinds")->children)
        text_printf(&chips, "%s x %s, ", count_of(*kind, "count").text, value_get_text(*kind, "name", "chip"));
    text_printf(&chips, "drawing %s", format_si(number_of(topology, "chips_power_w"), "W").text);
    if (value_get(topology, "chips_cost_usd"))
        text_printf(&chips, " and costing $%s", count_of(topology, "chips_cost_usd").text);
    summary_row(out, "chips", "%s", chips.data);
}

static void write_tier(const struct value *tier, int32_t index, struct text *out)
{
    text_printf(out, "\nTier %d: %s%s of ", index, number_of(tier, "twisted") != 0 ? "twisted " : "",
                value_get_text(tier, "kind", ""));
    const struct value *dims = value_get(tier, "dims");
    for (int32_t dim = 0; dims && dim < dims->children.count; dim++)
        text_printf(out, "%s%.0f", dim > 0 ? " x " : "", dims->children.items[dim]->number);
    if (!dims)
        text_printf(out, "%s", count_of(tier, "size").text);
    if (number_of(tier, "levels") > 1)
        text_printf(out, ", %.0f levels at %g:1", number_of(tier, "levels"), number_of(tier, "oversubscription"));
    if (number_of(tier, "rails") > 1)
        text_printf(out, ", %s rails%s", count_of(tier, "rails").text,
                    number_of(tier, "rail_only") != 0 ? " only" : "");
    text_printf(out, " (%s)\n", value_get_text(tier, "network", ""));
    summary_row(out, "domains", "%s of %s chips%s", count_of(tier, "domains").text, count_of(tier, "chips").text,
                number_of(tier, "domains") > 1 ? "; the diameter and bisection are those of one" : "");
    summary_row(out, "each chip", "%s each way", format_si(number_of(tier, "chip_bytes_per_s"), "B/s").text);
    write_measures(tier, out);
}

static void write_fault_domains(const struct value *list, struct text *out)
{
    text_printf(out, "\nThe worst failure of one\n  %-18s %11s %11s %15s %15s\n", "component", "count", "chips down",
                "chips degraded", "bandwidth lost");
    bool sampled = false;
    VEC_EACH(item, &list->children) {
        const struct value *row = *item;
        const char *component = value_get_text(row, "component", "");
        if (value_get(row, "tier"))
            component = arena_printf(out->arena, "t%.0f %s", number_of(row, "tier"), component);
        bool exact = number_of(row, "exact") != 0;
        text_printf(out, "  %-18s %11s %11s %15s %15s%s\n", component, count_of(row, "count").text,
                    count_of(row, "chips_down").text, count_of(row, "chips_degraded").text,
                    format_si(number_of(row, "lost_bytes_per_s"), "B/s").text, exact ? "" : " *");
        sampled |= !exact;
    }
    if (sampled)
        text_printf(out, "  * the worst of a sample, as there are too many to try them all\n");
}

void topology_text(const struct value *topology, struct text *out)
{
    text_printf(out, "%s\n", value_get_text(topology, "preset", "Fabric"));
    write_chips(topology, out);
    write_measures(topology, out);
    summary_row(out, "price list", "%s; compare networks only within one list", value_get_text(topology, "prices", ""));
    const struct value *tiers = value_get(topology, "tiers");
    for (int32_t index = 0; index < tiers->children.count; index++)
        write_tier(tiers->children.items[index], index, out);
    write_fault_domains(value_get(topology, "fault_domains"), out);
}

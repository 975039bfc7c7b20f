#include "analysis/store/stored_machine.h"

#include "analysis/store/stored_job.h"

#include <stdlib.h>

enum { WINDOWS_MAX = 4096 };

static void load_tiers(struct store *store, struct arena *arena, int64_t run_id, struct stored_machine *machine)
{
    STORE_EACH(row, store, "SELECT kind, unit_chips, domain_chips FROM tiers WHERE run_id = ?1 ORDER BY tier", run_id) {
        struct stored_tier tier = {.kind = tier_kind_named(store_text(store, row, 0)),
                                   .unit_chips = sqlite3_column_int(row, 1),
                                   .domain_chips = sqlite3_column_int(row, 2),
                                   .switch_of_chip = NEW_ARRAY(arena, int32_t, machine->chips.count)};
        for (int32_t chip = 0; chip < machine->chips.count; chip++)
            tier.switch_of_chip[chip] = -1;
        if (stored_require(store, tier.kind && tier.unit_chips > 0 && tier.domain_chips > 0, "tiers"))
            VEC_PUSH(arena, &machine->tiers, tier);
    }
    STORE_EACH(row, store,
               "SELECT tier, d.value FROM tiers, json_each(ifnull(dims, json_array(size))) d WHERE run_id = ?1 "
               "ORDER BY tier, d.key",
               run_id) {
        int32_t tier = sqlite3_column_int(row, 0), size = sqlite3_column_int(row, 1);
        bool sound = tier >= 0 && tier < machine->tiers.count && size > 0 &&
                     machine->tiers.items[tier].dims.count < TIER_DIMS_MAX;
        if (stored_require(store, sound, "tiers") && machine->tiers.items[tier].kind->direct)
            VEC_PUSH(arena, &machine->tiers.items[tier].dims, size);
    }
}

/* All distinct series, end to end. */
static const struct link_window *load_windows(struct store *store, struct arena *arena, int64_t run_id,
                                              struct stored_machine *machine, int32_t *count)
{
    VEC(struct link_window) windows = {0};
    STORE_EACH(row, store,
               "SELECT start_ps, duration_ps, bytes, busy_ps FROM usage_rows "
               "WHERE id BETWEEN ?1 << 32 AND ((?1 + 1) << 32) - 1 ORDER BY id",
               run_id) {
        int64_t start_ps = sqlite3_column_int64(row, 0), duration_ps = sqlite3_column_int64(row, 1);
        stored_require(store, start_ps >= 0 && duration_ps >= 0, "usage_rows");
        int64_t end_ps = time_add(start_ps, duration_ps);
        machine->end_ps = MAX(machine->end_ps, end_ps);
        VEC_PUSH(arena, &windows,
                 (struct link_window){start_ps, end_ps, sqlite3_column_double(row, 2), sqlite3_column_double(row, 3)});
    }
    /* Only the last window may differ in width; if no other has a row, any width that puts it after them will do. */
    machine->window_ps = MAX(machine->end_ps, 1);
    VEC_EACH(window, &windows)
        if (window->end_ps < machine->end_ps && window->end_ps > window->start_ps)
            machine->window_ps = window->end_ps - window->start_ps;
    if (stored_require(store, machine->end_ps / machine->window_ps < WINDOWS_MAX, "usage_rows"))
        machine->window_count = (int32_t)(machine->end_ps / machine->window_ps) + 1;
    *count = windows.count;
    return windows.items;
}

static void load_links(struct store *store, struct arena *arena, int64_t run_id, struct stored_machine *machine)
{
    int32_t window_count;
    const struct link_window *windows = load_windows(store, arena, run_id, machine, &window_count);
    STORE_EACH(row, store,
               "SELECT tier, src_node, dst_node, bytes_per_s, total_bytes, first_row, last_row "
               "FROM link_series WHERE run_id = ?1 ORDER BY link_id",
               run_id) {
        struct stored_link link = {.tier = sqlite3_column_int(row, 0),
                                   .from = sqlite3_column_int(row, 1),
                                   .to = sqlite3_column_int(row, 2),
                                   .bytes_per_s = sqlite3_column_double(row, 3),
                                   .bytes = sqlite3_column_double(row, 4)};
        int32_t first = sqlite3_column_int(row, 5), last = sqlite3_column_int(row, 6);
        bool sound = link.tier >= 0 && link.tier < machine->tiers.count && MIN(link.from, link.to) >= 0 &&
                     MAX(link.from, link.to) < machine->node_names.count && link.bytes_per_s > 0 && first >= 0 &&
                     last < window_count;
        if (!stored_require(store, sound, "links"))
            continue;
        if (last >= first) {
            link.windows = windows + first;
            link.window_count = last - first + 1;
        }
        VEC_PUSH(arena, &machine->links, link);
    }
    stored_require(store, machine->links.count % 2 == 0, "links");
}

static void describe_ports(struct arena *arena, struct stored_machine *machine)
{
    int32_t chip_count = machine->chips.count;
    double *bytes_per_s = NEW_ARRAY(arena, double, (int64_t)chip_count * machine->tiers.count);
    VEC_EACH(link, &machine->links) {
        if (link->from >= chip_count)
            continue;
        struct stored_tier *tier = &machine->tiers.items[link->tier];
        double total = bytes_per_s[(int64_t)link->tier * chip_count + link->from] += link->bytes_per_s;
        tier->chip_bytes_per_s = MAX(tier->chip_bytes_per_s, total);
        if (link->to >= chip_count && tier->switch_of_chip[link->from] < 0)
            tier->switch_of_chip[link->from] = link->to;
    }
    arena_free(bytes_per_s);
}

void stored_machine_load(struct store *store, struct arena *arena, int64_t run_id, struct stored_machine *machine)
{
    *machine = (struct stored_machine){0};
    STORE_EACH(row, store, "SELECT node, rack, ifnull(cdu, 0) FROM chips WHERE run_id = ?1 ORDER BY chip", run_id)
        VEC_PUSH(
            arena, &machine->chips,
            (struct stored_chip){sqlite3_column_int(row, 0), sqlite3_column_int(row, 1), sqlite3_column_int(row, 2)});
    STORE_EACH(row, store, "SELECT name FROM fabric_nodes WHERE run_id = ?1 ORDER BY node_id", run_id)
        VEC_PUSH(arena, &machine->node_names, store_text(store, row, 0));
    stored_require(store, machine->node_names.count >= machine->chips.count, "fabric_nodes");
    load_tiers(store, arena, run_id, machine);
    load_links(store, arena, run_id, machine);
    describe_ports(arena, machine);
}

int32_t machine_coordinate(const struct stored_tier *tier, int32_t chip, int32_t dim)
{
    int32_t unit = chip / tier->unit_chips;
    for (int32_t inner = 0; inner < dim; inner++)
        unit /= tier->dims.items[inner];
    return unit % tier->dims.items[dim];
}

int32_t machine_hops(const struct stored_tier *tier, int32_t chip, int32_t other)
{
    int32_t hops = 0;
    for (int32_t dim = 0; dim < tier->dims.count; dim++) {
        int32_t apart = abs(machine_coordinate(tier, chip, dim) - machine_coordinate(tier, other, dim));
        hops += tier->kind->cliques ? apart > 0 : tier->kind->wraps ? MIN(apart, tier->dims.items[dim] - apart) : apart;
    }
    return hops;
}

int32_t machine_link_dim(const struct stored_machine *machine, const struct stored_link *link)
{
    const struct stored_tier *tier = &machine->tiers.items[link->tier];
    for (int32_t dim = 0; dim < tier->dims.count; dim++)
        if (machine_coordinate(tier, link->from, dim) != machine_coordinate(tier, link->to, dim))
            return dim;
    return 0;
}

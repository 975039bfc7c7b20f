/* Stores the machine, the use of its links, and its temperatures and sensor readings. */
#include "analysis/store/tables.h"
#include "models/facility/log.h"

#include <math.h>

/* Rows of a table of series. It is empty if `last` is less than `first`. */
struct stretch {
    int64_t first, last;
};

struct window {
    int64_t start_ps, duration_ps, bytes, busy_ps;
};

typedef VEC(struct window) window_vec;

static void pass_excess(struct window *from, struct window *to, uint64_t bytes_per_s, double bytes_max)
{
    double excess = (double)from->bytes - ceil(time_to_s(from->duration_ps) * (double)bytes_per_s);
    if (excess <= 0 || excess > bytes_max)
        return;
    int64_t busy_ps = llround(excess / (double)from->bytes * (double)from->busy_ps);
    from->busy_ps -= busy_ps;
    to->busy_ps += busy_ps;
    from->bytes -= (int64_t)excess;
    to->bytes += (int64_t)excess;
}

/* The meter rounds each message down to whole bytes in a window, and charges the rest to a later one, which may then
 * hold more than the link can carry. This gives such bytes back. More than rounding can explain is left to show. */
static void undo_rounding(window_vec *windows, uint64_t bytes_per_s)
{
    enum { ROUNDED_BYTES_MAX = 65536 };
    for (int32_t i = windows->count - 1; i > 0; i--)
        pass_excess(&windows->items[i], &windows->items[i - 1], bytes_per_s, ROUNDED_BYTES_MAX);
}

/* Where the even spreads of two reused collectives overlap, the link really carried the excess at another time. */
static void undo_overlaps(window_vec *windows, uint64_t bytes_per_s)
{
    for (int32_t i = 1; i < windows->count; i++)
        pass_excess(&windows->items[i - 1], &windows->items[i], bytes_per_s, INFINITY);
    for (int32_t i = windows->count - 1; i > 0; i--)
        pass_excess(&windows->items[i], &windows->items[i - 1], bytes_per_s, INFINITY);
}

/* The windows in which a class of links was busy. */
static void list_windows(struct arena *arena, const struct run_result *result, int32_t link_class, uint64_t bytes_per_s,
                         window_vec *windows)
{
    const struct meter *meter = result->meter;
    windows->count = 0;
    if (!meter->window_count || (!meter->total_bytes[link_class] && !meter->held[link_class].to_ps))
        return;
    int64_t last = last_window(result);
    for (int64_t index = 0; index < meter->window_count; index++) {
        int64_t bytes = meter->window_bytes[index * meter->link_count + link_class];
        int64_t busy_ps = llround(meter->window_busy_ps[index * meter->link_count + link_class]);
        int64_t start_ps = index * meter->window_ps;
        if (index > last && windows->count) {
            windows->items[windows->count - 1].bytes += bytes;
            windows->items[windows->count - 1].busy_ps += busy_ps;
        } else {
            VEC_PUSH(arena, windows,
                     (struct window){start_ps, index < last ? meter->window_ps : result->time_ps - start_ps, bytes,
                                     busy_ps});
        }
    }
    undo_rounding(windows, bytes_per_s);
    if (result->spread_evenly)
        undo_overlaps(windows, bytes_per_s);
    VEC_KEEP(window, windows, window->bytes || window->busy_ps);
}

/* By class of link. */
static struct stretch *add_usage(struct store *store, int64_t run_id, const struct fabric *fabric,
                                 const struct run_result *result)
{
    struct stretch *stretches = NEW_ARRAY(store->arena, struct stretch, result->meter->link_count);
    struct batch *rows = batch_start(store, "usage_rows", run_id);
    struct seen seen = {.arena = arena_create(store->arena)};
    uint64_t *bytes_per_s = NEW_ARRAY(seen.arena, uint64_t, result->meter->link_count);
    for (int32_t link = 0; link < fabric->links.count; link++) {
        uint64_t *fastest = &bytes_per_s[result->meter_link[link]];
        *fastest = MAX(*fastest, fabric->links.items[link].bytes_per_s);
    }
    window_vec windows = {0};
    for (int32_t link_class = 0; link_class < result->meter->link_count && !store->failed; link_class++) {
        list_windows(seen.arena, result, link_class, bytes_per_s[link_class], &windows);
        int64_t *first = seen_number(&seen, windows.items, (size_t)windows.count * sizeof *windows.items);
        if (*first < 0) {
            *first = batch_count(rows);
            VEC_EACH(window, &windows)
                BATCH_ADD(rows, CELL_INTEGER(window->start_ps), CELL_INTEGER(window->duration_ps),
                          CELL_INTEGER(window->bytes), CELL_INTEGER(window->busy_ps));
        }
        stretches[link_class] = (struct stretch){*first, *first + windows.count - 1};
    }
    batch_finish(rows);
    arena_destroy(seen.arena);
    return stretches;
}

static void add_links(struct store *store, int64_t run_id, const struct fabric *fabric, const struct run_result *result)
{
    const struct stretch *stretches = result ? add_usage(store, run_id, fabric, result) : NULL;
    struct batch *links = batch_start(store, "link_series", run_id);
    for (int32_t id = 0; id < fabric->links.count; id++) {
        const struct fabric_link *link = &fabric->links.items[id];
        struct stretch stretch = result ? stretches[result->meter_link[id]] : (struct stretch){0, -1};
        int64_t bytes = result ? result->meter->total_bytes[result->meter_link[id]] : 0;
        BATCH_ADD(links, CELL_INTEGER(id), CELL_INTEGER(link->tier), CELL_INTEGER(link->from), CELL_INTEGER(link->to),
                  CELL_INTEGER((int64_t)link->bytes_per_s), CELL_INTEGER(link->latency_ps), CELL_INTEGER(bytes),
                  CELL_INTEGER(stretch.first), CELL_INTEGER(stretch.last));
    }
    batch_finish(links);
}

static void add_tiers(struct store *store, int64_t run_id, const struct fabric *fabric)
{
    struct batch *tiers = batch_start(store, "tiers", run_id), *nodes = batch_start(store, "fabric_nodes", run_id);
    for (int32_t chip = 0; chip < fabric->chip_count; chip++)
        BATCH_ADD(nodes, CELL_INTEGER(chip), CELL_INTEGER(chip), CELL_NULL);
    for (int32_t index = 0; index < fabric->tiers.count; index++) {
        const struct tier *tier = &fabric->tiers.items[index];
        struct text dims = {.arena = store->arena};
        for (int32_t dim = 0; dim < tier->spec.dim_count; dim++)
            text_printf(&dims, "%c%d%s", dim ? ',' : '[', tier->spec.dims[dim],
                        dim + 1 == tier->spec.dim_count ? "]" : "");
        BATCH_ADD(tiers, CELL_INTEGER(index), CELL_TEXT(tier->spec.kind->kind.name), CELL_INTEGER(tier->spec.size),
                  CELL_TEXT(dims.data), CELL_INTEGER(tier->stride), CELL_INTEGER(tier->span),
                  CELL_TEXT(tier->spec.technology));
        for (int32_t node = tier->first_node; node < tier->first_node + tier->node_count; node++)
            BATCH_ADD(nodes, CELL_INTEGER(node),
                      CELL_TEXT(arena_text(store->arena, fabric_node_name(fabric, node).text)), CELL_INTEGER(index));
    }
    batch_finish(tiers);
    batch_finish(nodes);
}

void store_add_system(struct store *store, int64_t run_id, const struct system *system, const struct run_result *result)
{
    struct batch *chips = batch_start(store, "chips", run_id);
    for (int32_t chip = 0; chip < system->fabric->chip_count; chip++) {
        int32_t rack = chip / system->chips_per_rack;
        BATCH_ADD(chips, CELL_INTEGER(chip), CELL_TEXT(system_chip(system, chip)->name),
                  CELL_INTEGER(chip / system->chips_per_node), CELL_INTEGER(rack),
                  system->racks_per_cdu ? CELL_INTEGER(rack / system->racks_per_cdu) : CELL_NULL);
    }
    batch_finish(chips);
    add_tiers(store, run_id, system->fabric);
    add_links(store, run_id, system->fabric, result);
    if (result)
        store_add_queues(store, run_id, result);
}

struct sample {
    double time_s, value;
};

struct sample_writer {
    const struct facility_log *log;
    struct batch *rows;
    struct seen seen;
    VEC(struct sample) samples;
};

/* One chip's temperatures, or one sensor's readings. */
static struct stretch add_samples(struct sample_writer *writer, bool is_sensor, int32_t index)
{
    writer->samples.count = 0;
    VEC_EACH(sample, &writer->log->samples) {
        double value = (is_sensor ? sample->readings : sample->celsius)[index];
        if (!isnan(value))
            VEC_PUSH(writer->seen.arena, &writer->samples, (struct sample){sample->time_s, value});
    }
    int64_t *first =
        seen_number(&writer->seen, writer->samples.items, (size_t)writer->samples.count * sizeof(struct sample));
    if (*first < 0) {
        *first = batch_count(writer->rows);
        VEC_EACH(sample, &writer->samples)
            BATCH_ADD(writer->rows, CELL_REAL(sample->time_s), CELL_REAL(sample->value));
    }
    return (struct stretch){*first, *first + writer->samples.count - 1};
}

void store_add_facility(struct store *store, int64_t run_id, const struct facility_log *log)
{
    struct sample_writer writer = {log, batch_start(store, "sample_rows", run_id),
                                   .seen.arena = arena_create(store->arena)};
    struct batch *chips = batch_start(store, "temperature_series", run_id),
                 *sensors = batch_start(store, "sensor_series", run_id);
    for (int32_t chip = 0; chip < log->chip_count; chip++) {
        struct stretch stretch = add_samples(&writer, false, chip);
        BATCH_ADD(chips, CELL_INTEGER(chip), CELL_INTEGER(stretch.first), CELL_INTEGER(stretch.last));
    }
    for (int32_t index = 0; index < log->sensors.count; index++) {
        const struct facility_sensor *sensor = &log->sensors.items[index];
        struct stretch stretch = add_samples(&writer, true, index);
        BATCH_ADD(sensors, CELL_TEXT(sensor->name), CELL_TEXT(sensor->unit), CELL_INTEGER(stretch.first),
                  CELL_INTEGER(stretch.last));
    }
    batch_finish(writer.rows);
    batch_finish(chips);
    batch_finish(sensors);
    arena_destroy(writer.seen.arena);
}

#include "scenarios/read/system/edges.h"

#include "base/map.h"
#include "scenarios/read/formats/table.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { SWITCH_NAME_MAX = 100 };

struct edge_row {
    const char *from, *to;
    uint64_t bytes_per_s;
    int64_t latency_ps;
};

static const struct key edge_keys[] = {
    {"from", KEY_TEXT, FIELD(struct edge_row, from), "A chip's number, or a switch's name.", .required = true},
    {"to", KEY_TEXT, FIELD(struct edge_row, to), "A chip's number, or a switch's name.", .required = true},
    {"bandwidth", KEY_BANDWIDTH, FIELD(struct edge_row, bytes_per_s), "In each direction.", .min = 1, .max = 1e15},
    {"latency", KEY_TIME, FIELD(struct edge_row, latency_ps), "Of the link.", .max = 3600},
    {0},
};
static const struct section edge_columns = {.keys = edge_keys};

struct edge_table {
    struct tier_spec *spec;
    struct map switches;          /* by a hash of the name in lower case, or the next free one */
    int32_t line_without_latency; /* the first, or 0 */
};

static int32_t switch_index(struct arena *arena, struct edge_table *table, const char *name)
{
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash_mix(hash, (uint64_t)tolower((unsigned char)*letter));
    text_vec *names = &table->spec->switch_names;
    for (const int32_t *known; (known = map_get(&table->switches, hash)); hash++)
        if (strcasecmp(names->items[*known], name) == 0)
            return *known;
    *map_slot(arena, &table->switches, hash) = arena_copy(arena, &names->count, 1, sizeof names->count);
    VEC_PUSH(arena, names, name);
    return names->count - 1;
}

static bool read_end(struct reader *reader, const struct value *at, const char *text, struct edge_table *table,
                     int32_t *end)
{
    /* A spreadsheet may save chip 3 as 3.0, 3,0 or 3E+00. Whatever else looks like a number is no name for a switch. */
    double chip = -1;
    struct error not_a_number;
    bool number =
        quantity_parse(text, QUANTITY_NUMBER, NULL, &chip, &not_a_number) ||
        quantity_parse(text, QUANTITY_NUMBER, &(struct number_style){.decimal_comma = true}, &chip, &not_a_number);
    if (number || text[strspn(text, "0123456789+-., ")] == '\0') {
        if (!number || chip < 0 || chip >= FABRIC_CHIPS_MAX || chip != floor(chip))
            return FAIL_AT(reader, at, "'%s' is not a chip's number, which is a whole number from 0 to %d", text,
                           FABRIC_CHIPS_MAX - 1);
        *end = (int32_t)chip;
        return true;
    }
    if (strlen(text) > SWITCH_NAME_MAX)
        return FAIL_AT(reader, at, "a switch's name has at most %d bytes", SWITCH_NAME_MAX);
    *end = -1 - switch_index(reader->arena, table, text);
    return true;
}

static bool read_edge(struct reader *reader, const struct value *node, void *context)
{
    struct edge_table *table = context;
    struct tier_spec *spec = table->spec;
    struct edge_row row = {.bytes_per_s = spec->bytes_per_s, .latency_ps = spec->latency_ps};
    if (!read_section(reader, node, &edge_columns, &row))
        return false;
    struct tier_edge edge = {.bytes_per_s = row.bytes_per_s, .latency_ps = row.latency_ps};
    if (!read_end(reader, value_at(node, "from"), row.from, table, &edge.from) ||
        !read_end(reader, value_at(node, "to"), row.to, table, &edge.to))
        return false;
    if (edge.from == edge.to)
        return FAIL_AT(reader, node, "this links %s to itself", row.from);
    if (edge.bytes_per_s == 0)
        return FAIL_AT(reader, node,
                       "this link has no bandwidth; give one here, or a default in the tier's `bandwidth`");
    if (spec->edges.count == FABRIC_LINKS_MAX)
        return FAIL_AT(reader, node, "a fabric has at most %s links", format_count(FABRIC_LINKS_MAX).text);
    if (!table->line_without_latency && !value_get(node, "latency"))
        table->line_without_latency = node->line;
    VEC_PUSH(reader->arena, &spec->edges, edge);
    return true;
}

/* People who list each direction by itself get twice the links that they have. */
static bool lists_both_directions(struct arena *parent, const struct tier_spec *spec)
{
    struct arena *arena = arena_create(parent);
    struct map pairs = {0};
    VEC_EACH(edge, &spec->edges)
        *map_slot(arena, &pairs, pair_key(edge->from, edge->to)) = edge;
    bool all = true;
    VEC_EACH(edge, &spec->edges)
        all = all && map_get(&pairs, pair_key(edge->to, edge->from));
    arena_destroy(arena);
    return all;
}

/* Any text names a switch, so a slip in a name or a number makes a new one, which then leads nowhere. */
static void warn_of_dead_ends(struct reader *reader, const struct file *file, const struct tier_spec *spec)
{
    int32_t *links = NEW_ARRAY(reader->arena, int32_t, spec->switch_names.count), dead_ends = 0, first = 0;
    VEC_EACH(edge, &spec->edges) {
        if (edge->from < 0)
            links[-1 - edge->from]++;
        if (edge->to < 0)
            links[-1 - edge->to]++;
    }
    for (int32_t i = 0; i < spec->switch_names.count; i++)
        if (links[i] == 1 && !dead_ends++)
            first = i;
    if (dead_ends)
        reader_warn(reader, NULL, "%s: the switch '%s'%s has only one link, so it carries nothing; is it misspelt?",
                    file->path, spec->switch_names.items[first],
                    dead_ends > 1 ? arena_printf(reader->arena, ", like %d more,", dead_ends - 1) : "");
    arena_free(links);
}

static void warn_of_missing_latency(struct reader *reader, const struct file *file, const struct edge_table *table)
{
    bool others_have_one = false;
    VEC_EACH(edge, &table->spec->edges)
        others_have_one |= edge->latency_ps > 0;
    if (table->line_without_latency && !table->spec->latency_ps && others_have_one)
        reader_warn(reader, &(struct value){.file = file->path, .line = table->line_without_latency},
                    "this link has no latency, though others do, so it gets 0; the tier's `latency` sets a default");
}

bool read_edges(struct reader *reader, const struct file *file, struct tier_spec *spec)
{
    struct edge_table table = {.spec = spec};
    if (!read_table(reader, file, &edge_columns, read_edge, &table))
        return false;
    int32_t last_chip = -1;
    VEC_EACH(edge, &spec->edges)
        last_chip = MAX(last_chip, MAX(edge->from, edge->to));
    if (last_chip < 1)
        return FAIL(reader->error,
                    "%s: it links fewer than two chips; chips are plain numbers from 0, and any other name, such as "
                    "gpu0, is a switch",
                    file->path);
    warn_of_dead_ends(reader, file, spec);
    warn_of_missing_latency(reader, file, &table);
    if (lists_both_directions(reader->arena, spec))
        reader_warn(reader, NULL,
                    "%s lists every link in both directions; each row is a full-duplex link, so these count as "
                    "parallel links",
                    file->path);
    return true;
}

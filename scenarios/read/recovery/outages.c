#include "scenarios/read/recovery/outages.h"

#include "base/json.h"
#include "base/map.h"
#include "scenarios/read/formats/table.h"
#include "scenarios/read/formats/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DAY_S 86400.0
#define TIME_MAX_S 1e9 /* 31 years, which tells a time since the trace began from a date */

enum { OUTAGES_MAX = 2000000, JSON_BYTES_MAX = 256 << 20 };

struct outage_reader {
    struct reader *reader;
    struct failure_trace *trace;
    struct map nodes; /* from a name's hash to its number */
};

static int32_t node_number(struct outage_reader *self, const char *name)
{
    void **slot = map_slot(self->reader->arena, &self->nodes, hash_text(0, name));
    if (!*slot) {
        *slot = arena_copy(self->reader->arena, &self->trace->node_count, 1, sizeof(int32_t));
        self->trace->node_count++;
    }
    return *(int32_t *)*slot;
}

static bool add_outage(struct outage_reader *self, const struct value *at, struct outage outage)
{
    if (self->trace->outages.count == OUTAGES_MAX)
        return FAIL_AT(self->reader, at, "the trace has more than %s faults", format_count(OUTAGES_MAX).text);
    VEC_PUSH(self->reader->arena, &self->trace->outages, outage);
    return true;
}

struct row {
    struct outage outage;
    const char *node;
    double duration_s;
};

#define ROW(member) FIELD(struct row, member)
static const struct key columns[] = {
    {"node", KEY_TEXT, ROW(node), "Any name or number.", .required = true, .any_name = true},
    {"start", KEY_TIME, ROW(outage.start_s), "When it fails.", .required = true},
    {"end", KEY_TIME, ROW(outage.end_s), "When it is repaired.", .or_never = true},
    {"duration", KEY_TIME, ROW(duration_s), "In place of `end`.", .max = TIME_MAX_S, .or_never = true},
    {"kind", KEY_VALUE, NO_FIELD, "Default node-down.", .kinds = fault_kinds},
    {"factor", KEY_FRACTION, ROW(outage.factor), "The share that remains.", .positive = true},
    {"cause", KEY_TEXT, ROW(outage.cause), "For `events`.", .any_name = true},
    {0},
};
static const struct section row_section = {.keys = columns};

struct table_state {
    struct outage_reader *self;
    bool any_end;
};

static bool read_row(struct reader *reader, const struct value *cells, void *context)
{
    struct table_state *table = context;
    struct row row = {.outage = {.kind = fault_kind_named("node-down"), .end_s = INFINITY}};
    struct outage *outage = &row.outage;
    if (!read_section(reader, cells, &row_section, &row) ||
        !read_kind(reader, value_get(cells, "kind"), fault_kinds, (const struct kind **)&outage->kind))
        return false;
    bool has_end = value_get(cells, "end"), has_duration = value_get(cells, "duration");
    table->any_end |= has_end || has_duration;
    if (has_duration && !has_end)
        outage->end_s = outage->start_s + row.duration_s;
    if (outage->start_s > TIME_MAX_S || (isfinite(outage->end_s) && outage->end_s > TIME_MAX_S))
        return FAIL_AT(reader, cells,
                       "times count from the start of the trace, but this looks like a date; subtract the first");
    if (outage->end_s < outage->start_s)
        return FAIL_AT(reader, value_at(cells, "end"), "is before `start`");
    if (outage->kind->component == DOMAIN_SWITCH || fault_is_facility(outage->kind) ||
        outage->kind->effect == EFFECT_CHIPS_CORRUPT)
        return FAIL_AT(reader, value_at(cells, "kind"),
                       "a trace has faults of nodes and of their chips and links; put %s under `faults`",
                       outage->kind->kind.name);
    if (!fault_stops(outage->kind) != (outage->factor > 0))
        return FAIL_AT(reader, value_at(cells, "factor"),
                       "chip-slow and link-slow need a `factor`, and other kinds take none");
    outage->node = node_number(table->self, row.node);
    return add_outage(table->self, cells, *outage);
}

static bool read_csv(struct outage_reader *self, const struct file *file)
{
    struct table_state table = {.self = self};
    return read_table(self->reader, file, &row_section, read_row, &table) &&
           (table.any_end ||
            FAIL(self->reader->error, "%s: no fault has an `end` or a `duration`; write `never` if that is meant",
                 file->path));
}

struct json_event {
    const struct value *at;
    double time_s;
    int32_t order;
    const char *node, *cause;
    bool starts;
};

/* The texts of `fault_type`, coarsest first. */
static const char *describe_type(struct arena *arena, const struct value *type)
{
    static const char *const levels[] = {"Level", "Class", "Desc"};
    if (type && type->kind == VALUE_TEXT)
        return arena_text(arena, type->text);
    struct text text = {.arena = arena};
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (value_get_text(type, levels[i], NULL))
            text_printf(&text, "%s%s", text.length ? " / " : "", value_get_text(type, levels[i], ""));
    return text.data;
}

static bool read_event(struct reader *reader, const struct value *at, struct json_event *event)
{
    static const char *const needed[] = {"node_id", "event_time", "event_type"};
    static const char *const types[] = {"fault_start", "fault_end", NULL};
    if (!expect_map(reader, at))
        return false;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (!value_get(at, needed[i]))
            return FAIL_AT(reader, at, "missing key '%s'; each event has node_id, event_time (in days) and event_type",
                           needed[i]);
    int32_t type = 0;
    double days = 0;
    if (!read_text(reader, value_get(at, "node_id"), &event->node) ||
        !read_quantity(reader, value_get(at, "event_time"), QUANTITY_NUMBER, &days) ||
        !read_choice(reader, value_get(at, "event_type"), types, &type))
        return false;
    if (days < 0 || days * DAY_S > TIME_MAX_S)
        return FAIL_AT(reader, value_at(at, "event_time"), "must be in days since the trace began, but is %g", days);
    event->at = at;
    event->time_s = days * DAY_S;
    event->starts = type == 0;
    event->cause = describe_type(reader->arena, value_get(at, "fault_type"));
    return true;
}

/* A start comes before an end at the same time, as for a fault of no length. */
static int compare_events(const void *left, const void *right)
{
    const struct json_event *a = left, *b = right;
    if (a->time_s != b->time_s)
        return a->time_s < b->time_s ? -1 : 1;
    return a->starts != b->starts ? b->starts - a->starts : a->order - b->order;
}

/* The outages of one node and type, of which the first `closed` have ended. */
struct open_faults {
    int32_vec outages;
    int32_t closed;
};

static bool pair_events(struct outage_reader *self, struct arena *scratch, const struct json_event *events,
                        int32_t count)
{
    struct map open = {0};
    for (const struct json_event *event = events; event < events + count; event++) {
        int32_t node = node_number(self, event->node);
        void **slot =
            map_slot(scratch, &open, hash_text(hash_mix(0, (uint64_t)node), event->cause ? event->cause : ""));
        struct open_faults *faults = *slot = *slot ? *slot : NEW(scratch, struct open_faults);
        if (event->starts) {
            VEC_PUSH(scratch, &faults->outages, self->trace->outages.count);
            if (!add_outage(
                    self, event->at,
                    (struct outage){node, fault_kind_named("node-down"), event->time_s, INFINITY, 0, event->cause}))
                return false;
        } else if (faults->closed < faults->outages.count) {
            self->trace->outages.items[faults->outages.items[faults->closed++]].end_s = event->time_s;
        } else {
            return FAIL_AT(self->reader, event->at,
                           "this fault_end has no earlier fault_start with the same node_id and fault_type");
        }
    }
    return true;
}

static bool read_json(struct outage_reader *self, struct arena *scratch, const struct file *file)
{
    struct reader *reader = self->reader;
    if (file->size > JSON_BYTES_MAX)
        return FAIL(reader->error, "%s: a JSON trace may have at most %s; use CSV", file->path,
                    format_bytes(JSON_BYTES_MAX).text);
    const struct value *list = value_from_json(scratch, file->path, file->data, file->size, reader->error);
    if (!list)
        return false;
    if (list->kind != VALUE_LIST || !list->children.count)
        return FAIL(reader->error, "%s: expected a list of events, each with node_id, event_time and event_type",
                    file->path);
    int32_t count = list->children.count;
    struct json_event *events = NEW_ARRAY(scratch, struct json_event, count);
    for (int32_t i = 0; i < count; i++) {
        events[i].order = i;
        if (!read_event(reader, list->children.items[i], &events[i]))
            return false;
    }
    qsort(events, (size_t)count, sizeof *events, compare_events);
    return pair_events(self, scratch, events, count);
}

static bool is_json(const struct file *text)
{
    const char *first = text->data + strspn(text->data, " \t\n");
    return path_has_suffix(text->path, ".json") || *first == '{' ||
           (*first == '[' && !path_has_suffix(text->path, ".csv"));
}

bool read_outages(struct reader *reader, const struct file *file, struct failure_trace *trace)
{
    struct outage_reader self = {.reader = reader, .trace = trace};
    struct arena *scratch = arena_create(reader->arena);
    const struct file *text = text_decode(scratch, file, reader->error);
    bool ok = text && (is_json(text) ? read_json(&self, scratch, text) : read_csv(&self, file));
    arena_destroy(scratch);
    VEC_EACH(outage, &trace->outages)
        trace->length_s = MAX(trace->length_s, isinf(outage->end_s) ? outage->start_s : outage->end_s);
    return ok;
}

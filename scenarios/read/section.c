#include "scenarios/read/section.h"

#include "sim/time.h"

#include <math.h>
#include <string.h>

/* Every VEC has this layout. */
typedef VEC(char) any_vec;

bool key_applies(const struct key *key, const char *selected)
{
    if (!key->only || !selected)
        return true;
    size_t length = strlen(selected);
    for (const char *found = key->only; (found = strstr(found, selected)); found++)
        if ((found == key->only || found[-1] == ' ') && (!found[length] || found[length] == ' '))
            return true;
    return false;
}

static const struct key *find_key(const struct section *section, const char *name, const char *selected)
{
    for (; section; section = section->include)
        for (const struct key *key = section->keys; key && key->name; key++)
            if (keys_are_equal(key->name, name) && key_applies(key, selected))
                return key;
    return NULL;
}

const struct key *section_key(const struct section *section, const char *name)
{
    return find_key(section, name, NULL);
}

static const char *shown(struct reader *reader, const struct key *key, double number)
{
    if (key->type == KEY_TIME)
        return arena_text(reader->arena, format_seconds(number).text);
    if (key->type == KEY_BYTES)
        return arena_text(
            reader->arena,
            (number >= 1000 && fmod(number, 1000) == 0 ? format_si(number, "B") : format_bytes(number)).text);
    if (key->type == KEY_BANDWIDTH || key->type == KEY_FLOPS || key->type == KEY_POWER)
        return arena_text(reader->arena, format_si(number, key->type == KEY_BANDWIDTH ? "B/s"
                                                           : key->type == KEY_FLOPS   ? "FLOP/s"
                                                                                      : "W")
                                             .text);
    return arena_printf(reader->arena, "%.15g%s", number, key->type == KEY_FLOW ? " L/s" : "");
}

static double storage_max(enum storage storage)
{
    return storage == STORAGE_INT32                                ? INT32_MAX
           : storage == STORAGE_INT64 || storage == STORAGE_UINT64 ? 0x1p62
                                                                   : INFINITY;
}

static void store_integer(const struct key *key, void *field, int64_t integer)
{
    if (key->storage == STORAGE_DOUBLE)
        *(double *)field = (double)integer;
    else if (key->storage == STORAGE_INT32)
        *(int32_t *)field = (int32_t)integer;
    else
        *(int64_t *)field = integer;
}

static bool read_bounded(struct reader *reader, const struct value *at, const struct key *key, double limit,
                         int64_t *out)
{
    double min = key->positive ? MAX(key->min, 1) : MAX(key->min, -limit - 1);
    double max = key->max != 0 ? MIN(key->max, limit) : limit;
    return read_integer(reader, at, min <= -0x1p62 ? INT64_MIN : (int64_t)min, max >= 0x1p62 ? INT64_MAX : (int64_t)max,
                        out);
}

static bool check_range(struct reader *reader, const struct value *at, const struct key *key, double number)
{
    bool whole = key->storage != STORAGE_DOUBLE && key->storage != STORAGE_NONE;
    double max = key->max != 0 ? key->max : key->type == KEY_FRACTION ? 1 : INFINITY;
    double step = !whole ? 0 : key->type == KEY_TIME ? 1e-12 : 1;
    max = MIN(max, storage_max(key->storage));
    if (key->positive && number <= 0)
        return FAIL_AT(reader, at, "must be more than 0, but is %s", shown(reader, key, number));
    if (number < 0 && key->min == 0)
        return FAIL_AT(reader, at, "must not be negative, but is %s", shown(reader, key, number));
    double min = key->positive ? MAX(key->min, step) : key->min;
    if (number < min)
        return FAIL_AT(reader, at, "must be at least %s, but is %s", shown(reader, key, min),
                       shown(reader, key, number));
    if (number > max)
        return FAIL_AT(reader, at, "must be at most %s, but is %s", shown(reader, key, max),
                       shown(reader, key, number));
    return true;
}

static bool read_measure(struct reader *reader, const struct value *at, const struct key *key, void *field)
{
    static const char *const never[] = {"none", "never", "inf", ".inf", "infinite", NULL};
    bool in_double = key->storage == STORAGE_DOUBLE || key->storage == STORAGE_NONE;
    double number = INFINITY;
    int64_t integer = TIME_NEVER;
    if (!key->or_never || at->kind != VALUE_TEXT || name_find(at->text, never) < 0) {
        if (!read_quantity(reader, at, (enum quantity)key->type, &number) || !check_range(reader, at, key, number))
            return false;
        if (!in_double && key->type == KEY_TIME && !read_time_ps(reader, at, &integer))
            return false;
        if (!in_double && key->type == KEY_BYTES && !read_bytes(reader, at, &integer))
            return false;
        if (!in_double && key->type != KEY_TIME)
            integer = llround(number);
    }
    if (in_double)
        *(double *)field = number;
    else
        store_integer(key, field, integer);
    return true;
}

static bool read_integers(struct reader *reader, const struct value *at, const struct key *key, int32_vec *out)
{
    if (!expect_list(reader, at))
        return false;
    *out = (int32_vec){0};
    VEC_EACH(item, &at->children) {
        int64_t integer = 0;
        if (!read_bounded(reader, *item, key, INT32_MAX, &integer))
            return false;
        VEC_PUSH(reader->arena, out, (int32_t)integer);
    }
    return true;
}

static bool read_nested(struct reader *reader, const struct value *at, const struct key *key, void *out)
{
    if (key->presets && !(at = reader_resolve(reader, at, key->presets, NULL)))
        return false;
    return read_section(reader, at, key->section, out);
}

static bool read_nested_list(struct reader *reader, const struct value *at, const struct key *key, any_vec *out)
{
    size_t size = key->section->size;
    ASSERT(size > 0);
    if (!expect_list(reader, at))
        return false;
    int32_t count = at->children.count;
    any_vec list = {arena_alloc(reader->arena, (size_t)count, size), count, count};
    for (int32_t i = 0; i < count; i++) {
        char *item = list.items + (size_t)i * size;
        if (key->section->defaults)
            memcpy(item, key->section->defaults, size);
        if (!read_nested(reader, at->children.items[i], key, item))
            return false;
    }
    memcpy(out, &list, sizeof list);
    return true;
}

static bool check_form(struct reader *reader, const struct value *at, unsigned forms)
{
    static const struct {
        unsigned forms;
        const char *name;
    } kinds[] = {[VALUE_BOOL] = {FORM_BOOL, "true or false"},
                 [VALUE_NUMBER] = {FORM_NUMBER, "a number"},
                 [VALUE_TEXT] = {FORM_TEXT, "text"},
                 [VALUE_LIST] = {FORM_LIST, "a list"},
                 [VALUE_MAP] = {FORM_MAP | FORM_NAMED, "a map of keys and values"}};
    if (!forms || forms & kinds[at->kind].forms)
        return true;
    struct text expected = {.arena = reader->arena};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (forms & kinds[i].forms)
            text_printf(&expected, "%s%s", expected.length ? " or " : "", kinds[i].name);
    return FAIL_EXPECTED(reader, at, expected.data);
}

static bool read_key(struct reader *reader, const struct value *at, const struct key *key, void *out)
{
    void *unused = NULL;
    if (key->storage == STORAGE_NONE)
        unused = arena_alloc(reader->arena, 1, MAX(key->section ? key->section->size : 0, sizeof(any_vec)));
    void *field = unused ? unused : (char *)out + key->offset;
    int64_t integer = 0;
    switch (key->type) {
    case KEY_INTEGER:
        if (!read_bounded(reader, at, key, MIN(storage_max(key->storage), 0x1p62), &integer))
            return false;
        store_integer(key, field, integer);
        return true;
    case KEY_BOOL:
        return read_bool(reader, at, field);
    case KEY_TEXT:
        return read_text(reader, at, field);
    case KEY_CHOICE:
        ASSERT(unused || key->storage == STORAGE_INT32);
        return read_choice(reader, at, key->choices, field);
    case KEY_KIND:
        if (key->storage == STORAGE_INT32)
            return read_choice(reader, at, kind_names(reader->arena, key->kinds), field);
        return read_kind(reader, at, key->kinds, field);
    case KEY_INTEGERS:
        return read_integers(reader, at, key, field);
    case KEY_RANKS:
        return read_ranks(reader, at, 0, field);
    case KEY_FILE:
        return (*(const struct file **)field = reader_file(reader, at)) != NULL;
    case KEY_SECTION:
        ASSERT(key->section && (!unused || key->section->size));
        return read_nested(reader, at, key, field);
    case KEY_SECTIONS:
        ASSERT(key->section);
        return read_nested_list(reader, at, key, field);
    case KEY_VALUE:
        *(const struct value **)field = at;
        return check_form(reader, at, key->forms);
    default:
        ASSERT(key->storage != STORAGE_OTHER);
        return read_measure(reader, at, key, field);
    }
}

enum { CHOSEN_KINDS_MAX = 16 };

/* The keys that one map may have: its section's, and those of each kind that it names. */
struct selection {
    const struct section *sections[1 + CHOSEN_KINDS_MAX];
    int32_t count;
    const char *selector, *selected; /* null if there is no selector, or it has no value */
};

static void add_kind(struct selection *selection, const struct kind *kind)
{
    ASSERT(selection->count <= CHOSEN_KINDS_MAX);
    if (kind && kind->section)
        selection->sections[selection->count++] = kind->section;
}

/* The kind that the map names, or else the one that `out` holds as its default. */
static bool read_chosen_kind(struct reader *reader, const struct value *node, const struct key *key, const void *out,
                             const struct kind **kind)
{
    *kind = NULL;
    if (!key->required && key->storage == STORAGE_OTHER)
        memcpy(kind, (const char *)out + key->offset, sizeof(const struct kind *));
    return read_kind(reader, value_get(node, key->name), key->kinds, kind);
}

static bool select_by(struct reader *reader, const struct value *node, const struct key *key, const void *out,
                      struct selection *selection)
{
    bool is_selector = selection->selector && strcmp(key->name, selection->selector) == 0;
    if (key->type == KEY_KIND) {
        const struct kind *kind;
        if (!read_chosen_kind(reader, node, key, out, &kind))
            return false;
        add_kind(selection, kind);
        if (kind && is_selector)
            selection->selected = kind->name;
    } else if (is_selector) {
        int32_t index = -1;
        if (!key->required && key->storage == STORAGE_INT32)
            memcpy(&index, (const char *)out + key->offset, sizeof index);
        if (!read_choice(reader, value_get(node, key->name), key->choices, &index))
            return false;
        selection->selected = index >= 0 ? key->choices[index] : NULL;
    }
    return true;
}

static bool read_selection(struct reader *reader, const struct value *node, const void *out,
                           struct selection *selection)
{
    for (const struct section *part = selection->sections[0]; part && !selection->selector; part = part->include)
        selection->selector = part->selector;
    for (int32_t i = 0; i < selection->count; i++)
        for (const struct section *part = selection->sections[i]; part; part = part->include)
            for (const struct key *key = part->keys; key && key->name; key++)
                if (!select_by(reader, node, key, out, selection))
                    return false;
    return true;
}

static const struct key *selected_key(const struct selection *selection, const char *name)
{
    const struct key *key = NULL;
    for (int32_t i = 0; i < selection->count && !key; i++)
        key = find_key(selection->sections[i], name, selection->selected);
    return key;
}

static bool some_kind_has(const struct key *key, const char *name)
{
    for (const struct kind *const *kind = key->kinds; kind && *kind; kind++)
        if (find_key((*kind)->section, name, NULL))
            return true;
    return false;
}

static bool refuse_key(struct reader *reader, const struct value *child, const struct selection *selection,
                       const void *out)
{
    text_vec names = {0};
    const struct key *chooser = NULL;
    for (int32_t i = 0; i < selection->count; i++)
        for (const struct section *part = selection->sections[i]; part; part = part->include)
            for (const struct key *key = part->keys; key && key->name; key++) {
                if (selected_key(selection, key->name) == key)
                    VEC_PUSH(reader->arena, &names, key->name);
                if (some_kind_has(key, child->key))
                    chooser = key;
            }
    VEC_PUSH(reader->arena, &names, NULL);
    const char *advice = name_advice(reader->arena, child->key, names.items);
    const struct kind *kind = NULL;
    if (chooser && read_chosen_kind(reader, child->parent, chooser, out, &kind) && kind)
        return FAIL_AT(reader, child, "does not apply when %s is %s; %s", chooser->name, kind->name, advice);
    if (chooser)
        return FAIL_AT(reader, child->parent, "missing key '%s' (%s)", chooser->name,
                       name_advice(reader->arena, "", kind_names(reader->arena, chooser->kinds)));
    if (selection->selected && find_key(selection->sections[0], child->key, NULL))
        return FAIL_AT(reader, child, "does not apply when %s is %s; %s", selection->selector, selection->selected,
                       advice);
    return FAIL_AT(reader, child, "unknown key; %s", advice);
}

static bool check_required(struct reader *reader, const struct value *node, const struct section *section,
                           const char *selected)
{
    for (; section; section = section->include)
        for (const struct key *key = section->keys; key && key->name; key++) {
            if (!key->required || (key->only && (!selected || !key_applies(key, selected))) ||
                value_get(node, key->name))
                continue;
            const char *const *names = key->kinds ? kind_names(reader->arena, key->kinds) : key->choices;
            const char *advice =
                key->type == KEY_CHOICE || key->type == KEY_KIND ? name_advice(reader->arena, "", names) : key->help;
            return FAIL_AT(reader, node, "missing key '%s' (%s)", key->name, advice ? advice : "it is required");
        }
    return true;
}

static bool finish(struct reader *reader, const struct value *node, const struct section *section, void *out)
{
    if (!section)
        return true;
    if (!finish(reader, node, section->include, out))
        return false;
    const char *key = NULL, *reason = section->refuse ? section->refuse(reader->arena, out, &key) : NULL;
    if (reason)
        return FAIL_AT(reader, key ? value_at(node, key) : node, "%s", reason);
    return !section->finish || section->finish(reader, node, out);
}

bool read_section(struct reader *reader, const struct value *node, const struct section *section, void *out)
{
    struct selection selection = {.sections = {section}, .count = 1};
    if (!node)
        return true;
    for (const struct kind *const *kind = section->with; kind && *kind; kind++)
        add_kind(&selection, *kind);
    if (!expect_map(reader, node) || !read_selection(reader, node, out, &selection))
        return false;
    /* A misspelt key is the likelier cause of a missing one, so it is named first. */
    VEC_EACH(child, &node->children)
        if (!selected_key(&selection, (*child)->key))
            return refuse_key(reader, *child, &selection, out);
    for (int32_t i = 0; i < selection.count; i++)
        if (!check_required(reader, node, selection.sections[i], selection.selected))
            return false;
    VEC_EACH(child, &node->children)
        if (!read_key(reader, *child, selected_key(&selection, (*child)->key), out))
            return false;
    for (int32_t i = selection.count - 1; i >= 0; i--)
        if (!finish(reader, node, selection.sections[i], out))
            return false;
    return true;
}

bool read_row_cells(struct reader *reader, const struct value *row, const struct section *section, void *out)
{
    VEC_EACH(cell, &row->children)
        if (!read_key(reader, *cell, section_key(section, (*cell)->key), out))
            return false;
    return finish(reader, row, section, out);
}

#include "scenarios/schema.h"

#include "base/value_tree.h"
#include "scenarios/read/workload/workload.h"
#include "scenarios/scenario.h"

#include <ctype.h>
#include <string.h>

/* Whether a map must be whole, or is laid over a preset, which may give its required keys and its selector. */
enum extent { WHOLE, OVER_PRESET };

struct definition {
    const struct section *section;
    enum extent extent;
    const char *name;
};

/* Sections are defined once and referred to, since a program's lines and a job's workload nest. */
struct builder {
    struct arena *arena;
    VEC(struct definition) definitions;
};

typedef VEC(const struct key *) key_vec;

static void put_texts(struct value *parent, const char *key, const char *const *texts)
{
    struct value *list = value_put_list(parent, key);
    for (; *texts; texts++)
        value_put_text(list, NULL, *texts);
}

#define PUT_TEXTS(parent, key, ...) put_texts(parent, key, (const char *const[]){__VA_ARGS__, NULL})

static struct value *of_type(struct value *schema, const char *type)
{
    value_put_text(schema, "type", type);
    return schema;
}

static struct value *another(struct value *list)
{
    return value_put_map(list, NULL);
}

/* The spellings of these names that differ only in letter case and in how words are joined. */
static void put_spellings(struct value *schema, const char *const *names)
{
    struct text pattern = {.arena = schema->arena};
    for (const char *const *name = names; *name; name++) {
        text_printf(&pattern, name == names ? "^(" : "|");
        for (const char *letter = *name; *letter; letter++)
            if (isalpha((unsigned char)*letter))
                text_printf(&pattern, "[%c%c]", toupper(*letter), tolower(*letter));
            else if (strchr("-_ ", *letter))
                text_printf(&pattern, "[-_ ]?");
            else
                text_printf(&pattern, isdigit((unsigned char)*letter) ? "%c" : "[%c]", *letter);
    }
    text_printf(&pattern, ")$");
    value_put_text(of_type(schema, "string"), "pattern", pattern.data);
}

/* Editors offer the enum's names, and the pattern keeps them from marking what podsim reads. */
static void add_choices(struct value *alternatives, const char *const *names)
{
    put_texts(another(alternatives), "enum", names);
    put_spellings(another(alternatives), names);
}

static const char *const *choices_of(struct arena *arena, const struct key *key)
{
    return key->kinds ? kind_names(arena, key->kinds) : key->choices;
}

static void add_presets(struct value *alternatives, const char *kind)
{
    add_choices(alternatives, preset_names(alternatives->arena, kind));
    value_put_text(of_type(another(alternatives), "string"), "pattern", "/|[.]([Yy][Aa]?[Mm][Ll]|[Jj][Ss][Oo][Nn])$");
}

static void put_number(struct value *schema, const struct key *key, const char *type)
{
    PUT_TEXTS(schema, "type", type, "string");
    value_put_text(schema, "pattern", key->or_never ? "[0-9]|^[.]?([Nn][OoEe]|[Ii][Nn][Ff])" : "[0-9]");
    value_put_number(schema, key->positive && key->min == 0 ? "exclusiveMinimum" : "minimum", key->min);
    if (key->max != 0 || key->type == KEY_FRACTION)
        value_put_number(schema, "maximum", key->max != 0 ? key->max : 1);
}

static void put_reference(struct builder *builder, struct value *schema, struct definition wanted)
{
    const char *name = NULL;
    VEC_EACH(known, &builder->definitions)
        if (known->section == wanted.section && known->extent == wanted.extent)
            name = known->name;
    if (!name) {
        name = wanted.name;
        VEC_PUSH(builder->arena, &builder->definitions, wanted);
    }
    value_put_text(schema, "$ref", arena_printf(builder->arena, "#/definitions/%s", name));
}

static void add_text_forms(struct value *alternatives, const struct key *key)
{
    if (key->presets)
        add_presets(alternatives, key->presets);
    else if (key->choices || key->kinds)
        add_choices(alternatives, choices_of(alternatives->arena, key));
    else
        of_type(another(alternatives), "string");
}

static void add_list_form(struct builder *builder, struct value *alternatives, const struct key *key,
                          struct definition item)
{
    struct value *list = of_type(another(alternatives), "array");
    if ((key->forms & FORM_RANKS) == FORM_RANKS)
        PUT_TEXTS(value_put_map(list, "items"), "type", "integer", "string");
    else if (key->section)
        put_reference(builder, value_put_map(list, "items"), item);
    else if (key->choices || key->kinds)
        add_choices(value_put_list(value_put_map(list, "items"), "anyOf"), choices_of(builder->arena, key));
}

static void add_forms(struct builder *builder, struct value *alternatives, const struct key *key, unsigned forms,
                      struct definition inner)
{
    bool describes_items = forms & FORM_LIST && (forms & FORM_RANKS) != FORM_RANKS;
    if (forms & FORM_BOOL)
        of_type(another(alternatives), "boolean");
    if (forms & FORM_NUMBER)
        of_type(another(alternatives), "number");
    if (forms & FORM_TEXT)
        add_text_forms(alternatives, key);
    if (forms & FORM_LIST)
        add_list_form(builder, alternatives, key, inner);
    if (forms & FORM_NAMED && key->section)
        put_reference(builder, value_put_map(of_type(another(alternatives), "object"), "additionalProperties"), inner);
    else if (forms & FORM_MAP && key->section && !describes_items)
        put_reference(builder, another(alternatives),
                      (struct definition){key->section, key->presets ? OVER_PRESET : inner.extent, inner.name});
    else if (forms & (FORM_MAP | FORM_NAMED))
        of_type(another(alternatives), "object");
}

static void add_key(struct builder *builder, struct value *alternatives, const struct key *key, struct definition outer)
{
    const struct definition inner = {key->section, outer.extent,
                                     arena_printf(builder->arena, "%s.%s", outer.name, key->name)};
    switch (key->type) {
    case KEY_BOOL:
        of_type(another(alternatives), "boolean");
        put_spellings(another(alternatives), (const char *const[]){"true", "false", "yes", "no", "on", "off", NULL});
        value_put_number(of_type(another(alternatives), "integer"), "maximum", 1);
        break;
    case KEY_TEXT:
    case KEY_FILE:
        PUT_TEXTS(another(alternatives), "type", "string", "number", "boolean");
        break;
    case KEY_CHOICE:
    case KEY_KIND:
        add_choices(alternatives, choices_of(builder->arena, key));
        break;
    case KEY_INTEGERS:
        put_number(value_put_map(of_type(another(alternatives), "array"), "items"), key, "integer");
        break;
    case KEY_RANKS:
        PUT_TEXTS(another(alternatives), "type", "integer", "string", "array");
        break;
    case KEY_SECTION:
        add_forms(builder, alternatives, key, FORM_MAP | (key->presets ? FORM_TEXT : 0), inner);
        break;
    case KEY_SECTIONS:
        add_forms(builder, alternatives, key, FORM_LIST, inner);
        break;
    case KEY_VALUE:
        if (key->forms)
            add_forms(builder, alternatives, key, key->forms, inner);
        else
            another(alternatives);
        break;
    default:
        put_number(another(alternatives), key, key->type == KEY_INTEGER ? "integer" : "number");
    }
}

static const char *description(struct arena *arena, const struct key *key)
{
    const char *help = key->help ? key->help : "";
    if (key->type <= KEY_FRACTION || key->type >= KEY_INTEGER)
        return help;
    return arena_printf(arena, "%s Give %s.", help, quantity_description((enum quantity)key->type));
}

static void add_keys(struct arena *arena, key_vec *keys, const struct section *section)
{
    for (const struct kind *const *kind = section ? section->with : NULL; kind && *kind; kind++)
        add_keys(arena, keys, (*kind)->section);
    for (; section; section = section->include)
        for (const struct key *key = section->keys; key && key->name; key++) {
            bool known = false;
            VEC_EACH(other, keys)
                known |= *other == key;
            if (!known)
                VEC_PUSH(arena, keys, key);
        }
}

/* `keys`, and those of every kind that they may name. Of the kinds of `chooser`, only `chosen` counts. */
static key_vec with_kinds(struct arena *arena, const key_vec *keys, const struct key *chooser,
                          const struct kind *chosen)
{
    key_vec all = {0};
    VEC_EXTEND(arena, &all, keys);
    for (int32_t i = 0; i < all.count; i++) {
        const struct key *key = all.items[i];
        for (const struct kind *const *kind = key->kinds; key->type == KEY_KIND && *kind; kind++)
            if (key != chooser || *kind == chosen)
                add_keys(arena, &all, (*kind)->section);
    }
    return all;
}

/* Keys that share a name, for different values of the selector, become one property that takes what any of them does.
 */
static struct value *put_properties(struct builder *builder, struct value *schema, const key_vec *keys,
                                    struct definition definition)
{
    struct value *properties = value_put_map(of_type(schema, "object"), "properties");
    VEC_EACH(key, keys) {
        struct value *property = value_get(properties, (*key)->name);
        if (!property) {
            property = value_put_map(properties, (*key)->name);
            value_put_text(property, "description", description(builder->arena, *key));
            value_put_list(property, "anyOf");
        }
        add_key(builder, value_get(property, "anyOf"), *key, definition);
    }
    value_put_bool(schema, "additionalProperties", false);
    return properties;
}

/* Unless they are `selected` already, of the keys that every map has. */
static void put_required(struct value *schema, const key_vec *keys, bool selected)
{
    struct value *required = value_put_list(schema, "required");
    VEC_EACH(key, keys)
        if ((*key)->required && (selected || !(*key)->only))
            value_put_text(required, NULL, (*key)->name);
    if (!required->children.count)
        value_remove(schema, required);
}

/* Returns the schema that applies when `selector` is `selected`. */
static struct value *add_condition(struct value *conditions, const char *selector, const char *selected)
{
    struct value *condition = another(conditions), *test = value_put_map(condition, "if");
    put_spellings(value_put_map(value_put_map(test, "properties"), selector), (const char *const[]){selected, NULL});
    PUT_TEXTS(test, "required", selector);
    return value_put_map(condition, "then");
}

/* The keys that are allowed, and needed, with each value of `chooser`. `only` refers to it if it `selects`. */
static void put_selections(struct value *conditions, const key_vec *keys, const struct key *chooser, bool selects,
                           enum extent extent)
{
    struct arena *arena = conditions->arena;
    const char *const *choices = choices_of(arena, chooser);
    for (int32_t i = 0; choices[i]; i++) {
        const struct kind *kind = chooser->kinds ? chooser->kinds[i] : NULL;
        const key_vec allowed = with_kinds(arena, keys, chooser, kind);
        struct value *then = add_condition(conditions, chooser->name, choices[i]);
        if (kind && kind->help)
            value_put_text(then, "description", kind->help);
        struct value *names = value_put_list(value_put_map(then, "propertyNames"), "enum");
        if (extent == OVER_PRESET)
            value_put_text(names, NULL, "preset");
        VEC_EACH(key, &allowed)
            if (!selects || key_applies(*key, choices[i]))
                value_put_text(names, NULL, (*key)->name);
        key_vec own = {0};
        add_keys(arena, &own, kind ? kind->section : NULL);
        VEC_EACH(key, keys)
            if (selects && (*key)->only && key_applies(*key, choices[i]))
                VEC_PUSH(arena, &own, *key);
        if (extent == WHOLE)
            put_required(then, &own, true);
    }
}

static const struct key *find_selector(const struct section *section, const key_vec *keys)
{
    while (section && !section->selector)
        section = section->include;
    VEC_EACH(key, keys)
        if (section && strcmp((*key)->name, section->selector) == 0)
            return *key;
    return NULL;
}

/* `shared` has more keys of the same map, and may be null. */
static void define_section(struct builder *builder, struct value *schema, struct definition definition,
                           const struct section *shared)
{
    key_vec keys = {0};
    add_keys(builder->arena, &keys, shared);
    add_keys(builder->arena, &keys, definition.section);
    const key_vec all = with_kinds(builder->arena, &keys, NULL, NULL);
    struct value *properties = put_properties(builder, schema, &all, definition);
    if (definition.extent == WHOLE)
        put_required(schema, &keys, false);
    else if (!value_get(properties, "preset"))
        value_put_text(of_type(value_put_map(properties, "preset"), "string"), "description",
                       "A preset, or a file like one, which the other keys change.");
    const struct key *selector = find_selector(definition.section, &keys);
    struct value *conditions = value_put_list(schema, "allOf");
    VEC_EACH(key, &keys)
        if (*key == selector || (*key)->type == KEY_KIND)
            put_selections(conditions, &keys, *key, *key == selector, definition.extent);
    if (!conditions->children.count)
        value_remove(schema, conditions);
}

static void define_workload(struct builder *builder, struct value *schema, struct definition definition)
{
    key_vec shared = {0};
    add_keys(builder->arena, &shared, definition.section);
    struct value *properties = put_properties(builder, schema, &shared, definition);
    value_remove(schema, value_get(schema, "additionalProperties"));
    put_required(schema, &shared, false);
    struct value *conditions = value_put_list(schema, "allOf");
    for (const struct kind *const *kind = workloads; *kind; kind++) {
        struct value *then = add_condition(conditions, "kind", (*kind)->name);
        value_put_text(then, "description", (*kind)->help);
        define_section(builder, then, (struct definition){(*kind)->section, WHOLE, (*kind)->name}, definition.section);
    }
    add_choices(value_put_list(value_get(properties, "kind"), "anyOf"), kind_names(builder->arena, workloads));
}

/* An editor explains a failure best when there is no choice of one. */
static void unwrap_lone_alternatives(struct value *schema)
{
    VEC_EACH(child, &schema->children)
        unwrap_lone_alternatives(*child);
    const struct value *alternatives = value_get(schema, "anyOf");
    if (!alternatives || alternatives->children.count != 1)
        return;
    value_remove(schema, alternatives);
    struct value *lone = alternatives->children.items[0];
    if (value_get(lone, "$ref")) /* draft 7 ignores a description beside it */
        value_put(value_put_list(schema, "allOf"), NULL, lone);
    else
        VEC_EACH(child, &lone->children)
            value_put(schema, (*child)->key, *child);
}

struct value *scenario_schema(struct arena *arena)
{
    struct builder builder = {.arena = arena};
    struct value *schema = value_create(arena, VALUE_MAP);
    value_put_text(schema, "$schema", "http://json-schema.org/draft-07/schema#");
    value_put_text(schema, "title", "podsim " PODSIM_VERSION " scenario");
    define_section(&builder, schema, (struct definition){&scenario_section, WHOLE, "scenario"}, NULL);
    /* Cases may give these, and `podsim topology` needs no workload. */
    value_remove(schema, value_get(schema, "required"));
    struct value *enough = value_put_list(schema, "anyOf");
    PUT_TEXTS(another(enough), "required", "system");
    PUT_TEXTS(another(enough), "required", "cases");

    struct value *definitions = value_put_map(schema, "definitions");
    for (int32_t i = 0; i < builder.definitions.count; i++) {
        const struct definition definition = builder.definitions.items[i];
        struct value *defined = value_put_map(definitions, definition.name);
        if (definition.section == &workload_section)
            define_workload(&builder, defined, definition);
        else
            define_section(&builder, defined, definition, NULL);
    }
    unwrap_lone_alternatives(schema);
    return schema;
}

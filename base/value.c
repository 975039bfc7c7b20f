#include "base/value.h"

#include <string.h>

struct value *value_create(struct arena *arena, enum value_kind kind)
{
    struct value *value = NEW(arena, struct value);
    value->arena = arena;
    value->kind = kind;
    return value;
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, text) : NULL;
}

struct value *value_copy(struct arena *arena, const struct value *value)
{
    struct value *copy = value_create(arena, value->kind);
    copy->number = value->number;
    copy->text = copy_text(arena, value->text);
    copy->key = copy_text(arena, value->key);
    copy->file = value->arena == arena ? value->file : copy_text(arena, value->file);
    copy->line = value->line;
    VEC_EACH(original, &value->children) {
        struct value *child = value_copy(arena, *original);
        child->parent = copy;
        VEC_PUSH(arena, &copy->children, child);
    }
    return copy;
}

static struct value **find(const struct value *map, const char *key)
{
    if (map && map->kind == VALUE_MAP)
        VEC_EACH(child, &map->children)
            if (keys_are_equal((*child)->key, key))
                return child;
    return NULL;
}

struct value *value_put(struct value *parent, const char *key, struct value *child)
{
    ASSERT(parent->kind == (key ? VALUE_MAP : VALUE_LIST));
    child->parent = parent;
    child->key = copy_text(parent->arena, key);
    struct value **old = key ? find(parent, key) : NULL;
    if (old)
        *old = child;
    else
        VEC_PUSH(parent->arena, &parent->children, child);
    return child;
}

static struct value *put_new(struct value *parent, const char *key, enum value_kind kind)
{
    return value_put(parent, key, value_create(parent->arena, kind));
}

struct value *value_put_map(struct value *parent, const char *key)
{
    return put_new(parent, key, VALUE_MAP);
}

struct value *value_put_list(struct value *parent, const char *key)
{
    return put_new(parent, key, VALUE_LIST);
}

void value_put_bool(struct value *parent, const char *key, bool truth)
{
    put_new(parent, key, VALUE_BOOL)->number = truth;
}

void value_put_number(struct value *parent, const char *key, double number)
{
    put_new(parent, key, VALUE_NUMBER)->number = number;
}

void value_put_text(struct value *parent, const char *key, const char *text)
{
    put_new(parent, key, text ? VALUE_TEXT : VALUE_NULL)->text = copy_text(parent->arena, text);
}

struct value *value_put_texts(struct value *parent, const char *key, const text_vec *texts)
{
    struct value *list = value_put_list(parent, key);
    VEC_EACH(text, texts)
        value_put_text(list, NULL, *text);
    return list;
}

struct value *value_get(const struct value *map, const char *key)
{
    struct value **child = find(map, key);
    return child ? *child : NULL;
}

double value_get_number(const struct value *map, const char *key, double fallback)
{
    const struct value *child = value_get(map, key);
    return child && (child->kind == VALUE_NUMBER || child->kind == VALUE_BOOL) ? child->number : fallback;
}

const char *value_get_text(const struct value *map, const char *key, const char *fallback)
{
    const struct value *child = value_get(map, key);
    return child && child->kind == VALUE_TEXT ? child->text : fallback;
}

#include "tests/support/support.h"

struct part {
    int32_t kind, size;
    int32_vec dims;
    int64_t latency_ps;
    double share;
};

struct whole {
    VEC(struct part) parts;
    bool lazy;
};

static const struct key part_keys[] = {
    {"kind", KEY_CHOICE, FIELD(struct part, kind), "Shape.", .required = true,
     .choices = (const char *const[]){"ring", "full-mesh", "mesh", NULL}},
    {"size", KEY_INTEGER, FIELD(struct part, size), "Units.", .required = true, .min = 2, .only = "ring full-mesh"},
    {"dims", KEY_INTEGERS, FIELD(struct part, dims), "Grid.", .min = 1, .only = "mesh"},
    {"latency", KEY_TIME, FIELD(struct part, latency_ps), "Delay.", .or_never = true, .positive = true},
    {"share", KEY_FRACTION, FIELD(struct part, share), "Share."},
    {0},
};
static const struct section part_section = {part_keys, .selector = "kind", .size = sizeof(struct part),
                                            .defaults = &(struct part){.share = 1}};
static const struct key whole_keys[] = {
    {"parts", KEY_SECTIONS, FIELD(struct whole, parts), "Parts.", .section = &part_section},
    {"lazy", KEY_BOOL, FIELD(struct whole, lazy), "Lazy."},
    {0},
};

static const char *read_whole(const char *yaml, struct whole *whole)
{
    struct reader reader = {.arena = test_arena(), .error = NEW(test_arena(), struct error)};
    read_section(&reader, test_yaml(yaml), &(struct section){.keys = whole_keys}, whole);
    return reader.error->message;
}

Test(section, fills_fields_and_keeps_defaults)
{
    struct whole whole = {0};
    cr_assert_str_empty(read_whole("lazy: Yes\nparts:\n- {kind: FullMesh, size: 8, latency: 100 d}\n"
                                   "- {kind: mesh, dims: [2, 3], latency: never, share: 25%}",
                                   &whole));
    cr_assert(whole.lazy && whole.parts.count == 2);
    const struct part *part = whole.parts.items;
    cr_assert(part[0].kind == 1 && part[0].size == 8 && part[0].share == 1 && part[0].latency_ps == 8640000 * PS_PER_S);
    cr_assert(part[1].dims.items[1] == 3 && part[1].latency_ps == TIME_NEVER && part[1].share == 0.25);
}

Test(section, errors_name_file_line_key_and_cause)
{
    static const char *const rows[][2] = {
        {"{kind: ring, sise: 8}", "test.yaml:2: parts.0.sise: unknown key; did you mean 'size'?"},
        {"{kind: rnig}", "parts.0.kind: unknown value 'rnig'; did you mean 'ring'?"},
        {"{kind: ring}", "test.yaml:2: parts.0: missing key 'size'"},
        {"{size: 4}", "missing key 'kind' (valid: ring, full-mesh, mesh)"},
        {"{kind: mesh, size: 4}", "parts.0.size: does not apply when kind is mesh"},
        {"{kind: ring, size: 1}", "must be at least 2"},
        {"{kind: ring, size: 2.5}", "expected a whole number"},
        {"{kind: ring, size: 1e30}", "must be at most 2147483647"},
        {"{kind: mesh, dims: [2, 0]}", "parts.0.dims.1: must be at least 1"},
        {"{kind: mesh, dims: 4}", "expected a list"},
        {"{kind: mesh, share: 80}", "must be at most 1"},
        {"{kind: mesh, latency: 1e-15}", "must be at least"},
        {"{kind: mesh, latency: 200 d}", "at most 106 days"},
        {"ring", "expected a map"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        ASSERT_CONTAINS(read_whole(arena_printf(test_arena(), "parts:\n- %s", rows[i][0]), &(struct whole){0}),
                        rows[i][1]);
}

Test(section, sets_of_ranks_are_limited_together)
{
    struct reader reader = {
        .arena = test_arena(), .error = NEW(test_arena(), struct error), .ranks_listed = RANKS_LISTED_MAX - 10};
    int32_vec ranks;
    cr_assert(read_ranks(&reader, test_yaml("0-9"), 0, &ranks));
    cr_assert_not(read_ranks(&reader, test_yaml("0"), 0, &ranks));
    ASSERT_CONTAINS(reader.error->message, "together hold more than the limit of 134,217,728");
}

struct shape {
    const struct kind *kind;
    int32_t width, height;
};

static const char *refuse_square(struct arena *arena, const void *settings, const char **key)
{
    const struct shape *shape = settings;
    *key = "height";
    return shape->width == shape->height ? arena_printf(arena, "%d makes a square", shape->height) : NULL;
}

static const struct key oblong_keys[] = {
    {"height", KEY_INTEGER, FIELD(struct shape, height), "Up.", .required = true},
    {0},
};
static const struct kind line = {.name = "line"};
static const struct kind oblong = {.name = "oblong",
                                   .section = &(const struct section){oblong_keys, .refuse = refuse_square}};
static const struct key shape_keys[] = {
    {"kind", KEY_KIND, FIELD(struct shape, kind), "Shape.",
     .kinds = (const struct kind *const[]){&line, &oblong, NULL}},
    {"width", KEY_INTEGER, FIELD(struct shape, width), "Across."},
    {0},
};

static const char *read_shape(const char *yaml, struct shape *shape)
{
    struct reader reader = {.arena = test_arena(), .error = NEW(test_arena(), struct error)};
    read_section(&reader, test_yaml(yaml), &(struct section){.keys = shape_keys}, shape);
    return reader.error->message;
}

Test(section, a_kind_brings_its_own_keys_and_checks)
{
    struct shape shape = {.kind = &line};
    cr_assert_str_empty(read_shape("{kind: Oblong, width: 2, height: 3}", &shape));
    cr_assert(shape.kind == &oblong && shape.width == 2 && shape.height == 3);
    static const char *const rows[][2] = {
        {"{height: 3}", "height: does not apply when kind is line"},
        {"{kind: oblong}", "missing key 'height'"},
        {"{kind: oblnog}", "did you mean 'oblong'?"},
        {"{kind: oblong, width: 3, height: 3}", "height: 3 makes a square"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *message = read_shape(rows[i][0], &(struct shape){.kind = &line});
        cr_assert(strstr(message, rows[i][1]), "%s", message);
    }
}

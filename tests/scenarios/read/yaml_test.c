#include "scenarios/read/formats/yaml.h"
#include "sim/random.h"
#include "tests/support/support.h"

#include <iconv.h>

static const char *json_or_error(const char *data, size_t size)
{
    struct error *error = NEW(test_arena(), struct error);
    const struct value *root = value_from_yaml(test_arena(), &(struct file){"a.yaml", "a.yaml", data, size}, error);
    return root ? test_json(root, "") : error->message;
}

static const char *parse(const char *text)
{
    return json_or_error(text, strlen(text));
}

Test(yaml, scalars_anchors_and_merges)
{
    cr_assert_str_eq(parse("[1, '1', 1e3, TRUE, no, ~, 1 GiB]"), "[1,\"1\",1000,true,\"no\",null,\"1 GiB\"]");
    cr_assert_str_eq(parse("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\n"),
                     "{\"a\":{\"p\":1,\"q\":2},\"b\":{\"q\":3,\"p\":1}}");
    cr_assert_str_eq(parse("{\n\t\"a\": \"\\ud83d\\ude00\"\n}"), "{\"a\":\"\U0001f600\"}");
    cr_assert_str_eq(parse("---\na: 1\n---\n"), "{\"a\":1}");
}

Test(yaml, refusals_name_the_line)
{
    ASSERT_CONTAINS(parse("a:\n  b: 1\n  b: 2\n"), "a.yaml:3: a.b: duplicate key, first given on line 2");
    ASSERT_CONTAINS(parse("a: 1\n---\nb: 2\n"), "a.yaml:3: a second document");
    ASSERT_CONTAINS(parse("a: &x [*x]"), "names no anchor");
    ASSERT_CONTAINS(parse("a: 1\nb: {c: 1, d:2}"), "a.yaml:2: 'd:2' has no value");
    ASSERT_CONTAINS(parse("a: [1,\nb: 2\n"), "starts on line 1");
    ASSERT_CONTAINS(parse("a: !include b.yaml"), "tags");
    ASSERT_CONTAINS(parse("a:\n\u00a0\u00a0b: 1\n"), "a.yaml:2: a no-break space");
    ASSERT_CONTAINS(parse("a: 1\nb: \xbd\xda\xb5\xe3\n"),
                    "a.yaml:2: this is not UTF-8 text: it may be in another encoding, such as GBK");
    ASSERT_CONTAINS(json_or_error("\xff\xfe"
                                  "a\0:",
                                  5),
                    "cut short");
    ASSERT_CONTAINS(parse("PK\3\4"), "spreadsheet");
    ASSERT_CONTAINS(json_or_error("a: 1234567\0 and more", 20), "zero bytes");
}

Test(yaml, limits)
{
    struct text deep = {.arena = test_arena()}, laughs = {.arena = test_arena()};
    for (int i = 0; i < 100000; i++)
        text_append(&deep, "[", 1);
    ASSERT_CONTAINS(parse(deep.data), "nested deeper than the limit");
    text_printf(&laughs, "a0: &a0 x\n");
    for (int i = 1; i < 40; i++)
        text_printf(&laughs, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    ASSERT_CONTAINS(parse(laughs.data), "aliases expand past the limit");
}

Test(yaml, reads_alike_in_every_encoding_that_a_mark_names)
{
    static const char *const encodings[] = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        char text[] = "\ufeffa: 1 \u00b5s\r\nb:\r  - x\r\n", encoded[256] = {0}, *in = text, *out = encoded;
        size_t left = strlen(text), room = sizeof encoded;
        iconv_t converter = iconv_open(encodings[i], "UTF-8");
        cr_assert_eq(iconv(converter, &in, &left, &out, &room), 0);
        iconv_close(converter);
        cr_assert_str_eq(json_or_error(encoded, sizeof encoded - room), "{\"a\":\"1 \u00b5s\",\"b\":[\"x\"]}", "%s",
                         encodings[i]);
    }
}

static void add_random(struct value *parent, const char *key, gsl_rng *random, int depth)
{
    static const char *const texts[] = {
        "",     "plain", "1",   "true", "null",    "a: b",          "0-3,8",    " x", "x ",  "#",    "'",
        "\"\\", "\n",    "- y", "*z",   "\u00b5s", "\u201cq\u201d", "a\u00a0b", "{",  "1e3", "1 GiB"};
    unsigned long kind = gsl_rng_uniform_int(random, depth ? 6 : 4);
    if (kind == 0)
        value_put_number(parent, key, ldexp(gsl_rng_uniform(random) - 0.5, (int)gsl_rng_uniform_int(random, 160) - 80));
    else if (kind == 1)
        value_put_bool(parent, key, depth % 2);
    else if (kind < 4)
        value_put_text(parent, key, texts[gsl_rng_uniform_int(random, COUNT_OF(texts))]);
    else {
        struct value *child = kind == 4 ? value_put_map(parent, key) : value_put_list(parent, key);
        for (unsigned long count = gsl_rng_uniform_int(random, 8); count; count--)
            add_random(child, kind == 4 ? texts[gsl_rng_uniform_int(random, COUNT_OF(texts))] : NULL, random,
                       depth - 1);
    }
}

Test(yaml, what_is_written_reads_back_the_same)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct value *root = value_create(test_arena(), VALUE_MAP);
        add_random(root, "root", random_stream(test_arena(), seed, "tree", 0), 4);
        struct text yaml = {.arena = test_arena()};
        value_to_yaml(root, &yaml);
        cr_assert_str_eq(parse(yaml.data), test_json(root, ""), "seed %d:\n%s", (int)seed, yaml.data);
    }
}

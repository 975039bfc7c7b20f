/* Looks into value trees, databases and text. */
#include "base/json.h"
#include "scenarios/read/formats/yaml.h"
#include "tests/support/support.h"

#include <sqlite3.h>
#include <stdlib.h>

struct value *test_yaml(const char *text)
{
    struct error error = {0};
    struct value *root = value_from_yaml_text(test_arena(), "test.yaml", text, &error);
    cr_assert_not_null(root, "%s", error.message);
    return root;
}

const struct value *test_find(const struct value *root, const char *path)
{
    return value_find(root, path);
}

static const char *as_json(const struct value *value)
{
    if (!value)
        return "nothing";
    struct text text = {.arena = test_arena()};
    value_to_json(value, false, &text);
    return text.data;
}

const char *test_json(const struct value *root, const char *path)
{
    cr_assert_not_null(value_find(root, path), "no %s in %s", path, as_json(root));
    return as_json(value_find(root, path));
}

double test_number(const struct value *root, const char *path)
{
    const struct value *value = value_find(root, path);
    bool found = value && (value->kind == VALUE_NUMBER || value->kind == VALUE_BOOL);
    cr_assert(found, "no number %s in %s", path, as_json(root));
    return found ? value->number : NAN;
}

const char *test_text(const struct value *root, const char *path)
{
    const struct value *value = value_find(root, path);
    bool found = value && value->kind == VALUE_TEXT;
    cr_assert(found, "no text %s in %s", path, as_json(root));
    return found ? value->text : "";
}

static int add_row(void *rows, int count, char **cells, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        text_printf(rows, "%s%s", i ? "|" : "\n", cells[i] ? cells[i] : "");
    return 0;
}

const char *test_query(const char *database, const char *sql)
{
    sqlite3 *connection;
    struct text rows = {.arena = test_arena()};
    cr_assert_eq(sqlite3_open(database, &connection), SQLITE_OK, "cannot open %s", database);
    cr_assert_eq(sqlite3_exec(connection, sql, add_row, &rows, NULL), SQLITE_OK, "%s: %s", sql,
                 sqlite3_errmsg(connection));
    sqlite3_close(connection);
    return rows.data ? rows.data + 1 : "";
}

double test_query_number(const char *database, const char *sql)
{
    const char *rows = test_query(database, sql);
    char *end;
    double number = strtod(rows, &end);
    cr_assert(end > rows && !*end, "%s gave '%s', not one number", sql, rows);
    return number;
}

void test_assert_contains(const char *text, const char *part, const char *file, int line)
{
    cr_assert(text && strstr(text, part), "%s:%d: no \"%s\" in:\n%s", file, line, part, text ? text : "(null)");
}

void test_assert_near(double actual, double expected, double tolerance, const char *file, int line)
{
    cr_assert(fabs(actual - expected) <= tolerance * fabs(expected), "%s:%d: got %.12g, expected %.12g", file, line,
              actual, expected);
}

/* Names, JSON and files. */
#include "base/json.h"
#include "base/os/output.h"
#include "tests/support/support.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *const ops[] = {"all_reduce", "all_gather", "reduce", "broadcast", NULL};

Test(names, match_in_any_case_and_with_any_separator)
{
    cr_assert_eq(name_find("AllReduce", ops), 0);
    cr_assert_eq(name_find("ALL-GATHER", ops), 1);
    cr_assert_eq(name_find("reduc", ops), -1);
    cr_assert_eq(name_find("", ops), -1);
}

Test(names, suggest_only_what_is_near)
{
    cr_assert_str_eq(name_nearest("all_redcue", ops), "all_reduce");
    cr_assert_str_eq(name_nearest("gather", ops), "all_gather");
    cr_assert_null(name_nearest("ping", ops));
}

static const struct value *from_json(const char *text, struct error *error)
{
    return value_from_json(test_arena(), "a.json", text, strlen(text), error);
}

Test(json, keeps_every_digit_and_character)
{
    const char *text = "{\"a\":[0.1,0.30000000000000004,1e-12,9223372036854775807,-3],\"b\":"
                       "\"\\\"\\\\\\n\\u0001\u00b5\",\"c\":null,\"d\":{},\"e\":true}";
    cr_assert_str_eq(test_json(from_json(text, &(struct error){0}), ""), text);
}

Test(json, is_valid_whatever_the_values)
{
    struct value *list = value_create(test_arena(), VALUE_LIST);
    value_put_number(list, NULL, NAN);
    value_put_text(list, NULL, "caf\xe9 \xed\xa0\x80");
    cr_assert_str_eq(test_json(list, ""), "[null,\"caf\ufffd \ufffd\ufffd\ufffd\"]");
}

Test(json, writes_as_deep_as_it_reads)
{
    char text[2 * JSON_DEPTH_MAX + 1] = {0};
    memset(memset(text, ']', sizeof text - 1), '[', JSON_DEPTH_MAX);
    cr_assert_str_eq(test_json(from_json(text, &(struct error){0}), ""), text);
}

Test(json, errors_name_the_line)
{
    struct error error;
    cr_assert_null(from_json("{\"a\": 1,\n\"a\": 2}", &error));
    ASSERT_CONTAINS(error.message, "a.json:2: a: duplicate key");
    cr_assert_null(from_json("[1,\n2,\n}", &error));
    ASSERT_CONTAINS(error.message, "a.json:3: not valid JSON");
}

Test(file, a_write_goes_through_a_link_and_keeps_the_mode)
{
    const char *target = test_write("target", "old"), *link = test_path("link");
    cr_assert(chmod(target, 0600) == 0 && symlink(target, link) == 0);
    cr_assert(file_write(link, "new", 3, &(struct error){0}));
    struct stat status;
    cr_assert(stat(target, &status) == 0 && (status.st_mode & 0777) == 0600);
    cr_assert_str_eq(test_read(target), "new");
}

Test(file, failures_have_their_status)
{
    struct error error;
    cr_assert_not(file_write(test_path("no/such"), "", 0, &error));
    cr_assert_eq(error.status, STATUS_CANNOT_WRITE);
    ASSERT_CONTAINS(error.message, "its folder does not exist");
    cr_assert_null(file_read(test_arena(), test_write("large", "12345"), 4, &error));
    cr_assert_eq(error.status, STATUS_BAD_INPUT);
    ASSERT_CONTAINS(error.message, "larger than the limit");
}

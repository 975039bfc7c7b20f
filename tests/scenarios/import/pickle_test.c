#include "scenarios/import/flight_recorder/pickle.h"
#include "tests/support/support.h"

#define READ(bytes, error) pickle_read(test_arena(), "p", bytes, sizeof(bytes) - 1, error)

static void assert_is_sample(const struct plain *root)
{
    const struct plain *list = plain_get(root, "a");
    cr_assert_eq(plain_count(list), 4);
    cr_assert_eq(plain_integer(plain_item(list, 0), 0), -2);
    cr_assert_eq(plain_integer(plain_item(list, 1), 0), 1758610505926377869);
    cr_assert_eq(plain_integer(plain_item(plain_item(list, 2), 0), 0), 1);
    cr_assert_str_eq(plain_text(plain_item(list, 3), ""), "a");
}

/* {"a": [-2, 1758610505926377869, (True,), "a"]} */
Test(pickle, reads_old_and_new_protocols)
{
    struct error error;
    assert_is_sample(READ("(dp0\nVa\np1\n(lp2\nI-2\naL1758610505926377869L\na(I01\ntp3\nag1\nas.", &error));
    assert_is_sample(READ("\x80\x02}q\x00X\x01\x00\x00\x00\x61q\x01]q\x02(J\xfe\xff\xff\xff"
                          "\x8a\x08\x8d\x01\x03\x08\xf0\xd6\x67\x18\x88\x85q\x03h\x01\x65s.",
                          &error));
    assert_is_sample(READ("\x80\x04\x95\x20\x00\x00\x00\x00\x00\x00\x00}\x94\x8c\x01\x61\x94]\x94(J\xfe\xff\xff\xff"
                          "\x8a\x08\x8d\x01\x03\x08\xf0\xd6\x67\x18\x88\x85\x94h\x01\x65s.",
                          &error));
}

Test(pickle, refuses_every_opcode_that_names_code)
{
    for (const char *opcode = "cRbioPQ\x81\x82\x83\x84\x92\x93"; *opcode; opcode++) {
        struct error error;
        const char bytes[] = {'\x80', 2, 'N', *opcode, '.'};
        cr_assert_null(pickle_read(test_arena(), "p", bytes, sizeof bytes, &error));
        ASSERT_CONTAINS(error.message, "p: byte 3: refused: the pickle names a class or a call");
    }
    cr_assert(pickle_may_start("ccollections\nOrderedDict\np0\n"));
    cr_assert_not(pickle_may_start("cuda error on rank 3\n"));
}

Test(pickle, refuses_every_cut)
{
    static const char whole[] = "\x80\x02}q\x00(X\x01\x00\x00\x00\x61G\x3f\xf0\x00\x00\x00\x00\x00\x00u.";
    struct error error;
    cr_assert_eq(plain_integer(plain_get(READ(whole, &error), "a"), 0), 1);
    for (size_t size = 0; size < sizeof whole - 1; size++) {
        cr_assert_null(pickle_read(test_arena(), "p", whole, size, &error));
        ASSERT_CONTAINS(error.message, "cut short");
    }
}

static const char *refusal_of_repeated(const char *step, size_t step_size, int times)
{
    struct text bytes = {.arena = test_arena()};
    text_append(&bytes, "N", 1);
    for (int i = 0; i < times; i++)
        text_append(&bytes, step, step_size);
    text_append(&bytes, ".", 1);
    struct error *error = NEW(test_arena(), struct error);
    cr_assert_null(pickle_read(test_arena(), "p", bytes.data, bytes.length, error));
    return error->message;
}

Test(pickle, bounds_depth_sharing_and_self_reference)
{
    ASSERT_CONTAINS(refusal_of_repeated("\x85", 1, 100000), "nests more than 200 deep");
    ASSERT_CONTAINS(refusal_of_repeated("q\x01h\x01\x86", 5, 100), "shared parts expand");
    ASSERT_CONTAINS(refusal_of_repeated("]q\x01h\x01\x61", 6, 1), "contains itself");
}

#include "scenarios/read/formats/table.h"
#include "tests/support/support.h"

struct transfer {
    int32_t source;
    int64_t bytes;
    double start_s;
};

static const struct key transfer_keys[] = {
    {"src", KEY_INTEGER, FIELD(struct transfer, source), "From.", .required = true},
    {"size", KEY_BYTES, FIELD(struct transfer, bytes), "How much.", .required = true},
    {"start", KEY_TIME, FIELD(struct transfer, start_s), "When."},
    {0},
};
static const struct section transfer_section = {.keys = transfer_keys};

static bool list_row(struct reader *reader, const struct value *row, void *listing)
{
    struct transfer transfer = {0};
    if (!read_section(reader, row, &transfer_section, &transfer))
        return false;
    text_printf(listing, "(%d %lld %g)", transfer.source, (long long)transfer.bytes, transfer.start_s);
    return true;
}

static const char *rows_or_error(const char *csv)
{
    struct reader reader = {.arena = test_arena(), .error = NEW(test_arena(), struct error)};
    struct text listing = {.arena = test_arena()};
    bool good =
        read_table(&reader, &(struct file){"a.csv", "a.csv", csv, strlen(csv)}, &transfer_section, list_row, &listing);
    VEC_EACH(warning, &reader.warnings)
        text_printf(&listing, " %s", *warning);
    return good ? listing.data : reader.error->message;
}

Test(table, reads_alike_however_it_was_saved)
{
    static const char *const forms[] = {
        "src,size,start\n0,1024,0.5\n1,2000000,1.25\n",
        "\ufeffSRC , Size,Start\r\n0, 1 KiB,500 ms\r\n1,2MB,1.25",
        "src\tsize\tstart\n0\t1024\t0,5\n1\t2000000\t1,25\n",
        "sep=;\nsrc;size;start\n0;1.024;0,5\n1;2.000.000;1,250\n",
        "src;size;start\n0;1024;0.5\n1;2e6;1.250\n",
        "\"src\",\"size\",\"start\"\n\"0\",\"1,024\",\"0.5\"\n1.0,\"2,000,000\",1.25\n",
        "Messages of run 3,,\n,,\nsrc,size,start,\n\n0,1024,0.5,\n# it's \"late\n,,\n1,2000000,1.25\n\n",
        "Start (ms),size_bytes,source\n500,1024,0\nStart (ms),size_bytes,source\n1250,2000000,1\n",
        "# src,size,start\n0,1024,0.5\n1,2000000,1.25\n",
        "| src | size | start |\n|---|---|---|\n| 0 | 1024 | 0.5 |\n| 1 | 2 MB | 1.25 |\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_assert_str_eq(rows_or_error(forms[i]), "(0 1024 0.5)(1 2000000 1.25)", "%s gave %s", forms[i],
                         rows_or_error(forms[i]));
}

Test(table, warns_of_a_column_that_it_passes_over)
{
    cr_assert_str_eq(rows_or_error("src,note,size\n0,\"a\nb\",8\n"), "(0 8 0) a.csv:1: the column 'note' is not used");
}

Test(table, refuses_what_it_might_misread)
{
    ASSERT_CONTAINS(rows_or_error("src,size,start\n0,8,1,5\n"), "a.csv:2: the row has 4 cells");
    ASSERT_CONTAINS(rows_or_error("src\tsize\tstart\n0\t8\t1,500\n"), "a.csv:2: start: '1,500' is ambiguous");
    ASSERT_CONTAINS(rows_or_error("src,size,strat\n0,8,1\n"), "unknown column 'strat'; did you mean 'start'?");
    ASSERT_CONTAINS(rows_or_error("src,size,start (MB)\n0,8,1\n"), "the unit of column 'start (MB)'");
    ASSERT_CONTAINS(rows_or_error("src,size,bytes\n0,8,1\n"), "two columns give 'size'");
    ASSERT_CONTAINS(rows_or_error("src,start\n0,1\n"), "missing column 'size'");
    ASSERT_CONTAINS(rows_or_error("0,8,1\n"), "no heading row");
    ASSERT_CONTAINS(rows_or_error(""), "no heading row");
    ASSERT_CONTAINS(rows_or_error("src,size\n"), "no rows");
    struct text wide = {.arena = test_arena()};
    for (int column = 0; column < 4095; column++)
        text_printf(&wide, "x,");
    ASSERT_CONTAINS(rows_or_error(arena_printf(test_arena(), "src,size,%sstart\n0,8\n", wide.data)),
                    "limit of 4,096 columns");
    ASSERT_CONTAINS(rows_or_error("src,size,note\n0,8,\"a\n1,8,b\n"), "a.csv:2: a quote opens");
    ASSERT_CONTAINS(rows_or_error("title\n\nsrc,size\n0,8\n1,\n"), "a.csv:5: size: the cell is empty");
    ASSERT_CONTAINS(rows_or_error("src,size\n0,8\n#N/A,8\n"),
                    "a.csv:3: src: the cell holds the spreadsheet error #N/A");
    ASSERT_CONTAINS(rows_or_error("src,size\n0,8\n#DIV/0!,8\n"), "a.csv:3");
    ASSERT_CONTAINS(rows_or_error("src,size\n####\n####,8\n"), "a.csv:3");
    ASSERT_CONTAINS(rows_or_error("src,size\n0,-8\n"), "a.csv:2: size: must not be negative");
}

Test(table, one_cells_decimal_mark_does_not_multiply_another_by_a_thousand)
{
    ASSERT_CONTAINS(rows_or_error("src,size,start\n0,1000,2.250\n1,\"2,5 kB\",0\n"),
                    "a.csv:2: start: '2.250' is ambiguous");
    ASSERT_CONTAINS(rows_or_error("src;size;start\n0;8;2.250\n1;8;0,5\n"), "a.csv:2: start: '2.250' is ambiguous");
    ASSERT_CONTAINS(rows_or_error("src;size;start\n0;8;2,250\n1;8;0.5\n"), "a.csv:2: start: '2,250' is ambiguous");
    ASSERT_CONTAINS(rows_or_error("src;size;start\n0;2.250 kB;0,5\n"), "size: '2.250 kB' is ambiguous");
    cr_assert_str_eq(rows_or_error("src;size;start\n0;8;2.250\n1;8;1.000,5\n"), "(0 8 2250)(1 8 1000.5)");
    cr_assert_str_eq(rows_or_error("src,size,start\n0,8,\"2,250\"\n1,8,0.5\n"), "(0 8 2250)(1 8 0.5)");
}

Test(table, a_heading_may_have_more_words_and_full_width_brackets)
{
    cr_assert_str_eq(rows_or_error("src,size （kB）,start of send (ms)\n0,8,500\n"), "(0 8000 0.5)");
    ASSERT_CONTAINS(rows_or_error("src,size,start\n0,8,2024-03-01 10:00:00\n"),
                    "a.csv:2: start: '2024-03-01 10:00:00' is a date");
    ASSERT_CONTAINS(rows_or_error("src,size,start\n0,8,3/1/2024\n"), "is a date");
}

Test(table, a_line_with_the_cells_of_a_row_is_a_row)
{
    ASSERT_CONTAINS(rows_or_error("ticket,src,size\n#12,0,8\n# 13,1,8\n#see below, or ask, \"why\n14,2,8\n"),
                    "(0 8 0)(2 8 0) ");
    cr_assert_str_eq(rows_or_error("src,size\n#0,8\n#old,rows\n1,8\n"), "(1 8 0)");
}

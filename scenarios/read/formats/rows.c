#include "scenarios/read/formats/rows.h"

#include "scenarios/read/formats/text.h"

#include <csv.h>
#include <string.h>

struct splitter {
    struct arena *arena;
    struct row row;
    bool in_row, good;
    bool (*on_row)(void *context, const struct row *row);
    void *context;
};

/* A spreadsheet's "#N/A", "#REF!" or "####," starts with the same sign, but is a damaged row that must not be lost. */
static bool is_comment(const char *text)
{
    if (*text != '#')
        return false;
    size_t signs = strspn(text, "#"), length = strcspn(text, ",;\t\n");
    const char *word = text + 1, *after = word + strspn(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    bool is_error = after > word && after - text + (*after == '!' || *after == '?') == (ptrdiff_t)length &&
                    (*after == '!' || *after == '?' || *word == 'N');
    bool is_overflow = signs > 2 && signs == length && text[length + strspn(text + length, ",;\t")] > '\n';
    return !is_error && !is_overflow;
}

static void on_cell(void *bytes, size_t length, void *context)
{
    struct splitter *splitter = context;
    VEC_PUSH(splitter->arena, &splitter->row.cells, text_trim(splitter->arena, bytes ? bytes : "", length));
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    struct splitter *splitter = context;
    text_vec *cells = &splitter->row.cells;
    int32_t count = cells->count;
    while (cells->count && !*cells->items[cells->count - 1])
        cells->count--;
    if (cells->count && (cells->count > 1 || !is_comment(cells->items[0])))
        splitter->good = splitter->on_row(splitter->context, &splitter->row);
    for (int32_t i = 0; i < count; i++)
        arena_free((char *)cells->items[i]);
    cells->count = 0;
    splitter->in_row = false;
}

bool rows_each(struct row_source source, bool (*on_row)(void *context, const struct row *row), void *context,
               struct error *error)
{
    struct splitter splitter = {.arena = arena_create(NULL), .good = true, .on_row = on_row, .context = context};
    struct csv_parser csv;
    csv_init(&csv, CSV_REPALL_NL);
    csv_set_delim(&csv, (unsigned char)source.delimiter);
    for (size_t at = source.start, length; at < source.end && splitter.good; at += length + 1, source.line++) {
        const char *line = source.file->data + at;
        length = strcspn(line, "\n");
        if (!splitter.in_row && is_comment(line + strspn(line, " ")))
            continue;
        if (!splitter.in_row)
            splitter.row.line = source.line;
        splitter.in_row = true;
        csv_parse(&csv, line, length, on_cell, on_row_end, &splitter);
        csv_parse(&csv, "\n", 1, on_cell, on_row_end, &splitter);
    }
    if (splitter.good && splitter.in_row)
        splitter.good =
            FAIL(error, "%s:%d: a quote opens in this row and never closes", source.file->path, splitter.row.line);
    csv_free(&csv);
    arena_destroy(splitter.arena);
    return splitter.good;
}

#include "scenarios/read/formats/rows.h"
#include "scenarios/read/formats/text.h"
#include "tests/validate/tables/table.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

struct reading {
    struct arena *arena;
    const char *path;
    struct table *table;
    struct error *error;
};

static bool take_row(void *context, const struct row *row)
{
    const struct reading *reading = context;
    struct table *table = reading->table;
    if (table->columns.count == 0) {
        VEC_EACH(heading, &row->cells)
            VEC_PUSH(reading->arena, &table->columns, arena_text(reading->arena, *heading));
        return true;
    }
    if (row->cells.count > table->columns.count)
        return FAIL(reading->error, "%s:%d: the row has %d cells, but the heading has %d", reading->path, row->line,
                    row->cells.count, table->columns.count);
    struct value *cells = value_create(reading->arena, VALUE_MAP);
    cells->file = reading->path;
    cells->line = row->line;
    for (int32_t index = 0; index < row->cells.count; index++)
        if (*row->cells.items[index])
            value_put_text(cells, table->columns.items[index], row->cells.items[index]);
    VEC_PUSH(reading->arena, &table->rows, cells);
    return true;
}

bool table_read(struct arena *arena, const char *path, struct table *table, struct error *error)
{
    const struct file *file = text_read(arena, path, error);
    return file && rows_each((struct row_source){file, 0, file->size, 1, ','}, take_row,
                             &(struct reading){arena, path, table, error}, error);
}

/* A null row is the heading. */
static void print_row(const struct table *table, const struct value *row)
{
    VEC_EACH(column, &table->columns) {
        const char *text = row ? cell(row, *column) : *column;
        if (strpbrk(text, ",\"\n#"))
            csv_fwrite(stdout, text, strlen(text));
        else
            fputs(text, stdout);
        putchar(column + 1 < table->columns.items + table->columns.count ? ',' : '\n');
    }
}

void table_print(const struct table *table)
{
    print_row(table, NULL);
    VEC_EACH(row, &table->rows)
        print_row(table, *row);
}

const char *cell(const struct value *row, const char *column)
{
    return value_get_text(row, column, "");
}

double cell_number(const struct value *row, const char *column)
{
    return value_get_number(row, column, strtod(cell(row, column), NULL));
}

bool cell_is(const struct value *row, const char *column, const char *text)
{
    return strcmp(cell(row, column), text) == 0;
}

const char *cell_token(const struct value *row, const char *column, const char *prefix)
{
    for (const char *token = cell(row, column); *token; token += strcspn(token, "+"), token += *token == '+')
        if (strncmp(token, prefix, strlen(prefix)) == 0)
            return token + strlen(prefix);
    return NULL;
}

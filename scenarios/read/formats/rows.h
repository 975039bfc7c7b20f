/* Splits delimited text into rows of cells, for table.c. */
#pragma once

#include "base/os/file.h"

struct row {
    int32_t line;   /* where it starts */
    text_vec cells; /* trimmed, and without the empty ones at the end; gone after the call */
};

/* A stretch of decoded text. */
struct row_source {
    const struct file *file;
    size_t start, end;
    int32_t line; /* of `start` */
    char delimiter;
};

/* Calls `on_row` for each row that is not empty or a comment, until it returns false. */
bool rows_each(struct row_source source, bool (*on_row)(void *context, const struct row *row), void *context,
               struct error *error);

/* Such as "#N/A": a damaged cell, and no comment. */
bool is_spreadsheet_error(const char *cell);

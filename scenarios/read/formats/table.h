/* CSV as people and spreadsheets save it: commas, tabs or semicolons; decimal commas; title, comment and empty rows;
 * headings in any order and letter case, perhaps with a unit, as in "start (ms)" or "size_bytes". */
#pragma once

#include "scenarios/read/section.h"

/* Called for each row. `row` maps the columns' names to their cells as text (an empty cell is absent), has the file and
 * line for errors, and is gone after the call. */
typedef bool table_row_function(struct reader *reader, const struct value *row, void *context);

/* The section's keys are the columns: the heading row must have those that are `required`, and others are passed over
 * with a warning. Cells of numbers and quantities are put in the form that scalar.h reads, so `on_row` typically calls
 * read_row_cells(reader, row, columns, &item). Text read from a row is copied, and stays. A table with no rows is an
 * error. `file` is as read: it is decoded here. */
bool read_table(struct reader *reader, const struct file *file, const struct section *columns,
                table_row_function *on_row, void *context);

/* The one way to take a text file, however it was saved. */
#pragma once

#include "base/file.h"

/* The same file as UTF-8 with no byte-order mark, no zero bytes and LF line ends. Takes UTF-8, UTF-16 and UTF-32 (with
 * or without a mark) and Windows-1252. A binary file is refused, by its kind if that is known. Null on error. */
const struct file *text_decode(struct arena *arena, const struct file *file, struct error *error);

/* file_read, then text_decode. For files that no scenario names; otherwise use reader_file. */
const struct file *text_read(struct arena *arena, const char *path, struct error *error);

/* A copy without the spaces around it, no-break spaces included. */
char *text_trim(struct arena *arena, const char *text, size_t length);

/* Text as UTF-8, by iconv. */
#pragma once

#include "base/format.h"

/* Appends as much of the bytes as is valid in that encoding, and returns how many bytes that was. */
size_t utf8_append(struct text *out, const char *encoding, const char *bytes, size_t size);

/* The text, with U+FFFD for each stray byte, as a file's name may have. */
const char *utf8_repair(struct arena *arena, const char *text);

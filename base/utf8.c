#include "base/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

size_t utf8_append(struct text *out, const char *encoding, const char *bytes, size_t size)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    ASSERT((intptr_t)converter != -1);
    size_t left = size;
    for (bool more = true; more;) {
        char chunk[1 << 14], *end = chunk;
        size_t room = sizeof chunk;
        more = iconv(converter, (char **)&bytes, &left, &end, &room) == (size_t)-1 && errno == E2BIG;
        text_append(out, chunk, (size_t)(end - chunk));
    }
    iconv_close(converter);
    return size - left;
}

const char *utf8_repair(struct arena *arena, const char *text)
{
    size_t size = 0;
    while (text[size] && (unsigned char)text[size] < 0x80)
        size++;
    if (!text[size])
        return text;
    struct text repaired = {.arena = arena};
    for (size = strlen(text); size;) {
        size_t taken = utf8_append(&repaired, "UTF-8", text, size);
        if (taken < size)
            text_printf(&repaired, "\ufffd");
        text += MIN(taken + 1, size);
        size -= MIN(taken + 1, size);
    }
    return repaired.data;
}

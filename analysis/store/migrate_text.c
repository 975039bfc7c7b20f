/* podsim 0.1 stored a scenario's files as they were, and guessed at them each time that it read them. This does the
 * same guessing once, so that such a run can be run again. */
#include "analysis/store/migrate_text.h"

#include "base/utf8.h"

#include <string.h>

/* UTF-16 and UTF-32, with or without a byte-order mark, by the zero bytes of an ASCII character; else UTF-8. */
static const char *encoding_of(const struct file *file)
{
    for (const char *at = file->data; at + 4 <= file->data + file->size; at += 4) {
        if (at[0] && !at[1] && at[2] && !at[3])
            return "UTF-16LE";
        if (!at[0] && at[1] && !at[2] && at[3])
            return "UTF-16BE";
        if (!at[1] && !at[2] && !at[0] != !at[3])
            return at[0] ? "UTF-32LE" : "UTF-32BE";
    }
    return "UTF-8";
}

static void replace_all(struct text *text, const char *written, char plain)
{
    size_t kept = 0, length = strlen(written);
    for (size_t at = 0; at < text->length; kept++) {
        bool found = strncmp(text->data + at, written, length) == 0;
        text->data[kept] = (char)(found ? plain : text->data[at]);
        at += found ? length : 1;
    }
    text->data[text->length = kept] = '\0';
}

void migrate_text(struct arena *arena, struct file *file)
{
    const char *encoding = encoding_of(file);
    struct text text = {.arena = arena};
    for (size_t at = 0; (at += utf8_append(&text, encoding, file->data + at, file->size - at)) < file->size; at++)
        utf8_append(&text, "WINDOWS-1252", file->data + at, 1);
    if (text.length && text.data[text.length - 1] == '\x1a') /* the end of a DOS file */
        text.data[--text.length] = '\0';
    for (char *fence = text.data; (fence = strstr(fence, "```")); fence += 3)
        if (fence == text.data || strchr("\n\r\xbf", fence[-1]))
            memset(fence, ' ', strcspn(fence, "\r\n"));
    if (path_has_suffix(file->name, ".yaml") || path_has_suffix(file->name, ".yml") ||
        path_has_suffix(file->name, ".json")) {
        static const char *const pasted[] = {"\u00a0", "\u2018", "\u2019", "\u201c", "\u201d"};
        for (size_t i = 0; i < COUNT_OF(pasted); i++)
            replace_all(&text, pasted[i], " ''\"\""[i]);
    }
    file->data = text.data;
    file->size = text.length;
}

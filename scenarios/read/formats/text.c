#include "scenarios/read/formats/text.h"

#include "base/utf8.h"
#include "scenarios/read/reader.h"

#include <iconv.h>
#include <string.h>

struct signature {
    const char *bytes;
    size_t length;
    const char *meaning;
};

static const char *match_signature(const struct file *file, const struct signature *signatures)
{
    for (; signatures->bytes; signatures++)
        if (file->size >= signatures->length && memcmp(file->data, signatures->bytes, signatures->length) == 0)
            break;
    return signatures->meaning;
}

static const char *binary_kind(const struct file *file)
{
    static const struct signature kinds[] = {
        {"PK\3\4", 4, "a spreadsheet or a zip archive; save it as CSV or text"},
        {"\xd0\xcf\x11\xe0", 4, "an Office document; save it as CSV or text"},
        {"\x1f\x8b", 2, "compressed with gzip; unpack it first"},
        {"SQLite format 3", 16, "a database"},
        {"%PDF-", 5, "a PDF document"},
        {"{\\rtf", 5, "rich text; save it as plain text"},
        {0},
    };
    return match_signature(file, kinds);
}

/* By its byte-order mark, or else by where the zero bytes of ASCII characters fall. Null for 8-bit text. */
static const char *wide_encoding(const struct file *file)
{
    static const struct signature marks[] = {{"\xff\xfe\0\0", 4, "UTF-32LE"},
                                             {"\0\0\xfe\xff", 4, "UTF-32BE"},
                                             {"\xff\xfe", 2, "UTF-16LE"},
                                             {"\xfe\xff", 2, "UTF-16BE"},
                                             {0}};
    const char *marked = match_signature(file, marks);
    if (marked)
        return marked;
    size_t quads = MIN(file->size, 4096) / 4, zeroes[4] = {0};
    for (size_t i = 0; i < 4 * quads; i++)
        zeroes[i % 4] += !file->data[i];
    unsigned pattern = 0;
    for (unsigned i = 0; i < 4; i++)
        pattern |= (unsigned)(2 * zeroes[i] > quads) << i;
    return pattern == 0xa   ? "UTF-16LE"
           : pattern == 0x5 ? "UTF-16BE"
           : pattern == 0xe ? "UTF-32LE"
           : pattern == 0x7 ? "UTF-32BE"
                            : NULL;
}

/* Null if the bytes are not in that encoding. */
static char *convert(struct arena *arena, const struct file *file, const char *encoding, size_t *size)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return NULL;
    size_t left = file->size, room = 3 * file->size;
    char *in = (char *)file->data, *text = arena_alloc(arena, room + 1, 1), *out = text;
    bool converted = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    iconv_close(converter);
    *size = (size_t)(out - text);
    return converted ? text : NULL;
}

/* A file may be UTF-8 but for lines that another editor added, so each stray byte is taken by itself. */
static char *from_eight_bits(struct arena *arena, const struct file *file, size_t *size)
{
    struct text text = {.arena = arena};
    const char *characters[128] = {0};
    size_t copied = 0;
    for (size_t at = 0, length; at < file->size; at += MAX(length, 1)) {
        if ((length = utf8_length(file->data + at)))
            continue;
        const char **character = &characters[(unsigned char)file->data[at] - 128];
        if (!*character)
            *character = convert(arena, &(struct file){.data = file->data + at, .size = 1}, "WINDOWS-1252", size);
        if (!*character)
            *character = "\ufffd";
        text_append(&text, file->data + copied, at - copied);
        text_append(&text, *character, strlen(*character));
        copied = at + 1;
    }
    text_append(&text, file->data + copied, file->size - copied);
    *size = text.length;
    return text.data;
}

/* Drops byte-order marks, of which joined files have several, and makes every line end LF. Returns the new size. */
static size_t tidy(char *text, size_t size)
{
    size_t kept = 0;
    size -= size && text[size - 1] == '\x1a'; /* the end of a DOS file */
    for (size_t at = 0; at < size; at++) {
        if (text[at] == '\xef' && strncmp(text + at, "\ufeff", 3) == 0) {
            at += 2;
        } else if (text[at] == '\r') {
            size_t returns = strspn(text + at, "\r");
            if (text[at + returns] != '\n') {
                memset(text + kept, '\n', returns);
                kept += returns;
            }
            at += returns - 1;
        } else {
            text[kept++] = text[at];
        }
    }
    text[kept] = '\0';
    return kept;
}

/* Text copied from a Markdown page may keep the fences round it. They become spaces, so lines keep their numbers. */
static void blank_fences(char *text, size_t size)
{
    char *first = text + strspn(text, " \n"), *end = text + size;
    if (strncmp(first, "```", 3) != 0)
        return;
    size_t length = strcspn(first, "\n");
    while (end[-1] == ' ' || end[-1] == '\n')
        end--;
    if (end - first < (ptrdiff_t)length + 4 || strncmp(end - 4, "\n```", 4) != 0)
        return;
    memset(first, ' ', length);
    memset(end - 3, ' ', 3);
}

const struct file *text_decode(struct arena *arena, const struct file *file, struct error *error)
{
    const char *kind = binary_kind(file), *encoding = wide_encoding(file);
    if (kind) {
        error_set(error, STATUS_BAD_INPUT, "%s: this is not text, but %s", file->path, kind);
        return NULL;
    }
    size_t size = 0;
    char *text = NULL;
    if (encoding)
        text = convert(arena, file, encoding, &size);
    else if (!memchr(file->data, 0, file->size))
        text = from_eight_bits(arena, file, &size);
    if (!text && encoding) {
        error_set(error, STATUS_BAD_INPUT, "%s: this starts as %s text, but is cut short or damaged", file->path,
                  encoding);
        return NULL;
    }
    if (!text || memchr(text, 0, size)) {
        error_set(error, STATUS_BAD_INPUT, "%s: this is not text: it holds zero bytes", file->path);
        return NULL;
    }
    struct file *decoded = arena_copy(arena, file, 1, sizeof *file);
    decoded->data = text;
    decoded->size = tidy(text, size);
    blank_fences(text, decoded->size);
    return decoded;
}

const struct file *text_read(struct arena *arena, const char *path, struct error *error)
{
    const struct file *file = file_read(arena, path, NAMED_FILE_BYTES_MAX, error);
    return file ? text_decode(arena, file, error) : NULL;
}

static size_t space_length(const char *text, size_t length, bool at_end)
{
    static const char *const spaces[] = {" ", "\t", "\n", "\u00a0", "\u202f", "\u200b", "\u3000"};
    if (!length || (unsigned char)(text[at_end ? length - 1 : 0] - '!') <= '~' - '!')
        return 0;
    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        size_t size = strlen(spaces[i]);
        if (size <= length && memcmp(at_end ? text + length - size : text, spaces[i], size) == 0)
            return size;
    }
    return 0;
}

char *text_trim(struct arena *arena, const char *text, size_t length)
{
    for (size_t size; (size = space_length(text, length, false)); length -= size)
        text += size;
    for (size_t size; (size = space_length(text, length, true));)
        length -= size;
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

#include "scenarios/import/json_stream.h"

#include "scenarios/import/kineto/json_mend.h"

#include <stdlib.h>
#include <string.h>
#include <yajl/yajl_parse.h>

/* yajl scans an unfinished token again with each chunk, so long tokens need long chunks and a limit. */
enum { CHUNK_BYTES = 1 << 20, TOKEN_CHUNKS_MAX = 64 };

struct parser {
    struct arena *document_arena, *arena; /* the second is an item's own while one is being read */
    const struct json_stream *stream;
    struct plain *root, *item;
    struct plain *open[PLAIN_DEPTH_MAX];
    int32_t depth, streamed_depth; /* the latter is 0 outside the streamed list */
    int32_t silent_chunks;
};

static struct plain *begin(struct parser *parser, enum plain_kind kind)
{
    bool is_item = parser->streamed_depth && parser->depth == parser->streamed_depth;
    if (is_item)
        parser->arena = arena_create(parser->document_arena);
    struct plain *plain = NEW(parser->arena, struct plain);
    plain->kind = kind;
    if (is_item)
        parser->item = plain;
    else if (parser->depth)
        VEC_PUSH(parser->arena, &parser->open[parser->depth - 1]->items, plain);
    else
        parser->root = plain;
    parser->silent_chunks = 0;
    return plain;
}

static int end(struct parser *parser)
{
    if (parser->depth < parser->streamed_depth) {
        parser->streamed_depth = 0;
    } else if (parser->streamed_depth && parser->depth == parser->streamed_depth) {
        parser->stream->on_item(parser->stream->context, parser->item);
        arena_destroy(parser->arena);
        parser->arena = parser->document_arena;
    }
    return true;
}

static int on_null(void *context)
{
    begin(context, PLAIN_NULL);
    return end(context);
}

static int on_boolean(void *context, int truth)
{
    begin(context, PLAIN_NUMBER)->number = truth;
    return end(context);
}

static int on_number(void *context, const char *digits, size_t length)
{
    char text[64] = {0};
    memcpy(text, digits, MIN(length, sizeof text - 1));
    bool is_small_integer = length < 19 && !strpbrk(text, ".eE");
    begin(context, PLAIN_NUMBER)->number =
        is_small_integer ? (long double)strtoll(text, NULL, 10) : strtold(text, NULL);
    return end(context);
}

static int on_text(void *context, const unsigned char *bytes, size_t length)
{
    struct parser *parser = context;
    struct plain *plain = begin(parser, PLAIN_TEXT);
    plain->text = memcpy(arena_alloc(parser->arena, length + 1, 1), bytes, length);
    return end(parser);
}

static int open_container(struct parser *parser, enum plain_kind kind)
{
    if (parser->depth == PLAIN_DEPTH_MAX)
        return false;
    struct plain *container = begin(parser, kind);
    parser->open[parser->depth++] = container;
    return true;
}

static int on_map(void *context)
{
    return open_container(context, PLAIN_MAP);
}

static int on_list(void *context)
{
    struct parser *parser = context;
    bool streamed = parser->stream && parser->depth == 0;
    if (parser->stream && parser->depth == 1 && parser->root->kind == PLAIN_MAP)
        streamed = strcmp(parser->root->items.items[parser->root->items.count - 1]->text, parser->stream->key) == 0;
    if (!open_container(parser, PLAIN_LIST))
        return false;
    if (streamed)
        parser->streamed_depth = parser->depth;
    return true;
}

static int on_close(void *context)
{
    ((struct parser *)context)->depth--;
    return end(context);
}

static int64_t count_lines(const unsigned char *bytes, size_t count)
{
    int64_t lines = 0;
    for (size_t i = 0; i < count; i++)
        lines += bytes[i] == '\n';
    return lines;
}

static bool fail_parse(yajl_handle handle, yajl_status status, const char *path, int64_t line, struct error *error)
{
    if (status == yajl_status_client_canceled)
        return FAIL(error, "%s:%lld: the JSON nests more than %d deep, the limit", path, (long long)line,
                    PLAIN_DEPTH_MAX);
    unsigned char *message = yajl_get_error(handle, 0, NULL, 0);
    error_set(error, STATUS_BAD_INPUT, "%s:%lld: the JSON is damaged or cut short: %.*s", path, (long long)line,
              (int)strcspn((char *)message, "\n"), message);
    yajl_free_error(handle, message);
    return false;
}

static bool feed(struct parser *parser, yajl_handle handle, struct input *input, unsigned char *chunk, size_t size,
                 struct error *error)
{
    int64_t line = 1;
    struct json_mender mender = {0};
    for (size_t filled = size, kept = 0, chunks = 0; filled == size; chunks++) {
        if (!input_read(input, chunk + kept, size - kept, &filled, error))
            return false;
        filled += kept;
        size_t count = parser->stream ? json_mend(&mender, chunk, filled, filled < size) : filled;
        if (chunks == 0 && count >= 3 && memcmp(chunk, "\xef\xbb\xbf", 3) == 0)
            memset(chunk, ' ', 3);
        if (parser->silent_chunks++ > TOKEN_CHUNKS_MAX)
            return FAIL(error, "%s:%lld: one value is longer than %d MiB, the limit", input->path, (long long)line,
                        TOKEN_CHUNKS_MAX);
        yajl_status status = yajl_parse(handle, chunk, count);
        line += count_lines(chunk, status == yajl_status_ok ? count : MIN(count, yajl_get_bytes_consumed(handle)));
        if (status != yajl_status_ok)
            return fail_parse(handle, status, input->path, line, error);
        kept = filled - count;
        memmove(chunk, chunk + count, kept);
    }
    yajl_status status = yajl_complete_parse(handle);
    return status == yajl_status_ok || fail_parse(handle, status, input->path, line, error);
}

const struct plain *json_stream_read(struct arena *arena, struct input *input, const struct json_stream *stream,
                                     struct error *error)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_text,
                                             .yajl_start_map = on_map,
                                             .yajl_map_key = on_text,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_list,
                                             .yajl_end_array = on_close};
    struct parser parser = {.document_arena = arena, .arena = arena, .stream = stream};
    yajl_handle handle = yajl_alloc(&callbacks, NULL, &parser);
    /* Profilers copy names into their JSON byte for byte. */
    yajl_config(handle, yajl_dont_validate_strings, 1);
    size_t size = input->file ? CHUNK_BYTES : input->size + 1;
    unsigned char *chunk = arena_resize(arena, NULL, size, 1);
    bool ok = feed(&parser, handle, input, chunk, size, error);
    arena_free(chunk);
    yajl_free(handle);
    return ok ? parser.root : NULL;
}

#include "scenarios/calibrate/nccl_line.h"

#include "base/format.h"
#include "base/names.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { WORDS_MAX = 64 };

struct words {
    const char *items[WORDS_MAX];
    int32_t count;
};

/* Empty past the end. */
static const char *word(const struct words *words, int32_t index)
{
    return index >= 0 && index < words->count ? words->items[index] : "";
}

/* Bracketed tags, as in "[1,0]<stdout>:", and colours are blanked first, since they may touch a number. */
static struct words split(char *text)
{
    for (char *at = text; (at = strpbrk(at, "[\033"));) {
        size_t length = strcspn(at, *at == '[' ? "]" : "m");
        memset(at, ' ', at[length] ? length + 1 : 1);
    }
    for (char *at = text; (at = strstr(at, "\xc2\xa0"));)
        memset(at, ' ', 2);
    struct words words = {0};
    char *rest;
    for (char *at = strtok_r(text, " \t|:,;\"", &rest); at && words.count < WORDS_MAX;
         at = strtok_r(NULL, " \t|:,;\"", &rest))
        words.items[words.count++] = at;
    return words;
}

static bool number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    return end != text && !*end && isfinite(*out) && fabs(*out) < 1e15;
}

static int32_t type_bytes(const char *name)
{
    static const char *const names[] = {"int8",  "uint8",  "f8e4m3", "f8e5m2", "fp8e4m3", "fp8e5m2", "half", "bfloat16",
                                        "int32", "uint32", "float",  "int64",  "uint64",  "double",  NULL};
    static const int32_t bytes[] = {1, 1, 1, 1, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8};
    int32_t index = isalpha((unsigned char)*name) ? name_find(name, names) : -1;
    return index < 0 ? 0 : bytes[index];
}

/* A time and its two bandwidths, if they agree with the size to the digits printed. */
static bool read_timing(const struct words *words, int32_t at, struct result_row *row)
{
    double time_us;
    if (!number(word(words, at), &time_us) || !number(word(words, at + 1), &row->algorithm_rate) ||
        !number(word(words, at + 2), &row->bus_rate) || time_us <= 0)
        return false;
    row->time_s = time_us * 1e-6;
    return fabs((double)row->bytes / time_us * 1e-3 - row->algorithm_rate) <= 0.011 + 0.02 * row->algorithm_rate;
}

/* size count type [redop] [root] time algbw busbw errors, and the last four again in place. */
static enum line_kind read_result(const struct words *words, int32_t type_at, struct result_row *row)
{
    double bytes, count, figure;
    if (!number(word(words, type_at - 2), &bytes) || !number(word(words, type_at - 1), &count) || bytes < 1 ||
        count < 1)
        return LINE_OTHER;
    *row = (struct result_row){.bytes = (int64_t)bytes,
                               .shares = llround(bytes / count / type_bytes(word(words, type_at))),
                               .uneven = fmod(bytes, count) != 0};
    int32_t at = type_at + 1;
    if (isalpha((unsigned char)*word(words, at)))
        row->reduces = strcasecmp(word(words, at++), "none") != 0;
    if (!read_timing(words, at, row)) {
        if (!number(word(words, at), &figure) || !read_timing(words, ++at, row))
            return LINE_BROKEN_RESULT;
        row->has_root = figure >= 0;
    }
    struct result_row in_place = *row;
    row->checked = number(word(words, at + 3), &figure);
    row->in_place_s = read_timing(words, at + 4, &in_place) ? in_place.time_s : 0;
    row->in_place_checked = row->in_place_s > 0 ? number(word(words, at + 7), &figure) : row->checked;
    return LINE_RESULT;
}

/* size | time | algbw | success. The bandwidth is in GB/s or, in some versions, GiB/s. */
static enum line_kind read_hccl_result(const struct words *words, int32_t check_at, struct result_row *row)
{
    double bytes, time_us, rate;
    if (!number(word(words, check_at - 3), &bytes) || !number(word(words, check_at - 2), &time_us) ||
        !number(word(words, check_at - 1), &rate) || bytes < 1)
        return LINE_OTHER;
    *row = (struct result_row){.bytes = (int64_t)bytes, .is_hccl = true, .time_s = time_us * 1e-6};
    bool agrees = time_us > 0 && fabs(bytes / time_us * 1e-3 - rate) <= 0.001 + 0.1 * rate;
    return agrees && strcasecmp(word(words, check_at), "failed") != 0 ? LINE_RESULT : LINE_BROKEN_RESULT;
}

/* Rank 3 [Group 0] Pid 1003 on node01 device 3 NVIDIA H100 80GB HBM3 */
static bool read_device(struct arena *arena, const struct words *words, int32_t at, struct device_row *device)
{
    double rank;
    if (!number(word(words, at + 1), &rank) || rank < 0 || rank >= INT32_MAX)
        return false;
    while (at < words->count &&
           (strcasecmp(word(words, at), "on") != 0 || strcasecmp(word(words, at + 2), "device") != 0))
        at++;
    struct text model = {.arena = arena};
    for (int32_t i = at + 4; i < words->count; i++)
        text_printf(&model, "%s%s", model.length ? " " : "", word(words, i));
    *device = (struct device_row){(int32_t)rank, arena_text(arena, word(words, at + 1)), model.data};
    return at < words->count;
}

static const char *find_program(struct arena *arena, const char *text)
{
    /* hccl_test's programs end in "_test", as does the folder that holds them. */
    const char *end = strstr(text, "_perf");
    for (const char *at = text; !end && strstr(text, "mpirun") && (at = strstr(at, "_test")); at++)
        end = at[5] == ' ' && (at - text < 4 || strncmp(at - 4, "hccl", 4) != 0) ? at : NULL;
    const char *start = end;
    while (end && start > text && (isalpha((unsigned char)start[-1]) || start[-1] == '_'))
        start--;
    return start == end ? NULL : arena_printf(arena, "%.*s", (int)(end - start), start);
}

struct nccl_line nccl_line_parse(struct arena *arena, const char *text, size_t length)
{
    char copy[2048];
    length = MIN(length, sizeof copy - 1);
    memcpy(copy, text, length);
    copy[length] = 0;
    struct nccl_line line = {.program = find_program(arena, copy)};
    struct words words = split(copy);
    bool launches = false;
    for (int32_t at = 0; at < words.count && line.kind == LINE_OTHER; at++) {
        double ranks;
        launches |= strstr(word(&words, at), "mpirun") != NULL;
        if (!strcasecmp(word(&words, at), "nThread") || !strcmp(word(&words, at), "minbytes"))
            line.kind = LINE_START;
        else if (launches && !line.launched_ranks &&
                 (!strcmp(word(&words, at), "-n") || !strcmp(word(&words, at), "-np")) &&
                 number(word(&words, at + 1), &ranks))
            line.launched_ranks = (int32_t)fmin(fmax(ranks, 0), INT32_MAX);
        else if (at >= 3 && name_find(word(&words, at), (const char *const[]){"success", "failed", "NULL", NULL}) >= 0)
            line.kind = read_hccl_result(&words, at, &line.result);
        else if (!strcasecmp(word(&words, at), "Rank") && read_device(arena, &words, at, &line.device))
            line.kind = LINE_DEVICE;
        else if (at >= 2 && type_bytes(word(&words, at)))
            line.kind = read_result(&words, at, &line.result);
    }
    return line;
}

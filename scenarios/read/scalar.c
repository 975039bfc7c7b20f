#include "scenarios/read/scalar.h"

#include "base/json.h"
#include "sim/time.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_scalar(const struct value *at)
{
    return at->kind == VALUE_BOOL || at->kind == VALUE_NUMBER || at->kind == VALUE_TEXT;
}

static const char *spelling(struct reader *reader, const struct value *scalar)
{
    if (scalar->text)
        return scalar->text;
    if (scalar->kind == VALUE_BOOL)
        return scalar->number != 0 ? "true" : "false";
    return arena_text(reader->arena, format_exact(scalar->number).text);
}

void reader_expected(struct reader *reader, const struct value *at, const char *expected)
{
    if (is_scalar(at))
        reader_error(reader, at, "expected %s, but found '%.80s'", expected, spelling(reader, at));
    else
        reader_error(reader, at, "expected %s, but found %s", expected,
                     at->kind == VALUE_LIST  ? "a list"
                     : at->kind == VALUE_MAP ? "a map"
                                             : "nothing");
}

bool expect_map(struct reader *reader, const struct value *at)
{
    return !at || at->kind == VALUE_MAP || FAIL_EXPECTED(reader, at, "a map of keys and values");
}

bool expect_list(struct reader *reader, const struct value *at)
{
    return !at || at->kind == VALUE_LIST || FAIL_EXPECTED(reader, at, "a list");
}

bool read_bool(struct reader *reader, const struct value *at, bool *out)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    if (!at)
        return true;
    int32_t index = is_scalar(at) && at->number >= 0 ? name_find(spelling(reader, at), words) : -1;
    if (index < 0)
        return FAIL_EXPECTED(reader, at, "true or false");
    *out = index % 2;
    return true;
}

bool read_text(struct reader *reader, const struct value *at, const char **out)
{
    if (at && !is_scalar(at))
        return FAIL_EXPECTED(reader, at, "text");
    if (at)
        *out = arena_text(reader->arena, spelling(reader, at));
    return true;
}

bool read_choice(struct reader *reader, const struct value *at, const char *const *names, int32_t *out)
{
    if (!at)
        return true;
    if (!is_scalar(at))
        return FAIL_EXPECTED(reader, at,
                             arena_printf(reader->arena, "a name (%s)", name_advice(reader->arena, "", names)));
    const char *written = spelling(reader, at);
    int32_t index = name_find(written, names);
    if (index < 0)
        return FAIL_AT(reader, at, "unknown value '%.80s'; %s", written, name_advice(reader->arena, written, names));
    *out = index;
    return true;
}

bool read_kind(struct reader *reader, const struct value *at, const struct kind *const *kinds, void *out)
{
    if (!at)
        return true;
    int32_t unused;
    const struct kind *kind = is_scalar(at) ? kind_find(kinds, spelling(reader, at)) : NULL;
    if (!kind)
        return read_choice(reader, at, kind_names(reader->arena, kinds), &unused);
    memcpy(out, &kind, sizeof(const struct kind *));
    return true;
}

static bool read_styled(struct reader *reader, const struct value *at, enum quantity quantity,
                        const struct number_style *style, double *out)
{
    if (!at)
        return true;
    if (at->kind != VALUE_NUMBER && at->kind != VALUE_TEXT)
        return FAIL_EXPECTED(reader, at, quantity_description(quantity));
    if (!at->text) { /* not as someone wrote it, but already in the base unit */
        *out = at->number;
        return isfinite(*out) || FAIL_AT(reader, at, "is not a finite number");
    }
    if (quantity_parse(at->text, quantity, style, out, reader->error))
        return true;
    reader_locate_error(reader, at);
    return false;
}

bool read_quantity(struct reader *reader, const struct value *at, enum quantity quantity, double *out)
{
    return read_styled(reader, at, quantity, NULL, out);
}

bool read_integer(struct reader *reader, const struct value *at, int64_t min, int64_t max, int64_t *out)
{
    double number = 0;
    if (!at)
        return true;
    if (!read_styled(reader, at, QUANTITY_NUMBER, &(struct number_style){.whole = true}, &number))
        return false;
    if (number != floor(number))
        return FAIL_EXPECTED(reader, at, "a whole number");
    bool fits = fabs(number) < 0x1p63;
    int64_t integer = fits ? (int64_t)number : 0;
    if (number >= 0x1p53 && at->text && !at->text[strspn(at->text, "0123456789")]) {
        errno = 0;
        integer = strtoll(at->text, NULL, 10);
        fits = errno == 0;
    }
    if (fits ? integer < min : number < 0)
        return FAIL_AT(reader, at, "must be at least %" PRId64 ", but is %.80s", min, spelling(reader, at));
    if (!fits || integer > max)
        return FAIL_AT(reader, at, "must be at most %" PRId64 ", but is %.80s", max, spelling(reader, at));
    *out = integer;
    return true;
}

bool read_int32(struct reader *reader, const struct value *at, int32_t min, int32_t max, int32_t *out)
{
    int64_t integer = 0;
    if (!read_integer(reader, at, min, max, &integer))
        return false;
    if (at)
        *out = (int32_t)integer;
    return true;
}

static bool read_amount(struct reader *reader, const struct value *at, enum quantity quantity, double *out)
{
    return read_quantity(reader, at, quantity, out) &&
           (*out >= 0 || FAIL_AT(reader, at, "must not be negative, but is %.80s", spelling(reader, at)));
}

bool read_bytes(struct reader *reader, const struct value *at, int64_t *out)
{
    double bytes = 0;
    if (!at)
        return true;
    if (!read_amount(reader, at, QUANTITY_BYTES, &bytes))
        return false;
    if (bytes > 0x1p50)
        return FAIL_AT(reader, at, "must be at most 1 PiB, but is %.80s", spelling(reader, at));
    *out = llround(bytes);
    return true;
}

bool read_time_ps(struct reader *reader, const struct value *at, int64_t *out)
{
    double seconds = 0;
    if (!at)
        return true;
    if (!read_amount(reader, at, QUANTITY_TIME, &seconds))
        return false;
    if (time_from_s(seconds) == TIME_NEVER)
        return FAIL_AT(reader, at, "must be at most 106 days, which is all that one run spans, but is %.80s",
                       spelling(reader, at));
    /* In two parts, so that whole seconds stay whole however many they are. */
    double whole = floor(seconds);
    *out = (int64_t)whole * PS_PER_S + time_from_s(seconds - whole);
    return true;
}

struct rank_set {
    int32_t limit;
    bool bounded;
    int32_vec ranks;
    VEC(uint8_t) seen; /* a bit for each rank */
};

static bool add_ranks(struct reader *reader, const struct value *at, struct rank_set *set, long first, long last)
{
    if (last < first)
        return FAIL_AT(reader, at, "the range %ld-%ld runs backwards", first, last);
    if (last >= set->limit)
        return FAIL_AT(reader, at, "%ld is out of range: valid are 0 to %d", last, set->limit - 1);
    reader->ranks_listed += last - first + 1;
    if (reader->ranks_listed > RANKS_LISTED_MAX)
        return FAIL_AT(reader, at,
                       "the scenario's sets of ranks together hold more than the limit of %s; leave `ranks` "
                       "out where it is a whole group",
                       format_count(RANKS_LISTED_MAX).text);
    while (!set->seen.items || set->seen.count <= last / 8)
        VEC_PUSH(reader->arena, &set->seen, 0);
    for (long rank = first; rank <= last; rank++) {
        uint8_t bit = (uint8_t)(1 << rank % 8);
        if (set->seen.items[rank / 8] & bit)
            return FAIL_AT(reader, at, "%ld is listed twice", rank);
        set->seen.items[rank / 8] |= bit;
        VEC_PUSH(reader->arena, &set->ranks, (int32_t)rank);
    }
    return true;
}

static bool take_rank(const char **text, long *rank)
{
    *text += strspn(*text, " ");
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *rank = strtol(*text, &end, 10);
    *text = end + strspn(end, " ");
    return true;
}

static size_t dash_length(const char *text)
{
    return *text == '-' ? 1 : strncmp(text, "..", 2) == 0 ? 2 : strncmp(text, "\u2013", 3) == 0 ? 3 : 0;
}

static bool add_item(struct reader *reader, const struct value *at, struct rank_set *set)
{
    static const char expected[] = "ranks, such as 3, [0, 2] or 0-3,8";
    if (at->kind == VALUE_NUMBER) {
        int32_t rank = 0;
        return read_int32(reader, at, 0, INT32_MAX, &rank) && add_ranks(reader, at, set, rank, rank);
    }
    if (at->kind != VALUE_TEXT)
        return FAIL_EXPECTED(reader, at, expected);
    if (set->bounded && name_matches(at->text, "all"))
        return add_ranks(reader, at, set, 0, set->limit - 1);
    for (const char *text = at->text;; text += *text == ',' || *text == ';') {
        long first, last;
        if (!take_rank(&text, &first))
            return FAIL_EXPECTED(reader, at, expected);
        size_t dash = dash_length(text);
        text += dash;
        last = first;
        if (dash && !take_rank(&text, &last))
            return FAIL_EXPECTED(reader, at, expected);
        if (!add_ranks(reader, at, set, first, last))
            return false;
        if (!*text)
            return true;
    }
}

bool read_ranks(struct reader *reader, const struct value *at, int32_t count, int32_vec *out)
{
    struct rank_set set = {.limit = count ? count : RANKS_MAX, .bounded = count > 0};
    if (!at)
        return true;
    if (at->kind != VALUE_LIST && !add_item(reader, at, &set))
        return false;
    VEC_EACH(item, &at->children)
        if (!add_item(reader, *item, &set))
            return false;
    if (!set.ranks.count)
        return FAIL_AT(reader, at, "the list is empty");
    arena_free(set.seen.items);
    *out = set.ranks;
    return true;
}

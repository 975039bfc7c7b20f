#include "scenarios/read/formats/quantity.h"

#include "scenarios/read/formats/units.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A quantity in its parts. The mantissa is digits, and the marks between them: '.', ',' and ' '. */
struct spelling {
    bool negative;
    char mantissa[SPELLING_MAX], exponent[SPELLING_MAX], unit[SPELLING_MAX];
};

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

/* The ASCII character whose full-width form, as Chinese and Japanese keyboards type it, starts `text`; or 0. */
static char full_width_letter(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] != 0xef || (bytes[1] != 0xbc && bytes[1] != 0xbd) || (bytes[2] & 0xc0) != 0x80)
        return 0;
    int letter = ' ' + (bytes[1] - 0xbc) * 64 + (bytes[2] & 0x3f);
    return (char)(letter <= '~' ? letter : 0);
}

bool ascii_spelling(const char *text, char out[SPELLING_MAX])
{
    static const struct {
        const char *written;
        char plain;
    } alikes[] = {{"\u00a0", ' '}, {"\u2009", ' '}, {"\u202f", ' '}, {"\u3000", ' '}, {"\t", ' '},
                  {"\u00b5", 'u'}, {"\u03bc", 'u'}, {"\u039c", 'u'}, {"\u2212", '-'}, {"\u2019", '\''}};
    size_t length = 0;
    for (; *text >= ' ' && *text <= '~' && length < SPELLING_MAX - 1; length++)
        out[length] = *text++;
    for (; *text && length < SPELLING_MAX - 1; length++) {
        size_t taken = 1;
        out[length] = *text;
        for (size_t i = 0; i < COUNT_OF(alikes); i++)
            if (strncmp(text, alikes[i].written, strlen(alikes[i].written)) == 0) {
                out[length] = alikes[i].plain;
                taken = strlen(alikes[i].written);
            }
        if (full_width_letter(text)) {
            out[length] = full_width_letter(text);
            taken = 3;
        }
        text += taken;
    }
    out[length] = '\0';
    return !*text;
}

static void copy_unit(const char *text, char *unit)
{
    for (; *text; text++)
        if (*text != ' ' && *text != '_')
            *unit++ = *text;
    *unit = '\0';
}

static bool split(const char *written, struct spelling *spelling)
{
    char plain[SPELLING_MAX];
    if (!ascii_spelling(written, plain))
        return false;
    const char *text = plain + strspn(plain, " ");
    spelling->negative = *text == '-';
    text += *text == '-' || *text == '+';
    bool dollars = *text == '$';
    text += dollars;
    char *digit = spelling->mantissa;
    for (; is_digit(*text) || (*text && strchr(".,_' ", *text) && is_digit(text[1])); text++)
        if (*text != '_')
            *digit++ = (char)(*text == '\'' ? ' ' : *text);
    *digit = *spelling->exponent = '\0';
    text += *text == '.' && !strchr(spelling->mantissa, '.');
    size_t signed_length = (*text == 'e' || *text == 'E') ? 1 + (size_t)(text[1] == '-' || text[1] == '+') : 0;
    if (signed_length && is_digit(text[signed_length])) {
        size_t length = signed_length + strspn(text + signed_length, "0123456789");
        memcpy(spelling->exponent, text, length);
        spelling->exponent[length] = '\0';
        text += length;
    }
    spelling->unit[0] = '$';
    copy_unit(text, spelling->unit + dollars);
    return digit > spelling->mantissa;
}

/* Whether the mantissa is well formed with this decimal mark, and any other mark as a separator of thousands. */
static bool reads_with(const char *mantissa, char decimal_mark)
{
    size_t lead = strspn(mantissa, "0123456789");
    const char *rest = mantissa + lead;
    char separator = *rest;
    if (separator && separator != decimal_mark) {
        if (lead < 1 || lead > 3 || *mantissa == '0')
            return false;
        while (*rest == separator && strspn(rest + 1, "0123456789") == 3)
            rest += 4;
    }
    if (*rest == decimal_mark)
        rest += 1 + strspn(rest + 1, "0123456789");
    return !*rest;
}

/* Of a count, "8,192" can only be thousands, but "8,000" could be 8 with three decimals. */
static bool is_thousands(const struct spelling *spelling)
{
    const char *comma = strchr(spelling->mantissa, ',');
    return comma && !*spelling->exponent && !*spelling->unit && strcmp(comma, ",000") != 0;
}

void number_style_learn(struct number_style *style, const char *text, bool whole)
{
    struct spelling spelling;
    if (!strpbrk(text, ".,") || !split(text, &spelling))
        return;
    bool point = reads_with(spelling.mantissa, '.'), comma = reads_with(spelling.mantissa, ',');
    comma = comma && !(whole && point && is_thousands(&spelling));
    style->decimal_point |= point && !comma;
    style->decimal_comma |= comma && !point;
    style->grouped |= point != comma && strchr(spelling.mantissa, point ? ',' : '.');
}

static double read_with(const struct spelling *spelling, char decimal_mark)
{
    char plain[2 * SPELLING_MAX + 1], *end = plain;
    *end++ = spelling->negative ? '-' : '+';
    for (const char *letter = spelling->mantissa; *letter; letter++)
        if (is_digit(*letter) || *letter == decimal_mark)
            *end++ = (char)(is_digit(*letter) ? *letter : '.');
    memcpy(end, spelling->exponent, strlen(spelling->exponent) + 1);
    return strtod(plain, NULL);
}

/* `whole` if a fraction could not be meant. */
static bool read_number(const struct spelling *spelling, const struct number_style *style, bool whole, double *number,
                        struct error *error)
{
    bool point = reads_with(spelling->mantissa, '.'), comma = reads_with(spelling->mantissa, ',');
    if (!point && !comma)
        return FAIL(error, "is not a number");
    *number = read_with(spelling, point ? '.' : ',');
    if (!point || !comma || !strpbrk(spelling->mantissa, ".,"))
        return true;
    /* Such as "1,500" or "1.500". */
    bool has_comma = strchr(spelling->mantissa, ',');
    bool shown = style->decimal_comma || style->decimal_point;
    if (style->whole && is_thousands(spelling))
        return true;
    bool is_decimal = has_comma ? style->decimal_comma : style->decimal_point;
    bool is_other = has_comma ? style->decimal_point : style->decimal_comma;
    if (shown ? is_other && (is_decimal || !(style->grouped || whole)) : has_comma != style->likely_comma)
        return FAIL(error, "is ambiguous: the %s could be a decimal mark or separate thousands; write %.15g or %.15g",
                    has_comma ? "comma" : "point", *number, read_with(spelling, ','));
    if (shown ? style->decimal_comma : has_comma)
        *number = read_with(spelling, ',');
    return true;
}

static bool parse(const char *text, enum quantity quantity, const struct number_style *style, double *out,
                  struct error *error)
{
    struct spelling spelling;
    double number;
    if (!split(text, &spelling))
        return FAIL(error, "is not %s", quantity_description(quantity));
    if (quantity == QUANTITY_TIME && *spelling.unit &&
        (strchr(text, ':') || fnmatch("[-/]*[-/][0-9]*", spelling.unit, 0) == 0))
        return FAIL(error, "is a date or a time of day; give the time since the start, such as 10 h");
    char bare_unit[SPELLING_MAX];
    if (!*spelling.unit && style->bare_unit && ascii_spelling(style->bare_unit, bare_unit))
        copy_unit(bare_unit, spelling.unit);
    struct scale scale = {1, 1};
    if (*spelling.unit && !unit_scale(spelling.unit, quantity, &scale, error))
        return false;
    if (!read_number(&spelling, style, style->whole || (quantity == QUANTITY_BYTES && scale.times == 1), &number,
                     error))
        return false;
    if (!*spelling.unit && number != 0 && (quantity == QUANTITY_FLOW || quantity == QUANTITY_VOLUME))
        return FAIL(error, "needs a unit: this takes %s", quantity_description(quantity));
    number = number * scale.times / scale.over;
    if (!isfinite(number))
        return FAIL(error, "is too large");
    if (quantity == QUANTITY_BYTES && scale.times == 1 && number != floor(number))
        return FAIL(error, "is not a whole number of bytes; is a unit missing?");
    *out = quantity == QUANTITY_BYTES ? round(number) : number;
    return true;
}

bool quantity_parse(const char *text, enum quantity quantity, const struct number_style *style, double *out,
                    struct error *error)
{
    if (parse(text, quantity, style ? style : &(struct number_style){0}, out, error))
        return true;
    error_prefix(error, "'%.80s' ", text);
    return false;
}

#include "scenarios/read/formats/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum match { UNKNOWN, KNOWN, BITS_OR_BYTES, NO_BASE_UNIT, MILLI_OR_OTHER };

/* Letter case is ignored. */
static const struct {
    enum quantity quantity;
    const char *spellings;
    struct scale scale;
} plain_units[] = {
    {QUANTITY_FRACTION, "%", {1, 100}},
    {QUANTITY_TIME, "ps picosecond picoseconds", {1, 1e12}},
    {QUANTITY_TIME, "ns nsec nanosecond nanoseconds", {1, 1e9}},
    {QUANTITY_TIME, "us usec usecs microsecond microseconds", {1, 1e6}},
    {QUANTITY_TIME, "ms msec msecs millisecond milliseconds", {1, 1e3}},
    {QUANTITY_TIME, "s sec secs second seconds", {1, 1}},
    {QUANTITY_TIME, "min mins minute minutes", {60, 1}},
    {QUANTITY_TIME, "h hr hrs hour hours", {3600, 1}},
    {QUANTITY_TIME, "d day days", {86400, 1}},
    {QUANTITY_TIME, "week weeks", {604800, 1}},
    {QUANTITY_TIME, "y yr year years", {31557600, 1}},
    {QUANTITY_POWER, "w watt watts", {1, 1}},
    {QUANTITY_POWER, "kw", {1e3, 1}},
    {QUANTITY_POWER, "gw", {1e9, 1}},
    {QUANTITY_TEMPERATURE, "c °c ºc ℃ degc celsius", {1, 1}},
    {QUANTITY_FLOW, "ml/s", {1, 1e3}},
    {QUANTITY_FLOW, "ml/min", {1, 6e4}},
    {QUANTITY_FLOW, "ml/h", {1, 3.6e6}},
    {QUANTITY_FLOW, "l/s", {1, 1}},
    {QUANTITY_FLOW, "l/min lpm", {1, 60}},
    {QUANTITY_FLOW, "l/h", {1, 3600}},
    {QUANTITY_FLOW, "m3/h m³/h", {1e3, 3600}},
    {QUANTITY_FLOW, "gpm", {3.785411784, 60}},
    {QUANTITY_VOLUME, "ml", {1, 1e3}},
    {QUANTITY_VOLUME, "l litre litres liter liters", {1, 1}},
    {QUANTITY_VOLUME, "m3 m³", {1e3, 1}},
    {QUANTITY_PRESSURE, "pa", {1, 1}},
    {QUANTITY_PRESSURE, "kpa", {1e3, 1}},
    {QUANTITY_PRESSURE, "mpa", {1e6, 1}},
    {QUANTITY_PRESSURE, "bar", {1e5, 1}},
    {QUANTITY_PRESSURE, "psi", {6894.757293168, 1}},
    {QUANTITY_FREQUENCY, "hz", {1, 1}},
    {QUANTITY_FREQUENCY, "khz", {1e3, 1}},
    {QUANTITY_FREQUENCY, "mhz", {1e6, 1}},
    {QUANTITY_FREQUENCY, "ghz", {1e9, 1}},
    {QUANTITY_MONEY, "usd $", {1, 1}},
};

static bool is_one_of(const char *unit, size_t length, const char *spellings)
{
    while (*spellings) {
        size_t spelling_length = strcspn(spellings, " ");
        if (spelling_length == length && strncasecmp(unit, spellings, length) == 0)
            return true;
        spellings += spelling_length + (spellings[spelling_length] == ' ');
    }
    return false;
}

/* 1 for "k", 2 for "M", and so on; 0 for none. */
static int prefix_power(char letter)
{
    static const char prefixes[] = "kmgtpe";
    const char *found = letter ? strchr(prefixes, tolower((unsigned char)letter)) : NULL;
    return found ? (int)(found - prefixes) + 1 : 0;
}

/* "GiB", "Gb", "Mbit", "bytes". Where a writer has not minded letter case, "b" might be either. */
static enum match match_data(const char *unit, size_t length, bool b_is_bits, struct scale *scale)
{
    int power = length ? prefix_power(unit[0]) : 0;
    bool binary = power && length > 1 && tolower((unsigned char)unit[1]) == 'i';
    size_t prefix_length = (size_t)(power > 0) + binary;
    const char *base = unit + prefix_length;
    length -= prefix_length;
    *scale = (struct scale){pow(binary ? 1024 : 1000, power), 1};
    if (!length)
        return power ? NO_BASE_UNIT : UNKNOWN;
    if (is_one_of(base, length, "byte bytes") || (length == 1 && *base == 'B'))
        return KNOWN;
    if (!is_one_of(base, length, "b bit bits"))
        return UNKNOWN;
    if (length == 1 && !b_is_bits && power && islower((unsigned char)unit[0]))
        return binary ? KNOWN : BITS_OR_BYTES; /* nobody writes "gib" for gibibits */
    scale->over = 8;
    return KNOWN;
}

static enum match match_bandwidth(const char *unit, struct scale *scale)
{
    static const char *const endings[] = {"/s", "/sec", "/second", "pers", "persecond", "ps"};
    size_t length = strlen(unit);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (length <= ending || strcasecmp(unit + length - ending, endings[i]) != 0)
            continue;
        bool is_ps = strcmp(endings[i], "ps") == 0;
        if (is_ps && length >= 3 && strcmp(unit + length - 3, "BPS") == 0)
            return BITS_OR_BYTES;
        return match_data(unit, length - ending, is_ps, scale);
    }
    return UNKNOWN;
}

static enum match match_unit(const char *unit, enum quantity quantity, struct scale *scale)
{
    for (size_t i = 0; i < COUNT_OF(plain_units); i++)
        if (plain_units[i].quantity == quantity && is_one_of(unit, strlen(unit), plain_units[i].spellings)) {
            *scale = plain_units[i].scale;
            return KNOWN;
        }
    if (quantity == QUANTITY_BYTES)
        return match_data(unit, strlen(unit), false, scale);
    if (quantity == QUANTITY_BANDWIDTH)
        return match_bandwidth(unit, scale);
    if (quantity == QUANTITY_FLOPS) {
        int power = prefix_power(unit[0]);
        const char *base = unit + (power > 0);
        *scale = (struct scale){pow(1000, power), 1};
        return is_one_of(base, strlen(base), "flop/s flops flops/s flop/sec floppers") ? KNOWN : UNKNOWN;
    }
    if (quantity == QUANTITY_POWER && strcasecmp(unit, "mw") == 0) {
        *scale = unit[0] == 'M' ? (struct scale){1e6, 1} : (struct scale){1, 1e3};
        return unit[1] == 'W' ? KNOWN : MILLI_OR_OTHER;
    }
    return quantity == QUANTITY_TIME && strcasecmp(unit, "m") == 0 ? MILLI_OR_OTHER : UNKNOWN;
}

static const struct {
    const char *noun, *description, *units;
} quantities[QUANTITY_COUNT] = {
    [QUANTITY_NUMBER] = {"a number", "a number", NULL},
    [QUANTITY_FRACTION] = {"a fraction", "a fraction, such as 0.8 or 80%", NULL},
    [QUANTITY_BYTES] = {"a size", "a size, such as 64 MiB", "B, kB, MB, GB, TB, KiB, MiB, GiB, TiB"},
    [QUANTITY_TIME] = {"a time", "a time, such as 1.5 us or 10 min", "ps, ns, us, ms, s, min, h, d, y"},
    [QUANTITY_BANDWIDTH] = {"a bandwidth", "a bandwidth, such as 50 GB/s or 400 Gb/s",
                            "MB/s, GB/s, TB/s, GiB/s, Mb/s, Gb/s, Tb/s"},
    [QUANTITY_FLOPS] = {"a FLOP rate", "a FLOP rate, such as 989 TFLOP/s", "GFLOP/s, TFLOP/s, PFLOP/s"},
    [QUANTITY_POWER] = {"a power", "a power, such as 700 W", "W, kW, MW"},
    [QUANTITY_TEMPERATURE] = {"a temperature", "a temperature, such as 45 C", "C"},
    [QUANTITY_FLOW] = {"a flow", "a flow, such as 1.5 L/min", "mL/min, L/min, L/s, L/h, m3/h, gpm"},
    [QUANTITY_VOLUME] = {"a volume", "a volume, such as 20 L", "mL, L, m3"},
    [QUANTITY_PRESSURE] = {"a pressure", "a pressure, such as 150 kPa", "Pa, kPa, MPa, bar, psi"},
    [QUANTITY_FREQUENCY] = {"a frequency", "a frequency, such as 1.98 GHz", "Hz, kHz, MHz, GHz"},
    [QUANTITY_MONEY] = {"a price", "a price, such as 1200 USD", "USD"},
};

const char *quantity_description(enum quantity quantity)
{
    return quantities[quantity].description;
}

static bool refuse_unknown(const char *unit, enum quantity quantity, struct error *error)
{
    const char *expected = quantities[quantity].description;
    struct scale scale;
    for (enum quantity other = 0; other < QUANTITY_COUNT; other++)
        if (match_unit(unit, other, &scale) == KNOWN)
            return FAIL(error, "is %s, but this takes %s", quantities[other].noun, expected);
    if (!quantities[quantity].units)
        return FAIL(error, "is not %s", expected);
    return FAIL(error, "has the unknown unit '%s'; %s takes %s", unit, quantities[quantity].noun,
                quantities[quantity].units);
}

bool unit_scale(const char *unit, enum quantity quantity, struct scale *scale, struct error *error)
{
    const char *rate = quantity == QUANTITY_BANDWIDTH ? "/s" : "";
    int prefix = toupper((unsigned char)unit[0]);
    switch (match_unit(unit, quantity, scale)) {
    case KNOWN:
        return true;
    case BITS_OR_BYTES:
        prefix = prefix_power(unit[0]) ? prefix : 'G';
        return FAIL(error, "is ambiguous: write %cB%s for bytes or %cb%s for bits", prefix, rate, prefix, rate);
    case NO_BASE_UNIT:
        return FAIL(error, "is ambiguous: write %ciB%s for powers of 1024 or %cB%s for powers of 1000", prefix, rate,
                    prefix, rate);
    case MILLI_OR_OTHER:
        return FAIL(error, "is ambiguous: write %s", quantity == QUANTITY_TIME ? "min or ms" : "MW or mW");
    default:
        return refuse_unknown(unit, quantity, error);
    }
}

/* Settings declared as tables of keys. Reading, error messages and the JSON Schema all follow from the tables.
 *
 *     static const struct key tier_keys[] = {
 *         {"kind", KEY_KIND, FIELD(struct tier, kind), "The shape.", .required = true, .kinds = topologies},
 *         {"size", KEY_INTEGER, FIELD(struct tier, size), "Units joined.", .min = 1},
 *         {"latency", KEY_TIME, FIELD(struct tier, latency_ps), "Of one link."},
 *         {0},
 *     };
 *     const struct section tier_section = {.keys = tier_keys, .size = sizeof(struct tier)};
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each is given in the unit named here, which is also that of a bare number unless it says otherwise. */
enum quantity {
    QUANTITY_NUMBER,      /* no unit */
    QUANTITY_FRACTION,    /* no unit, or "80%" for 0.8 */
    QUANTITY_BYTES,       /* bytes */
    QUANTITY_TIME,        /* seconds */
    QUANTITY_BANDWIDTH,   /* bytes per second */
    QUANTITY_FLOPS,       /* FLOP per second */
    QUANTITY_POWER,       /* watts */
    QUANTITY_TEMPERATURE, /* degrees Celsius */
    QUANTITY_FLOW,        /* litres per second; a bare number other than 0 is refused */
    QUANTITY_VOLUME,      /* litres; a bare number other than 0 is refused */
    QUANTITY_PRESSURE,    /* pascals */
    QUANTITY_FREQUENCY,   /* hertz */
    QUANTITY_MONEY,       /* US dollars */
    QUANTITY_COUNT,
};

/* The field of a number or quantity may be a double, int32_t, int64_t or uint64_t. */
enum key_type {
    KEY_NUMBER = QUANTITY_NUMBER,
    KEY_FRACTION = QUANTITY_FRACTION, /* at most 1 unless `max` says otherwise */
    KEY_BYTES = QUANTITY_BYTES,
    KEY_TIME = QUANTITY_TIME, /* seconds in a double, picoseconds in an int64_t */
    KEY_BANDWIDTH = QUANTITY_BANDWIDTH,
    KEY_FLOPS = QUANTITY_FLOPS,
    KEY_POWER = QUANTITY_POWER,
    KEY_TEMPERATURE = QUANTITY_TEMPERATURE,
    KEY_FLOW = QUANTITY_FLOW,
    KEY_VOLUME = QUANTITY_VOLUME,
    KEY_PRESSURE = QUANTITY_PRESSURE,
    KEY_FREQUENCY = QUANTITY_FREQUENCY,
    KEY_MONEY = QUANTITY_MONEY,
    KEY_INTEGER = QUANTITY_COUNT,
    KEY_BOOL,     /* bool */
    KEY_TEXT,     /* const char * */
    KEY_CHOICE,   /* an enum or int32_t: the index in `choices` */
    KEY_KIND,     /* a pointer to the descriptor that it names, of those in `kinds`; or an int32_t, its index */
    KEY_INTEGERS, /* int32_vec, from a list; `min` and `max` bound each */
    KEY_RANKS,    /* int32_vec, by read_ranks with no bound; or use KEY_VALUE with FORM_RANKS and call that yourself */
    KEY_FILE,     /* const struct file * */
    KEY_SECTION,  /* the struct that `section` fills, in place; with `presets`, through reader_resolve */
    KEY_SECTIONS, /* a VEC of such structs, from a list; each starts as the section's `defaults` */
    KEY_VALUE,    /* const struct value *, for the caller to read; `forms` says what it may be */
};

/* What a KEY_VALUE may be; 0 is anything. A map, or a map in a list, is described by `section`, and text by `choices`
 * or `presets`, where those are given. Only the form is checked here. */
enum form {
    FORM_BOOL = 1,
    FORM_NUMBER = 2,
    FORM_TEXT = 4,
    FORM_LIST = 8,
    FORM_MAP = 16,
    FORM_NAMED = 32, /* a map from names of the user's choice, each to a `section` if that is given */
    FORM_RANKS = FORM_NUMBER | FORM_TEXT | FORM_LIST,
};

enum storage { STORAGE_NONE, STORAGE_OTHER, STORAGE_DOUBLE, STORAGE_INT32, STORAGE_INT64, STORAGE_UINT64 };

/* Where a key's value goes. With NO_FIELD the key is allowed and checked, and the caller uses value_get. */
// clang-format off
#define FIELD(type, member)                                                                                            \
    .offset = offsetof(type, member),                                                                                  \
    .storage = _Generic(((type *)0)->member, double: STORAGE_DOUBLE, int32_t: STORAGE_INT32, uint32_t: STORAGE_INT32,  \
                        int64_t: STORAGE_INT64, uint64_t: STORAGE_UINT64, default: STORAGE_OTHER)
// clang-format on
#define NO_FIELD .storage = STORAGE_NONE

struct arena;
struct reader;
struct section;
struct value;

/* The first member of every descriptor: a topology's, a schedule's, a fault's. Their tables end with a null. */
struct kind {
    const char *name;
    const char *help; /* one sentence */
    /* Keys that are allowed beside the one that names this kind, and that fill the same struct. May be null. */
    const struct section *section;
};

struct key {
    const char *name;
    enum key_type type;
    enum storage storage;
    const char *help; /* one sentence, with the default if there is one */
    size_t offset;
    /* In base units (seconds, not picoseconds). The default `min` of 0 refuses negative values; a `max` of 0 is none.
     */
    double min, max;
    unsigned forms;
    bool required;
    bool positive;              /* 0 is refused too */
    bool any_name;              /* a table's KEY_TEXT may start with `#` */
    bool or_never;              /* a KEY_TIME may be "none" or "never": TIME_NEVER, or INFINITY in a double */
    const char *const *choices; /* ended by a null */
    const struct kind *const *kinds;
    const struct section *section;
    const char *presets; /* a folder of scenarios/presets */
    /* The selector's values, separated by spaces, with which the key is allowed (and, if `required`, needed). Null for
     * all. Several keys may share a name if they differ in this. */
    const char *only;
};

struct section {
    const struct key *keys;         /* ended by {0}; may be null */
    const struct section *include;  /* more keys, whose struct is this one or its first member; may be null */
    const struct kind *const *with; /* the keys of all these kinds are allowed too; may be null */
    const char *selector;           /* the name of the KEY_CHOICE or KEY_KIND that `only` refers to; may be null */
    size_t size;                    /* of the struct; needed by KEY_SECTIONS */
    const void *defaults;           /* for KEY_SECTIONS; null is zeroes */
    /* Null if the values that were read suit each other. Otherwise why not, with `*key` set if one key is at fault. May
     * be null. */
    const char *(*refuse)(struct arena *arena, const void *settings, const char **key);
    /* For a reader's own work after that, and after its kinds' checks. May be null. */
    bool (*finish)(struct reader *reader, const struct value *node, void *out);
};

/* Ended by a null. */
const char *const *kind_names(struct arena *arena, const struct kind *const *kinds);
/* The kind whose name matches (see name_matches), or null. */
const struct kind *kind_find(const struct kind *const *kinds, const char *written);

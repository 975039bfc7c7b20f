/* Links that wait their turn, roughly by rising rate: a bucket queue on a logarithmic scale, last in first out within
 * a bucket. Both operations take constant time. */
#pragma once

#include "base/arena.h"

#include <string.h>

enum { OCTAVES = 64, BUCKET_BITS = 6, BUCKETS_PER_OCTAVE = 1 << BUCKET_BITS };

struct worklist {
    uint64_t octaves;          /* a bit for each one that is not empty */
    uint64_t buckets[OCTAVES]; /* likewise, within each */
    /* Links, plus one: */
    int32_t first[OCTAVES * BUCKETS_PER_OCTAVE];
    int32_t *next; /* by link */
};

/* The list must be zeroed. */
static inline void worklist_init(struct worklist *list, struct arena *arena, int32_t link_count)
{
    list->next = NEW_ARRAY(arena, int32_t, link_count);
}

static inline bool worklist_is_empty(const struct worklist *list)
{
    return !list->octaves;
}

/* The exponent and the leading digits of a rate below 2^63. */
static inline uint32_t worklist_bucket_of(uint64_t rate)
{
    enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };
    double real = (double)(int64_t)(rate | 1);
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return (uint32_t)(bits >> (MANTISSA_BITS - BUCKET_BITS)) - (EXPONENT_BIAS << BUCKET_BITS);
}

static inline uint32_t worklist_first_bucket(const struct worklist *list)
{
    int octave = __builtin_ctzll(list->octaves);
    return (uint32_t)(octave * BUCKETS_PER_OCTAVE + __builtin_ctzll(list->buckets[octave]));
}

/* Whether a link of this rate would have to wait for a lower one. */
static inline bool worklist_has_lower(const struct worklist *list, uint64_t rate)
{
    return list->octaves && worklist_first_bucket(list) < worklist_bucket_of(rate);
}

/* The link must not be in the list. */
static inline void worklist_push(struct worklist *list, int32_t link, uint64_t rate)
{
    uint32_t bucket = worklist_bucket_of(rate), octave = bucket / BUCKETS_PER_OCTAVE;
    uint64_t bit = (uint64_t)1 << bucket % BUCKETS_PER_OCTAVE;
    list->next[link] = list->first[bucket];
    list->first[bucket] = link + 1;
    list->buckets[octave] |= bit;
    list->octaves |= (uint64_t)1 << octave;
}

/* The list must not be empty. */
static inline int32_t worklist_pop(struct worklist *list)
{
    uint32_t bucket = worklist_first_bucket(list), octave = bucket / BUCKETS_PER_OCTAVE;
    int32_t link = list->first[bucket] - 1, next = list->first[bucket] = list->next[link];
    list->buckets[octave] &= list->buckets[octave] - !next;
    list->octaves &= list->octaves - !list->buckets[octave];
    return link;
}

/* The points of a sweep, best first: the tree that `sweep --json` prints, and its text. */
#pragma once

#include "analysis/store/run.h"
#include "base/format.h"

/* Runs rank by this first, and then by their time. */
enum standing { STANDING_GOOD, STANDING_TOO_LARGE, STANDING_FAILED, STANDING_INVALID };
enum standing ranking_standing(const struct stored_run *run);

struct sweep_point {
    int32_t index; /* in the whole sweep */
    int64_t run_id;
    bool resumed; /* the database had it already */
};

typedef VEC(struct sweep_point) point_vec;

struct ranking_order {
    const char *field; /* of a point or of its summary, as a dotted path; null for the time that suits the workload */
    bool highest;
};

/* Reads the points' runs from the database. Jobs that completed and fit in memory come first, in that order, with ties
 * in the order of the points. Null on error. */
struct value *ranking_build(struct arena *arena, const char *database, const point_vec *points,
                            struct ranking_order order, struct error *error);

/* `paths` are the keys that were varied. At most `top` points are shown. */
void ranking_text(const struct value *ranking, const text_vec *paths, int32_t top, struct text *out);

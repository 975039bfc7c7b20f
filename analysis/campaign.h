/* What a stored campaign lost its time to, and how it compares with others on the same failures. */
#pragma once

#include "analysis/store/store.h"
#include "base/format.h"
#include "base/value.h"

/* The run's goodput less the other's, replica by replica: {mean, low, high, same_failures}, with Student's 95%
 * interval. Null unless both are campaigns of one length, with as many replicas. */
struct value *campaign_difference(struct store *store, struct arena *arena, int64_t run_id, int64_t other_id);

/* Adds `campaign`, as docs/analysis.md describes it, if the run is one. */
void campaign_analyze(struct store *store, int64_t run_id, struct value *analysis);

/* These are for people. `campaign` may be null. */
void campaign_text(const struct value *campaign, struct text *out);
struct phrase campaign_difference_text(const struct value *difference);

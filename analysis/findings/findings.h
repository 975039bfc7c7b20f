/* What made a stored run slow, or stopped it: the answer of `podsim analyze`. docs/analysis.md explains every field. */
#pragma once

#include "analysis/store/store.h"
#include "base/format.h"
#include "base/value.h"

/* A map, in the store's arena:
 *   run_id, name, outcome, time_s
 *   findings       worst first: {kind, where, explanation, advice, cost_s, ...}
 *   critical_path  {causes: [{cause, group, time_s, share}], ranks: [{rank, time_s}]}; absent if there are no
 * operations faults         {kind, target, start_s, end_s, reach}, for each fault in `events` notes          what could
 * not be examined A `run_id` of 0 is the last run. Null, with the store failed, on error. */
struct value *findings_analyze(struct store *store, int64_t run_id);

/* That map, for people. */
void findings_text(const struct value *analysis, struct text *out);

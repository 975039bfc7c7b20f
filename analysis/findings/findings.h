/* What made a stored run slow, or stopped it: the answer of `podsim analyze`. docs/analysis.md explains every field. */
#pragma once

#include "analysis/store/store.h"
#include "base/format.h"
#include "base/value.h"
#include "models/trial/repair.h"

/* In the store's arena. A `run_id` of 0 is the last run. Costs come from `tester`, which may be null, where it can give
 * them, and are otherwise estimated. Null, with the store failed, on error. */
struct value *findings_analyze(struct store *store, int64_t run_id, const struct repair_tester *tester);

/* That map, for people. `address` names the run in a command. */
void findings_text(const struct value *analysis, const char *address, struct text *out);
void what_if_text(const struct value *list, const char *address, struct text *out);

/* The analyses that rerun a stored run's scenario. Deadlines are by rerun_clock_s. Null fails the store. */
#pragma once

#include "cli/command.h"
#include "scenarios/what_if/rerun.h"

enum { RERUNS_SECONDS = 10 }; /* by default */

/* Reads --time-limit. */
bool reruns_time_limit(struct invocation *call, double *limit_s);

/* What `podsim analyze --json` prints, in the store's arena. */
struct value *reruns_analyze(struct store *store, int64_t run_id, bool advise, double deadline_s);

/* What `podsim compare --json` prints, in the second store's arena. */
struct value *reruns_compare(struct store *const stores[2], const int64_t run_ids[2], double deadline_s);

/* Two stored runs side by side: the answer of `podsim compare`, but for the `causes`, which take reruns. */
#pragma once

#include "analysis/store/run.h"
#include "base/format.h"

/* Whether both did their work, so that their times can be compared. */
bool comparison_is_timed(const struct stored_run runs[2]);
/* Rather than of steps. */
bool comparison_is_of_whole_runs(const struct stored_run runs[2]);

/* In the second store's arena. Null if a store fails. */
struct value *comparison_build(struct store *const stores[2], const struct stored_run runs[2]);

void comparison_text(const struct value *comparison, struct text *out);

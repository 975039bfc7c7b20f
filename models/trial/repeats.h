/* What a campaign leaves for the database, besides its summary. */
#pragma once

#include "base/vec.h"

enum { REPEAT_ACCOUNTS = 8 };

/* One Monte Carlo repeat: a row of the view `replicas`. */
struct repeat_row {
    double goodput;
    int64_t interruptions, failures;
    double accounts_s[REPEAT_ACCOUNTS]; /* in the order of the view's columns */
};

/* What one cause of failures, or one part, cost. */
struct loss {
    const char *cause;
    const char *part; /* null for all of the cause's */
    int32_t node;     /* that has the part, or -1 */
    double failures, interruptions, lost_s;
};

typedef VEC(struct loss) loss_vec;

struct campaign_rows {
    VEC(struct repeat_row) repeats;
    loss_vec causes, parts; /* means over the repeats, the dearest first; only the worst parts */
};

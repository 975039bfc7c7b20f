/* What one execution of a wiring does, when it runs alone. */
#pragma once

#include "models/runtime/shortcuts/sandbox.h"

/* Times count from the first start. */
struct outcome {
    int32_t users;      /* its table, while it is there, and whoever else reads it later */
    bool ends_together; /* for all its endpoints */
    struct outcome_table *table;
    int64_t end_ps;
    struct tally tally;
    struct link_outcome *links; /* in the order of the wiring's */
    struct queue_use *queues;   /* likewise; null unless the network has them */
    wire_holdup_vec holdups;
    int64_t done_ps[]; /* by endpoint */
};

/* Puts lost time down to the causes of failures, and to the parts that failed. */
#pragma once

#include "base/map.h"
#include "models/recovery/incident.h"
#include "models/trial/repeats.h"

/* Start one with its arena and system. */
struct ledger {
    struct arena *arena;
    const struct system *system;
    struct map by_key;
    VEC(struct ledger_entry *) entries;
};

void ledger_count_failure(struct ledger *ledger, const struct incident *incident);

/* Shares them equally among the incidents. With none, they are the policy's own doing. */
void ledger_charge(struct ledger *ledger, const incident_refs *incidents, double interruptions, double lost_s);

void ledger_add(struct ledger *total, const struct ledger *one);

/* Means over so many repeats. `checkpoints_s` is the mean that those cost. */
void ledger_rank(const struct ledger *ledger, int32_t repeats, double checkpoints_s, struct campaign_rows *rows);

/* Where a job's ranks are, after spares have been swapped in and data-parallel replicas dropped. */
#pragma once

#include "models/recovery/home.h"
#include "models/recovery/incident.h"

struct seating {
    struct arena *arena;
    const struct home *home;
    int32_t *chip_of_rank; /* a rank that does not run has its home chip, which another may be using */
    int32_t *rank_of_chip; /* -1 where none runs */
    uint64_t *vacant;      /* a bit for each such chip */
    int32_vec moved;       /* the running ranks that are not at home */
    bool *is_dropped;      /* by replica */
    int32_vec dropped;
    incident_refs detours; /* the dead parts that routes avoid */
    bool *marks;           /* scratch, by rank; left clear */
};

struct seating *seating_create(struct arena *arena, const struct home *home);
void seating_copy(struct seating *seating, const struct seating *from);

static inline bool seating_runs(const struct seating *seating, int32_t rank)
{
    return seating->rank_of_chip[seating->chip_of_rank[rank]] == rank;
}

/* Whether a running rank is on the chip. A switch's node is allowed, and holds none. */
bool seating_holds(const struct seating *seating, int32_t chip);
bool seating_avoids(const struct seating *seating, const struct incident *incident);

/* The chip of each rank of the job as it now runs, which numbers its ranks without those of the dropped replicas. */
int32_vec seating_chips(struct arena *arena, const struct seating *seating);

/* Leaves the rank with no chip, until it is moved to one. */
void seating_lift(struct seating *seating, int32_t rank);
/* The chip must be vacant. */
void seating_move(struct seating *seating, int32_t rank, int32_t chip);

void seating_drop(struct seating *seating, int32_t replica);
/* Its ranks then have no chips, until they are moved to some. */
void seating_undrop(struct seating *seating, int32_t replica);

/* Below, `unfit` counts by chip what is wrong with it or its links. Only a chip with nothing wrong takes a rank. */

static inline bool seating_is_free(const struct seating *seating, int32_t chip, const int32_t *unfit)
{
    return !unfit[chip] && seating->rank_of_chip[chip] < 0;
}

/* The first chip of each free run of `size` chips, such as a node, ascending. Without `spares`, only those that the job
 * began with. */
int32_vec seating_free(struct arena *arena, const struct seating *seating, int32_t size, bool spares,
                       const int32_t *unfit);

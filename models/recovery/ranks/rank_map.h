/* Where a job's ranks are, after spares have been swapped in and data-parallel replicas dropped. */
#pragma once

#include "models/recovery/incident.h"
#include "models/recovery/ranks/home.h"

/* A chip that does the work of an absent rank's, as if it were in that chip's place. */
struct stand_in {
    int32_t rank, chip;
};

struct rank_map {
    struct arena *arena;
    const struct home *home;
    int32_t *chip_of_rank; /* a rank that does not run has its home chip, which another may be using */
    int32_t *rank_of_chip; /* -1 where none runs */
    uint64_t *vacant;      /* a bit for each such chip */
    int32_vec moved;       /* the running ranks that are not at home */
    bool *is_dropped;      /* by replica */
    int32_vec dropped;
    /* Ranks that a policy goes on without, though their replicas run. They keep their chips, whose faults it ignores.
     */
    uint8_t *absent_by; /* by rank: that policy, or 0 */
    int32_vec absent;
    VEC(struct stand_in) stand_ins;
    double slowdown;       /* how many times as long the work takes for that; see reconfig.h */
    bool has_holes;        /* some absent rank's chip has nothing in its place */
    incident_refs detours; /* the dead parts that routes avoid */
    bool *marks;           /* scratch, by rank; left clear */
};

struct rank_map *rank_map_create(struct arena *arena, const struct home *home);
void rank_map_copy(struct rank_map *rank_map, const struct rank_map *from);

static inline bool rank_map_runs(const struct rank_map *rank_map, int32_t rank)
{
    return rank_map->rank_of_chip[rank_map->chip_of_rank[rank]] == rank;
}

/* The rank, absent or not, whose place is that chip or switch; -1 for none, as for a stand-in. */
static inline int32_t rank_map_own_rank(const struct rank_map *rank_map, int32_t node)
{
    int32_t rank = node < rank_map->home->system->fabric->chip_count ? rank_map->rank_of_chip[node] : -1;
    return rank >= 0 && rank_map->chip_of_rank[rank] == node ? rank : -1;
}

/* Whether a running rank is on the chip. A switch's node is allowed, and holds none. */
bool rank_map_holds(const struct rank_map *rank_map, int32_t chip);
/* Whether it is that of an absent rank. */
bool rank_map_ignores(const struct rank_map *rank_map, int32_t chip);
bool rank_map_avoids(const struct rank_map *rank_map, const struct incident *incident);

/* The chip of each rank of the job as it now runs, which numbers its ranks without those of the dropped replicas. */
int32_vec rank_map_chips(struct arena *arena, const struct rank_map *rank_map);

/* Leaves the rank with no chip, until it is moved to one. */
void rank_map_lift(struct rank_map *rank_map, int32_t rank);
/* The chip must be vacant. */
void rank_map_move(struct rank_map *rank_map, int32_t rank, int32_t chip);

void rank_map_leave_out(struct rank_map *rank_map, int32_t rank, enum policy_id policy);
/* The chip must be vacant. */
void rank_map_stand_in(struct rank_map *rank_map, int32_t rank, int32_t chip);
/* Takes back all but the first `kept` absent ranks; with 0, the stand-ins go too. */
void rank_map_take_back(struct rank_map *rank_map, int32_t kept);

void rank_map_drop(struct rank_map *rank_map, int32_t replica);
/* Its ranks then have no chips, until they are moved to some. */
void rank_map_undrop(struct rank_map *rank_map, int32_t replica);

/* Below, `unfit` counts by chip what is wrong with it or its links. Only a chip with nothing wrong takes a rank. */

static inline bool rank_map_is_free(const struct rank_map *rank_map, int32_t chip, const int32_t *unfit)
{
    return !unfit[chip] && rank_map->rank_of_chip[chip] < 0;
}

/* The first chip of each free run of `size` chips, such as a node, ascending. Without `spares`, only those that the job
 * began with. */
int32_vec rank_map_free(struct arena *arena, const struct rank_map *rank_map, int32_t size, bool spares,
                        const int32_t *unfit);

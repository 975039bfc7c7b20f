/* What is wrong with one repeat's system at present, and whether a job could run on it. */
#pragma once

#include "base/map.h"
#include "models/recovery/speeds/speeds.h"

struct health {
    struct arena *arena;
    const struct system *system;
    incident_refs active; /* oldest first */
    int32_t *unfit;       /* by chip: the active incidents that touch it or its links */
    int32_t *deaths;      /* by chip: those that have it down */
    int32_t dead_chips;

    struct state state;    /* the last one looked up */
    struct map translated; /* incidents on stand-ins, as they are in those chips' places */
    int32_vec links;       /* scratch */
};

struct health *health_create(struct arena *arena, const struct system *system);
void health_add(struct health *health, const struct incident *incident);
void health_remove(struct health *health, const struct incident *incident);

/* When the next active incident ends. */
int64_t health_next_end_ns(const struct health *health);

/* Appends the chips of running ranks that the incident points to. A link points to the first of its ends that is a
 * chip. */
void incident_suspects(struct arena *arena, const struct incident *incident, const struct rank_map *rank_map,
                       int32_vec *chips);

/* Whether it is on the chip of a running rank. */
bool incident_hits(const struct incident *incident, const struct rank_map *rank_map);

/* Start one zeroed, and reuse it. */
struct job_verdict {
    bool silent; /* a rank's chip is dead or stalled; nothing more is then looked at */
    bool warned; /* a rank's chip has an alarm */
    bool runs;   /* if it does, at this pace: */
    int64_t time_ps;
    bool borrowed;            /* from a state that is like this one */
    incident_refs obstacles;  /* the dead links and chips that its messages would wait at */
    incident_refs slow_parts; /* the slow ones that it uses */
};

/* False if `health->state` must first be simulated. */
bool health_examine(struct health *health, const struct speeds *speeds, const struct rank_map *rank_map,
                    struct job_verdict *verdict);

/* Whether the hosts of some rank and of the rank that holds its in-memory checkpoint's copy are both down. */
bool health_loses_memory(const struct health *health, const struct rank_map *rank_map);

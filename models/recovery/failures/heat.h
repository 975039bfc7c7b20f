/* Follows one history's cooling and power faults through the thermal model, beside the job: chips heat as the job works
 * them, and the job meets the throttling, alarms and shutdowns that follow. */
#pragma once

#include "base/value.h"
#include "models/facility/log.h"
#include "models/facility/settings.h"
#include "models/recovery/ranks/rank_map.h"

/* The healthy system, which all histories share. */
struct climate {
    const struct home *home;
    const struct cooling *cooling; /* null follows power faults only */
    double load;                   /* of a chip in the healthy job */
    double *celsius, *clock;       /* by chip, at that load */
};

struct climate *climate_create(struct arena *arena, const struct cooling *cooling, const struct home *home,
                               uint64_t seed, double load);

/* From this time on, the chips have this load. */
struct load_change {
    int64_t time_ns;
    int32_t first_chip, end_chip;
    double load;
};

typedef VEC(struct load_change) load_log;

struct heat;

/* `history` is sorted, and must not move. Every change of load is appended to `log`, unless that is null. */
struct heat *heat_create(struct arena *arena, const struct climate *climate, uint64_t seed, const incident_vec *history,
                         load_log *log);

/* Nothing happens before this, unless the work changes. */
int64_t heat_next_ns(struct heat *heat);

/* Moves on to a time no later than that. Returns the incidents that begin then, in a list that lasts until the next
 * call. A throttling has no end until it is over, when its `end_ns` becomes the present. */
const incident_refs *heat_advance(struct heat *heat, int64_t now_ns);

struct job_work {
    const struct rank_map *rank_map;
    double pace; /* a share of how hard its ranks work in the healthy job */
};

/* All other chips rest. */
void heat_set_work(struct heat *heat, const struct job_work *jobs, int32_t count);

/* Starts a power cap at the next heat_advance, which must be at its start. It must not move. */
void heat_add_cap(struct heat *heat, const struct incident *cap);

/* Whether a fault is about to begin or has lately begun, so that even a short rest may change what it leads to. */
bool heat_is_transient(const struct heat *heat);

/* A time for which a chip was not at its healthy temperature. */
struct warm_spell {
    double start_s, end_s, rise_k;
};

typedef VEC(struct warm_spell) spell_vec;

/* Follows a history with no job: every chip is busy until it is drained. Returns how often chips went down. `spells` is
 * null, or has an empty list for each chip. */
int32_t heat_forecast(struct arena *arena, const struct climate *climate, uint64_t seed, const incident_vec *history,
                      double until_s, spell_vec *spells);

/* Where to record a history's heat. Either may be null. */
struct heat_record {
    struct facility_log *log; /* gets the temperatures and sensors' readings */
    struct value *summary;    /* gets `cooling` */
};

/* Follows a history again, under the loads that the job had, so that recording it changes no result. */
void heat_replay(struct arena *arena, const struct climate *climate, uint64_t seed, const incident_vec *history,
                 const load_log *loads, double until_s, const struct heat_record *record);

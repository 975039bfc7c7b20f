/* The parts of store_add_run. */
#pragma once

#include "analysis/store/batch.h"
#include "analysis/store/run.h"

/* Ranks, groups and timelines. */
void store_add_job(struct store *store, int64_t run_id, const struct job *job, const struct run_result *result);

/* Chips, switches, links and their use. `result` may be null. */
void store_add_system(struct store *store, int64_t run_id, const struct system *system,
                      const struct run_result *result);

/* The last window of the links' use ends with the run, and is joined to the one before it if that leaves it less than
 * half as long. */
static inline int64_t last_window(const struct run_result *result)
{
    return MAX((result->time_ps - result->meter->window_ps / 2) / result->meter->window_ps, 0);
}

void store_add_queues(struct store *store, int64_t run_id, const struct run_result *result);
void store_add_facility(struct store *store, int64_t run_id, const struct facility_log *log);

enum detail recording_detail(const struct recording *recording);
void store_add_messages(struct store *store, int64_t run_id, const struct fabric *fabric, struct recording *recording);

/* A column of `runs`. A null is an empty map, as is what cannot be read, which fails the store. */
struct value *store_json(struct store *store, struct arena *arena, sqlite3_stmt *row, int column, int64_t run_id);

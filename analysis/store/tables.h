/* The parts of store_add_run. */
#pragma once

#include "analysis/store/batch.h"
#include "analysis/store/run.h"

/* Ranks, groups and timelines. */
void store_add_job(struct store *store, int64_t run_id, const struct job *job, const struct run_result *result);

/* Chips, switches, links and their use. `result` may be null. */
void store_add_system(struct store *store, int64_t run_id, const struct system *system,
                      const struct run_result *result);

void store_add_facility(struct store *store, int64_t run_id, const struct facility_log *log);

enum detail recording_detail(const struct recording *recording);
void store_add_messages(struct store *store, int64_t run_id, const struct fabric *fabric, struct recording *recording);

/* A column of `runs`. A null is an empty map, as is what cannot be read, which fails the store. */
struct value *store_json(struct store *store, struct arena *arena, sqlite3_stmt *row, int column, int64_t run_id);

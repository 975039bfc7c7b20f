/* Adds a run to a database, loads one, or copies one between databases. */
#pragma once

#include "analysis/store/store.h"
#include "base/os/file.h"
#include "models/trial/trial.h"

enum detail { DETAIL_SUMMARY, DETAIL_OPS, DETAIL_MESSAGES };

/* Indexed by the enum, and ended by a null. */
extern const char *const detail_names[];

/* What a run is made from. */
struct run_inputs {
    const char *name;
    uint64_t seed;
    const struct value *scenario, *params;
    file_vec files;
};

/* Gathers what a detail needs while a trial runs. Messages wait in a nameless file beside the database, so that neither
 * memory nor the database's lock is held meanwhile. */
struct recording;

/* Sets the recording options and `on_message`, with `context`. A caller that needs `context` for its `on_progress` too
 * sets its own, and passes each message on to recording_add. Null on error. */
struct recording *recording_start(struct arena *arena, const char *path, enum detail detail,
                                  struct run_options *options, struct error *error);
void recording_add(void *context, const struct message_record *message);
/* False, with the error set, once a message could not be written. */
bool recording_check(const struct recording *recording, struct error *error);
/* Call before the arena is destroyed. Accepts null. */
void recording_end(struct recording *recording);

struct finished_run {
    struct run_inputs inputs;
    const struct trial
        *trial; /* only its outcome, time and summary are needed, so a point that could not run can be recorded */
    const struct system *system;
    struct recording *recording; /* null keeps the summary alone */
    int64_t run_id;              /* set when it is added */
};

/* For store_write, with a `struct finished_run` as its context. */
bool store_add_run(struct store *store, void *finished_run);

/* `runs.fingerprint`: equal for runs that this version of podsim makes from the same inputs. */
struct phrase run_fingerprint(const struct run_inputs *inputs);

struct stored_run {
    int64_t run_id;
    struct run_inputs inputs;
    const char *version; /* of the podsim that made it */
    enum detail detail;
    struct run_verdict verdict;
    struct run_figures figures;
    struct value *summary; /* to be shown */
};

/* `run_id`, or the last run's if that is 0. Fails the store if there is no such run. */
int64_t store_find_run(struct store *store, int64_t run_id);

/* All but its scenario and files. A `run_id` of 0 is the last run. */
bool store_load_result(struct store *store, struct arena *arena, int64_t run_id, struct stored_run *run);
/* With those too, into the store's arena. */
bool store_load_run(struct store *store, int64_t run_id, struct stored_run *run);

/* Within store_write on `to`: adds a copy of a run of `from`, and returns its new id; 0 on error. */
int64_t store_copy_run(struct store *to, struct store *from, int64_t run_id);

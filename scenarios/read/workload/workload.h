/* Reads a workload of any kind. */
#pragma once

#include "models/trial/experiment.h"
#include "scenarios/read/section.h"

struct workload_reader {
    const char *kind;              /* as in `kind:` */
    const char *help;              /* one sentence */
    const struct section *section; /* its keys, without `kind` and `chips` */
    /* `node` is the workload's map without `kind` and `chips`. `workload` is zeroed but for `rank_count`, which is
     * `chips` or else all of the system's. The experiment has its seed, system, runtime and facility. */
    bool (*read)(struct reader *reader, const struct value *node, const struct experiment *experiment,
                 struct workload *workload);
};

/* The keys that every workload has; the others depend on its kind. */
extern const struct section workload_section;

/* Every kind, ended by a null. */
extern const struct workload_reader *const workload_readers[];

/* Reads the map `node`, which may be nested in another workload. */
bool read_workload(struct reader *reader, const struct value *node, const struct experiment *experiment,
                   struct workload *workload);

/* A scenario file, from its text to the experiment that it describes. */
#pragma once

#include "models/trial/trial.h"
#include "scenarios/read/section.h"

/* What the command line changes. Zeroes change nothing. A case applies first, then the sets in order, then the seed. */
struct scenario_changes {
    const char *case_name;
    text_vec sets;    /* each "PATH=VALUE" */
    const char *seed; /* as written */
};

/* A scenario as written, which can be resolved many times, from several threads. */
struct scenario_source {
    const char *path;
    const struct value *root;
    const file_vec *stored; /* the files that it names, if it comes from a database; otherwise null */
};

struct scenario {
    const char *name;           /* its `name`, or else its file's */
    const char *case_name;      /* or null */
    text_vec case_names;        /* all that it has */
    const struct value *root;   /* with the changes made, `seed` and `name` filled in, and no `cases` */
    const struct value *params; /* a map of the paths that the case and the sets changed, and their values */
    const struct value *expect; /* the case's if it has one, or else the scenario's; may be null */
    struct experiment experiment;
    file_vec files;
    text_vec warnings;
};

/* The top-level keys, from which every other table can be reached; for workloads, see `workloads`. */
extern const struct section scenario_section;

/* Parses the file, and checks its top-level keys, version and cases. */
bool scenario_open(struct arena *arena, const char *path, struct scenario_source *source, struct error *error);
/* The same for a tree that is already in memory. Files are relative to `path`. */
bool scenario_open_tree(struct arena *arena, const char *path, const struct value *root, struct scenario_source *source,
                        struct error *error);

/* Empty if it has no `cases`. */
text_vec scenario_case_names(struct arena *arena, const struct scenario_source *source);

/* Makes the changes (which may be null) to a copy, and reads that into a zeroed `scenario`. */
bool scenario_resolve(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
                      struct scenario *scenario, struct error *error);

/* The same, but stops after `system`, and needs no workload. */
bool scenario_resolve_system(struct arena *arena, const struct scenario_source *source,
                             const struct scenario_changes *changes, struct scenario *scenario, struct error *error);

/* scenario_open, then scenario_resolve. */
bool scenario_load(struct arena *arena, const char *path, const struct scenario_changes *changes,
                   struct scenario *scenario, struct error *error);

/* trial_run, or campaign_run if there is a recovery policy or a campaign. Completes the summary with the scenario's
 * name, case, seed and warnings, and the verdict. `options` may be null. */
bool scenario_run(struct arena *arena, const struct scenario *scenario, const struct trial_options *options,
                  struct trial *trial, struct error *error);

/* Turns a real job's files into a scenario. */
#pragma once

#include "base/error.h"
#include "base/format.h"
#include "base/value.h"

struct import {
    /* Given. */
    struct arena *arena;
    struct error *error;
    const char *path;       /* a folder, or one file */
    text_vec paths;         /* that and any more, for logs and topologies */
    const char *chip;       /* of a topology; may be null */
    int32_t rank_count;     /* of the job; 0 leaves it to the files */
    const char *table_name; /* what the scenario is to call its table */

    /* Made. */
    struct value *report; /* what `import --json` prints */
    struct value *scenario;
    struct text comment; /* to head the scenario; lines with no "# " */
    struct text table;   /* a trace's rows, or a topology's links; may be empty */
    text_vec warnings;
    int32_vec culprits; /* of a hang */
    text_vec notes;     /* what was read into the evidence; they also head the scenario */
};

/* Sets up the second half of `import`. */
void import_start(struct import *import, const char *kind);

bool import_flight_recorder(struct import *import);
bool import_log(struct import *import);
bool import_topology(struct import *import);
bool import_kineto(struct import *import);
bool import_chakra(struct import *import);

/* For the importers. */

#define IMPORT_WARN(import, ...)                                                                                       \
    VEC_PUSH((import)->arena, &(import)->warnings, arena_printf((import)->arena, __VA_ARGS__))

#define IMPORT_NOTE(import, ...) VEC_PUSH((import)->arena, &(import)->notes, arena_printf((import)->arena, __VA_ARGS__))

/* Takes `import->rank_count` if that was given, which must then be at least `*count`. */
bool import_settle_rank_count(const struct import *import, int32_t *count);

/* Gives the scenario a `system` of one switch, and returns it. */
struct value *import_put_switch(struct import *import, int32_t chips, const char *bandwidth);

struct trial;
bool import_run(const struct import *import, struct trial *trial);

/* The scenario as the text of its file. */
struct text import_scenario_text(const struct import *import);

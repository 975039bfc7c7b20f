/* Tables of published measurements. A kind of table turns each of its rows into a scenario. */
#pragma once

#include "scenarios/scenario.h"

/* A CSV file. A row maps the columns to its cells as text; an empty cell is absent. */
struct table {
    text_vec columns;
    VEC(struct value *) rows;
};

bool table_read(struct arena *arena, const char *path, struct table *table, struct error *error);
void table_print(const struct table *table);

/* "" and 0 for an empty cell. */
const char *cell(const struct value *row, const char *column);
double cell_number(const struct value *row, const char *column);
bool cell_is(const struct value *row, const char *column, const char *text);
/* Of a cell whose tokens are joined by "+": what follows `prefix` in the first token that starts so, or null. */
const char *cell_token(const struct value *row, const char *column, const char *prefix);

/* A row's scenario, as it is being written. The first error is kept, and later changes do nothing. */
struct draft {
    const struct value *row; /* without its labels and measurements */
    const char *models;      /* the folder of the hf_config files */
    struct value *root;
    struct reader reader;
};

/* As --set does: "workload.parallel.tp=%d". */
void draft_set(struct draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);
/* Each of these columns that is not empty becomes the key of its name in that section. The list ends with a null. */
void draft_copy(struct draft *draft, const char *section, const char *const *columns);
/* Sets workload.model to the row's hf_config. */
void draft_model(struct draft *draft);
/* Sets `system` to that many of a chip in its usual machine. `nic_gbps` is 0 to keep the preset's. See systems.c. */
void draft_system(struct draft *draft, const char *chip, double chips, double nic_gbps);
/* After that, gives TPU slices a shape such as "4x4x8", unless it is empty. There are as many as the chips need. */
void draft_slice(struct draft *draft, const char *shape);

/* A row as it was published, and as it was predicted. */
struct comparison {
    const struct value *measured, *predicted;
};

typedef VEC(struct comparison) comparison_vec;

struct table_kind {
    const char *const *known_by; /* columns that no other kind has all of */
    const char *const *measured; /* the columns that it predicts; one that the table lacks is added */
    void (*write_scenario)(struct draft *draft);
    /* Puts numbers or text in `cells`, under the measured columns, from the summary of a run that completed. */
    void (*predict)(const struct value *row, const struct value *summary, struct value *cells);
    /* Prints the errors, and says whether they meet the targets. */
    bool (*judge)(struct arena *arena, const comparison_vec *rows);
};

/* A `predict` for tables whose one measurement is the run's time. */
void predict_time_us(const struct value *row, const struct value *summary, struct value *cells);

/* Null on error. */
const struct table_kind *table_kind_of(const struct table *table, const char *path, struct error *error);

/* The row's scenario, in the arena. `sets` are further changes, and may be null. Null on error. */
struct value *row_scenario(struct arena *arena, const struct table_kind *kind, const struct value *row,
                           const char *models, const text_vec *sets, struct error *error);

/* Runs a row's scenario, and returns a map of the predicted cells. Null if podsim refuses it. Safe in threads. */
struct value *row_predict(struct arena *arena, const struct table_kind *kind, const struct value *row,
                          const struct value *scenario, struct error *error);

/* Prints a table of measurements back, with podsim's predictions in their place. See docs/validation.md. */
#include "base/os/output.h"
#include "base/os/parallel.h"
#include "base/value_tree.h"
#include "scenarios/read/formats/yaml.h"
#include "tests/validate/tables/table.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] = "usage: validate TABLE.csv --models DIR [--scenarios DIR] [--set PATH=VALUE]...\n"
                            "       validate TABLE.csv --errors PREDICTED.csv";

struct prediction {
    struct arena *arena; /* its own, since rows run in threads */
    const struct value *scenario, *cells;
    struct error error;
};

struct validation {
    struct arena *arena;
    const char *models, *scenarios, *predicted;
    text_vec sets;
    struct table table;
    const struct table_kind *kind;
    struct prediction *predictions;
};

static void predict_row(void *context, int32_t index)
{
    const struct validation *validation = context;
    struct prediction *prediction = &validation->predictions[index];
    if (prediction->scenario)
        prediction->cells = row_predict(prediction->arena, validation->kind, validation->table.rows.items[index],
                                        prediction->scenario, &prediction->error);
}

static bool write_scenarios(struct validation *validation, struct error *error)
{
    if (validation->scenarios && mkdir(validation->scenarios, 0777) != 0 && errno != EEXIST)
        return FAIL_WRITE(error, "%s: %s", validation->scenarios, strerror(errno));
    for (int32_t index = 0; index < validation->table.rows.count; index++) {
        struct prediction *prediction = &validation->predictions[index];
        prediction->arena = arena_create(validation->arena);
        prediction->scenario = row_scenario(prediction->arena, validation->kind, validation->table.rows.items[index],
                                            validation->models, &validation->sets, &prediction->error);
        if (!prediction->scenario || !validation->scenarios)
            continue;
        struct text yaml = {.arena = prediction->arena};
        value_to_yaml(prediction->scenario, &yaml);
        if (!file_write(arena_printf(yaml.arena, "%s/%d.yaml", validation->scenarios, index + 1), yaml.data,
                        yaml.length, error))
            return false;
    }
    return true;
}

static void fill_column(struct validation *validation, const char *column)
{
    struct table *table = &validation->table;
    bool present = false;
    VEC_EACH(heading, &table->columns)
        present = present || strcmp(*heading, column) == 0;
    if (!present)
        VEC_PUSH(validation->arena, &table->columns, column);
    for (int32_t index = 0; index < table->rows.count; index++) {
        const struct value *cells = validation->predictions[index].cells, *predicted = value_get(cells, column);
        bool is_number = predicted && predicted->kind != VALUE_TEXT;
        value_put_text(table->rows.items[index], column,
                       is_number ? arena_printf(validation->arena, "%.10g", predicted->number) : cell(cells, column));
    }
}

static bool print_predictions(struct validation *validation, struct error *error)
{
    struct table *table = &validation->table;
    validation->predictions = NEW_ARRAY(validation->arena, struct prediction, table->rows.count);
    if (!write_scenarios(validation, error))
        return false;
    parallel_for(table->rows.count, 0, predict_row, validation);
    for (int32_t index = 0; index < table->rows.count; index++)
        if (!validation->predictions[index].cells)
            fprintf(stderr, "%s:%d: no prediction: %s\n", table->rows.items[index]->file,
                    table->rows.items[index]->line, validation->predictions[index].error.message);
    for (const char *const *column = validation->kind->measured; *column; column++)
        fill_column(validation, *column);
    table_print(table);
    return fflush(stdout) == 0 || FAIL_WRITE(error, "cannot write the table: %s", strerror(errno));
}

static bool print_errors(const struct validation *validation, struct error *error)
{
    const struct table *measured = &validation->table;
    struct table predicted = {0};
    if (!table_read(validation->arena, validation->predicted, &predicted, error))
        return false;
    if (predicted.rows.count != measured->rows.count)
        return FAIL(error, "%s has %d rows, and the table of measurements %d", validation->predicted,
                    predicted.rows.count, measured->rows.count);
    comparison_vec rows = {0};
    for (int32_t index = 0; index < measured->rows.count; index++)
        VEC_PUSH(validation->arena, &rows,
                 (struct comparison){measured->rows.items[index], predicted.rows.items[index]});
    if (validation->kind->judge(validation->arena, &rows))
        return true;
    error_set(error, STATUS_JOB_FAILED, "a target is missed");
    return false;
}

static bool read_options(struct validation *validation, int count, char **arguments, struct error *error)
{
    static const struct option options[] = {{"models", required_argument, NULL, 'm'},
                                            {"scenarios", required_argument, NULL, 'c'},
                                            {"set", required_argument, NULL, 's'},
                                            {"errors", required_argument, NULL, 'e'},
                                            {0}};
    const char *models = ".";
    for (int option; (option = getopt_long(count, arguments, "", options, NULL)) != -1;) {
        if (option == 'm')
            models = optarg;
        else if (option == 'c')
            validation->scenarios = optarg;
        else if (option == 's')
            VEC_PUSH(validation->arena, &validation->sets, optarg);
        else if (option == 'e')
            validation->predicted = optarg;
        else
            return FAIL(error, "%s", usage);
    }
    if (optind != count - 1)
        return FAIL(error, "%s", usage);
    /* In full, so that a scenario finds its model from any folder. */
    validation->models = realpath(models, NEW_ARRAY(validation->arena, char, PATH_MAX));
    return validation->models || FAIL(error, "--models %s: %s", models, strerror(errno));
}

static bool validate(struct validation *validation, int count, char **arguments, struct error *error)
{
    if (!read_options(validation, count, arguments, error) ||
        !table_read(validation->arena, arguments[optind], &validation->table, error))
        return false;
    validation->kind = table_kind_of(&validation->table, arguments[optind], error);
    return validation->kind &&
           (validation->predicted ? print_errors(validation, error) : print_predictions(validation, error));
}

int main(int count, char **arguments)
{
    struct validation validation = {.arena = arena_create(NULL)};
    struct error error = {0};
    if (!validate(&validation, count, arguments, &error))
        fprintf(stderr, "validate: %s\n", error.message);
    arena_destroy(validation.arena);
    return (int)error.status;
}

/* Compares podsim with published times of collectives. The exit status is 1 if a target is missed.
 *
 * --other applies the looser targets for runs that were not in the fit. --library uses a library's YAML file in place
 * of the preset. --fit first fits that file's figures, and writes the result. --leave-out keeps a source out of the
 * fit, and then compares with that source alone. */
#include "base/output.h"
#include "scenarios/read/formats/yaml.h"
#include "tests/validate/collectives/refit.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define USAGE "usage: %s CSV [--rows] [--other] [--only SERIES] [--library FILE [--fit OUT [--leave-out SOURCE]]]\n"

struct series {
    const char *name;
    bool counted;
    double error_sum[2]; /* below 1 MiB, and from there up */
    int32_t rows[2];
};

struct validation {
    const char *only, *library, *fitted, *left_out;
    bool show_rows, other;
    VEC(struct series) series;
};

static struct series *series_of(struct arena *arena, struct validation *validation, const struct row *row)
{
    VEC_EACH(series, &validation->series)
        if (!strcmp(series->name, row->series))
            return series;
    VEC_PUSH(arena, &validation->series, (struct series){.name = row->series, .counted = row->counted});
    return &validation->series.items[validation->series.count - 1];
}

static void tally(struct arena *arena, struct validation *validation, const struct row *row)
{
    double error = row->predicted_us / row->time_us - 1;
    struct series *series = series_of(arena, validation, row);
    series->error_sum[row->bytes >= LARGE_BYTES] += fabs(error);
    series->rows[row->bytes >= LARGE_BYTES]++;
    if (validation->show_rows)
        printf("%-36s %12lld B %10.2f us %12.4f us %+7.1f%%  %s\n", row->series, (long long)row->bytes, row->time_us,
               row->predicted_us, 100 * error, row->algorithm);
}

static void print_series(const struct validation *validation)
{
    printf("Mean of |predicted / measured - 1|, by series\n%-38s %12s %12s\n", "series", "below 1 MiB", "from 1 MiB");
    VEC_EACH(series, &validation->series) {
        printf("%-38s", series->name);
        for (int32_t large = 0; large < 2; large++)
            if (series->rows[large])
                printf(" %11.1f%%", 100 * series->error_sum[large] / series->rows[large]);
            else
                printf(" %12s", "-");
        printf("%s\n", series->counted ? "" : "  EFA or TCPXO: not counted");
    }
}

/* Prints a quantile of the series' errors, and says whether it meets the target. */
static bool judge(struct arena *arena, const struct validation *validation, bool large, double quantile, double target)
{
    double *errors = NEW_ARRAY(arena, double, validation->series.count);
    size_t count = 0;
    VEC_EACH(series, &validation->series)
        if (series->counted && series->rows[large])
            errors[count++] = series->error_sum[large] / series->rows[large];
    if (count == 0)
        return true;
    gsl_sort(errors, 1, count);
    double error = quantile == 0.5 ? gsl_stats_median_from_sorted_data(errors, 1, count)
                                   : errors[(size_t)ceil(quantile * (double)count) - 1];
    printf("%-11s %zu series: %-18s %4.1f%% (target %.0f%%)%s\n", large ? "from 1 MiB," : "below that,", count,
           quantile == 0.5 ? "the median is" : "nine in ten within", 100 * error, 100 * target,
           error > target ? "  MISSED" : "");
    return error <= target;
}

static bool read_options(int count, char **arguments, struct validation *validation)
{
    for (int i = 2; i < count; i++) {
        if (!strcmp(arguments[i], "--rows"))
            validation->show_rows = true;
        else if (!strcmp(arguments[i], "--other"))
            validation->other = true;
        else if (!strcmp(arguments[i], "--only") && i + 1 < count)
            validation->only = arguments[++i];
        else if (!strcmp(arguments[i], "--library") && i + 1 < count)
            validation->library = arguments[++i];
        else if (!strcmp(arguments[i], "--fit") && i + 1 < count)
            validation->fitted = arguments[++i];
        else if (!strcmp(arguments[i], "--leave-out") && i + 1 < count)
            validation->left_out = arguments[++i];
        else
            return false;
    }
    return count >= 2 && (validation->library || !validation->fitted) && (validation->fitted || !validation->left_out);
}

static const struct library *load_library(struct arena *arena, const struct validation *validation, const row_vec *rows,
                                          struct error *error)
{
    const struct file *file = file_read(arena, validation->library, YAML_BYTES_MAX, error);
    if (!file)
        return NULL;
    const char *text = validation->fitted ? library_refit(arena, file, rows, validation->left_out, error) : file->data;
    if (!text || (validation->fitted && !file_write(validation->fitted, text, strlen(text), error)))
        return NULL;
    return library_from_text(arena, file->path, text, error);
}

static bool compare(struct arena *arena, const char *path, struct validation *validation, struct error *error)
{
    row_vec rows = {0};
    if (!rows_read(arena, path, validation->only, &rows, error))
        return false;
    const struct library *library = validation->library ? load_library(arena, validation, &rows, error) : NULL;
    if (validation->library && !library)
        return false;
    VEC_EACH(row, &rows) {
        if (validation->left_out && !strstr(row->source, validation->left_out))
            continue;
        if (!row_predict(row, library, error))
            return false;
        tally(arena, validation, row);
    }
    return validation->series.count > 0 || FAIL(error, "%s: no row was selected", path);
}

static int validate(struct arena *arena, const char *path, struct validation *validation)
{
    struct error error = {0};
    if (!compare(arena, path, validation, &error)) {
        fprintf(stderr, "%s\nThe folder of the measurements is an argument: make validate DATA=FOLDER\n",
                error.message);
        return STATUS_BAD_INPUT;
    }
    print_series(validation);
    printf("\n");
    bool met = judge(arena, validation, true, 0.5, validation->other ? 0.08 : 0.06);
    met = judge(arena, validation, true, 0.9, validation->other ? 0.25 : 0.15) && met;
    met = judge(arena, validation, false, 0.5, 0.20) && met;
    return met ? STATUS_OK : STATUS_JOB_FAILED;
}

int main(int count, char **arguments)
{
    struct validation validation = {0};
    if (!read_options(count, arguments, &validation)) {
        fprintf(stderr, USAGE, arguments[0]);
        return STATUS_BAD_INPUT;
    }
    struct arena *arena = arena_create(NULL);
    int status = validate(arena, arguments[1], &validation);
    arena_destroy(arena);
    return status;
}

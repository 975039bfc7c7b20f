#include "tests/bench/measure.h"
#include "base/os/output.h"

#include "base/json.h"
#include "base/os/file.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { REPEATS = 5, PAIRS = 5, ARGUMENTS_MAX = 32 };
static const double SHORT_RUN_S = 1;

void bench_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

const char *bench_path(struct bench *bench, const char *name)
{
    return arena_printf(bench->arena, "%s/%s", bench->folder, name);
}

const char *bench_write(struct bench *bench, const char *name, const struct text *text)
{
    const char *path = bench_path(bench, name);
    struct error error;
    if (!file_write(path, text->data, text->length, &error))
        bench_die("%s", error.message);
    return path;
}

static double wall_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + 1e-6 * (double)time.tv_usec;
}

struct cost measure(struct bench *bench, int expected_status, const char *const *arguments)
{
    const char *output = bench_path(bench, arguments[0] == bench->peer ? "peer.out" : "podsim.out");
    const char *errors = bench_path(bench, "errors.out");
    fflush(stdout);
    double start_s = wall_s();
    pid_t child = fork();
    if (child == 0) {
        if (freopen(output, "w", stdout) && freopen(errors, "w", stderr))
            execv(arguments[0], (char *const *)arguments);
        _exit(127);
    }
    int status = 0;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status) ||
        WEXITSTATUS(status) != expected_status)
        bench_die("%s %s %s failed; see %s", arguments[0], arguments[1], arguments[2], errors);
    return (struct cost){seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), wall_s() - start_s,
                         1024 * (double)usage.ru_maxrss, output};
}

struct cost measure_podsim(struct bench *bench, int expected_status, const char *const *arguments)
{
    const char *all[ARGUMENTS_MAX] = {bench->podsim}, *database = NULL;
    int count = 1;
    for (; *arguments; arguments++) {
        database = strcmp(all[count - 1], "-o") == 0 ? *arguments : database;
        all[count++] = *arguments;
    }
    all[count] = "--json";

    struct cost cost;
    double cpu_s[REPEATS], elapsed_s[REPEATS];
    size_t runs = 0;
    do {
        if (database)
            unlink(database);
        cost = measure(bench, expected_status, all);
        cpu_s[runs] = cost.cpu_s;
        elapsed_s[runs++] = cost.wall_s;
    } while (runs < REPEATS && cpu_s[0] < SHORT_RUN_S);
    cost.cpu_s = gsl_stats_median(cpu_s, 1, runs);
    cost.wall_s = gsl_stats_median(elapsed_s, 1, runs);
    return cost;
}

struct ratios measure_pairs(struct bench *bench, const char *const *first, const char *const *second,
                            void (*check)(struct bench *bench, struct cost cost))
{
    double cpu[PAIRS], wall[PAIRS];
    for (size_t i = 0; i < PAIRS; i++) {
        struct cost before = measure_podsim(bench, 0, first);
        struct cost after = measure_podsim(bench, 0, second);
        if (check)
            check(bench, after);
        cpu[i] = after.cpu_s / before.cpu_s;
        wall[i] = after.wall_s / before.wall_s;
    }
    return (struct ratios){gsl_stats_median(cpu, 1, PAIRS), gsl_stats_median(wall, 1, PAIRS)};
}

double printed_number(struct bench *bench, struct cost cost, const char *field)
{
    struct error error = {0};
    const struct file *file = file_read(bench->arena, cost.output, INT32_MAX, &error);
    const struct value *json = file ? value_from_json(bench->arena, file->path, file->data, file->size, &error) : NULL;
    double number = value_get_number(json, field, NAN);
    if (isnan(number))
        bench_die("%s has no %s. %s", cost.output, field, error.message);
    return number;
}

static void report(struct bench *bench, const char *what, double figure, const char *unit, const char *side,
                   double target, bool met)
{
    printf("  %-58s %9.3g %-5s", what, figure, unit);
    if (target != 0)
        printf(" (%s %g) %s", side, target, met ? "met" : "MISSED");
    putchar('\n');
    bench->misses += target != 0 && !met;
}

void report_at_most(struct bench *bench, const char *what, double figure, const char *unit, double target)
{
    report(bench, what, figure, unit, "at most", target, figure <= target);
}

void report_at_least(struct bench *bench, const char *what, double figure, const char *unit, double target)
{
    report(bench, what, figure, unit, "at least", target, figure >= target);
}

void report_cost(const char *what, struct cost cost)
{
    printf("  %-58s %9.3f s of CPU, %s\n", what, cost.cpu_s, format_bytes(cost.peak_bytes).text);
}

/* Helpers for tests. Each fails the test if it cannot do its job. Memory and files last until the test ends. */
#pragma once

#include "scenarios/scenario.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <sys/types.h>

struct arena *test_arena(void);

/* As a call names it. */
#define test_algorithm(name) name_find(name, kind_names(test_arena(), algorithms))

/* A path in this test's own temporary folder. */
const char *test_path(const char *name);
/* Writes a file there, making folders as needed, and returns its path. */
const char *test_write(const char *name, const char *text);
const char *test_write_bytes(const char *name, const void *data, size_t size);
const char *test_read(const char *path);

struct outcome {
    int status; /* 128 + the signal, if one ended it */
    const char *out, *err;
    const struct value *json; /* standard output, if that is one JSON object; otherwise null */
};

/* Runs $PODSIM from the top of the checkout: PODSIM("run", path, "--json"). */
#define PODSIM(...) test_podsim((const char *const[]){__VA_ARGS__, NULL})
struct outcome test_podsim(const char *const *arguments);

/* The same in two steps, to run several at once or to send one a signal. */
struct process {
    pid_t id;
    int32_t number;
};
struct process test_podsim_start(const char *const *arguments);
/* Another program, found by PATH. */
struct process test_start(const char *program, const char *const *arguments);
struct outcome test_podsim_wait(struct process process);

/* In this process. The YAML text counts as a file in the test's folder; further arguments are as for --set. */
#define LOAD(...) test_load((const char *const[]){__VA_ARGS__, NULL})
#define SIMULATE(...) test_simulate((const char *const[]){__VA_ARGS__, NULL}, NULL)->summary
#define REFUSAL(...) test_refusal((const char *const[]){__VA_ARGS__, NULL})
struct scenario *test_load(const char *const *yaml_and_sets);
struct trial *test_simulate(const char *const *yaml_and_sets, const struct trial_options *options);
/* The message with which reading or running it fails. */
const char *test_refusal(const char *const *yaml_and_sets);

struct value *test_yaml(const char *text);

/* By a dotted path, such as "diagnosis.ranks.0". Only test_find allows it to be absent. */
const struct value *test_find(const struct value *root, const char *path);
double test_number(const struct value *root, const char *path);
const char *test_text(const struct value *root, const char *path);
/* As compact JSON, such as "[0,1]". */
const char *test_json(const struct value *root, const char *path);

/* Rows as the sqlite3 shell prints them: "a|b\nc|d", with no last newline. */
const char *test_query(const char *database, const char *sql);
double test_query_number(const char *database, const char *sql);

#define ASSERT_CONTAINS(text, part) test_assert_contains(text, part, __FILE__, __LINE__)
/* Within `tolerance` of `expected`, as a share of it. */
#define ASSERT_NEAR(actual, expected, tolerance) test_assert_near(actual, expected, tolerance, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *part, const char *file, int line);
void test_assert_near(double actual, double expected, double tolerance, const char *file, int line);

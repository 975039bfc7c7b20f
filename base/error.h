/* How a function reports an operating error: it fills one of these and returns false or null. */
#pragma once

#include "base/common.h"

/* The program's exit statuses. */
enum status { STATUS_OK, STATUS_JOB_FAILED, STATUS_BAD_INPUT, STATUS_CANNOT_WRITE };

struct error {
    enum status status;
    char message[2048];
};

void error_set(struct error *error, enum status status, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts context, such as "file:line: ", before the message. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both are false, for `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_set(error, STATUS_BAD_INPUT, __VA_ARGS__), false)
#define FAIL_WRITE(error, ...) (error_set(error, STATUS_CANNOT_WRITE, __VA_ARGS__), false)
/* For a function that returns a pointer. */
#define FAIL_NULL(error, ...) (error_set(error, STATUS_BAD_INPUT, __VA_ARGS__), NULL)

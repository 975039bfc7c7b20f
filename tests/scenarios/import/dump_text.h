/* Builds flight-recorder dumps as JSON, for tests. */
#pragma once

#include "tests/support/support.h"

struct test_entry {
    int group, sequence; /* the group's name is its number; `sequence` counts collectives, or else batches */
    const char *name;
    const char *state; /* "scheduled" if null */
    const char *dtype; /* "Float" if null */
    int elements, created_s;
    int op_id, thread;
    int left_out; /* how many entries before it, in all, the dump does not list */
    bool retired;
};

void test_append_entry(struct text *entries, int record, struct test_entry entry);

/* `tables` is JSON for the top-level keys other than `entries`, each followed by a comma. */
const char *test_dump_text(const char *tables, const struct text *entries);

/* Diagnoses the dumps, of which a null is a rank with none. Asserts that the replay blames the same ranks for the same
 * cause. The result is such as "missing-call 2; dead-rank 4-5", or "". */
const char *test_diagnose_dumps(const char *const *texts, int count);

/* Kineto prints its JSON by hand, and some versions print what no parser takes: a bare inf or nan, a backslash or a
 * control byte in a name, or a decimal comma. This mends those in place, and leaves valid JSON as it is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { JSON_MEND_LOOKAHEAD = 16 };

/* Start one as `{0}`. */
struct json_mender {
    bool in_text;
    bool in_whole_number; /* only digits have come since a colon */
};

/* Mends the document's next bytes, and returns how many are done. Unless they are its last, it leaves up to
 * JSON_MEND_LOOKAHEAD, which must begin the next call's. */
size_t json_mend(struct json_mender *mender, unsigned char *bytes, size_t count, bool are_last);

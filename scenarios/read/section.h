/* Reads a map into a struct, by a table of its keys. */
#pragma once

#include "base/key.h"
#include "scenarios/read/scalar.h"

/* Fields whose keys are absent keep their values, so set the defaults first. A null `node` is an absent section, and
 * changes nothing. Unknown keys are errors. Use value_get(node, key) to learn whether a key was given. */
bool read_section(struct reader *reader, const struct value *node, const struct section *section, void *out);

/* The same for a row of a table, which has been seen to have all the keys that it must, and no others. */
bool read_row_cells(struct reader *reader, const struct value *row, const struct section *section, void *out);

/* Whether the key is allowed when the section's selector has the value `selected`, which may be null. */
bool key_applies(const struct key *key, const char *selected);
/* Null if it has none of that name. */
const struct key *section_key(const struct section *section, const char *name);

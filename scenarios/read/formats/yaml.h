/* Value trees to and from YAML. For JSON alone, see base/json.h. */
#pragma once

#include "base/format.h"
#include "base/os/file.h"
#include "base/value.h"

enum { YAML_BYTES_MAX = 256 << 20, YAML_DEPTH_MAX = 200, YAML_ALIASED_VALUES_MAX = 1000000 };

/* Decodes and parses one YAML or JSON document. Each value has its file and line; a map's value has its key's line.
 * Anchors and merge keys are expanded, and duplicate keys refused. Null on error. */
struct value *value_from_yaml(struct arena *arena, const struct file *file, struct error *error);

/* The same for text in memory; `path` is for messages. */
struct value *value_from_yaml_text(struct arena *arena, const char *path, const char *text, struct error *error);

/* Appends YAML that reads back as the same tree. Short lists and maps go on one line. */
void value_to_yaml(const struct value *value, struct text *out);

/* What `text` is if written with no quotes: null, a bool, a number or text. */
enum value_kind plain_scalar_kind(const char *text);

/* The files of a run that podsim 0.1 stored, as the readers take them. */
#pragma once

#include "base/os/file.h"

/* Points the file at a copy in UTF-8, with no Markdown fences, and with plain quotes and spaces if it is YAML. */
void migrate_text(struct arena *arena, struct file *file);

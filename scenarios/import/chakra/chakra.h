/* The half of import_chakra that needs no files. */
#pragma once

#include "scenarios/import/chakra/chakra_graph.h"

/* Prepare its recording first. */
struct chakra_job {
    struct recording recording;
    struct map groups;
};

bool chakra_add(struct chakra_job *job, struct input *input, int32_t rank);
/* After at least one was added. */
bool chakra_finish(struct chakra_job *job);

/* The distinct calls of a program. */
#pragma once

#include "models/runtime/job.h"

struct use {
    const struct op *op;
    bool first_in_comm;
};

typedef VEC(struct use) use_vec;

/* `known` holds those of the programs seen so far. */
const use_vec *uses_of(struct arena *arena, struct map *known, const struct block *program);

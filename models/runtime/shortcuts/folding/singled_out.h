/* A quick proof that nothing folds. A fault on one chip singles out its rank; and a rank that is like no other singles
 * out its peers in sends, and the members that follow it in a ring. */
#pragma once

#include "models/runtime/conditions.h"

/* False proves nothing. `known_uses` is as for uses_of. */
bool all_are_singled_out(struct arena *scratch, const struct run *run, const effect_vec *effects,
                         struct map *known_uses);

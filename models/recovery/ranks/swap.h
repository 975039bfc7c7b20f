/* Moves ranks to free chips and back, so that groups that talk most stay within their fast domains. */
#pragma once

#include "models/recovery/ranks/rank_map.h"

struct swap_rule {
    const int32_t *unfit; /* by chip */
    enum spare_unit unit;
    bool spares;    /* it may use spares, and not only the chips that the job began with */
    bool stretches; /* a last resort: a group may be stretched over a slower tier */
};

/* Moves the rank to a free chip, with its node and its group as far as the rule calls for. False if there is no room.
 */
bool swap_out(struct rank_map *rank_map, int32_t rank, const struct swap_rule *rule);

/* Moves ranks home once their nodes and groups can all be there. */
void swap_home(struct rank_map *rank_map, const struct swap_rule *rule);

/* Takes back the dropped replicas whose own chips are free; with `anywhere`, as many more as there is room for. */
void swap_regrow(struct rank_map *rank_map, const struct swap_rule *rule, bool anywhere);

/* Expert dispatch and combine as DeepEP does them. A token goes once to each domain that has some of its experts, to
 * the member on the sender's rail, which hands it on to each of them. The two hops are pipelined, so they run together.
 * A combine retraces them, adding up a token's results before they leave the domain. */
#pragma once

#include "models/collective/builder.h"

/* The members that forward for each other are those of a node, a rack, or a row or plane of a grid: whichever leaves
 * the least work to the busiest link. Returns that size in chips, or 0 if the call goes as a plain all-to-all. */
int32_t dispatch_domain_chips(const struct builder *builder);

bool build_dispatch(struct builder *builder, int32_t domain_chips);

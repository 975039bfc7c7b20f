/* Patterns of messages that several algorithms share. */
#pragma once

#include "models/collective/algorithms/algorithm.h"

/* The call's op on a span, round the members in this order. */
void add_ring(struct builder *builder, const int32_t *ring, struct span span);
/* In the order of the chips, with one ring for each rail between the domains. */
bool build_rail_rings(struct builder *builder);

/* Axis by axis. With `all_links`, parts of the buffer (colours) go both ways round and start on different dimensions.
 */
bool build_by_axes(struct builder *builder, bool all_links);
/* The same in one colour, along axes of the caller's. `passed`, by member, is what each awaits and then has passed. */
bool build_along(struct builder *builder, const struct layout *layout, struct milestone *passed);

/* All-to-all. */
bool exchange_flat(struct builder *builder, bool in_rounds);
/* For equal blocks and equal domains. */
bool exchange_by_rails(struct builder *builder);

/* In switches. */
bool reduce_in_one_domain(struct builder *builder);
/* An all-reduce. With `sharp` the network's switches reduce too. */
bool reduce_across_domains(struct builder *builder, bool sharp);
/* Whether the switches of each domain, or of the network on each rail, can reduce among all the members there. */
bool domains_can_reduce(const struct layout *layout);
bool rails_can_reduce(const struct layout *layout);

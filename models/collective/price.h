/* What a library adds to a plan. Inefficiency is padding, so that it holds links and meets contention like payload;
 * software latency delays each arrival; and work within a chip delays its joining. */
#pragma once

#include "models/collective/builder.h"

/* Adds them to the plan and its lanes. */
void price_plan(struct builder *builder);

/* The payload that a ring moves through each member per second, with the protocol's efficiency. */
double ring_bytes_per_s(const struct builder *builder, enum protocol protocol);
/* A library's trees run at the pace of their channels, so every lane takes the same time over a chunk: that of the
 * busiest link, in the domains or on that many rails between them. */
double tree_bytes_per_s(const struct builder *builder, double rails, double inner_bytes_per_s);
/* Of a call whose every pass takes that many hops within domains and between them. */
double rough_time_s(const struct builder *builder, double inner_hops, double crossings, double transfer_s);

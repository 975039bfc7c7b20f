/* The steps of plan_build: choosing, each algorithm, and pricing. An algorithm fails if it cannot serve the group. */
#pragma once

#include "models/collective/builder.h"

/* Settles the builder's algorithm, protocol and chunks, where the call and the library leave them open. */
void choose_algorithm(struct builder *builder);
/* The same by NCCL's own estimates, for a group on switches. */
void choose_as_nccl(struct builder *builder);

/* Appends a note for each way in which the chosen algorithm's time is doubtful, or could be shorter. */
void note_nccl_limits(const struct builder *builder, text_vec *notes);

/* In the order of the members. */
bool build_one_ring(struct builder *builder);
/* In the order of the chips, with one ring for each rail between the domains. */
bool build_rail_rings(struct builder *builder);
bool build_direct(struct builder *builder);

/* Axis by axis. With `all_links`, parts of the buffer go both ways round and start on different dimensions. */
bool build_by_axes(struct builder *builder, bool all_links);
/* An all-reduce over domains of different sizes. */
bool build_uneven_hierarchy(struct builder *builder);
bool build_halving_doubling(struct builder *builder);
bool build_pat(struct builder *builder);

/* Two binary trees over the members. */
bool build_double_tree(struct builder *builder);
/* For each rail, a chain through each domain and two binary trees over the domains. */
bool build_rail_trees(struct builder *builder);

bool build_all_to_all(struct builder *builder);

/* NVLS, NVLS-tree and SHARP. */
bool build_in_switches(struct builder *builder);

/* Whether the switches of each domain, or of the network on each rail, can reduce among all the members there. */
bool domains_can_reduce(const struct layout *layout);
bool rails_can_reduce(const struct layout *layout);

/* Adds the library's overheads to the plan and its lanes. */
void price_plan(struct builder *builder);

/* A closed form for a library's ring or tree on an idle fabric, good enough to compare protocols. */
double rough_time_s(const struct builder *builder, enum protocol protocol);

/* The payload that a ring moves through each member per second, with the protocol's efficiency. */
double ring_bytes_per_s(const struct builder *builder, enum protocol protocol);
/* The share of a link that carries payload. */
double protocol_efficiency(const struct link_costs *link, enum protocol protocol);
/* What the library adds to a hop. */
double protocol_hop_s(const struct link_costs *link, enum protocol protocol);

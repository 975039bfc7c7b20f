/* One rank's Chakra trace: a graph of nodes, and an order in which to issue them. */
#pragma once

#include "scenarios/import/input.h"
#include "scenarios/import/recording.h"

typedef VEC(uint64_t) id_vec;

struct chakra_node {
    uint64_t id;
    struct recorded_row recorded; /* all but `after` */
    id_vec data, control;         /* its dependencies */
};

struct chakra_graph {
    struct recording *recording;
    struct arena *arena; /* for what is not needed once the rank's rows are made */
    struct recorded_rank *rank;
    struct map *groups; /* hash_text(0, pg_name) -> int32_t, the group in the recording; shared by the ranks */
    VEC(struct chakra_node) nodes;
};

/* Notes a group of `groups`. With no ranks it holds them all. */
void chakra_add_group(struct recording *recording, struct map *groups, const char *name, const int32_vec *ranks);

/* Fills in the nodes, and the rank's streams. */
bool chakra_read(struct chakra_graph *graph, struct input *input, struct error *error);

/* Makes the rank's rows. Dangling dependencies, and those that close a cycle, are counted and left out. */
void chakra_make_rows(struct chakra_graph *graph);

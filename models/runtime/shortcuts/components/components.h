/* The lanes of an all-to-all fall into components that share no link, such as those within each node and those on each
 * rail. If they all start together and wait for nothing, each component has an outcome of its own. */
#pragma once

#include "models/runtime/shortcuts/outcomes.h"

/* Where there are more, as on a full mesh, several count as one. */
enum { COMPONENTS_MAX = 64 };

/* Times count from the start of the call. */
struct component_end {
    int64_t done_ps; /* with this component's lanes */
    int32_t endpoint;
};

struct component_link {
    int32_t place; /* among the wiring's */
    struct link_outcome outcome;
};

struct lane_component {
    int32_vec wires;
    VEC(struct component_link) links;
    VEC(struct component_end) ends; /* by time; the last is the component's own end */
    struct tally tally;
};

/* They are shared by all wirings with one signature. */
struct lane_components {
    VEC(struct lane_component) list;
    int32_t times_asked;
};

/* Null if there are not several, or the first time: a call that does not repeat is not worth learning. */
const struct lane_components *components_of(struct outcomes *outcomes, struct wiring *wiring, struct tally *tally);

/* Gives an exchange from exchange_create_finished the component's lanes, and runs those as sandbox_run does. */
void component_run(const struct lane_component *component, struct sandbox *sandbox, struct exchange *exchange,
                   int64_t start_ps, int64_t until_ps, int64_t *done_ps);

/* The library that adds nothing. The others are read from presets. */
#include "models/collective/library.h"

#include <string.h>

/* The buffer costs nothing until it is given a `fill`. */
#define FREE_LINK .efficiency = 1, .shares = {1, 1, 1, 1}, .all_to_all_efficiency = 1, .switch_efficiency = 1

const char *const library_names[] = {"ideal", "nccl", "hccl", "xla", NULL};
const char *const protocol_names[] = {"auto", "LL", "LL128", "Simple", NULL};

const struct library library_ideal = {
    .kind = LIBRARY_IDEAL,
    .name = "ideal",
    .timeout_ps = TIME_NEVER,
    .protocol = PROTOCOL_SIMPLE,
    .auto_dispatch = true,
    .costs =
        {
            .tree_efficiency = 1,
            .tree_scaling = 1,
            .connection_share = 1,
            .chain_chunk_bytes = 1 << 16,
            .tree_chunk_bytes = 1 << 16,
            .switch_chunk_bytes = 1 << 13,
            .switch_tree_chunk_bytes = 1 << 13,
            .pat_efficiency = 1,
            .scale_ranks = 1,
            .tuner_nvls_share = 1,
            .tuner_ll_share = 0.5,
            .tuner_ll128_share = 0.92,
            .scale_up = {FREE_LINK, .buffer_bytes = 24e6},
            .network = {FREE_LINK, .buffer_bytes = 4e6},
            .dispatch = {.merges = true, .network_efficiency = 1},
            .low_latency_dispatch = {.network_efficiency = 1},
        },
};

const struct library_costs *library_costs_on(const struct library *library, const char *chip)
{
    VEC_EACH(listed, &library->chips) {
        if (chip && !strcmp(listed->chip, chip))
            return &listed->costs;
    }
    return &library->costs;
}

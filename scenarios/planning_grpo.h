/* Plans a GRPO job: the split of its chips, and the layout of each side. The sides hardly affect each other, so for
 * each split the engines and the trainer are searched apart, and the best of both are then simulated together. */
#pragma once

#include "models/planner/search.h"
#include "scenarios/scenario.h"

enum rollout_knob { ROLLOUT_CHIPS, ROLLOUT_TP, ROLLOUT_EP, ROLLOUT_KNOB_COUNT };

extern const struct knob_key rollout_knob_keys[ROLLOUT_KNOB_COUNT];

struct grpo_search {
    struct scenario_source written;  /* with its own layout, and no campaign */
    struct scenario_source stand_in; /* valid on any chips */
    int32_vec allowed[ROLLOUT_KNOB_COUNT];
};

/* `search` has the stand-in's experiment, the limits, and the trainer's allowed values. Returns what search_layouts
 * does. */
struct value *search_grpo(struct arena *arena, const struct search *search, const struct grpo_search *grpo,
                          struct error *error);

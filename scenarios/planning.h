/* Reads a scenario for a search of its layouts. The layout that it gives need not be valid. */
#pragma once

#include "scenarios/planning_grpo.h"

struct planning {
    struct scenario scenario; /* with a stand-in for its layout and batch */
    text_vec notes;           /* what the search keeps or leaves out, where that may surprise */
    text_vec removals;        /* paths that would contradict another layout */
    struct grpo_search *grpo; /* null for training */
};

/* Fills a zeroed `planning`, and the search's experiment, training and allowed values. A knob that `changes` sets is
 * held at that value; `axes` are as for --vary, by a knob's name or path. */
bool planning_read(struct arena *arena, const struct scenario_source *source, const struct scenario_changes *changes,
                   const text_vec *axes, struct planning *planning, struct search *search, struct error *error);

/* Null on error. */
struct value *planning_search(struct arena *arena, const struct planning *planning, const struct search *search,
                              struct error *error);

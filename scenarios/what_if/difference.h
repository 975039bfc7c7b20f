/* How much of the difference between two runs comes from each setting in which their scenarios differ. */
#pragma once

#include "scenarios/what_if/rerun.h"

struct difference {
    struct scenario_source sources[2];
    double paces_s[2]; /* as stored, by figures_pace_s */
    bool whole_run;
    double deadline_s;
};

/* Turns the first scenario into the second, one setting after another. Appends {change, set, difference_s} for each to
 * `causes`, largest first. Settings that cannot run apart, or for which there is no time, share an entry. */
void difference_attribute(const struct difference *difference, struct value *causes);

/* The figures by which runs are judged and compared. */
#pragma once

#include "models/workload/workload.h"

struct run_figures {
    double time_s; /* of the whole run, with its recovery; or of the campaign */
    struct step_figures step;
    double cost_usd; /* of the network */
    bool recovered;  /* a recovery policy ran, so `step` is that of the healthy job */
    struct {
        double healthy_run_s, goodput; /* both 0 without a campaign */
    } campaign;
};

/* The time by which runs are compared: of a step, or else of the run; in a campaign, over the goodput. A step says
 * nothing of what recovery cost, so where any of the runs has `recovered`, ask for `whole_run`. */
static inline double figures_pace_s(const struct run_figures *figures, bool whole_run)
{
    double healthy_s = figures->campaign.healthy_run_s;
    double run_s = healthy_s > 0 ? healthy_s : figures->time_s;
    double pace_s = figures->step.timed && !whole_run ? figures->step.time_s : run_s;
    return healthy_s > 0 ? pace_s / figures->campaign.goodput : pace_s;
}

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

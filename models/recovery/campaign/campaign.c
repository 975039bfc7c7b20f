#include "models/recovery/campaign/campaign.h"

#include "models/recovery/campaign/results.h"
#include "models/recovery/campaign/runner.h"
#include "models/recovery/campaign/single.h"

enum { EXPECTED_FAILURES_MAX = INCIDENTS_MAX / 2 };

bool campaign_run(struct arena *arena, const struct experiment *experiment, const struct trial_options *options,
                  struct trial *trial, struct error *error)
{
    if (!experiment->campaign)
        return single_run(arena, experiment, options, trial, error);

    struct experiment step = experiment_without_faults(experiment);
    if (!trial_run(arena, &step, options, trial, error))
        return false;
    if (trial->verdict.outcome != OUTCOME_COMPLETED) {
        VEC_PUSH(arena, &trial->warnings, "the workload fails even with no faults, so the campaign was not run");
        return true;
    }
    if (trial->result->time_ps == 0)
        return FAIL(error, "campaign: the workload takes no time, so it cannot be a step");

    struct setup *setup = setup_create(arena, experiment, trial, options, error);
    if (!setup)
        return false;
    double expected = hazards_expected(setup->hazards, false);
    if (expected > EXPECTED_FAILURES_MAX)
        return FAIL(error,
                    "campaign: a replica would have about %.2g failures, and the limit is %s; `mtbf` is that of one "
                    "part, in seconds if it has no unit",
                    expected, format_count(EXPECTED_FAILURES_MAX).text);
    trial->events.count = 0;
    struct ledger ledger = {.arena = arena, .system = experiment->system};
    struct repeat_totals *totals = repeats_run(arena, setup, &options->run, &trial->events, &ledger, error);
    if (!totals)
        return false;
    trial->figures.time_s = experiment->campaign->duration_s;
    results_put_campaign(arena, setup, totals, &ledger, trial);
    return results_put_heat(arena, setup, totals, experiment->campaign->duration_s, options->run.record_timeline, trial,
                            error);
}

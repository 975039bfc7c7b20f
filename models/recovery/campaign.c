#include "models/recovery/campaign.h"

#include "models/recovery/crew.h"
#include "models/recovery/results.h"
#include "models/recovery/single.h"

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

    struct ground *ground = ground_create(arena, experiment, trial, options, error);
    if (!ground)
        return false;
    double expected = hazards_expected(ground->hazards, false);
    if (expected > EXPECTED_FAILURES_MAX)
        return FAIL(error,
                    "campaign: a replica would have about %.2g failures, and the limit is %s; `mtbf` is that of one "
                    "part, in seconds if it has no unit",
                    expected, format_count(EXPECTED_FAILURES_MAX).text);
    trial->events.count = 0;
    struct replica_tally *tallies = crew_run(arena, ground, &options->run, &trial->events, error);
    if (!tallies)
        return false;
    trial->figures.time_s = experiment->campaign->duration_s;
    results_put_campaign(arena, ground, tallies, trial);
    return results_put_heat(arena, ground, tallies, experiment->campaign->duration_s, options->run.record_timeline,
                            trial, error);
}

#include "models/recovery/campaign/setup.h"

#include "models/workload/placement.h"
#include "models/workload/runtime_settings.h"

#include <math.h>

#define STORAGE_BYTES_PER_S_PER_NODE 1e9
#define SINGLE_RUN_HORIZON_S 1e9 /* how far cooling faults are followed where there is no campaign */
#define CHECKPOINT_MAX_S 1e8
#define LAUNCH_S 300 /* a restart, but for loading the checkpoint */

struct experiment experiment_without_faults(const struct experiment *experiment)
{
    struct experiment healthy = *experiment;
    healthy.faults = NULL;
    healthy.recovery = NULL;
    healthy.campaign = NULL;
    return healthy;
}

int64_t setup_restart_ns(const struct setup *setup, enum policy_id action, enum state_source source)
{
    const struct recovery *recovery = setup->recovery;
    double own_s = recovery->of[action].restart_s;
    if (own_s >= 0 || recovery->restart_s >= 0)
        return ns_from_s(own_s >= 0 ? own_s : recovery->restart_s);
    return ns_add(ns_from_s(LAUNCH_S), source == SOURCE_PEERS ? 0 : setup->load_ns[source]);
}

double setup_usual_restart_s(const struct setup *setup)
{
    bool saves = setup->checkpointing.every_ns != NS_NEVER;
    return ns_to_s(setup_restart_ns(setup, POLICY_RESTART, saves ? setup->checkpoint_source : SOURCE_PEERS));
}

static void set_detection(struct setup *setup, const struct job *job)
{
    const struct experiment *experiment = setup->experiment;
    int64_t timeout_ps = TIME_NEVER, retry_ps = experiment->runtime->retry_budget_ps;
    VEC_EACH(group, &job->groups)
        timeout_ps = MIN(timeout_ps, group->timeout_ps);
    int64_t timeout_ns = setup->timeout_ns = ns_from_ps(timeout_ps);
    setup->retry_ns = retry_ps > 0 ? ns_from_ps(retry_ps) : NS_NEVER;
    if (setup->recovery->detect_s >= 0) {
        setup->detect_dead_ns = setup->detect_stall_ns = setup->detect_link_ns = ns_from_s(setup->recovery->detect_s);
        return;
    }
    double heartbeat_s = facility_detection_s(experiment->facility);
    setup->detect_stall_ns = timeout_ns;
    setup->detect_dead_ns = heartbeat_s > 0 ? MIN(timeout_ns, ns_from_s(heartbeat_s)) : timeout_ns;
    setup->detect_link_ns = MIN(timeout_ns, setup->retry_ns);
    setup->detection_assumed = setup->detect_dead_ns == NS_NEVER;
    if (setup->detection_assumed)
        setup->detect_dead_ns = 0;
}

/* Heat stops chips, and hastens their failures, in ways that only a history shows. So a few are drawn, and the moments
 * at which chips go down are counted. An error in one is left for the repeats to meet. */
static double expected_stops(const struct hazards *hazards)
{
    enum { HISTORIES = 16 };
    double deaths = 0;
    for (int32_t repeat = 0; hazards->climate && repeat < HISTORIES; repeat++) {
        struct arena *arena = arena_create(NULL);
        incident_vec history = {0};
        history_draw(arena, hazards, repeat, &history, &(struct error){0});
        int64_t last_ns = -1;
        VEC_EACH(incident, &history) {
            if (incident->effect == EFFECT_CHIPS_DOWN && incident->start_ns != last_ns) {
                last_ns = incident->start_ns;
                deaths++;
            }
        }
        deaths += heat_forecast(arena, hazards->climate, history_sensor_seed(hazards, repeat), &history,
                                hazards->until_s, NULL);
        arena_destroy(arena);
    }
    return fmax(hazards_expected(hazards, true), deaths / HISTORIES);
}

/* A single run with no steps of its own can be saved at any moment. */
static int64_t step_length_ns(const struct setup *setup)
{
    const struct experiment *experiment = setup->experiment;
    if (!experiment->campaign && experiment->workload.steps <= 1)
        return 1;
    return divide_up(MAX(1, ns_from_ps(setup->healthy_ps)), MAX(1, experiment->workload.steps));
}

/* How long the bytes take from the first of those ranks to the last, alone on the fabric. */
static double transfer_s(struct arena *arena, const struct home *home, const int32_t *ranks, int32_t last, double bytes)
{
    const struct fabric *fabric = home->system->fabric;
    struct route route = {.arena = arena};
    struct route_request request = {.from = home->chip_of_rank[ranks[0]], .to = home->chip_of_rank[ranks[last]]};
    double time_s = 0;
    if (fabric_route(fabric, &request, &route))
        VEC_EACH(path, &route.paths)
            for (int32_t i = path->first; i < path->first + path->count; i++)
                time_s =
                    MAX(time_s, bytes * path->share / (double)fabric->links.items[route.links.items[i]].bytes_per_s);
    return time_s;
}

/* State is read as fast as it was written. A rank on a new host fetches it over the fabric. */
static void set_loading(struct arena *arena, struct setup *setup, double bytes, double storage_s, double host_s)
{
    const struct checkpoint_settings *given = &setup->recovery->checkpoint;
    const struct home *home = setup->home;
    double written_s = given->mode == CHECKPOINT_BLOCKING ? given->cost_s : given->write_s;
    if (bytes > 0 && written_s >= 0 && given->storage_bytes_per_s == 0)
        storage_s = written_s;
    double fetch_s = transfer_s(arena, home, home->ranks_by_replica, home->busy_ranks / 2, bytes / home->busy_ranks);
    setup->load_ns[SOURCE_PEERS] = ns_from_s(transfer_s(
        arena, home, home->ranks_by_replica, home->busy_ranks - home->replica_ranks, bytes / home->replica_ranks));
    setup->load_ns[SOURCE_HOSTS] = ns_from_s(MAX(host_s, fetch_s));
    setup->load_ns[SOURCE_STORAGE] = ns_from_s(storage_s);
    setup->checkpoint_source = given->mode == CHECKPOINT_MEMORY ? SOURCE_HOSTS : SOURCE_STORAGE;
}

static bool set_checkpointing(struct arena *arena, struct setup *setup, struct error *error)
{
    const struct checkpoint_settings *given = &setup->recovery->checkpoint;
    const struct experiment *experiment = setup->experiment;
    const struct workload *workload = &experiment->workload;
    double bytes = given->size_bytes > 0 ? given->size_bytes : workload->checkpoint_bytes;
    int32_t ranks = setup->home->busy_ranks;
    double nodes = (double)divide_up(ranks, experiment->system->chips_per_node);
    double storage_s =
        bytes / (given->storage_bytes_per_s > 0 ? given->storage_bytes_per_s : nodes * STORAGE_BYTES_PER_S_PER_NODE);
    double host_s = bytes / ranks / given->host_bytes_per_s;
    double cost_s = given->cost_s >= 0 ? given->cost_s : given->mode == CHECKPOINT_BLOCKING ? storage_s : host_s;
    double write_s = given->mode != CHECKPOINT_ASYNC ? 0 : given->write_s >= 0 ? given->write_s : storage_s;
    set_loading(arena, setup, bytes, storage_s, host_s);
    if (cost_s + write_s > CHECKPOINT_MAX_S)
        return FAIL(error, "recovery.checkpoint: one checkpoint would take %s; check the units",
                    format_seconds(cost_s + write_s).text);

    double stops = given->optimal ? expected_stops(setup->hazards) : hazards_expected(setup->hazards, true);
    double span_s = experiment->campaign ? experiment->campaign->duration_s : ns_to_s(setup->goal_ns);
    setup->mtbf_s = stops > 0 ? span_s / (stops * ranks / experiment->system->fabric->chip_count) : INFINITY;
    double every_s = given->optimal ? MAX(daly_interval_s(cost_s, setup->mtbf_s), write_s) : given->every_s;
    int64_t step_ns = step_length_ns(setup);
    int64_t every_ns = whole_steps_ns(ns_from_s(every_s), step_ns);
    setup->checkpointing = (struct checkpointing){
        given->mode,        step_ns,
        every_ns,           ns_from_s(cost_s),
        ns_from_s(write_s), whole_steps_ns(ns_from_s(given->store_every_s), every_ns == NS_NEVER ? step_ns : every_ns)};
    return true;
}

static const struct climate *find_climate(struct arena *arena, const struct setup *setup, const struct trial *healthy)
{
    const struct experiment *experiment = setup->experiment;
    const struct cooling *cooling = experiment->facility ? experiment->facility->cooling : NULL;
    bool needed = false;
    if (experiment->faults)
        VEC_EACH(fault, &experiment->faults->faults)
            needed |= fault_is_facility(fault->kind);
    if (experiment->campaign)
        VEC_EACH(class, &experiment->campaign->failures)
            needed |= fault_is_facility(class->fault.kind) || class->hot.doubles_every_k > 0;
    if (!needed)
        return NULL;
    double load = 0;
    for (int32_t rank = 0; rank < healthy->job->ranks.count; rank++) {
        const struct rank_result *result = healthy->result->ranks[rank];
        double busy_ps =
            (double)result->compute_ps + cooling_communication_load(cooling) * (double)rank_communication_ps(result);
        load += fmin(1, busy_ps / (double)healthy->result->time_ps);
    }
    return climate_create(arena, cooling, setup->home, experiment->seed, load / healthy->job->ranks.count);
}

struct setup *setup_create(struct arena *arena, const struct experiment *experiment, const struct trial *healthy,
                           const struct trial_options *options, struct error *error)
{
    const struct campaign *campaign = experiment->campaign;
    const struct recovery *recovery = experiment->recovery ? experiment->recovery : recovery_create(arena);
    int64_t healthy_ps = healthy->result->time_ps;
    struct setup *setup = NEW(arena, struct setup);
    *setup = (struct setup){
        .experiment = experiment,
        .recovery = recovery,
        .repeats = campaign ? campaign->repeats : 1,
        .threads = campaign ? campaign->threads : 1,
        .duration_ns = campaign ? ns_from_s(campaign->duration_s) : NS_NEVER,
        .goal_ns = campaign ? NS_NEVER : MAX(1, ns_from_ps(healthy_ps)),
        .healthy_ps = healthy_ps,
        .first_notice_ns = -1,
        .reroute_after_ns = ns_from_s(reroute_after_s(recovery)),
    };
    set_detection(setup, healthy->job);

    const int32_t *chips = options->chip_of_rank;
    if (!chips &&
        !(chips = placement_chips(arena, experiment->placement, experiment->system, &experiment->workload, error)))
        return NULL;
    bool shrinks = recovery_uses(recovery, POLICY_SHRINK) || recovery_lists(recovery, POLICY_SCRIPT);
    setup->home = home_create(arena, experiment, chips, shrinks);
    setup->copies_state = shrinks && setup->home->replica_count > 1 && !recovery->of[POLICY_SHRINK].rollback &&
                          !experiment->workload.shards_state;
    setup->hazards = hazards_create(arena, experiment, find_climate(arena, setup, healthy),
                                    campaign ? campaign->duration_s : SINGLE_RUN_HORIZON_S);
    struct experiment step = experiment_without_faults(experiment);
    setup->speeds = speeds_create(arena, &step, setup->home, healthy, options,
                                  campaign ? campaign->simulations : INT32_MAX / 4, error);
    return setup->speeds && set_checkpointing(arena, setup, error) ? setup : NULL;
}

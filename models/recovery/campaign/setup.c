#include "models/recovery/campaign/setup.h"

#include "base/ranks.h"
#include "models/recovery/checkpoints/traffic.h"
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
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        if (recovery_lists(setup->recovery, id) && setup->recovery->of[id].heartbeat_s > 0)
            heartbeat_s = setup->recovery->of[id].heartbeat_s;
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

/* State is read as fast as it was written. A rank on a new host fetches it over the fabric. */
static void set_loading(struct setup *setup, double bytes, double storage_s, double host_s)
{
    const struct checkpoint_settings *given = &setup->recovery->checkpoint;
    const struct home *home = setup->home;
    double written_s = given->mode == CHECKPOINT_BLOCKING ? given->cost_s : given->write_s;
    if (bytes > 0 && written_s >= 0 && given->storage_bytes_per_s == 0)
        storage_s = written_s;
    const int32_t *ranks = home->ranks_by_replica;
    double fetch_s = home_transfer_s(home, ranks[0], ranks[home->busy_ranks / 2], bytes / home->busy_ranks);
    setup->load_ns[SOURCE_PEERS] = ns_from_s(
        home_transfer_s(home, ranks[0], ranks[home->busy_ranks - home->replica_ranks], bytes / home->replica_ranks));
    setup->load_ns[SOURCE_HOSTS] = ns_from_s(MAX(host_s, fetch_s));
    setup->load_ns[SOURCE_STORAGE] = ns_from_s(storage_s);
    setup->checkpoint_source = given->mode == CHECKPOINT_MEMORY ? SOURCE_HOSTS : SOURCE_STORAGE;
}

static double checkpoint_bytes(const struct setup *setup)
{
    double given = setup->recovery->checkpoint.size_bytes;
    return given > 0 ? given : setup->experiment->workload.checkpoint_bytes;
}

static bool shares_fabric(const struct checkpoint_settings *given)
{
    return given->network == NETWORK_SHARED ||
           (given->network == NETWORK_AUTO && given->mode == CHECKPOINT_MEMORY && given->cost_s < 0);
}

static double latest_s(const double *end_s, const int32_t *ranks, int32_t count)
{
    double time_s = 0;
    for (int32_t i = 0; i < count; i++)
        time_s = fmax(time_s, end_s[ranks[i]]);
    return time_s;
}

/* Simulates as much of a transfer as goes in one step, and scales that up. `*transfer_s` is how long the storage needs,
 * and becomes how long it takes on the fabric. `*delay_s` gains what it costs the job, unless that is `alone`. */
static bool share_fabric(struct arena *arena, const struct setup *setup, bool alone, double *transfer_s,
                         double *delay_s, struct error *error)
{
    const struct home *home = setup->home;
    const struct variant_base *base = variants_base(speeds_variants(setup->speeds));
    const int32_t *ranks = ranks_all(arena, home->rank_count).items;
    double bytes = checkpoint_bytes(setup) / home->rank_count,
           wire_s = home_transfer_s(home, 0, home->rank_count / 2, bytes);
    if (wire_s == 0)
        return true;
    double least_s = fmax(*transfer_s, wire_s), share = fmin(1, base->time_s / least_s);
    double *end_s = NEW_ARRAY(arena, double, home->rank_count);
    struct checkpoint_traffic traffic = {ranks, home->rank_count, bytes * share, alone ? 0 : (least_s - wire_s) * share,
                                         alone};
    double time_s = checkpoint_traffic_run(base->step, home->chip_of_rank, traffic, end_s, error);
    double step_s = alone ? 0 : latest_s(end_s, ranks, home->rank_count);
    *delay_s += fmax(0, step_s - base->time_s) / share;
    *transfer_s = time_s > step_s ? fmax(least_s, time_s / share) : least_s;
    return time_s >= 0;
}

static bool set_checkpointing(struct arena *arena, struct setup *setup, struct error *error)
{
    const struct checkpoint_settings *given = &setup->recovery->checkpoint;
    const struct experiment *experiment = setup->experiment;
    double bytes = checkpoint_bytes(setup);
    int32_t ranks = setup->home->busy_ranks;
    double nodes = (double)divide_up(ranks, experiment->system->chips_per_node);
    double storage_s =
        bytes / (given->storage_bytes_per_s > 0 ? given->storage_bytes_per_s : nodes * STORAGE_BYTES_PER_S_PER_NODE);
    double host_s = bytes / ranks / given->host_bytes_per_s;
    double delay_s = 0, background_s = given->mode != CHECKPOINT_ASYNC ? 0
                                       : given->write_s >= 0           ? given->write_s
                                                                       : storage_s;
    if (shares_fabric(given) && !workload_is_several_jobs(&experiment->workload) &&
        ((given->network == NETWORK_SHARED && !share_fabric(arena, setup, true, &storage_s, &delay_s, error)) ||
         (given->mode != CHECKPOINT_BLOCKING && !share_fabric(arena, setup, false, &background_s, &delay_s, error))))
        return false;
    double cost_s = given->cost_s >= 0 ? given->cost_s : given->mode == CHECKPOINT_BLOCKING ? storage_s : host_s;
    double write_s = given->mode == CHECKPOINT_ASYNC ? background_s : 0;
    cost_s += delay_s;
    set_loading(setup, bytes, storage_s, host_s);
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

static bool heat_matters(const struct experiment *experiment)
{
    bool matters = false;
    if (experiment->faults)
        VEC_EACH(fault, &experiment->faults->faults)
            matters |= fault_is_facility(fault->kind);
    if (experiment->campaign)
        VEC_EACH(class, &experiment->campaign->failures)
            matters |= fault_is_facility(class->fault.kind) || class->hot.doubles_every_k > 0;
    return matters;
}

static const struct climate *find_climate(struct arena *arena, const struct setup *setup, const struct trial *healthy)
{
    const struct experiment *experiment = setup->experiment;
    const struct cooling *cooling = experiment->facility ? experiment->facility->cooling : NULL;
    double load = 0;
    for (int32_t rank = 0; rank < healthy->job->ranks.count; rank++) {
        const struct rank_result *result = healthy->result->ranks[rank];
        double busy_ps =
            (double)result->compute_ps + cooling_communication_load(cooling) * (double)rank_communication_ps(result);
        load += fmin(1, busy_ps / (double)healthy->result->time_ps);
    }
    return climate_create(arena, cooling, setup->home, experiment->seed,
                          load / MIN(healthy->job->ranks.count, setup->home->busy_ranks));
}

/* `whole` is null, or else has this job as one of its parts. */
static struct setup *set_up_job(struct arena *arena, const struct experiment *experiment, const struct trial *healthy,
                                const struct trial_options *options, const struct setup *whole, struct error *error)
{
    const struct campaign *campaign = experiment->campaign;
    const struct recovery *recovery = experiment->recovery ? experiment->recovery : recovery_create(arena);
    int64_t healthy_ps = healthy->result->time_ps;
    struct setup *setup = NEW(arena, struct setup);
    *setup = (struct setup){
        .experiment = experiment,
        .recovery = recovery,
        .share = 1,
        .compute_s = NEW_ARRAY(arena, double, experiment->workload.rank_count),
        .repeats = campaign ? campaign->repeats : 1,
        .threads = campaign ? campaign->threads : 1,
        .duration_ns = campaign ? ns_from_s(campaign->duration_s) : NS_NEVER,
        .goal_ns = campaign ? NS_NEVER : MAX(1, ns_from_ps(healthy_ps)),
        .healthy_ps = healthy_ps,
        .first_notice_ns = -1,
        .reroute_after_ns = ns_from_s(reroute_after_s(recovery)),
    };
    set_detection(setup, healthy->job);
    for (int32_t rank = 0; rank < healthy->job->ranks.count; rank++)
        setup->compute_s[rank] =
            time_to_s(healthy->result->ranks[rank]->compute_ps) / MAX(1, experiment->workload.steps);

    bool scripted = recovery_lists(recovery, POLICY_SCRIPT),
         shrinks = scripted || recovery_uses(recovery, POLICY_SHRINK);
    setup->home = home_create(arena, experiment, options->chip_of_rank, shrinks);
    setup->has_copies = setup->home->replica_count > 1 && !experiment->workload.shards_state;
    for (enum policy_id id = 0; id < POLICY_COUNT; id++)
        setup->copies_state |= setup->has_copies && !recovery->of[id].rollback &&
                               (id == POLICY_SHRINK ? shrinks : recovery_lists(recovery, id));
    if (!whole && (scripted || heat_matters(experiment)))
        setup->climate = find_climate(arena, setup, healthy);
    setup->hazards = whole ? whole->hazards
                           : hazards_create(arena, experiment, heat_matters(experiment) ? setup->climate : NULL,
                                            campaign ? campaign->duration_s : SINGLE_RUN_HORIZON_S);
    struct experiment step = experiment_without_faults(experiment);
    setup->speeds = speeds_create(arena, &step, setup->home, healthy, options,
                                  campaign ? campaign->simulations : INT32_MAX / 4, error);
    return setup->speeds && set_checkpointing(arena, setup, error) ? setup : NULL;
}

/* A single run's job has as much work as it took beside the others. */
static bool add_part(struct arena *arena, struct setup *whole, const struct workload_part *part,
                     const struct trial *together, struct trial_options options, struct error *error)
{
    struct experiment *own = arena_copy(arena, whole->experiment, 1, sizeof *own);
    int32_t *chips = NEW_ARRAY(arena, int32_t, part->workload.rank_count);
    int64_t end_ps = 0;
    for (int32_t rank = 0; rank < part->workload.rank_count; rank++) {
        chips[rank] = whole->home->chip_of_rank[part->ranks[rank]];
        end_ps = MAX(end_ps, together->result->ranks[part->ranks[rank]]->end_ps);
    }
    own->workload = part->workload;
    options = (struct trial_options){.run.no_shortcuts = options.run.no_shortcuts, .chip_of_rank = chips};
    struct experiment step = experiment_without_faults(own);
    struct trial alone = {0};
    if (!trial_run(arena, &step, &options, &alone, error))
        return false;
    if (alone.result->stop != STOP_COMPLETED || alone.result->time_ps == 0)
        return FAIL(error, "job %s: alone it takes no time or does not complete, so it cannot be recovered",
                    part->name);
    struct setup *job = set_up_job(arena, own, &alone, &options, whole, error);
    if (!job)
        return false;
    job->part = part;
    job->share = (double)part->workload.rank_count / whole->home->busy_ranks;
    job->goal_ns = own->campaign ? NS_NEVER : MAX(1, ns_from_ps(end_ps));
    VEC_PUSH(arena, &whole->jobs, job);
    return true;
}

/* The other jobs' steps, with and without this job's loading beside them. */
static bool set_delays(struct arena *arena, const struct setup *whole, struct setup *job, struct error *error)
{
    const struct home *home = job->home;
    struct experiment step = experiment_without_faults(whole->experiment);
    double load_s = ns_to_s(job->load_ns[SOURCE_STORAGE]), bytes = checkpoint_bytes(job) / home->rank_count;
    if (load_s == 0)
        return true;
    double share = fmin(1, time_to_s(whole->healthy_ps) / load_s), *end_s[2];
    double pause_s = fmax(0, load_s - home_transfer_s(home, 0, home->rank_count / 2, bytes)) * share;
    for (int loads = 0; loads < 2; loads++) {
        end_s[loads] = NEW_ARRAY(arena, double, whole->home->rank_count);
        struct checkpoint_traffic traffic = {job->part->ranks, home->rank_count, loads * bytes * share, pause_s, true};
        if (checkpoint_traffic_run(&step, whole->home->chip_of_rank, traffic, end_s[loads], error) < 0)
            return false;
    }
    job->delays_ns = NEW_ARRAY(arena, int64_t, whole->jobs.count);
    for (int32_t i = 0; i < whole->jobs.count; i++) {
        const struct workload_part *other = whole->jobs.items[i]->part;
        double calm_s = latest_s(end_s[0], other->ranks, other->workload.rank_count);
        double late_s = latest_s(end_s[1], other->ranks, other->workload.rank_count) - calm_s;
        job->delays_ns[i] = late_s > 0 && calm_s > 0 ? ns_from_s(late_s * fmax(1, load_s / calm_s)) : 0;
    }
    return true;
}

struct setup *setup_create(struct arena *arena, const struct experiment *experiment, const struct trial *healthy,
                           const struct trial_options *options, struct error *error)
{
    struct trial_options placed = *options;
    if (!placed.chip_of_rank && !(placed.chip_of_rank = placement_chips(
                                      arena, experiment->placement, experiment->system, &experiment->workload, error)))
        return NULL;
    struct setup *setup = set_up_job(arena, experiment, healthy, &placed, NULL, error);
    if (!setup)
        return NULL;
    VEC_EACH(part, &experiment->workload.parts)
        if (!experiment->workload.coupled && !add_part(arena, setup, part, healthy, placed, error))
            return NULL;
    VEC_EACH(job, &setup->jobs)
        if (setup->recovery->checkpoint.network == NETWORK_SHARED && !set_delays(arena, setup, *job, error))
            return NULL;
    if (!setup->jobs.count)
        VEC_PUSH(arena, &setup->jobs, setup);
    return setup;
}

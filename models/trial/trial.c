#include "models/trial/trial.h"

#include "models/diagnosis/diagnosis.h"
#include "models/fabric/topology.h"
#include "models/facility/facility.h"
#include "models/fault/kinds/kind.h"
#include "models/workload/defects.h"
#include "models/workload/placement.h"
#include "models/workload/runtime_settings.h"

enum { BUSIEST_LINKS = 5 };

bool trial_build(struct arena *arena, const struct experiment *experiment, const int32_t *chip_of_rank,
                 struct built_workload *built, text_vec *warnings, struct error *error)
{
    const struct workload *workload = &experiment->workload;
    if (!chip_of_rank &&
        !(chip_of_rank = placement_chips(arena, experiment->placement, experiment->system, workload, error)))
        return false;
    const struct build_context context = {.system = experiment->system,
                                          .library = experiment->runtime->library,
                                          .shortest_timeout_s = runtime_shortest_timeout_s(experiment->runtime),
                                          .chip_of_rank = chip_of_rank,
                                          .seed = experiment->seed,
                                          .warnings = warnings};
    if (!workload->kind->build(arena, workload, &context, built, error))
        return false;
    ASSERT(built->job->ranks.count <= workload->rank_count);
    for (int32_t rank = 0; rank < built->job->ranks.count; rank++)
        built->job->ranks.items[rank].chip = chip_of_rank[rank];
    defects_apply(experiment->runtime->defects, built->job, arena, warnings);
    return true;
}

static void add_faults(struct arena *arena, const struct experiment *experiment, struct run_options *options)
{
    disturbance_vec disturbances = {0};
    faults_disturb(arena, experiment->faults, experiment->system, &disturbances);
    for (int32_t i = 0; i < options->disturbance_count; i++)
        VEC_PUSH(arena, &disturbances, options->disturbances[i]);
    options->disturbances = disturbances.items;
    options->disturbance_count = disturbances.count;
}

/* The repeats of a fault that has struck may outlast the run. */
static bool struck_before(const struct fault_list *faults, const struct fault *fault, double end_s)
{
    for (const struct fault *earlier = faults->faults.items; earlier->at_s <= end_s; earlier++)
        if (earlier->kind == fault->kind && earlier->line == fault->line)
            return true;
    return false;
}

/* Of the first only. Recovery may lengthen a run, so that such a fault does strike. */
static void warn_of_late_fault(struct arena *arena, const struct experiment *experiment, struct trial *trial)
{
    double end_s = time_to_s(trial->result->time_ps);
    if (!experiment->faults || experiment->recovery || experiment->campaign ||
        trial->verdict.outcome != OUTCOME_COMPLETED)
        return;
    VEC_EACH(fault, &experiment->faults->faults) {
        if (fault->at_s <= end_s || struck_before(experiment->faults, fault, end_s))
            continue;
        VEC_PUSH(arena, &trial->warnings,
                 arena_printf(arena,
                              "faults: the %s of %s at %s has no effect, since the run ends at %s; make it earlier, "
                              "or the workload longer",
                              fault->kind->kind.name, fault_target(fault, experiment->system).text,
                              format_seconds(fault->at_s).text, format_seconds(end_s).text));
        return;
    }
}

struct busy_link {
    int32_t link;
    int64_t bytes;
    double busy_s; /* what its bytes take at its nominal bandwidth */
};

static void summarize_links(const struct fabric *fabric, const struct run_result *result, struct value *list)
{
    struct busy_link busiest[BUSIEST_LINKS + 1] = {{0}};
    for (int32_t link = 0; link < fabric->links.count; link++) {
        int64_t bytes = result->meter->total_bytes[result->meter_link[link]];
        struct busy_link entry = {link, bytes, (double)bytes / (double)fabric->links.items[link].bytes_per_s};
        int32_t place = BUSIEST_LINKS;
        for (; place > 0 && entry.busy_s > busiest[place - 1].busy_s; place--)
            busiest[place] = busiest[place - 1];
        busiest[place] = entry;
    }
    for (const struct busy_link *entry = busiest; entry < busiest + BUSIEST_LINKS && entry->bytes; entry++) {
        const struct fabric_link *link = &fabric->links.items[entry->link];
        struct value *item = value_put_map(list, NULL);
        value_put_number(item, "link_id", entry->link);
        value_put_number(item, "tier", link->tier);
        value_put_text(item, "src", fabric_node_name(fabric, link->from).text);
        value_put_text(item, "dst", fabric_node_name(fabric, link->to).text);
        value_put_number(item, "bytes", (double)entry->bytes);
        value_put_number(item, "utilization", result->time_ps ? entry->busy_s / time_to_s(result->time_ps) : 0);
    }
}

/* Returns the cost of the network. */
static double summarize_parts(const struct system *system, struct value *summary)
{
    struct network_parts parts = topology_parts(system, -1);
    struct value *network = value_put_map(summary, "network");
    value_put_number(network, "links", (double)parts.links);
    value_put_number(network, "switches", (double)parts.switches);
    value_put_number(network, "cost_usd", parts.cost_usd);
    value_put_number(network, "power_w", parts.power_w);
    value_put_number(summary, "chips_power_w", topology_chips_power_w(system));
    if (system->prices && system->prices->chip_usd > 0)
        value_put_number(summary, "chips_cost_usd", system->prices->chip_usd * system->fabric->chip_count);
    return parts.cost_usd;
}

static void add_notes(struct value *summary, const text_vec *notes)
{
    VEC_EACH(note, notes)
        value_put_text(value_get(summary, "notes") ? value_get(summary, "notes") : value_put_list(summary, "notes"),
                       NULL, *note);
}

static struct run_figures summarize(const struct experiment *experiment, const struct built_workload *built,
                                    const struct run_result *result, struct value *summary)
{
    const struct workload *workload = &experiment->workload;
    const struct system *system = experiment->system;
    struct run_figures figures = {.time_s = time_to_s(result->time_ps)};
    value_put_text(summary, "workload", workload->kind->kind.name);
    if (system->name)
        value_put_text(summary, "system", system->name);
    value_put_number(summary, "chips", system->fabric->chip_count);
    value_put_number(summary, "ranks", built->job->ranks.count);
    value_put_text(summary, "library", experiment->runtime->library->name);
    value_put_number(summary, "messages", (double)result->messages);
    value_put_number(summary, "simulated_messages", (double)result->simulated_messages);
    value_put_bool(summary, "shortcuts", result->simulated_messages < result->messages);
    if (workload->kind->summarize)
        figures.step = workload->kind->summarize(workload, built, result, summary);
    figures.cost_usd = summarize_parts(system, summary);
    summarize_links(system->fabric, result, value_put_list(summary, "busiest_links"));
    add_notes(summary, &system->notes);
    add_notes(summary, &experiment->runtime->library->notes);
    return figures;
}

bool trial_run(struct arena *arena, const struct experiment *experiment, const struct trial_options *options,
               struct trial *trial, struct error *error)
{
    const struct system *system = experiment->system;
    struct built_workload built = {0};
    if (!trial_build(arena, experiment, options->chip_of_rank, &built, &trial->warnings, error))
        return false;
    trial->job = built.job;

    struct run_options *run_options = arena_copy(arena, &options->run, 1, sizeof options->run);
    run_options->seed = experiment->seed;
    runtime_settings_apply(arena, experiment->runtime, built.job, run_options, &trial->warnings);
    add_faults(arena, experiment, run_options);
    bool drops_scale = experiment->runtime->defects & DEFECT_SINGLE_RANK_SCALE_DROPPED;
    const struct verifier *verifier = verifier_attach(arena, built.job, drops_scale, run_options);
    struct facility_run *facility =
        facility_start(arena, experiment->facility, system, built.job, experiment->faults, run_options);
    struct run *run = run_job(arena, system, built.job, run_options, error);
    if (!run)
        return false;

    trial->result = run_result(run);
    trial->summary = value_create(arena, VALUE_MAP);
    trial->figures = summarize(experiment, &built, trial->result, trial->summary);
    faults_log(arena, experiment->faults, system, time_to_s(trial->result->time_ps), &trial->events);
    trial->facility_log = facility_finish(facility, run, trial->summary, &trial->events);
    const struct diagnosis_request request = {system, built.job, run_options, verifier, run};
    if (!diagnose(arena, &request, &trial->verdict, error))
        return false;
    facility_explain(facility, &trial->verdict);
    warn_of_late_fault(arena, experiment, trial);
    return true;
}

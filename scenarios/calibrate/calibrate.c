/* Each trial of the fit is a real scenario: the user's system and runtime, with the values under test set by path. So
 * the fitted file predicts exactly what the report says. */
#include "scenarios/calibrate/calibrate.h"

#include "base/value_tree.h"
#include "models/collective/library.h"
#include "models/workload/collective.h"
#include "models/workload/runtime_settings.h"
#include "scenarios/calibrate/fit.h"
#include "scenarios/read/set.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* About half a minute of work. */
enum { SIMULATED_MESSAGES_MAX = 100000000 };

/* A key that the fit may set, written in this unit. */
struct knob {
    const char *path, *unit;
    double per_unit;
};

struct bench {
    struct arena *arena;
    const char *path;
    struct value *root; /* system and runtime, with room for the largest run */
    int32_t algorithm;
    const benchmark_vec *benchmarks;
    int32_vec *ranks; /* by benchmark */
    int32_t row_count;
    int64_t simulated_messages;
    bool exhausted;
    VEC(struct knob) knobs;
    VEC(struct fit_parameter) parameters;
};

static bool set_text(struct arena *arena, struct value *root, const char *assignment, struct error *error)
{
    struct reader reader = {.arena = arena, .error = error};
    const struct value *value = set_parse(&reader, assignment);
    return value && set_value(&reader, root, value->key, value);
}

static const char *knob_text(struct arena *arena, const struct knob *knob, double value)
{
    return arena_printf(arena, "%.5g%s%s", value / knob->per_unit, *knob->unit ? " " : "", knob->unit);
}

static bool set_knobs(struct arena *arena, const struct bench *bench, struct value *root, struct error *error)
{
    for (int32_t i = 0; i < bench->knobs.count; i++) {
        const struct knob *knob = &bench->knobs.items[i];
        const struct fit_parameter *parameter = &bench->parameters.items[i];
        if (parameter->value != parameter->start &&
            !set_text(arena, root, arena_printf(arena, "%s=%s", knob->path, knob_text(arena, knob, parameter->value)),
                      error))
            return false;
    }
    return true;
}

static bool resolve(struct arena *arena, const struct bench *bench, struct scenario *scenario, struct error *error)
{
    struct value *root = value_copy(arena, bench->root);
    struct scenario_source source = {.path = bench->path, .root = root};
    *scenario = (struct scenario){0};
    return set_knobs(arena, bench, root, error) && scenario_resolve(arena, &source, NULL, scenario, error);
}

static bool predict(struct bench *bench, struct experiment experiment, const struct collective_workload *settings,
                    double *time_s, struct error *error)
{
    struct arena *arena = arena_create(NULL);
    struct trial trial = {0};
    experiment.workload.settings = settings;
    bool ran = trial_run(arena, &experiment, &(struct trial_options){0}, &trial, error);
    if (ran) {
        *time_s = fmax(time_to_s(trial.result->time_ps), 1e-12);
        bench->simulated_messages += trial.result->simulated_messages;
        bench->exhausted = bench->simulated_messages > SIMULATED_MESSAGES_MAX;
    }
    arena_destroy(arena);
    return ran;
}

static bool evaluate(void *context, double *log_ratios, struct error *error)
{
    struct bench *bench = context;
    struct arena *arena = arena_create(NULL);
    struct scenario scenario;
    bool ran = resolve(arena, bench, &scenario, error);
    for (int32_t i = 0; ran && i < bench->benchmarks->count; i++) {
        const struct benchmark *benchmark = &bench->benchmarks->items[i];
        struct collective_workload settings = {.call.op = benchmark->op, .ranks = bench->ranks[i]};
        settings.call.algorithm = algorithm_serves(bench->algorithm, benchmark->op) ? bench->algorithm : ALGORITHM_AUTO;
        VEC_EACH(row, &benchmark->rows) {
            double time_s = row->time_s;
            settings.call.bytes = row->bytes;
            ran = ran && predict(bench, scenario.experiment, &settings, &time_s, error);
            *log_ratios++ = log(time_s / row->time_s);
        }
    }
    arena_destroy(arena);
    return ran;
}

/* A run that used only some of each node's chips takes the first of them. nccl-tests sends round a ring, whose slowest
 * link is the one from its last rank to its first. */
static int32_vec place_ranks(struct arena *arena, const struct benchmark *benchmark, const struct system *system)
{
    int32_t per_node = benchmark->nodes > 1 ? (int32_t)divide_up(benchmark->ranks, benchmark->nodes) : benchmark->ranks;
    int32_vec ranks = {0};
    for (int32_t rank = 0; rank < benchmark->ranks; rank++)
        if (benchmark->op != CALL_SEND_RECV || rank == 0 || rank == benchmark->ranks - 1)
            VEC_PUSH(arena, &ranks, rank / per_node * MAX(per_node, system->chips_per_node) + rank % per_node);
    return ranks;
}

/* Grows the system, if it can grow, until every run fits. */
static bool place_benchmarks(struct bench *bench, struct scenario *scenario, struct error *error)
{
    bench->ranks = NEW_ARRAY(bench->arena, int32_vec, bench->benchmarks->count);
    for (int32_t i = 0; i < bench->benchmarks->count; i++) {
        const struct benchmark *benchmark = &bench->benchmarks->items[i];
        int32_vec ranks = bench->ranks[i] = place_ranks(bench->arena, benchmark, scenario->experiment.system);
        ASSERT(ranks.count > 0);
        int32_t needed = ranks.items[ranks.count - 1] + 1, chips = scenario->experiment.system->fabric->chip_count;
        bench->row_count += benchmark->rows.count;
        if (needed > chips &&
            !(set_text(bench->arena, bench->root, arena_printf(bench->arena, "system.chips=%d", needed), error) &&
              resolve(bench->arena, bench, scenario, error)))
            return FAIL(error, "%s:%d: this run of %d ranks needs %d chips, but the system of %s has %d",
                        benchmark->path, benchmark->line, benchmark->ranks, needed, bench->path, chips);
    }
    return true;
}

static void add_knob(struct bench *bench, struct knob knob, struct fit_parameter parameter)
{
    parameter.value = parameter.start;
    VEC_PUSH(bench->arena, &bench->knobs, knob);
    VEC_PUSH(bench->arena, &bench->parameters, parameter);
}

static void add_delay(struct bench *bench, const char *path, double start_s, double step_s, double weight)
{
    add_knob(bench, (struct knob){path, "us", 1e-6},
             (struct fit_parameter){.start = start_s, .step = step_s, .max = 1, .weight = weight});
}

/* Each tier is set by the key that the scenario already uses for it. A graph's links are in a file of their own, so
 * the library's efficiency stands in for them. */
static void add_tier_knobs(struct bench *bench, const struct fabric *fabric, const struct library_costs *costs,
                           bool trusted)
{
    bool nic_given = value_find(bench->root, "system.nic_bandwidth");
    for (int32_t index = 0; index < fabric->tiers.count; index++) {
        const struct tier_spec *spec = &fabric->tiers.items[index].spec;
        const char *tier = arena_printf(bench->arena, "system.fabric.%d", index);
        if (spec->kind->irregular) {
            add_knob(bench,
                     (struct knob){spec->scale_out ? "runtime.library.network.efficiency"
                                                   : "runtime.library.scale_up.efficiency",
                                   "", 1},
                     (struct fit_parameter){.start = (spec->scale_out ? &costs->network : &costs->scale_up)->efficiency,
                                            .min = 0.001,
                                            .max = 1,
                                            .weight = 0.05});
            continue;
        }
        const char *path = arena_printf(bench->arena, "%s.bandwidth", tier);
        bool by_link = value_find(bench->root, path);
        if (spec->scale_out && nic_given) {
            path = "system.nic_bandwidth";
            by_link = nic_given = false;
        } else if (!by_link) {
            path = arena_printf(bench->arena, "%s.chip_bandwidth", tier);
        }
        add_knob(bench, (struct knob){path, "GB/s", 1e9},
                 (struct fit_parameter){.start = (double)(by_link ? spec->bytes_per_s : spec->chip_bytes_per_s),
                                        .min = 1e3,
                                        .max = 1e15,
                                        .weight = trusted ? 0.5 : 0.03});
        add_delay(bench, arena_printf(bench->arena, "%s.latency", tier), time_to_s(spec->latency_ps), 0.3e-6,
                  spec->scale_out || !trusted ? 0.03 : 0.5);
    }
}

static void add_fill(struct bench *bench, const char *path, double start)
{
    add_knob(bench, (struct knob){path, "", 1},
             (struct fit_parameter){.start = start, .step = 0.2, .max = 100, .weight = 0.3});
}

/* A real library's costs and a preset's links were fitted or published, so they move only on good evidence. */
static void add_knobs(struct bench *bench, const struct experiment *experiment)
{
    const struct library *library = experiment->runtime->library;
    const struct library_costs *costs = library_costs_on(library, system_chip(experiment->system, 0)->name);
    bool real = library->kind != LIBRARY_IDEAL;
    add_tier_knobs(bench, experiment->system->fabric, costs, real && experiment->system->name);
    add_delay(bench, "runtime.library.launch", costs->launch_s, 2e-6, real ? 0.2 : 0.05);
    add_fill(bench, "runtime.library.scale_up.fill", costs->scale_up.fill);
    add_fill(bench, "runtime.library.network.fill", costs->network.fill);
    if (!real)
        return;
    add_delay(bench, "runtime.library.scale_up.ll_hop", costs->scale_up.hop_s[PROTOCOL_LL], 0.3e-6, 0.4);
    add_delay(bench, "runtime.library.scale_up.simple_hop", costs->scale_up.hop_s[PROTOCOL_SIMPLE], 1e-6, 0.3);
    add_delay(bench, "runtime.library.scale_up.switch_hop", costs->scale_up.switch_hop_s, 1e-6, 0.3);
    add_delay(bench, "runtime.library.network.simple_hop", costs->network.hop_s[PROTOCOL_SIMPLE], 1e-6, 0.3);
}

/* "NVIDIA A100-SXM4-80GB" is an a100-80g, but no h100. */
static void check_device(struct bench *bench, const struct benchmark *benchmark, const char *chip, text_vec *warnings)
{
    if (!benchmark->device || !chip || !isdigit((unsigned char)chip[strcspn(chip, "0123456789")]))
        return;
    char *device = arena_text(bench->arena, benchmark->device);
    for (char *at = device; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!strstr(device, arena_printf(bench->arena, "%.*s", (int)strcspn(chip, "-"), chip)))
        VEC_PRINTF(bench->arena, warnings, "%s ran on %s, but the scenario's chip is %s", benchmark->path,
                   benchmark->device, chip);
}

static double mean_error(const double *log_ratios, int32_t count)
{
    double sum = 0;
    for (int32_t i = 0; i < count; i++)
        sum += fabs(expm1(log_ratios[i]));
    return sum / count;
}

static void report_runs(const struct bench *bench, const double *before, const double *after, struct value *list)
{
    VEC_EACH(benchmark, bench->benchmarks) {
        struct value *run = value_put_map(list, NULL);
        value_put_text(run, "file", benchmark->path);
        value_put_text(run, "op", call_op_names[benchmark->op]);
        value_put_number(run, "ranks", benchmark->ranks);
        value_put_number(run, "error_before", mean_error(before, benchmark->rows.count));
        value_put_number(run, "error_after", mean_error(after, benchmark->rows.count));
        struct value *rows = value_put_list(run, "rows");
        VEC_EACH(row, &benchmark->rows) {
            struct value *item = value_put_map(rows, NULL);
            value_put_number(item, "bytes", (double)row->bytes);
            value_put_number(item, "measured_s", row->time_s);
            value_put_number(item, "before_s", row->time_s * exp(*before++));
            value_put_number(item, "after_s", row->time_s * exp(*after++));
        }
    }
}

static struct value *report(const struct bench *bench, const double *before, const double *after)
{
    struct value *map = value_create(bench->arena, VALUE_MAP);
    value_put_number(map, "error_before", mean_error(before, bench->row_count));
    value_put_number(map, "error_after", mean_error(after, bench->row_count));
    struct value *parameters = value_put_list(map, "parameters");
    for (int32_t i = 0; i < bench->knobs.count; i++) {
        const struct fit_parameter *parameter = &bench->parameters.items[i];
        if (!parameter->matters)
            continue;
        struct value *item = value_put_map(parameters, NULL);
        value_put_text(item, "path", bench->knobs.items[i].path);
        value_put_text(item, "before", knob_text(bench->arena, &bench->knobs.items[i], parameter->start));
        value_put_text(item, "after", knob_text(bench->arena, &bench->knobs.items[i], parameter->value));
    }
    report_runs(bench, before, after, value_put_list(map, "runs"));
    return map;
}

/* The scenario without its workload, faults or cooling. A collective's `algorithm` stands for NCCL_ALGO. */
static bool set_up(struct bench *bench, const struct value *root, struct error *error)
{
    static const char *const extras[] = {"cooling", "control_plane", NULL};
    int32_t algorithm =
        name_find(value_get_text(value_get(root, "workload"), "algorithm", ""), kind_names(bench->arena, algorithms));
    bench->algorithm = algorithm < 0 ? ALGORITHM_AUTO : algorithm;
    bench->root = value_create(bench->arena, VALUE_MAP);
    value_put(bench->root, "system", value_copy(bench->arena, value_get(root, "system")));
    for (const char *const *key = extras; *key; key++)
        if (value_get(value_get(bench->root, "system"), *key))
            value_remove(value_get(bench->root, "system"), value_get(value_get(bench->root, "system"), *key));
    if (value_find(root, "runtime.library"))
        value_put(value_put_map(bench->root, "runtime"), "library",
                  value_copy(bench->arena, value_find(root, "runtime.library")));
    return set_text(bench->arena, bench->root, "workload={kind: collective, op: barrier}", error);
}

bool calibrate(struct arena *arena, const char *path, const struct value *root, const benchmark_vec *benchmarks,
               struct calibration *calibration, struct error *error)
{
    struct bench bench = {.arena = arena, .path = path, .benchmarks = benchmarks};
    struct scenario scenario;
    if (!set_up(&bench, root, error) || !resolve(arena, &bench, &scenario, error) ||
        !place_benchmarks(&bench, &scenario, error))
        return false;
    VEC_EACH(benchmark, benchmarks)
        check_device(&bench, benchmark, system_chip(scenario.experiment.system, 0)->name, &calibration->warnings);
    add_knobs(&bench, &scenario.experiment);
    double *before = NEW_ARRAY(arena, double, bench.row_count), *after = NEW_ARRAY(arena, double, bench.row_count);
    const struct fit_problem problem = {
        bench.parameters.items, bench.parameters.count, bench.row_count, evaluate, &bench, &bench.exhausted};
    if (!evaluate(&bench, before, error) || !fit_solve(arena, &problem, error) || !evaluate(&bench, after, error))
        return false;
    if (mean_error(after, bench.row_count) >= mean_error(before, bench.row_count)) {
        VEC_EACH(parameter, &bench.parameters)
            parameter->value = parameter->start;
        after = before;
    }
    if (bench.exhausted)
        VEC_PUSH(
            arena, &calibration->warnings,
            "these runs are slow to simulate, so the fit stopped early; calibrate the fitted scenario again to go on");
    calibration->report = report(&bench, before, after);
    calibration->fitted = value_copy(arena, root);
    return set_knobs(arena, &bench, calibration->fitted, error);
}

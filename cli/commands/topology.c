/* podsim topology: measures a scenario's fabric, and simulates nothing. */
#include "models/fabric/topology.h"
#include "analysis/topology_text.h"
#include "cli/command.h"

static enum status topology_main(struct invocation *call)
{
    struct scenario_source source = {0};
    struct scenario scenario = {0};
    if (!command_open_scenario(call, call->operands.items[0], &source) ||
        !scenario_resolve_system(call->arena, &source, &call->changes, &scenario, call->error))
        return call->error->status;
    print_warnings(&scenario.warnings);
    struct value *topology = topology_measure(call->arena, scenario.experiment.system);
    if (scenario.warnings.count > 0)
        value_put_texts(topology, "warnings", &scenario.warnings);
    struct text text = {.arena = call->arena};
    topology_text(topology, &text);
    print_answer(call, topology, &text);
    return STATUS_OK;
}

const struct command command_topology = {
    .name = "topology",
    .operands = "SCENARIO",
    .summary = "Count, measure and price a fabric, and list its fault domains",
    .description = "Prints the chips, links, switches, diameter, bisection bandwidth, cost and power of the whole\n"
                   "network and of each tier, and what the failure of one component takes down. A figure that is\n"
                   "only a bound says so. Only the scenario's `system` is read; `system.prices` replaces the prices.",
    .examples = "podsim topology scenario.yaml\n"
                "podsim topology scenario.yaml --set system.chips=16384 --json",
    .operands_min = 1,
    .operands_max = 1,
    .takes_scenario = true,
    .prints_json = true,
    .main = topology_main,
};

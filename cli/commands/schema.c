/* podsim schema: prints the JSON Schema of scenario files. */
#include "scenarios/schema.h"
#include "cli/command.h"

static enum status schema_main(struct invocation *call)
{
    print_json(scenario_schema(call->arena));
    return STATUS_OK;
}

const struct command command_schema = {
    .name = "schema",
    .summary = "Print a JSON Schema of scenario files, for editors",
    .description = "Prints a JSON Schema with which an editor completes and checks a scenario's keys. With the YAML\n"
                   "language server, start the scenario with:\n"
                   "\n"
                   "  # yaml-language-server: $schema=podsim.schema.json",
    .examples = "podsim schema > podsim.schema.json",
    .prints_json = true,
    .main = schema_main,
};

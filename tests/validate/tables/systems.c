/* The machine that each chip of the tables usually stands in. */
#include "tests/validate/tables/table.h"

#include <string.h>

/* By the start of the chip's name. The first match holds. */
static const struct {
    const char *chip, *preset;
} systems[] = {
    {"a100", "dgx-a100"},
    {"b200", "dgx-b200"},
    {"b300", "dgx-b300"},
    {"gb200", "gb200-nvl72"},
    {"gb300", "gb300-nvl72"},
    {"h800", "dgx-h800"},
    {"mi300x", "mi300x-mesh"},
    {"mi325x", "mi325x-mesh"},
    {"mi35", "mi355x-mesh"},
    {"ascend-910b", "ascend-910b-mesh"},
    {"ascend-910c-die", "cloudmatrix-384-dies"},
    {"ascend-910c", "cloudmatrix-384"},
    {"tpu-v4", "tpu-v4-torus"},
    {"tpu-v5e", "tpu-v5e-torus"},
    {"tpu-v5p", "tpu-v5p-torus"},
    {"tpu-v6e", "tpu-v6e-torus"},
    {"tpu-v7-die", "tpu-v7-dies"},
    {"tpu-v7", "tpu-v7-torus"},
    {"", "dgx-h100"},
};

void draft_system(struct draft *draft, const char *chip, double chips, double nic_gbps)
{
    size_t index = 0;
    while (strncmp(chip, systems[index].chip, strlen(systems[index].chip)) != 0)
        index++;
    draft_set(draft, "system={preset: %s, chip: %s, chips: %.0f}", systems[index].preset, chip, chips);
    if (nic_gbps > 0)
        draft_set(draft, "system.nic_bandwidth=%g Gb/s", nic_gbps);
}

void draft_slice(struct draft *draft, const char *shape)
{
    char dims[64] = "";
    for (size_t index = 0; shape[index] && index + 1 < sizeof dims; index++)
        dims[index] = (char)(shape[index] == 'x' ? ',' : shape[index]);
    if (*dims)
        draft_set(draft, "system.fabric.0.dims=[%s]", dims);
}

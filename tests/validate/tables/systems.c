/* The machine that each chip of the tables usually stands in. */
#include "tests/validate/tables/table.h"

#include <string.h>

/* By the start of the chip's name. The first match holds. */
static const struct {
    const char *chip, *preset;
} systems[] = {
    {"a100", "dgx-a100"}, {"b200", "dgx-b200"},      {"gb200", "gb200-nvl72"},
    {"h800", "dgx-h800"}, {"mi300x", "mi300x-mesh"}, {"", "dgx-h100"},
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

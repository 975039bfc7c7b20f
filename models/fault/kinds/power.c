/* Limits on the chips' power. */
#include "models/fault/kinds/kind.h"

static const struct key cap_keys[] = {
    SHARE_KEY(.positive = true),
    {"power", KEY_POWER, FIELD(struct fault, power_w), "The cap on all of the target's chips together.",
     .positive = true},
    {0},
};

static const char *refuse_cap(struct arena *arena, const void *settings, const char **key)
{
    (void)arena, (void)key;
    const struct fault *fault = settings;
    return (fault->power_w > 0) == (fault->factor > 0) ? "a power-cap fault needs either `power` or `factor`" : NULL;
}

static void describe_cap(const struct fault *fault, struct text *text)
{
    if (fault->power_w > 0)
        text_printf(text, "%s a chip, ", format_si(fault->power_w, "W").text);
}

const struct fault_kind power_cap_fault = {
    {"power-cap", "Chips may draw less power.", &(const struct section){.keys = cap_keys, .refuse = refuse_cap}},
    .effect = EFFECT_HIDDEN,
    .component = DOMAIN_RACK,
    .other_targets = TARGET(DOMAIN_NONE) | TARGET(DOMAIN_CHIP) | TARGET(DOMAIN_NODE),
    .plant.caps_power = true,
    .describe = describe_cap};

const struct fault_kind power_supply_lost_fault = {
    {"power-supply-lost", "Some power supplies fail; by default half.", SEVERITY(SHARE_KEY(.positive = true))},
    .effect = EFFECT_HIDDEN,
    .component = DOMAIN_RACK,
    .other_targets = TARGET(DOMAIN_NODE),
    .default_factor = 0.5,
    .plant = {.caps_power = true, .cuts_power = true}};

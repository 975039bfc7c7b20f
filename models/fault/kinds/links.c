/* Links and switches that are slow or down. */
#include "models/fault/kinds/kind.h"

const struct fault_kind switch_down_fault = {{"switch-down", "All of a switch's links are down.", NULL},
                                             .effect = EFFECT_LINKS_DOWN,
                                             .component = DOMAIN_SWITCH};

const struct fault_kind link_slow_fault = {
    {"link-slow", "Links have less bandwidth.", SEVERITY(SHARE_KEY(.required = true, .positive = true))},
    .effect = EFFECT_LINKS_SLOW,
    .component = DOMAIN_LINK,
    .other_targets = TARGET(DOMAIN_CHIP)};

const struct fault_kind link_down_fault = {{"link-down", "Messages wait at the links.", NULL},
                                           .effect = EFFECT_LINKS_DOWN,
                                           .component = DOMAIN_LINK,
                                           .other_targets = TARGET(DOMAIN_CHIP)};

const struct fault_kind pause_storm_fault = {
    {"pause-storm", "A stuck NIC pauses its switch without end, so what is sent to it backs up.", NULL},
    .effect = EFFECT_LINKS_DOWN,
    .component = DOMAIN_LINK,
    .other_targets = TARGET(DOMAIN_CHIP),
    .pauses = true};

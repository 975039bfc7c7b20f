/* Chips that are slow, hung or dead. */
#include "models/fault/kinds/kind.h"

const struct fault_kind chip_slow_fault = {
    {"chip-slow", "A chip's compute is slower.", SEVERITY(SHARE_KEY(.required = true, .positive = true))},
    .effect = EFFECT_CHIPS_SLOW,
    .component = DOMAIN_CHIP};

const struct fault_kind stall_fault = {
    {"stall", "A chip's host issues nothing.",
     SEVERITY({"persistent", KEY_BOOL, FIELD(struct fault, persistent),
               "The hardware is at fault, so a restart does not end it; default false."})},
    .effect = EFFECT_CHIPS_STALLED,
    .component = DOMAIN_CHIP};

const struct fault_kind chip_down_fault = {
    {"chip-down", "A chip dies, with its process.", NULL}, .effect = EFFECT_CHIPS_DOWN, .component = DOMAIN_CHIP};

const struct fault_kind node_down_fault = {
    {"node-down", "A node's chips and host die.", NULL}, .effect = EFFECT_CHIPS_DOWN, .component = DOMAIN_NODE};

const struct fault_kind rack_down_fault = {
    {"rack-down", "A rack's chips and hosts die.", NULL}, .effect = EFFECT_CHIPS_DOWN, .component = DOMAIN_RACK};

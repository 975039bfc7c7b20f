/* Chips that are slow, hung, dead or wrong. */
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

const struct fault_kind silent_corruption_fault = {
    {"silent-corruption", "A chip computes wrong values, which spoil the checkpoints until that is found.",
     SEVERITY({"found_after", KEY_TIME, FIELD(struct fault, found_after_s),
               "How long it goes unnoticed; its repair starts then.", .required = true, .positive = true, .max = 1e9})},
    .effect = EFFECT_CHIPS_CORRUPT,
    .component = DOMAIN_CHIP};

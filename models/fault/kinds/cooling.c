/* Faults of the liquid cooling. */
#include "models/fault/kinds/kind.h"

const struct fault_kind cold_plate_clog_fault = {
    {"cold-plate-clog", "A cold plate passes less coolant.", SEVERITY(SHARE_KEY(.required = true))},
    .effect = EFFECT_HIDDEN,
    .component = DOMAIN_CHIP,
    .plant.clogs = true};

const struct fault_kind pump_slow_fault = {
    {"pump-slow", "A CDU's pumps turn slower.", SEVERITY(SHARE_KEY(.required = true))},
    .effect = EFFECT_HIDDEN,
    .component = DOMAIN_CDU,
    .plant.slows_pumps = true};

static void describe_pump(const struct fault *fault, struct text *text)
{
    if (fault->one_pump)
        text_printf(text, "pump %d, ", fault->pump);
}

const struct fault_kind pump_stop_fault = {
    {"pump-stop", "A CDU's pumps stop.",
     SEVERITY({"pump", KEY_INTEGER, FIELD(struct fault, pump), "The one that stops, from 0; by default all do."})},
    .effect = EFFECT_HIDDEN,
    .component = DOMAIN_CDU,
    .plant.stops_pumps = true,
    .describe = describe_pump};

const struct fault_kind facility_water_lost_fault = {{"facility-water-lost",
                                                      "The water that cools a CDU stops, or falls to `factor`.",
                                                      SEVERITY(SHARE_KEY(.required = false))},
                                                     .effect = EFFECT_HIDDEN,
                                                     .component = DOMAIN_CDU,
                                                     .other_targets = TARGET(DOMAIN_NONE),
                                                     .plant.cuts_water = true};

static void describe_supply(const struct fault *fault, struct text *text)
{
    text_printf(text, "supply at %g C, ", fault->celsius);
}

const struct fault_kind warm_supply_fault = {{"warm-supply", "The coolant is supplied warmer.",
                                              SEVERITY({"celsius", KEY_TEMPERATURE, FIELD(struct fault, celsius),
                                                        "The new supply temperature.", .required = true, .max = 100})},
                                             .effect = EFFECT_HIDDEN,
                                             .component = DOMAIN_CDU,
                                             .other_targets = TARGET(DOMAIN_NONE),
                                             .plant.warms_supply = true,
                                             .describe = describe_supply};

static void describe_leak(const struct fault *fault, struct text *text)
{
    text_printf(text, "%g mL/min, ", fault->rate_l_per_s * 6e4);
}

const struct fault_kind leak_fault = {{"leak", "A rack or a tray loses coolant.",
                                       SEVERITY({"rate", KEY_FLOW, FIELD(struct fault, rate_l_per_s),
                                                 "How fast coolant is lost.", .required = true, .positive = true})},
                                      .effect = EFFECT_HIDDEN,
                                      .component = DOMAIN_RACK,
                                      .other_targets = TARGET(DOMAIN_NODE),
                                      .plant.leaks = true,
                                      .describe = describe_leak};

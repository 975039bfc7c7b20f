#include "models/fault/kinds/kind.h"

extern const struct fault_kind chip_slow_fault, stall_fault, silent_corruption_fault, chip_down_fault, node_down_fault,
    rack_down_fault, switch_down_fault, link_slow_fault, link_down_fault, pause_storm_fault, cold_plate_clog_fault,
    pump_slow_fault, pump_stop_fault, facility_water_lost_fault, warm_supply_fault, leak_fault, power_cap_fault,
    power_supply_lost_fault;

const struct kind *const fault_kinds[] = {&chip_slow_fault.kind,
                                          &stall_fault.kind,
                                          &silent_corruption_fault.kind,
                                          &chip_down_fault.kind,
                                          &node_down_fault.kind,
                                          &rack_down_fault.kind,
                                          &switch_down_fault.kind,
                                          &link_slow_fault.kind,
                                          &link_down_fault.kind,
                                          &pause_storm_fault.kind,
                                          &cold_plate_clog_fault.kind,
                                          &pump_slow_fault.kind,
                                          &pump_stop_fault.kind,
                                          &facility_water_lost_fault.kind,
                                          &warm_supply_fault.kind,
                                          &leak_fault.kind,
                                          &power_cap_fault.kind,
                                          &power_supply_lost_fault.kind,
                                          NULL};

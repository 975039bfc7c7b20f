#include "scenarios/read/system/facility.h"

#include "models/facility/settings.h"

#define LOOP(member) FIELD(struct cooling, loop.member)
#define PLATE(member) FIELD(struct plate_settings, member)
#define THROTTLE(member) FIELD(struct throttle_settings, member)

static const struct key plate_keys[] = {
    {"junction_resistance", KEY_NUMBER, PLATE(junction_k_per_w),
     "Junction to case, in K/W. Assumed: 0.014 for a 1 kW chip.", .min = 1e-6, .max = 10},
    {"base_resistance", KEY_NUMBER, PLATE(base_k_per_w),
     "Case to inlet at unlimited flow, in K/W. Default: 0.01617 for a 1 kW chip.", .min = 1e-6, .max = 10},
    {"flow_resistance", KEY_NUMBER, PLATE(convection_k_l_per_w_min),
     "Adds this over the flow in L/min, in K/W. Default: 0.00839.", .min = 1e-6, .max = 10},
    {"heat_capacity", KEY_NUMBER, PLATE(capacity_j_per_k),
     "Of package, plate and the coolant in it, in J/K. Assumed: 450 for a 1 kW chip.", .min = 1, .max = 1e9},
    {0},
};
static const struct section plate_section = {.keys = plate_keys};

static const struct key throttle_keys[] = {
    {"at", KEY_TEMPERATURE, THROTTLE(throttle_c), "Where the clock starts to fall. Default: 87 C.", .max = 1000},
    {"shutdown_at", KEY_TEMPERATURE, THROTTLE(shutdown_c), "Where the chip switches off. Default: 95 C.", .max = 1000},
    {"step", KEY_FRACTION, THROTTLE(clock_step), "Between clock levels. Assumed: 0.05.", .min = 0.001},
    {"lowest_clock", KEY_FRACTION, THROTTLE(clock_min), "The lowest level. Default: 0.3.", .min = 0.01},
    {"idle_power", KEY_FRACTION, THROTTLE(idle_power),
     "Share of the rated power that an idle chip draws. Assumed: 0.12."},
    {"communication_power", KEY_FRACTION, THROTTLE(communication_power),
     "Share that a chip draws while it only communicates. Assumed: 0.3."},
    {"static_power", KEY_FRACTION, THROTTLE(static_power),
     "Share that a busy chip draws at any clock. Default: 0.293."},
    {"power_exponent", KEY_NUMBER, THROTTLE(exponent), "The rest goes as the clock to this power. Default: 2.8.",
     .min = 0.1, .max = 10},
    {0},
};
static const struct section throttle_section = {.keys = throttle_keys};

static const struct key pump_keys[] = {
    {"count", KEY_INTEGER, FIELD(struct pump_settings, count), "Pumps in each CDU. Default: 1.", .min = 1, .max = 64},
    {"needed", KEY_INTEGER, FIELD(struct pump_settings, needed),
     "How many give the design flow; the rest stand by. Default: all.", .min = 1},
    {"failover", KEY_TIME, FIELD(struct pump_settings, failover_s),
     "From a pump's stop until a standby has replaced its flow. Default: 250 ms."},
    {0},
};

static bool finish_pumps(struct reader *reader, const struct value *node, void *out)
{
    struct pump_settings *pumps = out;
    if (!value_get(node, "needed"))
        pumps->needed = pumps->count;
    return pumps->needed <= pumps->count ||
           FAIL_AT(reader, value_at(node, "needed"), "is more than the `count` of %d", pumps->count);
}

static const struct section pump_section = {.keys = pump_keys, .finish = finish_pumps};

static const struct key leak_keys[] = {
    {"starves_at", KEY_VOLUME, FIELD(struct leak_settings, starves_at_l),
     "The loss at which a rack has no flow. Assumed: 3 L.", .positive = true},
    {"detector", KEY_BOOL, FIELD(struct leak_settings, detector), "Whether racks have leak detectors. Default: true."},
    {"alarm_at", KEY_VOLUME, FIELD(struct leak_settings, alarm_at_l), "The loss that trips the detector. Assumed: 2 L.",
     .positive = true},
    {"poll", KEY_TIME, FIELD(struct leak_settings, poll_s), "Between looks at the detector. Default: 60 s.",
     .min = 1e-3},
    {"isolate_after", KEY_TIME, FIELD(struct leak_settings, isolate_after_s),
     "From the alarm to cutting power and coolant. Default: 60 s."},
    {0},
};
static const struct section leak_section = {.keys = leak_keys};

static const struct key sensor_keys[] = {
    {"every", KEY_TIME, FIELD(struct sensor_settings, every_s),
     "Between samples; it doubles to keep within `max_rows`. Default: 1 s.", .min = 1e-6, .max = 86400},
    {"noise", KEY_NUMBER, FIELD(struct sensor_settings, noise), "Scales every sensor's error; 0 is exact. Default: 1.",
     .max = 20},
    {"max_rows", KEY_INTEGER, FIELD(struct sensor_settings, max_rows),
     "Regular rows of `temperatures`; each chip has at least 8. Default: 100000.", .min = 1, .max = 2e7},
    {0},
};
static const struct section sensor_section = {.keys = sensor_keys};

static const struct key monitor_keys[] = {
    {"temperature", KEY_TEMPERATURE, FIELD(struct monitor_settings, drain_at_c),
     "Drains a chip that reads this. Default: 85 C.", .max = 1000},
    {"leak", KEY_VOLUME, FIELD(struct monitor_settings, drain_at_l),
     "Drains a tray or rack that has lost this. Default: 250 mL.", .positive = true},
    {"poll", KEY_TIME, FIELD(struct monitor_settings, poll_s), "Between looks at the sensors. Default: 10 s.",
     .min = 1e-3},
    {0},
};
static const struct section monitor_section = {.keys = monitor_keys};

static const char *const coolant_names[] = {"pg25", "water", NULL}, *const start_names[] = {"warm", "idle", NULL};

static const struct key cooling_keys[] = {
    {"coolant", KEY_CHOICE, FIELD(struct cooling, coolant), "Default: pg25, which is 25% propylene glycol.",
     .choices = coolant_names},
    {"supply", KEY_TEMPERATURE, LOOP(supply_c), "The set point of the coolant that reaches the racks. Default: 35 C.",
     .max = 100},
    {"facility_water", KEY_TEMPERATURE, LOOP(facility_water_c),
     "The water that cools the CDUs. Default: 8 K below `supply`.", .max = 100},
    {"flow_per_chip", KEY_FLOW, LOOP(flow_l_per_s), "The design flow. Default: 1.5 L/min for each kW.", .min = 1e-5,
     .max = 100},
    {"flow_per_rack", KEY_FLOW, NO_FIELD, "The design flow of a full rack, in place of `flow_per_chip`.", .min = 1e-3,
     .max = 1e4},
    {"other_heat_per_chip", KEY_POWER, LOOP(other_heat_w), "From hosts and switches on the same coolant. Default: 0.",
     .max = 1e6},
    {"volume_per_chip", KEY_VOLUME, LOOP(volume_l), "Coolant in the loop. Assumed: 1.5 L.", .min = 0.01, .max = 1e4},
    {"rack_pressure", KEY_PRESSURE, LOOP(rack_pressure_pa),
     "The drop across a rack at the design flow. Assumed: 50 kPa.", .min = 1, .max = 1e8},
    {"manifold_share", KEY_FRACTION, LOOP(manifold_share), "The part of that lost outside the branches. Assumed: 0.1.",
     .max = 0.99},
    {"piping_pressure", KEY_PRESSURE, LOOP(piping_pressure_pa), "The drop across the CDU and pipes. Assumed: 100 kPa.",
     .max = 1e8},
    {"flow_exponent", KEY_NUMBER, LOOP(flow_exponent), "Pressure drops go as flow to this power. Default: 1.9.",
     .min = 1, .max = 2},
    {"pump_shutoff_ratio", KEY_NUMBER, LOOP(pump_shutoff_ratio),
     "The pumps' head at no flow, over that at the design flow. Assumed: 1.3.", .min = 1, .max = 1e6},
    {"exchanger_ntu", KEY_NUMBER, LOOP(exchanger_ntu), "The heat exchanger's size, in transfer units. Default: 4.5.",
     .min = 0.01, .max = 100},
    {"start", KEY_CHOICE, FIELD(struct cooling, start),
     "Whether chips start as in the middle of a long job. Default: warm.", .choices = start_names},
    {"pumps", KEY_SECTION, FIELD(struct cooling, pumps), "Each CDU's pumps.", .section = &pump_section},
    {"takeover", KEY_TIME, FIELD(struct cooling, takeover_s),
     "From a CDU's failure until its neighbour serves its racks too. Default: never.", .or_never = true},
    {"cold_plate", KEY_SECTION, FIELD(struct cooling, plate), "Each chip's cold plate.", .section = &plate_section},
    {"throttle", KEY_SECTION, FIELD(struct cooling, throttle), "Temperature limits, clock levels and power.",
     .section = &throttle_section},
    {"leak", KEY_SECTION, FIELD(struct cooling, leak), "What a leak does, and how it is detected.",
     .section = &leak_section},
    {"sensors", KEY_SECTION, FIELD(struct cooling, sensors), "Sampling and noise.", .section = &sensor_section},
    {"health_monitor", KEY_VALUE, NO_FIELD, "Drains hot or leaking hardware before it fails. Default: false.",
     .section = &monitor_section, .forms = FORM_BOOL | FORM_MAP},
    {0},
};
const struct section cooling_section = {.keys = cooling_keys};

static const struct key control_keys[] = {
    {"network", KEY_CHOICE, FIELD(struct control_plane, network),
     "Whether heartbeats share the data links, and if so whether they have priority there. Default: separate.",
     .choices = control_network_names},
    {"preset", KEY_CHOICE, FIELD(struct control_plane, network),
     "The same as `network`; it is what --set makes of a bare name.", .choices = control_network_names},
    {"heartbeat", KEY_TIME, FIELD(struct control_plane, heartbeat_ps), "Between a rank's heartbeats. Default: 1 s.",
     .min = 1e-3},
    {"timeout", KEY_TIME, FIELD(struct control_plane, timeout_ps),
     "The silence after which a rank counts as dead. Default: 30 s.", .min = 1e-3},
    {"controller", KEY_INTEGER, FIELD(struct control_plane, controller),
     "The chip whose host hears the heartbeats. Default: 0."},
    {"flow_window", KEY_BYTES, FIELD(struct control_plane, window_bytes),
     "What each flow queues at a full link. Assumed: 1 MiB.", .min = 1},
    {"link_buffer", KEY_BYTES, FIELD(struct control_plane, buffer_bytes),
     "What a link holds before it drops. Assumed: 4 MiB.", .min = 1},
    {0},
};
const struct section control_plane_section = {.keys = control_keys};

static bool is_false(const struct value *value)
{
    return value->kind == VALUE_BOOL && value->number == 0;
}

static bool read_cooling_map(struct reader *reader, const struct value *map, const struct system *system,
                             struct cooling *cooling)
{
    const struct value *monitor = value_get(map, "health_monitor"), *rack_flow = value_get(map, "flow_per_rack");
    if (!read_section(reader, map, &cooling_section, cooling))
        return false;
    cooling->monitor.enabled = monitor && !is_false(monitor);
    if (monitor && monitor->kind == VALUE_MAP && !read_section(reader, monitor, &monitor_section, &cooling->monitor))
        return false;
    if (rack_flow) {
        if (!read_quantity(reader, rack_flow, QUANTITY_FLOW, &cooling->loop.flow_l_per_s))
            return false;
        cooling->loop.flow_l_per_s /= system->chips_per_rack;
    }
    if (!value_get(map, "facility_water"))
        cooling->loop.facility_water_c =
            cooling->loop.supply_c - (cooling_defaults.loop.supply_c - cooling_defaults.loop.facility_water_c);

    const struct throttle_settings *throttle = &cooling->throttle;
    if (throttle->shutdown_c <= throttle->throttle_c)
        return FAIL_AT(reader, value_at(map, "throttle"), "`shutdown_at` (%g C) must be above `at` (%g C)",
                       throttle->shutdown_c, throttle->throttle_c);
    if (cooling->loop.supply_c >= throttle->throttle_c)
        return FAIL_AT(reader, value_at(map, "supply"), "coolant at %g C cannot cool chips that throttle at %g C",
                       cooling->loop.supply_c, throttle->throttle_c);
    return true;
}

/* `true` keeps the cooling of the system's preset, and a map changes it, unless the map names a preset of its own. */
static bool read_cooling(struct reader *reader, const struct value *given, const struct value *inherited,
                         const struct system *system, struct facility *facility)
{
    if (given ? is_false(given) : !inherited || is_false(inherited))
        return true;
    if (given && (given->kind == VALUE_TEXT || value_get(given, "preset")))
        inherited = NULL;
    const struct value *map = NULL, *layers[] = {inherited, given};
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        if (!layers[i] || layers[i]->kind == VALUE_BOOL)
            continue;
        const struct value *layer = reader_resolve(reader, layers[i], "cooling", NULL);
        if (!layer)
            return false;
        if (value_get(layers[i], "flow_per_rack") && value_get(layers[i], "flow_per_chip"))
            return FAIL_AT(reader, layers[i], "give `flow_per_chip` or `flow_per_rack`, not both");
        if (map && value_get(layer, "flow_per_chip"))
            map = value_without(reader->arena, map, (const char *const[]){"flow_per_rack", NULL});
        map = map ? value_overlay(reader->arena, map, layer) : layer;
    }
    struct cooling *cooling = arena_copy(reader->arena, &cooling_defaults, 1, sizeof *cooling);
    facility->cooling = cooling;
    return !map || read_cooling_map(reader, map, system, cooling);
}

static bool read_control_plane(struct reader *reader, const struct value *node, const struct system *system,
                               struct facility *facility)
{
    if (!node || is_false(node))
        return true;
    struct control_plane *control = arena_copy(reader->arena, &control_plane_defaults, 1, sizeof *control);
    facility->control = control;
    if (node->kind != VALUE_MAP) {
        int32_t network = CONTROL_SEPARATE;
        bool known = node->kind == VALUE_BOOL || read_choice(reader, node, control_network_names, &network);
        control->network = (enum control_network)network;
        return known;
    }
    if (!read_section(reader, node, &control_plane_section, control))
        return false;
    if (control->timeout_ps < control->heartbeat_ps)
        return FAIL_AT(
            reader, value_at(node, "timeout"), "the timeout (%s) is shorter than the time between heartbeats (%s)",
            format_seconds(time_to_s(control->timeout_ps)).text, format_seconds(time_to_s(control->heartbeat_ps)).text);
    if (control->controller >= system->fabric->chip_count)
        return FAIL_AT(reader, value_at(node, "controller"), "there is no chip %d; the system has %d",
                       control->controller, system->fabric->chip_count);
    return true;
}

bool read_facility(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *written = value_get(root, "system"), *preset = NULL;
    const struct value *named = written->kind == VALUE_MAP ? value_get(written, "preset") : written;
    const struct value *merged = reader_resolve(reader, written, "systems", NULL);
    if (!merged || (named && !(preset = reader_resolve(reader, named, "systems", NULL))))
        return false;
    struct facility *facility = NEW(reader->arena, struct facility);
    if (!read_cooling(reader, value_get(written, "cooling"), value_get(preset, "cooling"), experiment->system,
                      facility) ||
        !read_control_plane(reader, value_get(merged, "control_plane"), experiment->system, facility))
        return false;
    experiment->facility = facility->cooling || facility->control ? facility : NULL;
    return true;
}

/* What an operator would see: true values with a constant offset for each sensor, and fresh noise for each reading.
 * Both are Gaussian, and drawn from the seed, the sensor and the time alone. Their sizes are assumed. */
#include "models/facility/sensors.h"

#include "models/facility/plant.h"
#include "sim/random.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

enum { SAMPLES_MIN = 8, SAMPLES_MAX = 1 << 20 };

/* The standard deviation of both the offset and the noise is `absolute + relative * value`. */
struct instrument {
    const char *unit;
    double absolute, relative;
};

static const struct instrument chip_thermometer = {"C", 0.25, 0}, coolant_thermometer = {"C", 0.05, 0},
                               power_meter = {"W", 0, 0.004}, flow_meter = {"L/min", 0, 0.005},
                               pressure_gauge = {"kPa", 0, 0.005}, tachometer = {"%", 0, 0.002},
                               pump_counter = {"pumps", 0, 0}, drip_gauge = {"mL", 2, 0}, level_gauge = {"L", 0.01, 0},
                               counter = {"chips", 0, 0};

/* One pass over every sensor, in a fixed order. The first pass names them. */
struct round {
    struct sampler *sampler;
    const struct thermal *thermal;
    bool first;
    const char *part; /* "chip", "rack" or "cdu", with its number */
    int32_t number;
    VEC(double) readings;
};

static uint64_t sensor_key(const struct thermal *thermal, const char *part, int32_t number, const char *name)
{
    return hash_text(hash_mix(hash_text(thermal->seed, part), (uint64_t)number), name);
}

static double deviate(const struct thermal *thermal, uint64_t key)
{
    return thermal->cooling.sensors.noise * gsl_cdf_ugaussian_Pinv(random_at(key));
}

double sensor_temperature_offset_k(const struct thermal *thermal, int32_t chip)
{
    return chip_thermometer.absolute * deviate(thermal, sensor_key(thermal, "chip", chip, "temperature"));
}

static void put(struct round *round, const char *name, const char *unit, double value)
{
    struct arena *arena = round->sampler->arena;
    if (round->first) {
        const char *full = round->part ? arena_printf(arena, "%s%d.%s", round->part, round->number, name) : name;
        VEC_PUSH(arena, &round->sampler->log.sensors, (struct facility_sensor){full, unit});
    }
    VEC_PUSH(arena, &round->readings, nearbyint(value * 1e3) / 1e3);
}

static void measure(struct round *round, const char *name, const struct instrument *instrument, double value)
{
    const struct thermal *thermal = round->thermal;
    uint64_t key = sensor_key(thermal, round->part, round->number, name);
    double error = deviate(thermal, key) + deviate(thermal, hash_mix(key, (uint64_t)llround(thermal->now_s * 1e9) + 1));
    put(round, name, instrument->unit, value + error * (instrument->absolute + instrument->relative * value));
}

/* A figure from a nameplate, which is logged once. */
static void state(struct round *round, const char *name, const char *unit, double value)
{
    put(round, name, unit, round->first ? value : NAN);
}

static void read_chip(struct round *round, int32_t chip)
{
    const struct plate *plate = &round->thermal->plates[chip];
    bool silent = plate->down || plate->silent;
    round->part = "chip";
    round->number = chip;
    measure(round, "temperature", &chip_thermometer, silent ? NAN : plate->celsius);
    measure(round, "power", &power_meter, silent ? NAN : plate->average_w);
    state(round, "rated_power", "W", plate->design->rated_w);
}

static void read_coolant(struct round *round, const struct loop *loop, int32_t first_chip, int32_t end_chip,
                         double flow_l_per_s, double pressure_pa)
{
    const struct thermal *thermal = round->thermal;
    double heat_w = heat_to_coolant_w(thermal, loop, first_chip, end_chip);
    double rise_k = flow_l_per_s > 0 ? heat_w / (thermal->coolant_j_per_l_k * flow_l_per_s) : 0;
    measure(round, "flow", &flow_meter, flow_l_per_s * 60);
    measure(round, "pressure", &pressure_gauge, pressure_pa / 1000);
    measure(round, "supply_temperature", &coolant_thermometer, loop->supply_c);
    measure(round, "return_temperature", &coolant_thermometer, loop->supply_c + rise_k);
}

static void read_rack(struct round *round, const struct loop *loop, int32_t number)
{
    const struct thermal *thermal = round->thermal;
    const struct rack *rack = &thermal->racks[number];
    double power_w = 0, slowed = 0;
    for (int32_t chip = rack->first_chip; chip < rack->end_chip; chip++) {
        read_chip(round, chip);
        power_w += plate_power_w(thermal, &thermal->plates[chip]);
        slowed += thermal->plates[chip].level > 0 && !thermal->plates[chip].off;
    }
    round->part = "rack";
    round->number = number;
    read_coolant(round, loop, rack->first_chip, rack->end_chip, rack->flow_l_per_s, rack->pressure_pa);
    measure(round, "chip_power", &power_meter, power_w);
    measure(round, "throttled", &counter, slowed);
    if (thermal->cooling.leak.detector)
        measure(round, "drip_tray", &drip_gauge, 1000 * leaks_spilled_l(loop, rack->first_chip, rack->end_chip));
    state(round, "design_flow", "L/min", rack->design_flow_l_per_s * 60);
    state(round, "chips", "chips", rack->end_chip - rack->first_chip);
}

static void read_cdu(struct round *round, int32_t number)
{
    const struct thermal *thermal = round->thermal;
    const struct loop *loop = &thermal->loops[number];
    for (int32_t rack = loop->first_rack; rack < loop->end_rack; rack++)
        read_rack(round, loop, rack);
    round->part = "cdu";
    round->number = number;
    read_coolant(round, loop, loop->first_chip, loop->end_chip, loop->flow_l_per_s, loop->pressure_pa);
    measure(round, "pump_speed", &tachometer, loop->speed * 100);
    if (thermal->cooling.pumps.count > 1)
        measure(round, "stopped_pumps", &pump_counter, thermal->cooling.pumps.count - loop->sound_pumps);
    double full_l = thermal->cooling.loop.volume_l * (loop->end_chip - loop->first_chip);
    measure(round, "coolant", &level_gauge, fmax(0, full_l - leaks_spilled_l(loop, loop->first_chip, loop->end_chip)));
    state(round, "design_flow", "L/min", loop->design_flow_l_per_s * 60);
    state(round, "supply_setpoint", "C", thermal->cooling.loop.supply_c);
    state(round, "racks", "racks", loop->end_rack - loop->first_rack);
}

static void record(struct sampler *sampler, const struct thermal *thermal, bool extra)
{
    struct facility_log *log = &sampler->log;
    if (!sampler->recording)
        return;
    if (extra && log->samples.count && log->samples.items[log->samples.count - 1].time_s == thermal->now_s) {
        sampler->roles.items[log->samples.count - 1].alarm = true;
        return;
    }
    struct round round = {sampler, thermal, .first = !log->sensors.count};
    state(&round, "sensors.accuracy", "C", chip_thermometer.absolute * thermal->cooling.sensors.noise);
    for (int32_t cdu = 0; cdu < thermal->loop_count; cdu++)
        read_cdu(&round, cdu);

    double *celsius = NEW_ARRAY(sampler->arena, double, thermal->chip_count);
    for (int32_t chip = 0; chip < thermal->chip_count; chip++)
        celsius[chip] = thermal->plates[chip].celsius;
    VEC_PUSH(sampler->arena, &log->samples, (struct facility_sample){thermal->now_s, celsius, round.readings.items});
    VEC_PUSH(sampler->arena, &sampler->roles, (struct sample_role){.regular = !extra, .alarm = extra});
}

/* Drops every second regular sample. */
static void thin_out(struct sampler *sampler)
{
    struct facility_log *log = &sampler->log;
    int32_t count = 0, regular = 0;
    for (int32_t i = 0; i < log->samples.count; i++) {
        struct sample_role role = sampler->roles.items[i];
        role.regular = role.regular && regular++ % 2 == 0;
        if (role.regular || role.alarm) {
            sampler->roles.items[count] = role;
            log->samples.items[count++] = log->samples.items[i];
        } else {
            arena_free(log->samples.items[i].celsius);
            arena_free(log->samples.items[i].readings);
        }
    }
    log->samples.count = sampler->roles.count = count;
    sampler->taken /= 2;
    sampler->interval_s *= 2;
}

struct sampler sampler_create(struct arena *arena, const struct thermal *thermal, bool recording)
{
    const struct sensor_settings *settings = &thermal->cooling.sensors;
    int32_t most = MIN(MAX(settings->max_rows / thermal->chip_count, SAMPLES_MIN), SAMPLES_MAX) / 2 * 2;
    int32_t alarms = MAX(SAMPLES_MIN, most / 8);
    return (struct sampler){
        .arena = arena,
        .log.chip_count = thermal->chip_count,
        .recording = recording,
        .interval_s = settings->every_s,
        .most = most,
        .alarms_left = alarms,
        .alarms_most = alarms,
    };
}

void sampler_span(struct sampler *sampler, double length_s)
{
    sampler->interval_s = fmax(sampler->interval_s, ceil(length_s / (sampler->most - 1)));
}

double sampler_next_s(const struct sampler *sampler)
{
    return sampler->interval_s * sampler->taken;
}

void sampler_take(struct sampler *sampler, const struct thermal *thermal)
{
    if (sampler->taken == sampler->most)
        thin_out(sampler);
    record(sampler, thermal, false);
    sampler->taken++;
}

void sampler_take_extra(struct sampler *sampler, const struct thermal *thermal)
{
    record(sampler, thermal, true);
    sampler->alarms_left--;
}

void sampler_follow(struct sampler *sampler, struct thermal *thermal, bool notable)
{
    VEC_EACH(change, &thermal->changes)
        notable |= change->kind != THERMAL_CLOCK;
    bool regular = thermal->now_s >= sampler_next_s(sampler);
    if (regular || (notable && sampler->alarms_left > 0)) {
        plant_update(thermal);
        (regular ? sampler_take : sampler_take_extra)(sampler, thermal);
    }
    if (notable)
        sensors_silence_off(thermal);
}

void sensors_silence_off(struct thermal *thermal)
{
    for (int32_t chip = 0; chip < thermal->chip_count; chip++)
        thermal->plates[chip].silent = thermal->plates[chip].off;
}

#include "models/recovery/failures/history.h"

#include "base/ranks.h"
#include "models/recovery/failures/repairs.h"
#include "sim/random.h"

#include <gsl/gsl_randist.h>
#include <math.h>

struct draw {
    struct arena *arena;
    const struct hazards *hazards;
    const struct system *system;
    uint64_t seed; /* the repeat's */
    incident_vec *incidents;
    spell_vec *spells; /* by chip; null if no chip's heat matters */
    repair_vec repairs;
};

static uint64_t class_key(const struct campaign *campaign, const struct failure_class *class)
{
    uint64_t name = hash_text(hash_text(0, class->fault.kind->kind.name), class->name ? class->name : "");
    uint64_t twins = 0;
    for (const struct failure_class *other = campaign->failures.items; other < class; other++)
        twins += other->fault.kind == class->fault.kind &&
                 hash_text(0, other->name ? other->name : "") == hash_text(0, class->name ? class->name : "");
    return hash_mix(name, twins);
}

struct hazards *hazards_create(struct arena *arena, const struct experiment *experiment, const struct climate *climate,
                               double until_s)
{
    const struct campaign *campaign = experiment->campaign;
    struct hazards *hazards = NEW(arena, struct hazards);
    *hazards = (struct hazards){.experiment = experiment, .climate = climate, .until_s = until_s};
    if (!campaign)
        return hazards;
    int32_t nodes = domain_count(experiment->system, DOMAIN_NODE);
    hazards->lemon_order = ranks_all(arena, nodes).items;
    gsl_ran_shuffle(random_stream(arena, experiment->seed, "lemons", 0), hazards->lemon_order, (size_t)nodes,
                    sizeof(int32_t));
    VEC_EACH(class, &campaign->failures) {
        struct hazard hazard = {class, parts_list(arena, experiment->system, class), class->mtbf_s,
                                class_key(campaign, class)};
        if (class->per != DOMAIN_NONE)
            hazard.mtbf_s *= (double)hazard.parts.count / domain_count(experiment->system, class->per);
        if (hazard.parts.count)
            VEC_PUSH(arena, &hazards->list, hazard);
    }
    struct failure_class links = {.fault.kind = fault_kind_named("link-down"), .tier = -1, .links = LINKS_OF_CHIPS};
    if (campaign->trace.outages.count)
        hazards->chip_links = parts_list(arena, experiment->system, &links);
    return hazards;
}

/* How many times as often as `mtbf` says. */
static double lemon_factor(const struct hazards *hazards, const struct failure_class *class,
                           const struct component *part)
{
    const struct system *system = hazards->experiment->system;
    if (class->lemons.share == 0 || part->chip < 0)
        return 1;
    double lemons = fmax(1, round(class->lemons.share * domain_count(system, DOMAIN_NODE)));
    int32_t node = part->chip / system->chips_per_node;
    return hazards->lemon_order[node] < lemons ? class->lemons.factor : 1;
}

double hazards_expected(const struct hazards *hazards, bool stopping)
{
    const struct experiment *experiment = hazards->experiment;
    double count = 0;
    VEC_EACH(hazard, &hazards->list) {
        const struct failure_class *class = hazard->class;
        double each = isinf(class->repair_s) ? -expm1(-hazards->until_s / hazard->mtbf_s)
                                             : hazards->until_s / (hazard->mtbf_s + class->repair_s);
        VEC_EACH(part, &hazard->parts)
            count += !stopping || (fault_stops(class->fault.kind) && part->bundle == 1)
                         ? each * lemon_factor(hazards, class, part) / (1 - class->recurs.probability)
                         : 0;
    }
    if (experiment->faults)
        VEC_EACH(fault, &experiment->faults->faults)
            count += fault->at_s < hazards->until_s && (!stopping || fault_stops(fault->kind));
    if (experiment->campaign) {
        const struct failure_trace *trace = &experiment->campaign->trace;
        double laps = fmin(hazards->until_s / trace->length_s, trace->repeats ? INFINITY : 1);
        VEC_EACH(outage, &trace->outages)
            if (!stopping || fault_stops(outage->kind))
                count += laps * domain_count(experiment->system, DOMAIN_NODE) / trace->node_count;
    }
    return count;
}

static void add_fault(struct draw *draw, const struct fault *model, const struct component *part, double at_s,
                      double for_s, const char *name)
{
    struct fault *fault = NEW(draw->arena, struct fault);
    *fault = part_fault(draw->system, model, part);
    fault->at_s = MAX(0, at_s);
    fault->for_s = for_s + MIN(0, at_s);
    incidents_add(draw->arena, draw->incidents, draw->system, fault, name);
    draw->incidents->items[draw->incidents->count - 1].inherited = at_s < 0;
}

static void add_failure(struct draw *draw, const struct failure_class *class, const struct component *part, double at_s,
                        double for_s)
{
    add_fault(draw, &class->fault, part, at_s, for_s, class->name);
    int32_t index = draw->incidents->count - 1;
    const struct incident *added = &draw->incidents->items[index];
    const struct campaign *campaign = draw->hazards->experiment->campaign;
    if ((campaign && campaign->repair_crews > 0) || class->flap.every_s > 0)
        VEC_PUSH(draw->arena, &draw->repairs,
                 (struct repair){index, added->start_ns, (struct fault *)added->fault, class, part});
}

static double weibull_scale(double mean, double shape)
{
    return shape == 1 ? mean : mean / tgamma(1 + 1 / shape);
}

static double weibull_at(uint64_t key, double scale, double shape)
{
    double exponential = -log(random_at(key));
    return scale * (shape == 1 ? exponential : pow(exponential, 1 / shape));
}

static double repair_s(const struct failure_class *class, uint64_t key)
{
    if (class->repair_shape == 0)
        return class->repair_s;
    return weibull_at(hash_mix(key, 1), weibull_scale(class->repair_s, class->repair_shape), class->repair_shape);
}

static uint64_t part_key(uint64_t key, const struct component *part)
{
    return hash_mix(key, (uint64_t)(part->chip + 1) << 32 | (uint32_t)part->ordinal);
}

static void spread(struct draw *draw, const struct hazard *hazard, const struct component *origin, double at_s,
                   uint64_t key)
{
    const struct failure_class *class = hazard->class;
    int32_t size = domain_chips(draw->system, class->spread.domain), first = origin->chip / size * size;
    int32_t end = parts_from_chip(&hazard->parts, first + size);
    for (int32_t i = parts_from_chip(&hazard->parts, first); i < end; i++) {
        const struct component *part = &hazard->parts.items[i];
        uint64_t own = part_key(hash_mix(key, 2), part);
        if (part != origin && random_at(own) < class->spread.probability)
            add_failure(draw, class, part, at_s, repair_s(class, own));
    }
}

/* When a part that starts at `from_s` has aged by `life_s`. A hot chip ages faster. */
static double end_of_life_s(const struct draw *draw, const struct heat_settings *hot, int32_t chip, double from_s,
                            double life_s)
{
    if (hot->doubles_every_k == 0)
        return from_s + life_s;
    ASSERT(draw->hazards->climate && draw->spells);
    if (!isnan(hot->reference_c))
        life_s /= exp2((draw->hazards->climate->celsius[chip] - hot->reference_c) / hot->doubles_every_k);
    VEC_EACH(spell, &draw->spells[chip]) {
        if (spell->end_s <= from_s)
            continue;
        double before_s = MAX(0, spell->start_s - from_s), rate = exp2(spell->rise_k / hot->doubles_every_k);
        if (life_s <= before_s)
            break;
        life_s -= before_s;
        from_s += before_s;
        if (life_s <= (spell->end_s - from_s) * rate)
            return from_s + life_s / rate;
        life_s -= (spell->end_s - from_s) * rate;
        from_s = spell->end_s;
    }
    return from_s + life_s;
}

/* Each part lives, fails, is repaired and is then as new. */
static void draw_hazard(struct draw *draw, const struct hazard *hazard)
{
    const struct failure_class *class = hazard->class;
    double scale_s = weibull_scale(hazard->mtbf_s, class->shape), until_s = draw->hazards->until_s;
    uint64_t hazard_key = hash_mix(draw->seed, hazard->key);
    gsl_rng *ages =
        class->shape != 1 && class->age == AGE_MIXED ? random_stream(draw->arena, hazard_key, "age", 0) : NULL;
    VEC_EACH(part, &hazard->parts) {
        uint64_t key = part_key(hazard_key, part);
        /* A part met at a random moment is at a uniform point of a life that is drawn in proportion to its length. */
        double life_s =
            ages ? scale_s * pow(gsl_ran_gamma(ages, 1 + 1 / class->shape, 1), 1 / class->shape) * random_at(key)
                 : weibull_at(key, scale_s, class->shape);
        double lemon = lemon_factor(draw->hazards, class, part);
        double at_s = end_of_life_s(draw, &class->hot, part->chip, 0, life_s / lemon);
        while (at_s < until_s && draw->incidents->count < INCIDENTS_MAX) {
            double for_s = repair_s(class, key);
            add_failure(draw, class, part, at_s, for_s);
            if (class->spread.probability > 0 && part->chip >= 0)
                spread(draw, hazard, part, at_s, key);
            key = hash_mix(key, 3);
            bool recurs = class->recurs.probability > 0 && random_at(hash_mix(key, 4)) < class->recurs.probability;
            life_s =
                recurs ? weibull_at(key, class->recurs.after_s, 1) : weibull_at(key, scale_s, class->shape) / lemon;
            at_s = end_of_life_s(draw, &class->hot, part->chip, at_s + class->fault.found_after_s + for_s, life_s);
        }
    }
}

static void replay_outage(struct draw *draw, const struct outage *outage, int32_t node, double at_s, double for_s,
                          uint64_t key)
{
    const struct system *system = draw->system;
    int32_t first = node * system->chips_per_node,
            end = MIN(first + system->chips_per_node, system->fabric->chip_count);
    struct fault model = {.kind = outage->kind, .factor = outage->factor, .persistent = true};
    if (fault_is_on_links(outage->kind)) {
        const part_vec *links = &draw->hazards->chip_links;
        first = parts_from_chip(links, first);
        end = parts_from_chip(links, end);
        if (first < end)
            add_fault(draw, &model, &links->items[first + (int32_t)(random_at(key) * (end - first))], at_s, for_s,
                      outage->cause);
        return;
    }
    int32_t chip = first + (int32_t)(random_at(key) * (end - first));
    struct component part = {.id = chip / domain_chips(system, outage->kind->component), .bundle = 1};
    add_fault(draw, &model, &part, at_s, for_s, outage->cause);
}

/* Replays the trace from `from_s` on, as a loop. An outage that is under way at the start is there from the start. */
static void replay_copy(struct draw *draw, const struct failure_trace *trace, const int32_t *node_at, double from_s,
                        uint64_t key)
{
    double until_s = draw->hazards->until_s;
    if (!trace->repeats)
        until_s = MIN(until_s, nextafter(trace->length_s, INFINITY));
    int64_t laps = trace->length_s > 0 ? (int64_t)ceil((from_s + until_s) / trace->length_s - 1e-9) : 1;
    for (int64_t lap = 0; lap < MAX(1, laps) && draw->incidents->count < INCIDENTS_MAX; lap++) {
        double offset_s = (double)lap * trace->length_s - from_s;
        VEC_EACH(outage, &trace->outages) {
            double at_s = outage->start_s + offset_s;
            double end_s = (lap + 1 < laps ? MIN(outage->end_s, trace->length_s) : outage->end_s) + offset_s;
            int32_t node = node_at[outage->node];
            if (node < domain_count(draw->system, DOMAIN_NODE) && at_s < until_s && (at_s >= 0 || end_s > 0))
                replay_outage(draw, outage, node, at_s, end_s - at_s,
                              hash_mix(key, (uint64_t)(outage - trace->outages.items)));
        }
    }
}

/* Deals the trace's nodes to the system's at random. A larger system takes further copies of the trace, each from a
 * random moment, so that they do not fail in step. Where the campaign is shorter than the trace, the repeats' first
 * copies start at multiples of the golden ratio, which lie evenly over the trace however many there are. */
static void replay_trace(struct draw *draw, const struct failure_trace *trace, int32_t repeat)
{
    int32_t nodes = domain_count(draw->system, DOMAIN_NODE), copies = (int32_t)divide_up(nodes, trace->node_count);
    int32_t places = copies * trace->node_count, *node_at = NEW_ARRAY(draw->arena, int32_t, places);
    for (int32_t place = 0; place < places; place++)
        node_at[place] = place;
    gsl_rng *stream = random_stream(draw->arena, draw->seed, "trace", 0);
    gsl_ran_shuffle(stream, node_at, (size_t)places, sizeof *node_at);
    double first = draw->hazards->until_s < trace->length_s ? fmod(repeat * (sqrt(5) - 1) / 2, 1) : 0;
    for (int32_t copy = 0; copy < copies; copy++)
        replay_copy(draw, trace, node_at + (size_t)copy * (size_t)trace->node_count,
                    (copy ? gsl_rng_uniform(stream) : first) * trace->length_s, hash_mix(draw->seed, (uint64_t)copy));
    arena_free(node_at);
}

static uint64_t repeat_seed(const struct hazards *hazards, int32_t repeat)
{
    return hash_mix(hash_text(hash_mix(0, hazards->experiment->seed), "failures"), (uint64_t)repeat);
}

/* A single run's sensors have the errors that they had in its first attempt. */
uint64_t history_sensor_seed(const struct hazards *hazards, int32_t repeat)
{
    return hazards->experiment->campaign ? repeat_seed(hazards, repeat) : hazards->experiment->seed;
}

bool history_draw(struct arena *arena, const struct hazards *hazards, int32_t repeat, incident_vec *incidents,
                  struct error *error)
{
    const struct experiment *experiment = hazards->experiment;
    struct draw draw = {arena, hazards, experiment->system, repeat_seed(hazards, repeat), incidents, .spells = NULL};
    if (experiment->faults)
        VEC_EACH(fault, &experiment->faults->faults)
            incidents_add(arena, incidents, draw.system, fault, NULL);
    if (experiment->campaign && experiment->campaign->trace.outages.count)
        replay_trace(&draw, &experiment->campaign->trace, repeat);

    /* Cooling comes first, since the chips' failures may depend on their heat. */
    VEC_EACH(hazard, &hazards->list) {
        if (fault_is_facility(hazard->class->fault.kind))
            draw_hazard(&draw, hazard);
        if (hazard->class->hot.doubles_every_k > 0 && !draw.spells)
            draw.spells = NEW_ARRAY(arena, spell_vec, draw.system->fabric->chip_count);
    }
    if (draw.spells && incidents->count) {
        incident_vec sorted = *incidents;
        VEC_UNSHARE(arena, &sorted);
        incidents_sort(&sorted);
        heat_forecast(arena, hazards->climate, history_sensor_seed(hazards, repeat), &sorted, hazards->until_s,
                      draw.spells);
    }
    VEC_EACH(hazard, &hazards->list)
        if (!fault_is_facility(hazard->class->fault.kind))
            draw_hazard(&draw, hazard);
    if (experiment->campaign)
        repairs_schedule(arena, &draw.repairs, experiment->campaign->repair_crews, hazards->until_s, incidents);
    if (incidents->count >= INCIDENTS_MAX)
        return FAIL(error, "campaign: a replica has more than %s failures; shorten `duration` or lengthen `mtbf`",
                    format_count(INCIDENTS_MAX).text);
    incidents_sort(incidents);
    while (incidents->count && incidents->items[incidents->count - 1].start_ns == NS_NEVER)
        incidents->count--;
    return true;
}

/* What a CDU can deliver at present: which of its pumps run, and whether it has taken over its neighbour's racks or
 * handed over its own. All of it follows from the faults of the two, and from how long those have lasted. */
#include "models/facility/plant.h"

#include <math.h>

struct cdu_state {
    double speed, water; /* shares of the pumps' speed, and of the facility's flow */
    int32_t sound, running;
    double failed_s; /* since when it has cooled nothing, or INFINITY */
    double next_s;   /* when a standby pump starts, or INFINITY */
};

static double pump_stopped_s(const struct loop *loop, int32_t pump)
{
    double since_s = INFINITY;
    VEC_EACH(active, &loop->faults)
        if (active->fault->kind->plant.stops_pumps && (!active->fault->one_pump || active->fault->pump == pump))
            since_s = fmin(since_s, active->since_s);
    return since_s;
}

/* The first `needed` sound pumps run. One that has stopped keeps its turn until the failover. */
static struct cdu_state own_state(const struct thermal *thermal, const struct loop *loop)
{
    const struct pump_settings *pumps = &thermal->cooling.pumps;
    struct cdu_state state = {.speed = 1, .water = 1, .failed_s = -INFINITY, .next_s = INFINITY};
    for (int32_t pump = 0, on_duty = 0; pump < pumps->count; pump++) {
        double stopped_s = pump_stopped_s(loop, pump), replaced_s = stopped_s + pumps->failover_s;
        state.failed_s = fmax(state.failed_s, stopped_s);
        state.sound += stopped_s == INFINITY;
        if (replaced_s <= thermal->now_s + NEAR_S || on_duty++ >= pumps->needed)
            continue;
        state.running += stopped_s == INFINITY;
        state.next_s = fmin(state.next_s, pumps->count > pumps->needed ? replaced_s : INFINITY);
    }
    VEC_EACH(active, &loop->faults) {
        const struct plant_damage *damage = &active->fault->kind->plant;
        state.speed *= damage->slows_pumps ? active->fault->factor : 1;
        state.water *= damage->cuts_water ? active->fault->factor : 1;
        if ((damage->slows_pumps || damage->cuts_water) && active->fault->factor == 0)
            state.failed_s = fmin(state.failed_s, active->since_s);
    }
    return state;
}

struct loop *cdu_neighbour(const struct thermal *thermal, const struct loop *loop)
{
    ptrdiff_t other = (loop - thermal->loops) ^ 1;
    return isfinite(thermal->cooling.takeover_s) && other < thermal->loop_count ? &thermal->loops[other] : NULL;
}

void cdu_update(const struct thermal *thermal, struct loop *loop)
{
    const struct loop *neighbour = cdu_neighbour(thermal, loop);
    struct cdu_state own = own_state(thermal, loop), other = neighbour ? own_state(thermal, neighbour) : own;
    struct cdu_state serving = own;
    loop->cdu_share = 1;
    loop->switch_s = own.next_s;
    if (neighbour && (own.failed_s == INFINITY) != (other.failed_s == INFINITY)) {
        double takeover_s = fmin(own.failed_s, other.failed_s) + thermal->cooling.takeover_s;
        if (takeover_s > thermal->now_s + NEAR_S) {
            loop->switch_s = fmin(loop->switch_s, takeover_s);
        } else {
            serving = own.failed_s == INFINITY ? own : other;
            serving.running = serving.sound;
            loop->cdu_share = loop->design_flow_l_per_s / (loop->design_flow_l_per_s + neighbour->design_flow_l_per_s);
        }
    }
    loop->speed = serving.running ? serving.speed : 0;
    loop->running_pumps = serving.running;
    loop->sound_pumps = own.sound;
    loop->water = serving.water;
}

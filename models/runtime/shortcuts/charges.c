#include "models/runtime/shortcuts/charges.h"

static void charge_alone(struct run *run, const struct wiring *wiring, const struct outcome *outcome, int64_t first_ps,
                         enum account account)
{
    struct meter *meter = run->engine->network->meter;
    tally_add(&run->status.tallies[account], &outcome->tally, first_ps);
    for (int32_t i = 0; i < wiring->links.count; i++) {
        const struct link_outcome *link = &outcome->links[i];
        int64_t from_ps = first_ps + link->from_ps, to_ps = first_ps + link->to_ps;
        meter_add(meter, wiring->links.items[i], from_ps, to_ps, link->bytes);
        if (outcome->queues && link->bytes)
            meter_add_queue(meter, wiring->links.items[i], from_ps, to_ps, outcome->queues[i]);
    }
}

static void charge_together(struct run *run, const struct uncharged *uncharged)
{
    const struct outcome *like = uncharged->like;
    struct tally all = {uncharged->count * like->tally.messages,
                        count_add_product(0, uncharged->count, like->tally.bytes),
                        .last_arrival_ps = uncharged->last_arrival_ps};
    tally_add(&run->status.tallies[uncharged->account], &all, 0);
    for (int32_t i = 0; i < uncharged->wiring->links.count; i++)
        meter_add(run->engine->network->meter, uncharged->wiring->links.items[i], all.last_arrival_ps,
                  all.last_arrival_ps, uncharged->count * like->links[i].bytes);
}

void charges_add_first(struct charges *charges, struct uncharged *uncharged, const struct wiring *wiring,
                       const struct outcome *outcome, int64_t first_ps, enum account account)
{
    const struct meter *meter = charges->run->engine->network->meter;
    int64_t until_ps =
        meter->window_count ? time_add(first_ps - first_ps % meter->window_ps, meter->window_ps) : TIME_NEVER;
    if (outcome->queues || first_ps + outcome->end_ps >= until_ps) {
        charge_alone(charges->run, wiring, outcome, first_ps, account);
        return;
    }
    if (uncharged->wiring)
        charge_together(charges->run, uncharged);
    else
        VEC_PUSH(charges->run->arena, &charges->waiting, uncharged);
    *uncharged = (struct uncharged){wiring, outcome, 1, first_ps + outcome->tally.last_arrival_ps, until_ps, account};
}

void charges_flush(struct charges *charges)
{
    VEC_EACH(uncharged, &charges->waiting) {
        charge_together(charges->run, *uncharged);
        (*uncharged)->wiring = NULL;
    }
    charges->waiting.count = 0;
}

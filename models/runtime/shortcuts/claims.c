#include "models/runtime/shortcuts/claims.h"

#include "models/runtime/conditions.h"

struct claims *claims_create(struct run *run)
{
    struct claims *claims = NEW(run->arena, struct claims);
    *claims = (struct claims){.run = run, .links = NEW_ALIGNED(run->arena, struct claim, run->view.count)};
    return claims;
}

void claims_enrol(struct claims *claims, struct holder *holder)
{
    VEC_PUSH(claims->run->arena, &claims->holders, holder);
    holder->place = claims->holders.count;
    holder->ticket = ++claims->run->status.tickets;
}

void claims_release(struct claims *claims, struct holder *holder)
{
    struct holder *last = claims->holders.items[--claims->holders.count];
    claims->holders.items[holder->place - 1] = last;
    last->place = holder->place;
    holder->place = 0;
    holder->ticket = 0;
}

static bool is_idle(const struct run *run, int32_t link)
{
    return !engine_flow_count(run->engine, link) &&
           !(conditions_any_link_down(run->conditions) && conditions_bandwidth(run->conditions, link) == 0);
}

/* A holder may leave the link to another, as a call that is split does to one of its components. */
static void evict(struct holder *holder, int32_t link, const struct pacer *pacer)
{
    if (holder->give_up_link)
        holder->give_up_link(holder, link, pacer);
    else
        holder->give_way(holder);
}

bool claims_take(struct claims *claims, struct holder *holder, int32_t link)
{
    struct holder *other = claims_holder(claims, link);
    if (other && (other == holder || !other->yields || holder->yields))
        return other == holder;
    if (other)
        evict(other, link, NULL);
    if ((other && claims_holder(claims, link)) || (!claims->links[link].idle && !is_idle(claims->run, link)))
        return false;
    claims->links[link] = (struct claim){holder, holder->ticket, TIME_NEVER, -1, true};
    return true;
}

bool claims_take_among_own(struct claims *claims, struct holder *holder, int32_t link, const struct exchange *exchange)
{
    if (claims_holder(claims, link) || claims->links[link].idle || !engine_flow_count(claims->run->engine, link))
        return claims_take(claims, holder, link);
    if (exchange_shares_link(exchange, link))
        return false;
    claims->links[link] = (struct claim){holder, holder->ticket, TIME_NEVER, -1, false};
    return true;
}

void claims_make_way(struct claims *claims, const struct path *path, const struct pacer *pacer)
{
    for (int32_t i = 0; i < path->contended_count; i++) {
        int32_t link = path->hops[i].link;
        for (struct holder *asked = NULL, *holder; (holder = claims_holder(claims, link)) && holder != asked;
             asked = holder)
            evict(holder, link, pacer);
        claims_note_use(claims, link);
    }
}

void claims_give_way(struct claims *claims)
{
    while (claims->holders.count) {
        struct holder *last = claims->holders.items[claims->holders.count - 1];
        last->give_way(last);
    }
}

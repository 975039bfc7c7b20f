/* Links that a shortcut keeps to itself, so that it can work out their traffic apart from the rest. */
#pragma once

#include "models/runtime/internal.h"

/* The first member of whatever holds links. */
struct holder {
    int64_t ticket; /* its claims lapse when this changes */
    int32_t place;  /* among those in force, plus one */
    bool yields;    /* it gives way to another shortcut too, and not only to flows and faults */
    /* Puts its messages where they would be by now, and calls claims_release. */
    void (*give_way)(struct holder *holder);
    /* If set, it does so for just one link, and ends that claim; unless the link is for a flow that it paces. */
    void (*give_up_link)(struct holder *holder, int32_t link, const struct pacer *pacer);
};

struct claim {
    struct holder *holder;
    int64_t ticket;
    int64_t until_ps; /* with queues it includes the last instant, since a replay can bring back only idle links */
    int32_t endpoint; /* the holder's to use */
    bool idle;        /* the link is known to be up and to have no flow */
};

struct claims {
    struct run *run;
    struct claim *links;
    VEC(struct holder *) holders;
};

struct claims *claims_create(struct run *run);

void claims_enrol(struct claims *claims, struct holder *holder);
void claims_release(struct claims *claims, struct holder *holder);

/* Null if nobody holds it now. */
static inline struct holder *claims_holder(const struct claims *claims, int32_t link)
{
    const struct claim *claim = &claims->links[link];
    return claim->until_ps > run_now(claims->run) && claim->holder->ticket == claim->ticket ? claim->holder : NULL;
}

/* The link is about to carry a flow, or to change. */
static inline void claims_note_use(struct claims *claims, int32_t link)
{
    claims->links[link].idle = false;
}

/* For a contended link. False if it is down, has a flow, or stays another's. */
bool claims_take(struct claims *claims, struct holder *holder, int32_t link);

/* The same, until a time. */
static inline bool claims_take_until(struct claims *claims, struct holder *holder, int32_t link, int64_t until_ps)
{
    struct claim *claim = &claims->links[link];
    if (claim->idle && claim->until_ps <= run_now(claims->run)) {
        *claim = (struct claim){holder, holder->ticket, until_ps, -1, true};
        return true;
    }
    if (!claims_take(claims, holder, link))
        return false;
    claim->until_ps = until_ps;
    return true;
}

/* As claims_take, for a holder that yields, but the exchange's own flows may be on the link. */
bool claims_take_among_own(struct claims *claims, struct holder *holder, int32_t link, const struct exchange *exchange);

/* The holders of the path's links give way to a flow. */
void claims_make_way(struct claims *claims, const struct path *path, const struct pacer *pacer);
/* All holders give way. */
void claims_give_way(struct claims *claims);

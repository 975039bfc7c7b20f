/* Links that a shortcut keeps to itself, so that it can work out their traffic apart from the rest. */
#pragma once

#include "models/runtime/internal.h"

/* The first member of whatever holds links. */
struct holder {
    int64_t ticket; /* its claims lapse when this changes */
    int32_t place;  /* among those in force, plus one */
    /* Puts its messages where they would be by now, and calls claims_release. */
    void (*give_way)(struct holder *holder);
    bool yields; /* it gives way to another shortcut too, and not only to flows and faults */
};

struct claim {
    struct holder *holder;
    int64_t ticket;
    int64_t until_ps; /* with queues it includes the last instant, since a replay can bring back only idle links */
    int32_t endpoint; /* the holder's to use */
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

/* False if the link is down, has a flow, or stays another's. One that is never full needs no claim. */
bool claims_take(struct claims *claims, struct holder *holder, int32_t link);

/* The holders of the path's links give way, or all do if that is null. */
void claims_give_way(struct claims *claims, const struct path *path);

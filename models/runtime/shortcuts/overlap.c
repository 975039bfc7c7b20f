#include "models/runtime/shortcuts/overlap.h"

int64_t overlap_computed_ps(const struct actor *actor, const struct overlap *overlap, int64_t async_end_ps)
{
    int64_t end_ps = work_end_ps(overlap->work, overlap->speed);
    if (end_ps <= async_end_ps || overlap->speed == actor->speed)
        return end_ps;
    return work_end_ps(work_at(overlap->work, overlap->speed, async_end_ps), actor->speed);
}

/* A compute that ends now is left running, since a fault may yet stop it. */
void overlap_resume(struct actor *actor, const struct overlap *overlap, int64_t ended_ps)
{
    struct engine *engine = actor->run->engine;
    int64_t now_ps = engine->now_ps, computed_ps = overlap_computed_ps(actor, overlap, ended_ps);
    double later_speed = actor->speed;
    actor->speed = overlap->speed;
    const struct op *compute = cursor_take(&actor->cursor);
    if (computed_ps < now_ps) {
        actor_book_op(actor, (struct op_span){compute, overlap->work.as_of_ps, .end_ps = computed_ps}, 1);
        actor_reissue(actor, cursor_take(&actor->cursor), computed_ps);
        return;
    }
    actor_reissue(actor, compute, overlap->work.as_of_ps);
    if (ended_ps == TIME_NEVER)
        return;
    engine->now_ps = ended_ps;
    actor_set_speed(actor, later_speed);
    engine->now_ps = now_ps;
}

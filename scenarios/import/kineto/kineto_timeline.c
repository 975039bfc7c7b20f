#include "scenarios/import/kineto/kineto_timeline.h"

/* A launch that takes longer than this was blocked; a thread that runs no operator for this long was waiting. */
enum { BLOCKED_NS = 200000 };

static int compare_events(const void *a, const void *b)
{
    const struct kineto_event *left = a, *right = b;
    if (left->start_ns != right->start_ns)
        return left->start_ns < right->start_ns ? -1 : 1;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    return (left->correlation > right->correlation) - (left->correlation < right->correlation);
}

static int compare_moments(const void *a, const void *b)
{
    const struct kineto_moment *left = a, *right = b;
    if (left->time_ns != right->time_ns)
        return left->time_ns < right->time_ns ? -1 : 1;
    return (left->event > right->event) - (left->event < right->event);
}

static struct kineto_window find_window(const struct kineto_trace *trace)
{
    struct kineto_window steps = {INT64_MAX, 0, 0}, all = {INT64_MAX, 0, 0};
    VEC_EACH(event, &trace->events) {
        struct kineto_window *window = event->kind == KINETO_STEP ? &steps : &all;
        window->start_ns = MIN(window->start_ns, event->start_ns);
        window->end_ns = MAX(window->end_ns, event->end_ns);
        steps.steps += event->kind == KINETO_STEP;
    }
    return steps.steps ? steps : trace->events.count ? all : (struct kineto_window){0};
}

/* gloo works on threads of its own, and the caller's wait for it is not recorded: it shows as a pause between
 * operators that lasts until the work ends. Each such pause is added as an event. */
static void add_gloo_waits(struct kineto_trace *trace)
{
    VEC(struct kineto_moment) edges = {0}; /* of operators; `launched` marks a start */
    int32_t thread = -1;
    VEC_EACH(event, &trace->events)
        thread = thread < 0 && event->kind == KINETO_C10D ? event->lane : thread;
    VEC_EACH(event, &trace->events) {
        if (event->kind == KINETO_KERNEL)
            return;
        bool on_caller = event->lane == thread && (event->kind == KINETO_OPERATOR || event->kind == KINETO_C10D);
        if (on_caller)
            VEC_PUSH(trace->arena, &edges, (struct kineto_moment){event->start_ns, event, thread, true});
        if (on_caller || event->kind == KINETO_GLOO)
            VEC_PUSH(trace->arena, &edges, (struct kineto_moment){event->end_ns, event, thread, false});
    }
    VEC_SORT(&edges, compare_moments);
    VEC(struct kineto_event) waits = {0};
    const struct kineto_moment *last = NULL;
    VEC_EACH(edge, &edges) {
        if (edge->event->kind != KINETO_GLOO)
            last = edge;
        else if (last && !last->launched && edge->time_ns - last->time_ns > BLOCKED_NS)
            VEC_PUSH(trace->arena, &waits,
                     (struct kineto_event){.kind = KINETO_SYNC_EVENT,
                                           .lane = thread,
                                           .start_ns = last->time_ns,
                                           .end_ns = edge->time_ns,
                                           .correlation = -1});
    }
    VEC_EXTEND(trace->arena, &trace->events, &waits);
}

struct placer {
    struct kineto_trace *trace;
    struct kineto_timeline *timeline;
    struct map launches; /* by correlation */
    VEC(const struct kineto_event *) c10d_calls;
    int32_t gloo_count, gloo_seen;
    bool *stream_has_launch, *thread_has_launch;
    int64_t *issued_ns; /* by stream: when its last work was launched, or -1 */
};

static const struct kineto_event *launch_of(const struct placer *placer, const struct kineto_event *work)
{
    return work->correlation >= 0 ? map_get(&placer->launches, (uint64_t)work->correlation) : NULL;
}

static void add_moment(struct placer *placer, struct kineto_moment moment)
{
    const struct kineto_window *window = &placer->timeline->window;
    if (moment.time_ns >= window->start_ns && moment.time_ns <= window->end_ns)
        VEC_PUSH(placer->trace->arena, &placer->timeline->moments, moment);
}

static void place_work(struct placer *placer, const struct kineto_event *work)
{
    const struct kineto_event *launch = launch_of(placer, work);
    if (work->kind == KINETO_GLOO)
        launch = placer->c10d_calls.items && placer->gloo_count == placer->c10d_calls.count
                     ? placer->c10d_calls.items[placer->gloo_seen++]
                     : work;
    struct kineto_moment moment = {work->start_ns, work, 0, launch};
    int64_t *issued_ns = &placer->issued_ns[work->lane];
    if (launch) {
        moment.time_ns = launch->start_ns;
        moment.thread = launch == work ? 0 : launch->lane;
        placer->thread_has_launch[moment.thread] = true;
    } else if (placer->stream_has_launch[work->lane]) {
        /* Its launch was not recorded: it goes with the work before it, or was queued before profiling began. */
        moment.time_ns = *issued_ns;
    }
    moment.time_ns = *issued_ns = MAX(moment.time_ns, *issued_ns);
    if (moment.time_ns < placer->timeline->window.start_ns)
        placer->timeline->busy_until_ns[work->lane] = work->end_ns;
    add_moment(placer, moment);
}

static void place_host_event(struct placer *placer, const struct kineto_event *event)
{
    bool may_block = (event->kind >= KINETO_SYNC_DEVICE && event->kind <= KINETO_SYNC_EVENT) ||
                     (event->kind == KINETO_LAUNCH && event->end_ns - event->start_ns > BLOCKED_NS);
    if (event->kind == KINETO_STEP || (may_block && placer->thread_has_launch[event->lane]))
        add_moment(placer, (struct kineto_moment){event->end_ns, event, event->lane, false});
    else if (event->kind == KINETO_STREAM_WAIT || event->call)
        add_moment(placer, (struct kineto_moment){event->start_ns, event, event->lane, false});
}

struct kineto_timeline kineto_timeline(struct kineto_trace *trace)
{
    struct arena *arena = trace->arena;
    int32_t stream_count = trace->rank->streams.count;
    struct kineto_timeline timeline = {.window = find_window(trace),
                                       .busy_until_ns = NEW_ARRAY(arena, int64_t, stream_count)};
    if (!trace->events.count)
        return timeline;
    add_gloo_waits(trace);
    VEC_SORT(&trace->events, compare_events);
    struct placer placer = {.trace = trace,
                            .timeline = &timeline,
                            .stream_has_launch = NEW_ARRAY(arena, bool, stream_count),
                            .thread_has_launch = NEW_ARRAY(arena, bool, trace->thread_count),
                            .issued_ns = NEW_ARRAY(arena, int64_t, stream_count)};
    for (int32_t stream = 0; stream < stream_count; stream++)
        placer.issued_ns[stream] = -1;
    VEC_EACH(event, &trace->events) {
        if (event->kind == KINETO_LAUNCH && event->correlation >= 0)
            *map_slot(arena, &placer.launches, (uint64_t)event->correlation) = event;
        else if (event->kind == KINETO_C10D)
            VEC_PUSH(arena, &placer.c10d_calls, event);
        placer.gloo_count += event->kind == KINETO_GLOO;
        timeline.has_host |= event->kind == KINETO_LAUNCH;
    }
    bool has_device = false;
    VEC_EACH(event, &trace->events)
        if (event->kind <= KINETO_NCCL) {
            has_device = true;
            placer.stream_has_launch[event->lane] |= launch_of(&placer, event) != NULL;
        }
    timeline.has_host |= !has_device;
    VEC_EACH(event, &trace->events)
        if (event->kind <= KINETO_GLOO)
            place_work(&placer, event);
    VEC_EACH(event, &trace->events)
        if (event->kind > KINETO_GLOO)
            place_host_event(&placer, event);
    VEC_SORT(&timeline.moments, compare_moments);
    return timeline;
}

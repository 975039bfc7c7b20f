#include "models/workload/runtime_settings.h"

#include "base/format.h"
#include "models/diagnosis/cause.h"

#include <math.h>
#include <string.h>

/* PyTorch's default for gloo and every other backend that runs on the CPU. */
#define HOST_TIMEOUT_PS (1800 * PS_PER_S)

/* Each axis comes first under its own name, in the order of the enum. */
static const struct {
    const char *group;
    enum timeout_axis axis;
} group_axes[] = {
    {"tp", TIMEOUT_TP},
    {"cp", TIMEOUT_CP},
    {"dp", TIMEOUT_DP},
    {"pp", TIMEOUT_PP},
    {"ep", TIMEOUT_EP},
    {"etp", TIMEOUT_TP},
    {"generation", TIMEOUT_TP},
    {"generation-ep", TIMEOUT_EP},
    {"generation-pp", TIMEOUT_PP},
    {"edp", TIMEOUT_DP},
    {"dp-replicas", TIMEOUT_DP},
};

/* What gave a group its timeout. */
enum source { SOURCE_GROUP, SOURCE_AXIS, SOURCE_TIMEOUT, SOURCE_LIBRARY, SOURCE_COUNT };

static void take_default(struct arena *arena, const struct runtime_settings *settings, struct group *group)
{
    const struct library *library = settings->library;
    group->timeout_ps = group->on_host && library->timeout_ps != TIME_NEVER ? HOST_TIMEOUT_PS : library->timeout_ps;
    const char *owner = group->on_host ? "gloo" : library->name;
    if (settings->timeout_ps && settings->timeout_ps != TIME_NEVER)
        group->timeout_origin = arena_printf(arena, "%s's default; runtime.timeout, %s, reaches only the group world",
                                             owner, format_seconds(time_to_s(settings->timeout_ps)).text);
    else
        group->timeout_origin = arena_printf(arena, "%s's default", owner);
}

static enum source choose_timeout(struct arena *arena, const struct runtime_settings *settings, struct group *group)
{
    if (group->timeout_ps)
        return SOURCE_GROUP;
    for (size_t i = 0; i < COUNT_OF(group_axes); i++) {
        enum timeout_axis axis = group_axes[i].axis;
        if (settings->timeouts.ps[axis] && !strcmp(group_axes[i].group, group->name)) {
            group->timeout_ps = settings->timeouts.ps[axis];
            group->timeout_origin = arena_printf(arena, "set by runtime.timeouts.%s", group_axes[axis].group);
            return SOURCE_AXIS;
        }
    }
    bool is_world = !strcmp(group->name, "world");
    if (settings->timeout_ps && (is_world || settings->subgroups_inherit_timeout)) {
        group->timeout_ps = settings->timeout_ps;
        group->timeout_origin = is_world ? "set by runtime.timeout" : "inherited from runtime.timeout";
        return SOURCE_TIMEOUT;
    }
    take_default(arena, settings, group);
    return SOURCE_LIBRARY;
}

static double shortest_of_axes_s(const struct runtime_settings *settings)
{
    double seconds = INFINITY;
    for (int32_t axis = 0; axis < TIMEOUT_AXIS_COUNT; axis++)
        seconds = settings->timeouts.ps[axis] ? fmin(seconds, time_to_s(settings->timeouts.ps[axis])) : seconds;
    return seconds;
}

double runtime_shortest_timeout_s(const struct runtime_settings *settings)
{
    bool inherited = settings->timeout_ps && settings->subgroups_inherit_timeout;
    return fmin(shortest_of_axes_s(settings),
                time_to_s(inherited ? settings->timeout_ps : settings->library->timeout_ps));
}

static void give_priorities(struct arena *arena, const struct runtime_settings *settings, struct job *job,
                            text_vec *warnings)
{
    VEC_EACH(given, &settings->priorities) {
        bool used = false;
        VEC_EACH(group, &job->groups)
            if (strcmp(group->name, given->group) == 0) {
                group->priority = MAX(group->priority, given->priority);
                used = true;
            }
        if (!used)
            VEC_PUSH(arena, warnings,
                     arena_printf(arena, "runtime.priorities.%s has no effect: the workload has no such group",
                                  given->group));
    }
}

void runtime_settings_apply(struct arena *arena, const struct runtime_settings *settings, struct job *job,
                            struct run_options *options, text_vec *warnings)
{
    options->library = settings->library;
    options->lazy = settings->lazy;
    options->send_buffer_bytes = settings->send_buffer_bytes;
    options->retry_budget_ps = settings->retry_budget_ps;

    give_priorities(arena, settings, job, warnings);
    const char *missed = NULL;
    bool used[SOURCE_COUNT] = {0};
    VEC_EACH(group, &job->groups) {
        enum source source = choose_timeout(arena, settings, group);
        used[source] = true;
        if (source == SOURCE_LIBRARY && !missed && strcmp(group->name, CREATION_GROUP) != 0)
            missed = group->name;
    }

    bool unwatched = settings->library->timeout_ps == TIME_NEVER;
    if (settings->timeout_ps && settings->timeout_ps != TIME_NEVER && missed && (unwatched || !used[SOURCE_TIMEOUT]))
        VEC_PUSH(arena, warnings,
                 arena_printf(arena,
                              "runtime.timeout reaches only the group world, so group %s has %s; give it its own, or "
                              "set runtime.subgroups_inherit_timeout",
                              missed, unwatched ? "no timeout" : "the library's default timeout"));
    if (isfinite(shortest_of_axes_s(settings)) && !used[SOURCE_AXIS])
        VEC_PUSH(arena, warnings,
                 "runtime.timeouts has no effect: no group of this workload takes one of those timeouts");
}

#include "scenarios/read/workload/runtime.h"

#include "models/workload/defects.h"
#include "models/workload/runtime_settings.h"
#include "scenarios/read/system/library.h"

#define AXIS_KEY(name, axis, help)                                                                                     \
    {                                                                                                                  \
        name, KEY_TIME, FIELD(struct axis_timeouts, ps[axis]), help, .positive = true, .or_never = true                \
    }

static const struct key timeouts_keys[] = {
    AXIS_KEY("tp", TIMEOUT_TP, "Of tensor-parallel groups, the experts' and generation's included."),
    AXIS_KEY("cp", TIMEOUT_CP, "Of context-parallel groups."),
    AXIS_KEY("dp", TIMEOUT_DP, "Of data-parallel groups, the experts' included."),
    AXIS_KEY("pp", TIMEOUT_PP, "Of pipeline groups."),
    AXIS_KEY("ep", TIMEOUT_EP, "Of expert-parallel groups."),
    {0},
};

static const struct section timeouts_section = {.keys = timeouts_keys};

#define SETTING(member) FIELD(struct runtime_settings, member)

static const struct key runtime_keys[] = {
    {"library", KEY_VALUE, NO_FIELD, "ideal, nccl or hccl; default the system preset's, or ideal.",
     .forms = FORM_TEXT | FORM_MAP, .presets = "libraries", .section = &library_section},
    {"timeout", KEY_TIME, SETTING(timeout_ps), "Of the group world; default the library's.", .positive = true,
     .or_never = true},
    {"timeouts", KEY_SECTION, SETTING(timeouts), "Of a generated workload's groups, by axis.",
     .section = &timeouts_section},
    {"priorities", KEY_VALUE, NO_FIELD,
     "Traffic classes by the groups' names, as {pp: 1}; 0 is the default, and 7 the highest.", .forms = FORM_NAMED},
    {"subgroups_inherit_timeout", KEY_BOOL, SETTING(subgroups_inherit_timeout),
     "A group with no timeout of its own takes `timeout`, not the library's default; default false."},
    {"lazy", KEY_BOOL, SETTING(lazy), "A group's first call creates its communicator, unwatched; default false."},
    {"send_buffer", KEY_BYTES, SETTING(send_buffer_bytes),
     "Sends to one peer end without their receives while they fit in this; default 0."},
    {"retry_budget", KEY_TIME, SETTING(retry_budget_ps),
     "How long a message waits at a link that is down before the job crashes; default the library's.", .positive = true,
     .or_never = true},
    {"defects", KEY_VALUE, NO_FIELD, "Known library faults to switch on.", .forms = FORM_TEXT | FORM_LIST,
     .choices = defect_names},
    {0},
};

const struct section runtime_section = {.keys = runtime_keys};

static bool read_defect(struct reader *reader, const struct value *at, unsigned *defects)
{
    int32_t bit = 0;
    if (!read_choice(reader, at, defect_names, &bit))
        return false;
    *defects |= 1U << bit;
    return true;
}

static bool read_defects(struct reader *reader, const struct value *at, unsigned *defects)
{
    if (at->kind != VALUE_LIST)
        return read_defect(reader, at, defects);
    VEC_EACH(item, &at->children)
        if (!read_defect(reader, *item, defects))
            return false;
    return true;
}

static bool read_priorities(struct reader *reader, const struct value *map, struct runtime_settings *settings)
{
    VEC_EACH(item, &map->children) {
        struct group_priority given = {(*item)->key, 0};
        if (!read_int32(reader, *item, 0, PRIORITY_MAX, &given.priority))
            return false;
        VEC_PUSH(reader->arena, &settings->priorities, given);
    }
    return true;
}

bool read_runtime(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *node = value_get(root, "runtime"), *defects = value_get(node, "defects");
    struct runtime_settings *settings = NEW(reader->arena, struct runtime_settings);
    experiment->runtime = settings;
    if (!read_section(reader, node, &runtime_section, settings) ||
        (value_get(node, "priorities") && !read_priorities(reader, value_get(node, "priorities"), settings)) ||
        (defects && !read_defects(reader, defects, &settings->defects)))
        return false;
    settings->library = read_library(reader, value_get(node, "library"), experiment->system);
    if (!settings->library)
        return false;
    if (!settings->retry_budget_ps)
        settings->retry_budget_ps = settings->library->retry_budget_ps;
    if (settings->retry_budget_ps == TIME_NEVER)
        settings->retry_budget_ps = 0;
    return true;
}

#include "models/recovery/lua/script.h"

#include "base/names.h"

#include <string.h>

#define AGAIN_MIN_S 1.0

static const char *const hook_names[] = {"on_failure", "on_slow",      "on_repair", "checkpoint_every",
                                         "on_tick",    "on_diagnosis", NULL};

bool script_open(struct arena *arena, struct script *script, const struct interpreter_options *options,
                 struct error *error)
{
    *script = (struct script){.name = options->name, .interpreter = interpreter_open(arena, options, error)};
    if (!script->interpreter)
        return false;
    bool any = false;
    VEC_EACH(name, interpreter_functions(script->interpreter)) {
        int32_t hook = name_find(*name, hook_names);
        if (hook >= 0 && !strcmp(*name, hook_names[hook]))
            any = script->has[hook] = true;
        else if (hook >= 0 || !strncmp(*name, "on_", 3) || !strncmp(*name, "checkpoint_e", 12))
            return FAIL(error, "%s: '%s' is no hook; %s. Make it `local` if it is a helper", script->name, *name,
                        name_advice(arena, *name, hook_names));
    }
    return any || FAIL(error,
                       "%s: it defines none of the global functions on_failure, on_slow, on_repair, on_tick and "
                       "checkpoint_every",
                       script->name);
}

bool script_check(const struct policy *policy, const char *const *services, struct error *error)
{
    struct arena *arena = arena_create(NULL);
    struct script script;
    bool ok = script_open(
        arena, &script,
        &(struct interpreter_options){.name = policy->name, .source = policy->source, .services = services}, error);
    interpreter_close(script.interpreter);
    arena_destroy(arena);
    return ok;
}

static bool take_action(const struct value *result, struct answer *answer, struct error *error)
{
    if (result->kind != VALUE_TEXT)
        return FAIL(error, "must return an action's name, a list of them, or nothing");
    int32_t kind = name_find(result->text, policy_names);
    if (kind < 0)
        return FAIL(error, "returned '%.100s', which is no action; %s", result->text,
                    name_advice(result->arena, result->text, policy_names));
    actions_add(&answer->actions, (enum policy_id)kind);
    return true;
}

static bool take_actions(const struct value *result, const struct value *again, struct answer *answer,
                         struct error *error)
{
    if (again->kind != VALUE_NULL && !(again->kind == VALUE_NUMBER && again->number >= AGAIN_MIN_S))
        return FAIL(error, "may return, after its actions, only a number of seconds of at least %g", AGAIN_MIN_S);
    if (again->kind == VALUE_NUMBER)
        answer->again_s = MIN(answer->again_s, again->number);
    if (result->kind != VALUE_LIST)
        return result->kind == VALUE_NULL || take_action(result, answer, error);
    VEC_EACH(item, &result->children)
        if (!take_action(*item, answer, error))
            return false;
    return true;
}

static bool take_answer(enum hook hook, const struct value *results, struct answer *answer, struct error *error)
{
    const struct value *result = results->children.items[0];
    if (hook == HOOK_ON_FAILURE || hook == HOOK_ON_SLOW)
        return take_actions(result, results->children.items[1], answer, error);
    if (result->kind == VALUE_NULL || hook == HOOK_ON_DIAGNOSIS)
        return true;
    if (hook == HOOK_ON_TICK) {
        answer->again_s = result->number;
        return (result->kind == VALUE_NUMBER && result->number >= AGAIN_MIN_S) ||
               FAIL(error, "must return the seconds until its next call, at least %g, or nothing", AGAIN_MIN_S);
    }
    if (hook == HOOK_ON_REPAIR) {
        answer->regrow = answer->regrow && result->number != 0;
        return result->kind == VALUE_BOOL || FAIL(error, "must return true, false or nothing");
    }
    answer->every_s = result->number;
    return (result->kind == VALUE_NUMBER && result->number > 0) ||
           FAIL(error, "must return a positive number of seconds, or nothing");
}

bool script_ask(const struct script *script, enum hook hook, const struct value *arguments, struct answer *answer,
                struct error *error)
{
    if (!script->has[hook])
        return true;
    struct value *results = value_create(arguments->arena, VALUE_LIST);
    if (!interpreter_call(script->interpreter, hook_names[hook], arguments, results, error))
        return false;
    if (take_answer(hook, results, answer, error))
        return true;
    error_prefix(error, "%s: %s ", script->name, hook_names[hook]);
    return false;
}

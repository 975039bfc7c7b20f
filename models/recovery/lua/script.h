/* A user's policy: the hooks that a Lua script may define, and what each may return. */
#pragma once

#include "models/recovery/lua/interpreter.h"
#include "models/recovery/policies/policy.h"

enum hook {
    HOOK_ON_FAILURE,
    HOOK_ON_SLOW,
    HOOK_ON_REPAIR,
    HOOK_CHECKPOINT_EVERY,
    HOOK_ON_TICK,
    HOOK_ON_DIAGNOSIS,
    HOOK_COUNT
};

struct script {
    const char *name;
    struct interpreter *interpreter;
    bool has[HOOK_COUNT];
    int64_t tick_ns; /* when on_tick is next called */
};

/* Fails if the script does, or if it has no hook or a misspelt one. Close `script->interpreter` either way. */
bool script_open(struct arena *arena, struct script *script, const struct interpreter_options *options,
                 struct error *error);

/* Whether script_open would succeed. */
bool script_check(const struct policy *policy, const char *const *services, struct error *error);

/* What hooks have answered. Each adds to it, so start it as {.regrow = true, .again_s = INFINITY, .every_s = NAN}. */
struct answer {
    struct actions actions; /* on_failure and on_slow */
    double again_s;         /* on_tick, and on_failure if the job is still down: when to ask again */
    bool regrow;            /* on_repair */
    double every_s;         /* checkpoint_every */
};

/* Does nothing if the script has no such hook. `arguments` is a list. */
bool script_ask(const struct script *script, enum hook hook, const struct value *arguments, struct answer *answer,
                struct error *error);

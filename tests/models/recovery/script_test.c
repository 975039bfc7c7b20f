/* Policies in Lua: their hooks, and the guards round them. */
#include "tests/models/recovery/common.h"

static const char scenario[] = SWITCH_OF(5) TRAINING_STEP
    "recovery: {policy: mine.lua, detect: 10 s, restart: 50 s, checkpoint: {every: 300 s, cost: 0}}\n"
    "campaign: {duration: 3000 s}\n"
    "faults: [{at: 400 s, kind: chip-down, chip: 3, for: 1000 s}]\n";

static const char *hook(const char *body)
{
    test_write("mine.lua", arena_printf(test_arena(), "function on_failure(symptom, job)\n%s\nend\n", body));
    return scenario;
}

Test(script, an_action_does_as_the_built_in_policy)
{
    for (const char *const *name = (const char *const[]){"none", "restart", "spares", "shrink", NULL}; *name; name++)
        cr_assert_eq(goodput(SIMULATE(hook(arena_printf(test_arena(), "return '%s'", *name)))),
                     goodput(SIMULATE(scenario, arena_printf(test_arena(), "recovery.policy=%s", *name))));
    cr_assert_eq(events_count(TRIAL(hook("return"), "recovery.policy=[mine.lua, shrink]"), "shrink", NULL), 1);
    cr_assert_eq(events_count(TRIAL(hook("return {'reroute', 'spares'}")), "spares", NULL), 1);
}

Test(script, sees_symptoms_and_no_causes)
{
    hook("for k in pairs(symptom) do print(k) end print(symptom.kind, symptom.chips[1], job.time_s, job.spare_chips, "
         "job.replicas)");
    const char *dead = events_text(TRIAL(scenario), "script");
    cr_assert_str_eq(
        dead, "0 410 script job: age_s\n0 410 script job: chips\n0 410 script job: kind\n0 410 script job: links\n"
              "0 410 script job: nodes\n0 410 script job: silent 3 410 1 4\n");
    cr_assert_str_eq(events_text(TRIAL(scenario, "faults.0.kind=stall", "faults.0.persistent=true"), "script"), dead);
}

Test(script, may_wait_and_be_asked_again)
{
    const struct trial *trial = TRIAL(hook("if symptom.age_s < 100 then return 'restart', 120 end return 'spares'"));
    cr_assert_eq(account(trial->summary, "idle"), 120);
}

Test(script, has_its_other_hooks)
{
    test_write("mine.lua",
               "function on_repair(job) return false end\nfunction checkpoint_every(job) return 10 * job.step_s end");
    const struct trial *trial = TRIAL(scenario, "recovery.policy=[mine.lua, shrink]");
    cr_assert_eq(events_count(trial, "regrow", NULL), 0);
    ASSERT_NEAR(account(trial->summary, "lost"), 10, 1e-4);
    test_write("mine.lua", "function on_slow(symptom, job) if job.speed < 0.6 then return 'spares' end end");
    const char *slow =
        "faults=[{at: 9 s, kind: chip-slow, chip: 1, factor: 0.9}, {at: 99 s, kind: chip-slow, chip: 1, factor: 0.5}]";
    ASSERT_CONTAINS(events_text(TRIAL(scenario, slow), "spares"), "0 99");
}

Test(script, is_repeatable_but_differs_by_replica)
{
    hook("local t = {} for i = 1, 30 do t['k' .. i] = i end local order = '' for _, v in pairs(t) do order = order .. "
         "v end\n"
         "print(order:sub(1, 7), next(t), tostring({})) math.randomseed() print(math.random(1e9))");
    const struct trial *trial = TRIAL(scenario, "campaign.replicas=2");
    ASSERT_CONTAINS(events_text(trial, "script"), "job: 1101112 k1 table\n");
    cr_assert_str_eq(events_text(trial, "script"), events_text(TRIAL(scenario, "campaign.replicas=2"), "script"));
    text_vec draws = {0};
    VEC_EACH(event, &trial->events)
        if (!strcmp(event->kind, "script"))
            VEC_PUSH(test_arena(), &draws, event->detail);
    ASSERT(draws.count == 4 && draws.items);
    cr_assert_str_neq(draws.items[1], draws.items[3]);
}

Test(script, keeps_a_working_library)
{
    hook("local t = {5, 3, 9, 1, 7} table.sort(t) table.insert(t, 1, 0) table.remove(t) table.sort(t, function(a, b) "
         "return a > b end)\n"
         "print(table.concat(t, ','), ('a-b'):gsub('%-', '+'), ('x'):rep(3), ('id 42'):match('%d+'))");
    ASSERT_CONTAINS(events_text(TRIAL(scenario), "script"), "7,5,3,1,0 a+b xxx 42");
}

Test(script, mistakes_are_clear_messages)
{
    static const char *const cases[][2] = {
        {"return job.nope + 1", "mine.lua:2: attempt to perform arithmetic on a nil value (field 'nope')"},
        {"return job.nope + 1", "410 s into replica 0"},
        {"return )", "mine.lua:2: "},
        {"error({})", "mine.lua:2: an error that is not text"},
        {"return 'spare'", "did you mean 'spares'?"},
        {"return 3", "on_failure must return an action's name"},
        {"return 'restart', 0", "at least 1"},
        {"os.exit(1)", "mine.lua:2: 'os' is not available"},
        {"io.write('x')", "'io' is not available"},
        {"setmetatable({}, {__gc = print})", "mine.lua:2: __gc"},
        {"for _ in pairs({[{}] = 1}) do end", "no repeatable order"},
        {"local s = 'x' while true do s = s .. s end", "16 MiB of memory"},
        {"local function f() return 1 + f() end f()", "mine.lua"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_CONTAINS(REFUSAL(hook(cases[i][0])), cases[i][1]);
    test_write("mine.lua", "function on_falure() end");
    ASSERT_CONTAINS(REFUSAL(scenario), "did you mean 'on_failure'?");
    test_write("mine.lua", "local x = 1");
    ASSERT_CONTAINS(REFUSAL(scenario), "defines none");
}

Test(script, endless_loops_are_stopped)
{
    static const char *const loops[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "string.rep('', 1e18)",
        "table.move({}, 1, 1e18, 2)",
        "('a'):rep(200):find(('a*'):rep(20) .. 'b')",
        "local s = ''; while true do s = s .. 'waiting ' end",
        "local s = ('a'):rep(1e6); while true do _ = s:upper() end",
        "local a, b = ('a'):rep(1e6), ('a'):rep(1e6); while a == b do end",
        "local s = ('a'):rep(4000); while true do s:byte(1, -1) end",
        "local t = {}; for i = 1, 1e5 do t[i] = '' end; while true do table.concat(t) end"};
    for (size_t i = 0; i < COUNT_OF(loops); i++)
        ASSERT_CONTAINS(REFUSAL(hook(arena_printf(test_arena(), "local _ = 0; %s", loops[i]))),
                        "mine.lua:2: stopped after 10,000,000 instructions");
    ASSERT_CONTAINS(
        REFUSAL(hook("return 'restart', 60"), "campaign=null", "faults.0={at: 1 s, kind: chip-down, chip: 0}"),
        "100,000 times in one outage");
    test_write("mine.lua", "repeat until false");
    ASSERT_CONTAINS(REFUSAL(scenario), "mine.lua:1: stopped after");
}

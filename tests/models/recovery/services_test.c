/* The sensors and actions of policies in Lua. */
#include "tests/models/recovery/common.h"

static const char job[] =
    "system: {packaging: {node: 2}, fabric: [{kind: switch, size: 12, bandwidth: 1 GB/s, latency: 0}]}\n" COMPUTE_STEP
    "recovery: {policy: [mine.lua, spares], detect: 10 s, restart: 50 s, checkpoint: {every: 1000 s, cost: 0}}\n"
    "campaign: {duration: 3000 s}\n";

static const char *with(const char *source)
{
    test_write("mine.lua", source);
    return job;
}

Test(services, a_tick_finds_a_straggler_by_its_step_time_and_evicts_it)
{
    const struct trial *trial = TRIAL(with("function on_tick(job)\n"
                                           "  local times, chips = podsim.step_times(), podsim.placement()\n"
                                           "  for i, t in ipairs(times) do if t > 1.5 then print(i - 1, t) "
                                           "podsim.evict(chips[i] // job.chips_per_node) end end\n"
                                           "  return 100\nend"),
                                      "faults=[{at: 450 s, kind: chip-slow, chip: 3, factor: 0.5}]");
    cr_assert_str_eq(events_text(trial, "script"), "0 500 script job: 3 2\n");
    ASSERT_NEAR(goodput(trial->summary), 1 - (25 + 50) / 3000.0, 1e-9);
}

Test(services, a_checkpoint_now_saves_the_work)
{
    const char *script = with("function on_tick(job) podsim.checkpoint() if job.time_s == 0 then return 400 end end");
    ASSERT_NEAR(account(SIMULATE(script, "faults=[{at: 450 s, kind: chip-down, chip: 3}]"), "lost"), 50, 1e-9);
}

Test(services, a_diagnostic_takes_time_and_finds_a_corruption_early)
{
    const char *script =
        with("function on_tick(job) if job.time_s > 0 then podsim.diagnose(nil, 200) else return 1500 end end\n"
             "function on_diagnosis(nodes, job) print(table.unpack(nodes)) end\n"
             "function on_failure(symptom, job) print(symptom.kind, podsim.node_history(1)[1].time_s) end");
    const struct trial *trial =
        TRIAL(script, "faults=[{at: 1200 s, kind: silent-corruption, chip: 3, found_after: 1 d}]");
    cr_assert_str_eq(events_text(trial, "script"), "0 1700 script job: 1\n0 1700 script job: corruption 1700\n");
    ASSERT_NEAR(goodput(trial->summary), 1 - (200 + 500 + 50) / 3000.0, 1e-9);
}

/* The fastest clock level that draws at most 70%: 0.293 + 0.707 x 0.8^2.8 = 0.67. */
Test(services, a_power_cap_lowers_the_clock_for_its_time)
{
    const char *script =
        with("function on_tick(job) if job.time_s > 0 then podsim.cap_power(0.7, 1000, 0) else return 500 end end");
    ASSERT_NEAR(account(SIMULATE(script), "degraded"), 200, 1e-6);
}

Test(services, a_placement_takes_a_planned_stop)
{
    const struct trial *trial = TRIAL(with("function on_tick(job) podsim.place(0, 11) podsim.place(1, 2)\n"
                                           "  if job.time_s == 0 then return 500 end local chips = podsim.placement() "
                                           "print(chips[1], chips[2], chips[3]) end"));
    cr_assert_str_eq(events_text(trial, "script"), "0 500 script job: 11 2 1\n");
    ASSERT_NEAR(account(trial->summary, "restart"), 50, 1e-9);
}

Test(services, mistakes_name_the_line_and_the_argument)
{
    static const char *const cases[][2] = {
        {"podsim.evict(6)", "mine.lua:1: podsim.evict: `node` must be a number from 0 to 5"},
        {"podsim.evict()", "it needs a node"},
        {"podsim.place(0.5, 1)", "whole number"},
        {"podsim.diagnose({1, 'x'}, 5)", "`node` must be"},
        {"podsim.cap_power(0 / 0, 5)", "`share` must be"},
        {"podsim.set_layout{tp = 2}", "only a training workload"},
        {"return 0", "seconds until its next call"},
        {"end podsim.checkpoint() do", "only from a hook"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ASSERT_CONTAINS(REFUSAL(with(arena_printf(test_arena(), "function on_tick(job) %s end", cases[i][0]))),
                        cases[i][1]);
}

/* podsim plan: searches a training job's parallel layouts. */
#include "analysis/plan_text.h"
#include "base/os/parallel.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "scenarios/planning.h"

enum { JOBS_MAX = 1024, TOP_BY_DEFAULT = 10, SECONDS_BY_DEFAULT = 30 };

static void on_progress(void *context, int32_t examined, int32_t layouts, int32_t simulated)
{
    progress_show(context, -1, "%s of %s layouts examined, %s simulated", format_count(examined).text,
                  format_count(layouts).text, format_count(simulated).text);
}

static bool read_options(struct invocation *call, struct search *search)
{
    int64_t jobs = MIN(core_count(), JOBS_MAX), top = TOP_BY_DEFAULT, limit = INT32_MAX;
    search->time_limit_s = SECONDS_BY_DEFAULT;
    if (!option_integer(call, "jobs", 1, JOBS_MAX, &jobs) || !option_integer(call, "top", 1, SPACE_LAYOUTS_MAX, &top) ||
        !option_integer(call, "limit", 1, SPACE_LAYOUTS_MAX, &limit) ||
        !option_quantity(call, "time-limit", QUANTITY_TIME, &search->time_limit_s) ||
        !option_quantity(call, "memory", QUANTITY_BYTES, &search->memory_bytes))
        return false;
    if (option_given(call, "memory") && search->memory_bytes <= 0)
        return FAIL(call->error, "--memory must be more than 0");
    search->threads = (int32_t)jobs;
    search->top = (int32_t)top;
    search->simulations_max = (int32_t)limit;
    search->exhaustive = option_given(call, "exhaustive");
    return !search->exhaustive || !(option_given(call, "limit") || option_given(call, "time-limit")) ||
           FAIL(call->error, "--exhaustive takes no --limit or --time-limit");
}

static struct value *headed_plan(struct arena *arena, const struct planning *planning, const struct value *found)
{
    struct value *plan = value_create(arena, VALUE_MAP);
    value_put_text(plan, "name", planning->scenario.name);
    VEC_EACH(field, &found->children)
        value_put(plan, (*field)->key, *field);
    VEC_EACH(layout, &value_get(plan, "layouts")->children)
        VEC_EACH(path, &planning->removals)
            value_put(value_get(*layout, "set"), *path, value_create(arena, VALUE_NULL));
    value_put_texts(plan, "notes", &planning->notes);
    return plan;
}

static enum status plan_main(struct invocation *call)
{
    struct progress progress = {0};
    struct search search = {.context = &progress, .on_progress = on_progress};
    struct scenario_source source;
    struct planning planning = {0};
    const text_vec axes = option_texts(call, "vary");
    if (!read_options(call, &search) || !command_open_scenario(call, call->operands.items[0], &source) ||
        !planning_read(call->arena, &source, &call->changes, &axes, &planning, &search, call->error))
        return call->error->status;
    print_warnings(&planning.scenario.warnings);
    if (search.memory_bytes > search_capacity_bytes(&search))
        print_warnings(&(text_vec){(const char *[]){"--memory has no effect: no chip has that much"}, 1, 1});
    const struct value *found = planning_search(call->arena, &planning, &search, call->error);
    progress_clear(&progress);
    if (!found) {
        error_prefix(call->error, "%s: ", source.path);
        return call->error->status;
    }
    const struct value *plan = headed_plan(call->arena, &planning, found);
    struct text text = {.arena = call->arena};
    plan_text(plan, &text);
    print_answer(call, plan, &text);
    return value_get(plan, "layouts")->children.count > 0 ? STATUS_OK : STATUS_JOB_FAILED;
}

static const struct command_option plan_options[] = {
    {"vary", "KEY=A,B,C", "Try only these values of a key that is searched, as in tp=4,8.", .repeatable = true},
    {"top", "N", .help = "List this many layouts; by default 10. Fewer are found sooner."},
    {"memory", "SIZE", .help = "Use at most this much of each chip's memory, to leave room for buffers."},
    {"time-limit", "TIME", .help = "Stop after this long, and say what is left untried; by default 30 s."},
    {"limit", "N", .help = "Stop after simulating this many layouts."},
    {"exhaustive", .help = "Simulate every layout that fits, whatever its lower bound."},
    {"jobs", "N", "Use this many threads; by default one for each core.", .letter = 'j'},
    {0},
};

const struct command command_plan = {
    .name = "plan",
    .operands = "SCENARIO",
    .summary = "Search the parallel layouts that fit in memory, fastest first",
    .description =
        "Searches tp, cp, pp, vpp, ep, micro_batch, sharding and recompute for a training job. It skips the\n"
        "layouts that do not fit or that a lower bound rules out, simulates the rest, and says what it skipped.\n"
        "For GRPO it also searches rollout_chips (0 is colocated), rollout_tp and rollout_ep.\n"
        "\n"
        "It starts from the scenario's own layout. A key given with --set is held at that value. If no layout\n"
        "is found, the exit status is 1.",
    .examples = "podsim plan llama3-70b.yaml\n"
                "podsim plan llama3-70b.yaml --set system.chips=1024 --set workload.global_batch=1024\n"
                "podsim plan llama3-70b.yaml --vary tp=4,8 --vary sharding=zero1 --memory 72GB",
    .options = plan_options,
    .operands_min = 1,
    .operands_max = 1,
    .takes_scenario = true,
    .prints_json = true,
    .main = plan_main,
};

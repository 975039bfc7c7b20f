/* podsim run: simulates a scenario, prints its summary, and may store it. */
#include "analysis/summary/summary.h"
#include "cli/command.h"
#include "cli/progress.h"

/* What the simulation's callbacks reach. */
struct watcher {
    struct progress progress;
    struct recording *recording; /* null if the run is not stored */
    struct error write_error;
};

static bool on_progress(void *context, int64_t now_ps, double done)
{
    struct watcher *watcher = context;
    progress_show(&watcher->progress, done, "at %s", format_seconds(time_to_s(now_ps)).text);
    return !watcher->recording || recording_check(watcher->recording, &watcher->write_error);
}

static void on_message(void *context, const struct message_record *message)
{
    const struct watcher *watcher = context;
    recording_add(watcher->recording, message);
}

static bool simulate(struct invocation *call, const struct scenario *scenario, struct watcher *watcher,
                     struct trial *trial)
{
    struct trial_options options = {.run.no_shortcuts = option_given(call, "no-shortcuts")};
    const char *database = option_text(call, "output");
    enum detail detail = (enum detail)option_choice(call, "detail", DETAIL_OPS);
    if (database && (!store_check_writable(database, call->error) ||
                     !(watcher->recording = recording_start(call->arena, database, detail, &options.run, call->error))))
        return false;
    options.run.context = watcher;
    options.run.on_progress = on_progress;
    options.run.on_message = options.run.on_message ? on_message : NULL;
    bool good = scenario_run(call->arena, scenario, &options, trial, call->error);
    progress_clear(&watcher->progress);
    if (watcher->write_error.status)
        *call->error = watcher->write_error;
    return good;
}

static void print_summary(struct invocation *call, const struct scenario *scenario, const struct value *summary,
                          int64_t run_id)
{
    struct text text = {.arena = call->arena};
    summary_text(summary, &text);
    if (!scenario->case_name)
        VEC_EACH(name, &scenario->case_names)
            text_printf(&text, "%s%s%s",
                        name == scenario->case_names.items ? "\nNo case was applied. --case takes: " : ", ", *name,
                        name + 1 == scenario->case_names.items + scenario->case_names.count ? "\n" : "");
    if (run_id)
        text_printf(&text, "\nStored as run %lld in %s\n", (long long)run_id, option_text(call, "output"));
    print_answer(call, summary, &text);
}

static enum status run_and_store(struct invocation *call, const struct scenario *scenario, struct watcher *watcher)
{
    struct trial trial;
    if (!simulate(call, scenario, watcher, &trial))
        return call->error->status;
    print_warnings(&trial.warnings);
    struct finished_run run = {command_run_inputs(scenario), &trial, scenario->experiment.system,
                               .recording = watcher->recording};
    bool stored = true;
    if (watcher->recording) {
        progress_show(&watcher->progress, -1, "writing %s", option_text(call, "output"));
        interrupt_defer();
        stored = store_write(option_text(call, "output"), store_add_run, &run, interrupted, call->error);
        progress_clear(&watcher->progress);
    }
    /* A result that could not be stored is still worth seeing. */
    if (stored || !interrupted())
        print_summary(call, scenario, trial.summary, stored ? run.run_id : 0);
    if (!stored)
        return call->error->status;
    return trial.verdict.outcome == OUTCOME_COMPLETED ? STATUS_OK : STATUS_JOB_FAILED;
}

static enum status run_main(struct invocation *call)
{
    struct scenario scenario;
    struct watcher watcher = {0};
    if (!command_load_scenario(call, call->operands.items[0], &scenario))
        return call->error->status;
    if (option_given(call, "detail") && !option_given(call, "output"))
        print_warnings(&(text_vec){(const char *[]){"--detail has no effect without -o"}, 1, 1});
    enum status status = run_and_store(call, &scenario, &watcher);
    recording_end(watcher.recording);
    return status;
}

static const struct command_option run_options[] = {
    {"output", "RUN.db", "Add the run to this database, which is made if need be.", .letter = 'o'},
    {"detail", "LEVEL",
     "How much to store. The default, ops, fills every table but messages; with messages, every one of them is "
     "simulated.",
     .choices = detail_names},
    {"no-shortcuts", .help = "Simulate every message of every rank. The times are the same."},
    {0},
};

const struct command command_run = {
    .name = "run",
    .operands = "SCENARIO",
    .summary = "Simulate a scenario and print a summary",
    .description =
        "Simulates a scenario and prints a summary. If the job does not complete, the summary says who waits\n"
        "for what, and the exit status is 1.\n"
        "\n"
        "SCENARIO is a YAML or JSON file, or a stored run: RUN.db for its last, or RUN.db#3.",
    .examples = "podsim run llama3-70b.yaml -o runs.db\n"
                "podsim run llama3-70b.yaml --set workload.parallel.tp=4 --json\n"
                "podsim run runs.db#1 --set system.chip=h200",
    .options = run_options,
    .operands_min = 1,
    .operands_max = 1,
    .takes_scenario = true,
    .prints_json = true,
    .main = run_main,
};

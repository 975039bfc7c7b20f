/* podsim record: runs a PyTorch script on CPUs under python/podsim_record, and writes its calls as a scenario. */
#include "analysis/summary/summary.h"
#include "base/assets.h"
#include "base/json.h"
#include "base/ranks.h"
#include "cli/child.h"
#include "cli/outputs.h"
#include "scenarios/import/import.h"
#include "scenarios/read/formats/yaml.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECORDED_RANKS_MAX = 256, DEFAULT_PATIENCE_S = 10 };

#define PACKAGE "python/podsim_record/"

static bool unpack_recorder(struct invocation *call, const char *folder)
{
    const char *package = arena_printf(call->arena, "%s/podsim_record", folder);
    if (mkdir(package, 0700) != 0)
        return FAIL(call->error, "%s: %s", package, strerror(errno));
    for (const struct asset *asset = assets; asset->path; asset++)
        if (strncmp(asset->path, PACKAGE, strlen(PACKAGE)) == 0 &&
            !file_write(arena_printf(call->arena, "%s/%s", package, path_last_part(asset->path)), asset->data,
                        asset->size, call->error))
            return false;
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void outlive_child(int number)
{
    (void)number;
}

/* Null on error. */
static const char *run_recorder(struct invocation *call, int64_t rank_count, double patience_s)
{
    struct arena *arena = call->arena;
    char *folder = arena_printf(arena, "%s/podsim-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        return FAIL_NULL(call->error, "cannot make a temporary folder: %s", strerror(errno));
    const char *start[] = {option_given(call, "python") ? option_text(call, "python") : "python3",
                           "-c",
                           "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('podsim_record')",
                           folder,
                           arena_printf(arena, "%lld", (long long)rank_count),
                           arena_printf(arena, "%g", patience_s)};
    text_vec arguments = {.items = start, .count = COUNT_OF(start)};
    VEC_UNSHARE(arena, &arguments);
    VEC_EXTEND(arena, &arguments, &call->operands);
    /* Ctrl-C reaches the recorder too, which ends its ranks. */
    struct sigaction old;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = outlive_child, .sa_flags = SA_RESTART}, &old);
    const char *output = unpack_recorder(call, folder) ? child_output(arena, &arguments, false, call->error) : NULL;
    sigaction(SIGINT, &old, NULL);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return output;
}

/* Runs the scenario's text, so that the diagnosis has the line numbers of the file. */
static bool judge(const struct import *import, struct trial *trial)
{
    struct import written = *import;
    written.scenario =
        value_from_yaml_text(import->arena, "the recording", import_scenario_text(import).data, import->error);
    return written.scenario && import_run(&written, trial);
}

/* Fills in the scenario and the report. */
static bool take_recording(struct import *import, const struct value *recording)
{
    if (value_get(recording, "error") || !value_get(recording, "scenario") || !value_get(recording, "notes"))
        return FAIL(import->error, "%s", value_get_text(recording, "error", "the recorder gave no scenario"));
    VEC_EACH(section, &value_get(recording, "scenario")->children)
        value_put(import->scenario, (*section)->key, value_copy(import->arena, *section));
    VEC_EACH(note, &value_get(recording, "notes")->children)
        IMPORT_NOTE(import, "%s", (*note)->text);
    struct trial trial;
    if (!judge(import, &trial))
        return false;
    /* A script that did not reach its end must not pass a check. */
    bool was_stopped = value_get(recording, "was_stopped") && value_get(recording, "was_stopped")->number != 0;
    if (was_stopped && trial.verdict.outcome == OUTCOME_COMPLETED) {
        struct value *line = value_put_map(value_get(value_get(import->scenario, "workload"), "ops"), NULL);
        value_put_text(line, "op", "crash");
        value_put_text(line, "name", "the script could not go on, although these calls would; the recording ends here");
        if (!judge(import, &trial))
            return false;
    }
    value_put_number(import->report, "calls", value_get_number(recording, "calls", 0));
    value_put_bool(import->report, "was_stopped", was_stopped);
    value_put_text(import->report, "outcome", outcome_names[trial.verdict.outcome]);
    trial.verdict.waiting.count = 0;
    verdict_put(&trial.verdict, ranks_put_list, import->report);
    return true;
}

static void print_report(const struct import *import, const char *output)
{
    struct text text = {.arena = import->arena};
    text_printf(&text, "%s\n", import->path);
    summary_row(&text, "calls", "%s, on %.0f ranks",
                format_count((int64_t)value_get_number(import->report, "calls", 0)).text,
                value_get_number(import->report, "ranks", 0));
    summary_row(&text, "outcome", "%s", value_get_text(import->report, "outcome", ""));
    summary_diagnosis(import->report, &text);
    VEC_EACH(note, &import->notes)
        summary_row(&text, "note", "%s", *note);
    text_printf(&text, "Wrote %s. Try other orders and timings with: podsim explore %s\n", output, output);
    print_text(&text);
}

static bool record(struct invocation *call)
{
    const char *output = option_text(call, "output"), *script = call->operands.items[0];
    bool is_module = strcmp(script, "-m") == 0;
    int64_t rank_count = 0;
    double patience_s = DEFAULT_PATIENCE_S;
    if (!option_integer(call, "ranks", 1, RECORDED_RANKS_MAX, &rank_count) ||
        !option_quantity(call, "patience", QUANTITY_TIME, &patience_s) || !check_output(call, output, OUTPUT_SCENARIO))
        return false;
    if (patience_s <= 0)
        return FAIL(call->error, "--patience must be positive");
    if (is_module ? call->operands.count < 2 : access(script, R_OK) != 0)
        return is_module ? FAIL(call->error, "-m needs a module")
                         : FAIL(call->error, "%s: cannot be read: %s", script, strerror(errno));
    struct import import = {.arena = call->arena, .error = call->error, .path = call->operands.items[is_module]};
    import_start(&import, "record");
    import.comment.length = 0;
    text_printf(&import.comment, "Written by `podsim record` from %s.\n", path_last_part(import.path));
    value_put_number(import.report, "ranks", (double)rank_count);

    const char *json = run_recorder(call, rank_count, patience_s);
    const struct value *recording =
        json ? value_from_json(call->arena, "the recording", json, strlen(json), call->error) : NULL;
    if (!recording || !take_recording(&import, recording))
        return false;
    struct text text = import_scenario_text(&import);
    if (!file_write(output, text.data, text.length, call->error))
        return false;
    value_put_text(import.report, "scenario", output);
    value_put_texts(import.report, "notes", &import.notes);
    if (call->json)
        print_json(import.report);
    else
        print_report(&import, output);
    return true;
}

static enum status record_main(struct invocation *call)
{
    return record(call) ? STATUS_OK : call->error->status;
}

const struct command command_record = {
    .name = "record",
    .operands = "-- SCRIPT.py ARGUMENT...",
    .summary = "Run a PyTorch script on CPUs, and write its calls as a scenario",
    .description =
        "Starts the script once for each rank, as torchrun does. It may ask for nccl and cuda, and needs no\n"
        "GPU. The scenario has each rank's groups, calls and waits, with their files and lines; run, check\n"
        "and explore judge it by NCCL's rules. A script that hangs is stopped, and what it did is kept.\n"
        "The exit status is 0 whenever a scenario was written.",
    .examples = "podsim record --ranks 4 -o job.yaml -- train.py --steps 3\n"
                "podsim record --ranks 8 -o job.yaml --python venv/bin/python -- -m trainer.main",
    .options =
        (const struct command_option[]){
            {"ranks", "N", "How many processes to start.", .required = true},
            {"output", "SCENARIO.yaml", "Write the scenario here.", .letter = 'o', .required = true},
            {"python", "PATH", .help = "A Python that has PyTorch; default python3."},
            {"patience", "TIME", .help = "How long ranks may wait for one that is idle; default 10 s."},
            {0},
        },
    .operands_min = 1,
    .operands_max = -1,
    .prints_json = true,
    .main = record_main,
};

/* Writes a settled recording in the form that scenarios/read/workload/trace.c reads. */
#include "base/ranks.h"
#include "scenarios/import/recording.h"
#include "scenarios/read/workload/trace.h"

#include <inttypes.h>

static const struct {
    const char *key, *what, *remedy;
} flaw_texts[FLAW_COUNT] = {
    [FLAW_DANGLING_DEPENDENCY] = {"dangling_dependencies", "dangling dependencies, on nodes that are absent",
                                  "left out"},
    [FLAW_CYCLE] = {"cycles", "dependencies that close a cycle", "left out"},
    [FLAW_DUPLICATE_ID] = {"duplicate_ids", "nodes with the id of an earlier one", "run, but nothing waits for them"},
    [FLAW_NO_SIZE] = {"calls_without_size", "collectives or sends with no size or no known type",
                      "replayed as a wait for the peers and then the shortest recorded time, on any system"},
    [FLAW_HOST_CALL_NO_SIZE] = {"host_calls_without_size", "collectives on the CPU with no size or type",
                                "taken for the launch of a kernel, and replayed as host work"},
    [FLAW_UNEVEN] = {"uneven_calls", "calls whose size or kind differs by rank", "replayed at the largest"},
    [FLAW_NO_PEER] = {"calls_without_peer", "sends or receives with no peer",
                      "replayed for their recorded time, waiting included, on any system"},
    [FLAW_UNPAIRED] = {"unpaired_calls", "calls that a traced peer lacks", NULL},
    [FLAW_NO_GROUP] = {"calls_without_group", "collectives whose group's members are not given", NULL},
    [FLAW_NO_TIME] = {"events_without_time", "events with no usable time", "left out"},
    [FLAW_PARTIAL_DIMENSIONS] = {"partial_dimensions", "collectives on some dimensions only (involved_dim)",
                                 "replayed on their whole group"},
    [FLAW_UNSEEN_TRAFFIC] = {"kernels_that_communicate",
                             "kernels that communicate by themselves, as DeepEP's do, with no size or group",
                             "replayed as fixed compute, so their traffic will not follow the network"},
    [FLAW_CUT_SPLITS] = {"cut_splits", "lists of an all-to-all's splits that the profiler cut short",
                         "filled with the mean of those shown"},
};

static const char *remedy_of(const struct recording *recording, enum flaw flaw)
{
    if (flaw == FLAW_UNPAIRED)
        return recording->job_ran ? "replayed for their shortest recorded time" : "kept, so the replay will hang";
    if (flaw == FLAW_NO_GROUP)
        return "replayed on all ranks, or on those that name the group";
    return flaw_texts[flaw].remedy;
}

static void report_flaws(const struct recording *recording)
{
    struct import *import = recording->import;
    struct value *flaws = value_put_map(import->report, "flaws");
    for (enum flaw flaw = 0; flaw < FLAW_COUNT; flaw++) {
        const struct tally *tally = &recording->flaws[flaw];
        value_put_number(flaws, flaw_texts[flaw].key, (double)tally->count);
        if (!tally->count)
            continue;
        struct text text = {.arena = import->arena};
        text_printf(&text, "%s: %" PRId64 ", %s (", flaw_texts[flaw].what, tally->count, remedy_of(recording, flaw));
        VEC_EACH(example, &tally->examples)
            text_printf(&text, "%s%s", example > tally->examples.items ? "; " : "", *example);
        text_printf(&text, tally->count > tally->examples.count ? "; ...)" : ")");
        VEC_PUSH(import->arena, &import->warnings, text.data);
    }
}

static void write_microseconds(struct text *out, int64_t ps)
{
    if (ps > 0)
        text_printf(out, "%.14g", (double)MIN(ps, RECORDING_PS_MAX) / 1e6);
    text_append(out, ",", 1);
}

static void write_sizes(struct text *out, const int64_vec *sizes)
{
    text_append(out, ",", 1);
    VEC_EACH(size, sizes)
        text_printf(out, size > sizes->items ? " %" PRId64 : "%" PRId64, *size);
}

static bool has_splits(const struct recording *recording)
{
    VEC_EACH(rank, &recording->ranks)
        VEC_EACH(recorded, &(*rank)->rows)
            if (recorded->row.splits)
                return true;
    return false;
}

static void write_row(const struct recording *recording, const struct recorded_rank *rank, int32_t index, bool awaited)
{
    struct text *out = &recording->import->table;
    const struct trace_row *row = &rank->rows.items[index].row;
    bool is_call = row->action == TRACE_COLLECTIVE || trace_is_p2p(row);
    text_printf(out, awaited ? "%d,%d," : "%d,,", rank->rank, index);
    write_microseconds(out, row->host_ps);
    text_printf(out, "%s,%s,", row->stream == TRACE_HOST ? "" : rank->streams.items[row->stream],
                row->action == TRACE_COLLECTIVE ? call_op_names[row->op] : trace_action_names[row->action]);
    write_microseconds(out, row->time_ps);
    text_printf(out, is_call || row->bytes ? "%" PRId64 "," : ",", row->bytes);
    text_printf(out, row->flops > 0 ? "%.0f," : ",", row->flops);
    text_printf(out, "%s,", is_call ? recording->groups.items[row->group].name : "");
    text_printf(out, trace_is_p2p(row) ? "%d," : ",", row->peer);
    text_printf(out, "%s,", row->tag ? row->tag : "");
    VEC_EACH(before, &row->after)
        text_printf(out, before > row->after.items ? " %d" : "%d", *before);
    text_printf(out, ",%s", row->name ? row->name : "");
    if (row->splits) {
        write_sizes(out, &row->splits->sends);
        if (recording->ranks.count < recording->rank_count && row->splits->receives.count == row->splits->sends.count)
            write_sizes(out, &row->splits->receives);
    }
    text_append(out, "\n", 1);
}

static void write_table(const struct recording *recording)
{
    struct import *import = recording->import;
    int64_t rows = 0, calls = 0;
    text_printf(&import->table, "rank,id,host_us,stream,op,time_us,size,flops,group,peer,tag,after,name%s\n",
                has_splits(recording) ? ",sends,receives" : "");
    VEC_EACH(at, &recording->ranks) {
        const struct recorded_rank *rank = *at;
        bool *awaited = NEW_ARRAY(import->arena, bool, rank->rows.count);
        VEC_EACH(recorded, &rank->rows) {
            calls += recorded->row.action == TRACE_COLLECTIVE || trace_is_p2p(&recorded->row);
            VEC_EACH(before, &recorded->row.after)
                awaited[*before] = true;
        }
        for (int32_t index = 0; index < rank->rows.count; index++)
            write_row(recording, rank, index, awaited[index]);
        /* A rank with no rows would read as one that was not traced. */
        if (!rank->rows.count)
            text_printf(&import->table, "%d,,,,wait,,,,,,,,\n", rank->rank);
        rows += rank->rows.count;
        arena_free(awaited);
    }
    value_put_number(import->report, "operations", (double)rows);
    value_put_number(import->report, "calls", (double)calls);
    if (calls && recording->rank_count == 1)
        IMPORT_WARN(import, "the files show one rank only, whose collectives cost nothing: give the job's size with "
                            "--ranks N");
}

static void write_groups(const struct recording *recording, struct value *workload)
{
    bool *used = NEW_ARRAY(recording->arena, bool, recording->groups.count);
    VEC_EACH(rank, &recording->ranks)
        VEC_EACH(recorded, &(*rank)->rows)
            used[recorded->row.group] = true;
    struct value *groups = NULL;
    for (int32_t index = TRACE_WORLD + 1; index < recording->groups.count; index++) {
        const struct recorded_group *group = &recording->groups.items[index];
        if (!used[index])
            continue;
        groups = groups ? groups : value_put_map(workload, "groups");
        struct value *node = value_put_map(groups, group->name);
        ranks_put_text(node, "ranks", &group->ranks);
        if (group->on_host)
            value_put_text(node, "backend", "gloo");
    }
}

void recording_write(struct recording *recording)
{
    struct import *import = recording->import;
    struct value *workload = value_put_map(import->scenario, "workload");
    value_put_text(workload, "kind", "trace");
    value_put_number(workload, "format", has_splits(recording) ? TRACE_FORMAT : 1);
    value_put_text(workload, "file", import->table_name);
    value_put_number(workload, "ranks", recording->rank_count);
    value_put_number(workload, "steps", recording->steps);
    if (recording->step_s > 0)
        value_put_text(workload, "recorded_step_time", arena_printf(import->arena, "%.6g ms", recording->step_s * 1e3));
    write_groups(recording, workload);

    int32_vec all = ranks_all(import->arena, recording->rank_count), traced = {0};
    VEC_EACH(rank, &recording->ranks)
        VEC_PUSH(import->arena, &traced, (*rank)->rank);
    int32_vec missing = ranks_without(import->arena, &all, &traced);
    value_put_number(import->report, "ranks", recording->rank_count);
    ranks_put_list(import->report, "missing_ranks", &missing);
    value_put_number(import->report, "steps", recording->steps);
    if (recording->step_s > 0)
        value_put_number(import->report, "recorded_step_time_s", recording->step_s);
    if (missing.count)
        IMPORT_WARN(import, "there is no trace of %s; in the replay an untraced rank never keeps a traced one waiting",
                    ranks_phrase(import->arena, &missing));
    write_table(recording);
    report_flaws(recording);
    text_printf(&import->comment, "Communication is simulated on `system`, which you may change. Compute keeps its "
                                  "recorded time, whatever the chip: scale it with workload.compute_scale.\n");
    VEC_EACH(warning, &import->warnings)
        text_printf(&import->comment, "Note: %s\n", *warning);
}

/* From a folder of Kineto traces, as torch.profiler writes them, to a scenario. */
#include "scenarios/import/kineto/kineto.h"

#include "base/os/file.h"
#include "scenarios/import/folder.h"

#include <fnmatch.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

/* The members of a collective end further apart than this only if their clocks differ. */
#define CLOCK_TOLERANCE_NS 200e3
#define HOST_CLOCK_TOLERANCE_NS 1e9

bool kineto_add(struct kineto_job *job, struct input *input, bool *taken)
{
    struct recording *recording = &job->recording;
    struct kineto_trace trace = {.recording = recording, .arena = arena_create(recording->arena)};
    bool ok = kineto_read(&trace, input, recording->import->error);
    *taken = trace.is_trace;
    if (ok && *taken) {
        struct kineto_span span = {trace.rank, kineto_make_rows(&trace), (long double)trace.base_ns};
        if (span.window.end_ns - span.window.start_ns > RECORDING_PS_MAX / 1000)
            ok = FAIL(recording->import->error, "%s: the trace spans more than a day, the limit", input->path);
        VEC_PUSH(recording->arena, &job->spans, span);
        VEC_PUSH(recording->arena, &recording->ranks, trace.rank);
        recording->rank_count = MAX(recording->rank_count, trace.world_size);
        if (trace.device)
            job->device = recording_name(recording, trace.device);
    }
    arena_destroy(trace.arena);
    return ok;
}

static bool name_ranks(struct kineto_job *job)
{
    struct import *import = job->recording.import;
    text_vec paths = {0};
    VEC_EACH(span, &job->spans)
        VEC_PUSH(import->arena, &paths, span->rank->path);
    const int32_t *named = folder_ranks(import->arena, import->path, &paths);
    for (int32_t i = 0; i < paths.count; i++) {
        struct recorded_rank *rank = job->spans.items[i].rank;
        if (rank->rank < 0)
            rank->rank = paths.count == 1 ? 0 : named[i];
        if (rank->rank < 0)
            return FAIL(import->error, "%s has no distributedInfo.rank: put the rank in its name, as in rank-3.json",
                        rank->path);
    }
    return true;
}

/* Hosts' clocks differ, but the members of a collective end it together. `ends` holds, by group and ordinal, the end on
 * the first rank that was aligned. */
static void align_clock(struct kineto_job *job, struct kineto_span *span, struct map *ends)
{
    struct arena *arena = job->recording.arena;
    int32_t *ordinals = NEW_ARRAY(arena, int32_t, job->recording.groups.count);
    VEC(double) lags = {0};
    double tolerance_ns = HOST_CLOCK_TOLERANCE_NS;
    for (int32_t pass = 0; pass < 2; pass++) {
        memset(ordinals, 0, (size_t)job->recording.groups.count * sizeof *ordinals);
        VEC_EACH(recorded, &span->rank->rows) {
            const struct trace_row *row = &recorded->row;
            if (row->action != TRACE_COLLECTIVE || row->op == CALL_BROADCAST || row->op == CALL_REDUCE)
                continue;
            void **first = map_slot(arena, ends, pair_key(row->group, ordinals[row->group]++));
            long double end_ns = span->clock_ns + (long double)recorded->end_ns;
            if (pass == 0 && *first)
                VEC_PUSH(arena, &lags, (double)(*(long double *)*first - end_ns));
            else if (pass == 1 && !*first)
                *first = arena_copy(arena, &end_ns, 1, sizeof end_ns);
            if (!job->recording.groups.items[row->group].on_host)
                tolerance_ns = CLOCK_TOLERANCE_NS;
        }
        double lag_ns = pass == 0 && lags.count ? gsl_stats_median(lags.items, 1, (size_t)lags.count) : 0;
        span->clock_ns += fabs(lag_ns) > tolerance_ns ? lag_ns : 0;
    }
    arena_free(lags.items);
    arena_free(ordinals);
}

static int compare_spans(const void *a, const void *b)
{
    return ((const struct kineto_span *)a)->rank->rank - ((const struct kineto_span *)b)->rank->rank;
}

/* Each rank starts as much later than the first as it did in the recording. */
static void stagger_starts(struct kineto_job *job)
{
    struct recording *recording = &job->recording;
    VEC_SORT(&job->spans, compare_spans);
    struct map ends = {0};
    long double first_start_ns = INFINITY, last_start_ns = -INFINITY, first_end_ns = INFINITY, last_ns = 0;
    VEC_EACH(span, &job->spans) {
        align_clock(job, span, &ends);
        first_start_ns = fminl(first_start_ns, span->clock_ns + (long double)span->window.start_ns);
        last_start_ns = fmaxl(last_start_ns, span->clock_ns + (long double)span->window.start_ns);
        first_end_ns = fminl(first_end_ns, span->clock_ns + (long double)span->window.end_ns);
        recording->steps = MAX(recording->steps, span->window.steps);
    }
    bool overlap = last_start_ns <= first_end_ns;
    if (!overlap)
        IMPORT_WARN(recording->import, "the ranks' traces do not overlap in time, so the replay starts them together");
    VEC_EACH(span, &job->spans) {
        long double late_ns = overlap ? span->clock_ns + (long double)span->window.start_ns - first_start_ns : 0;
        span->rank->rows.items[0].row.host_ps += (int64_t)late_ns * 1000;
        last_ns = fmaxl(last_ns, late_ns + (long double)(span->window.end_ns - span->window.start_ns));
    }
    recording->step_s = (double)last_ns / 1e9 / recording->steps;
    if (job->spans.items[0].window.steps == 0)
        IMPORT_WARN(recording->import, "no ProfilerStep is marked, so the whole trace counts as one step");
}

/* The usual server for each chip, by a shell pattern for the name that CUDA or ROCm gives it. The first match counts.
 */
static const struct server {
    const char *device, *preset;
    const char *chip, *link; /* where they are not the preset's */
} servers[] = {
    {"*GB200*", "gb200-nvl72", NULL, NULL},
    {"* B200*", "dgx-b200", NULL, NULL},
    {"* H[18]00 PCIe*", "pcie-server", NULL, NULL},
    {"* H[18]00 NVL*", "pcie-server", NULL, NULL},
    {"* H200 NVL*", "pcie-server", "h200", NULL},
    {"* H800*", "dgx-h800", NULL, NULL},
    {"* H100*", "dgx-h100", NULL, NULL},
    {"* H200*", "dgx-h100", "h200", NULL},
    {"*A100-PCIE-40GB*", "pcie-server", "a100-40g", "31.5 GB/s"}, /* PCIe 4.0 x16 */
    {"*A100[- ]*PCI[Ee]*", "pcie-server", "a100-80g", "31.5 GB/s"},
    {"*A100-SXM4-40GB*", "dgx-a100", "a100-40g", NULL},
    {"*A100-*", "dgx-a100", NULL, NULL},
    {"*A100", "dgx-a100", NULL, NULL},
    {"*MI300X*", "mi300x-mesh", NULL, NULL},
};

/* The trace names the chip, and nothing of the network. */
static void put_system(struct kineto_job *job)
{
    struct import *import = job->recording.import;
    for (const struct server *server = servers; job->device && server < servers + COUNT_OF(servers); server++) {
        if (fnmatch(server->device, arena_printf(import->arena, " %s", job->device), 0) != 0)
            continue;
        struct value *system = value_put_map(import->scenario, "system");
        value_put_text(system, "preset", server->preset);
        value_put_number(system, "chips", MAX(job->recording.rank_count, 2));
        if (server->chip)
            value_put_text(system, "chip", server->chip);
        if (server->link)
            value_put_text(value_put_map(value_put_list(system, "fabric"), NULL), "bandwidth", server->link);
        text_printf(&import->comment, "Recorded on %s; the system is the usual one for that chip.\n", job->device);
        return;
    }
    /* A V100 has six NVLinks of 25 GB/s. */
    bool is_v100 = job->device && strstr(job->device, "V100-SXM") && job->recording.rank_count <= 16;
    import_put_switch(import, job->recording.rank_count, is_v100 ? "150 GB/s" : "12.5 GB/s");
    value_put_text(value_put_map(import->scenario, "runtime"), "library", "nccl");
    text_printf(&import->comment, "Recorded on %s.\n", job->device ? job->device : "CPUs");
    if (!is_v100)
        IMPORT_WARN(import, "the trace does not say what network it ran on: `system` is a guess, so edit it");
}

bool kineto_finish(struct kineto_job *job)
{
    job->recording.job_ran = true;
    if (!name_ranks(job) || !recording_settle(&job->recording))
        return false;
    stagger_starts(job);
    put_system(job);
    recording_write(&job->recording);
    return true;
}

static bool visit(void *context, const char *path, bool *taken)
{
    struct kineto_job *job = context;
    struct import *import = job->recording.import;
    struct phrase start;
    if (!input_peek(path, &start, import->error))
        return false;
    bool named_so = path_has_suffix(path, ".json") || path_has_suffix(path, ".json.gz");
    if (*start.text != '{' && !named_so)
        return true;
    struct input input;
    bool ok = input_open(&input, path, import->error) && kineto_add(job, &input, taken);
    input_close(&input);
    bool stray = !*taken && !folder_may_be_of_rank(path) && strcmp(path, import->path) != 0;
    if (!ok && stray)
        IMPORT_WARN(import, "passed over %s", import->error->message);
    else if (ok && !*taken)
        IMPORT_WARN(import, "%s holds no Kineto events, and was passed over", path);
    return ok || stray;
}

bool import_kineto(struct import *import)
{
    struct kineto_job job = {0};
    recording_prepare(&job.recording, import);
    return folder_scan(import->arena, import->path, "Kineto trace (.json or .json.gz, from torch.profiler)", visit,
                       &job, import->error) &&
           kineto_finish(&job);
}

#include "scenarios/import/kineto/kineto_events.h"

#include "scenarios/import/json_stream.h"
#include "scenarios/import/kineto/kineto_splits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { STREAMS_MAX = 4096 };

/* A group as events name it. Long lists of ranks are cut short there, so the trace's header may have to give them. */
struct named_group {
    const char *name;
    int32_vec ranks;
};

struct gatherer {
    struct kineto_trace *trace;
    struct map streams, threads, group_index;
    VEC(struct named_group) groups; /* until the end, a call's `group` is an index here */
    bool saw_kernel;
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static uint64_t hash_plain(uint64_t hash, const struct plain *plain)
{
    return hash_text(hash_mix(hash, (uint64_t)plain_integer(plain, 0)), plain_text(plain, ""));
}

/* The number that the map has for the key; a new key gets `next`. */
static int32_t number_for(struct arena *arena, struct map *map, uint64_t key, int32_t next)
{
    void **slot = map_slot(arena, map, key);
    if (!*slot)
        *slot = arena_copy(arena, &next, 1, sizeof next);
    return *(int32_t *)*slot;
}

static int32_t read_group(struct gatherer *gatherer, const struct plain *args)
{
    struct arena *arena = gatherer->trace->arena;
    const struct plain *name = plain_get(args, "Process Group Name"), *ranks = plain_get(args, "Process Group Ranks");
    if (!name && !ranks)
        return -1;
    int32_t index =
        number_for(arena, &gatherer->group_index, hash_plain(hash_plain(0, name), ranks), gatherer->groups.count);
    if (index < gatherer->groups.count)
        return index;
    struct named_group group = {.name = plain_name(arena, name)};
    group.name = group.name ? group.name : "unnamed";
    int64_t first = plain_integer(plain_get(args, "Global rank start"), -1);
    int64_t stride = plain_integer(plain_get(args, "Global rank stride"), -1);
    int64_t size = plain_integer(plain_get(args, "Group size"), 0);
    bool strided =
        first >= 0 && stride > 0 && size > 0 && (double)first + (double)stride * (double)(size - 1) < IMPORT_RANKS_MAX;
    if ((!plain_ranks(arena, ranks, &group.ranks) || !group.ranks.count) && strided)
        for (int64_t member = 0; member < size; member++)
            VEC_PUSH(arena, &group.ranks, (int32_t)(first + member * stride));
    VEC_PUSH(arena, &gatherer->groups, group);
    return index;
}

static int64_t bytes_of(int64_t elements, const char *dtype)
{
    int64_t element_bytes = torch_element_bytes(dtype);
    return elements < 0 || !element_bytes ? -1 : MIN(elements, TORCH_ELEMENTS_MAX) * element_bytes;
}

static struct kineto_call *read_call(struct gatherer *gatherer, const char *name, const struct plain *args,
                                     bool shapes_are_buffers)
{
    struct kineto_call *call = NEW(gatherer->trace->arena, struct kineto_call);
    int32_t op = torch_op(plain_text(plain_get(args, "Collective name"), name));
    int64_t peer = plain_integer(plain_get(args, op == TORCH_SEND ? "Dst Rank" : "Src Rank"), -1);
    int64_t in = plain_integer(plain_get(args, "In msg nelems"), -1);
    int64_t out = plain_integer(plain_get(args, "Out msg nelems"), -1);
    *call = (struct kineto_call){.op = op,
                                 .group = read_group(gatherer, args),
                                 .peer = peer >= 0 && peer < IMPORT_RANKS_MAX ? (int32_t)peer : -1,
                                 .peer_in_group = torch_peer(name),
                                 .bytes = bytes_of(MAX(in, out), plain_text(plain_get(args, "dtype"), ""))};
    if (op == CALL_ALL_TO_ALL)
        call->splits = kineto_splits(gatherer->trace, args);
    const struct plain *shapes =
        plain_get(args, "Input Dims") ? plain_get(args, "Input Dims") : plain_get(args, "Input dims");
    if (call->bytes < 0 && shapes_are_buffers && plain_count(shapes)) {
        call->bytes = bytes_of(torch_elements(shapes), plain_text(plain_item(plain_get(args, "Input type"), 0), ""));
        call->bytes_per_member = op == CALL_ALL_GATHER;
    }
    return call;
}

static enum kineto_kind runtime_kind(const char *name)
{
    if (strstr(name, "StreamWaitEvent"))
        return KINETO_STREAM_WAIT;
    if (!strstr(name, "Synchronize"))
        return KINETO_LAUNCH;
    return strstr(name, "Stream") ? KINETO_SYNC_STREAM : strstr(name, "Event") ? KINETO_SYNC_EVENT : KINETO_SYNC_DEVICE;
}

static bool is_among(const char *category, const char *const *names)
{
    while (*names && strcasecmp(category, *names) != 0)
        names++;
    return *names;
}

static bool contains_any(const char *name, const char *const *parts)
{
    while (*parts && !strstr(name, *parts))
        parts++;
    return *parts;
}

/* NCCL's, RCCL's or MSCCL's, or any that PyTorch says ran a collective. */
static bool is_collective_kernel(const char *name, const struct plain *args)
{
    name += starts_with(name, "void ") ? 5 : 0;
    return starts_with(name, "nccl") || starts_with(name, "rccl") || strstr(name, "mscclKernel") ||
           plain_get(args, "Collective name");
}

/* Kernels that move data between chips by themselves, and so carry no size or group: DeepEP's, NVSHMEM's, Transformer
 * Engine's, vLLM's and those of PyTorch's symmetric memory. */
static bool communicates_unseen(const char *name)
{
    return contains_any(name, (const char *const[]){"deep_ep::", "hybrid_ep::", "nvshmem", "userbuffers_",
                                                    "cross_device_reduce", "multimem_all", "shot_all_reduce", "mscclpp",
                                                    NULL});
}

/* False for an event that a replay does not need. Profilers before 2022 used the last name of each list. */
static bool classify(const char *category, const char *name, const struct plain *args, enum kineto_kind *kind)
{
    if (is_among(category, (const char *const[]){"kernel", NULL}))
        *kind = is_collective_kernel(name, args) ? KINETO_NCCL : KINETO_KERNEL;
    else if (is_among(category, (const char *const[]){"gpu_memcpy", "gpu_memset", "Memcpy", "Memset", NULL}))
        *kind = KINETO_KERNEL;
    else if (is_among(category, (const char *const[]){"cuda_runtime", "cuda_driver", "Runtime", NULL}))
        *kind = runtime_kind(name);
    else if (!is_among(category, (const char *const[]){"cpu_op", "user_annotation", "Operator", NULL}))
        return false;
    else
        *kind = starts_with(name, "ProfilerStep#")        ? KINETO_STEP
                : starts_with(name, "gloo:")              ? KINETO_GLOO
                : starts_with(name, "nccl:")              ? KINETO_ANNOTATION
                : starts_with(name, "c10d::")             ? KINETO_C10D
                : starts_with(name, "record_param_comms") ? KINETO_PARAMETERS
                                                          : KINETO_OPERATOR;
    return true;
}

static int32_t stream_of(struct gatherer *gatherer, const struct plain *item, enum kineto_kind kind)
{
    struct kineto_trace *trace = gatherer->trace;
    text_vec *streams = &trace->rank->streams;
    const struct plain *stream = plain_get(plain_get(item, "args"), "stream");
    stream = stream ? stream : plain_get(item, "tid");
    uint64_t key = kind == KINETO_GLOO ? 0 : hash_plain(hash_plain(1, plain_get(item, "pid")), stream);
    int32_t index = number_for(trace->arena, &gatherer->streams, key, MIN(streams->count, STREAMS_MAX - 1));
    if (index == streams->count) {
        const char *name =
            kind == KINETO_GLOO ? "gloo" : arena_printf(trace->arena, "s%lld", (long long)plain_integer(stream, index));
        /* One process may drive several devices. */
        if (number_for(trace->arena, &gatherer->streams, hash_text(2, name), index) != index)
            name = arena_printf(trace->arena, "%s_%d", name, index);
        VEC_PUSH(trace->recording->arena, streams, recording_name(trace->recording, name));
    }
    return index;
}

static bool read_nanoseconds(const struct plain *microseconds, long double max_ns, int64_t *ns)
{
    long double value = microseconds && microseconds->kind == PLAIN_NUMBER ? microseconds->number * 1000 : -1;
    const char *digits = plain_text(microseconds, ""); /* some profilers quote their times, to keep every digit */
    if (*digits && !digits[strspn(digits, "0123456789.")])
        value = strtold(digits, NULL) * 1000;
    bool ok = value >= 0 && value <= max_ns;
    *ns = ok ? llroundl(value) : 0;
    return ok;
}

static void on_event(void *context, const struct plain *item)
{
    struct gatherer *gatherer = context;
    struct kineto_trace *trace = gatherer->trace;
    const char *name = plain_text(plain_get(item, "name"), ""), *category = plain_text(plain_get(item, "cat"), "");
    const struct plain *args = plain_get(item, "args");
    struct kineto_event event = {0};
    if (strcmp(plain_text(plain_get(item, "ph"), ""), "X") != 0 || !classify(category, name, args, &event.kind))
        return;
    if (!read_nanoseconds(plain_get(item, "ts"), 0x1p61L, &event.start_ns) ||
        !read_nanoseconds(plain_get(item, "dur"), 86400e9L, &event.end_ns)) {
        recording_flaw(trace->recording, FLAW_NO_TIME, "%s in %s", recording_name(trace->recording, name),
                       trace->rank->path);
        return;
    }
    trace->is_trace = true;
    if (event.kind == KINETO_KERNEL && communicates_unseen(name))
        recording_flaw(trace->recording, FLAW_UNSEEN_TRAFFIC, "%s", recording_name(trace->recording, name));
    gatherer->saw_kernel |= event.kind == KINETO_KERNEL;
    /* With a device, the runtime's calls show when the host waits, and operators are most of the file. */
    if (event.kind == KINETO_OPERATOR && (gatherer->saw_kernel || strcmp(category, "user_annotation") == 0))
        return;
    event.end_ns += event.start_ns;
    event.correlation = plain_integer(plain_get(args, "correlation"), -1);
    if (event.kind <= KINETO_GLOO) {
        event.lane = stream_of(gatherer, item, event.kind);
        event.name = recording_name(
            trace->recording,
            event.kind == KINETO_NCCL ? arena_printf(trace->arena, "%.*s", (int)strcspn(name, "("), name) : name);
    } else {
        event.lane =
            number_for(trace->arena, &gatherer->threads, hash_plain(0, plain_get(item, "tid")), trace->thread_count);
        trace->thread_count = MAX(trace->thread_count, event.lane + 1);
    }
    bool has_shapes = event.kind == KINETO_GLOO || event.kind == KINETO_ANNOTATION;
    if (has_shapes || event.kind == KINETO_NCCL || event.kind == KINETO_C10D || event.kind == KINETO_PARAMETERS)
        event.call = read_call(gatherer, name, args, has_shapes);
    /* A kernel's name gives the first variant that was compiled, which need not be the call's. */
    if (event.kind == KINETO_NCCL && !plain_get(args, "Collective name"))
        event.call->op = TORCH_OTHER;
    VEC_PUSH(trace->arena, &trace->events, event);
}

static int32_t settle_group(struct kineto_trace *trace, struct named_group *group, const struct plain *table)
{
    for (int32_t i = 0; i < plain_count(table) && !group->ranks.count; i++) {
        const char *name = plain_text(plain_get(plain_item(table, i), "pg_name"), "");
        if (strcmp(name, group->name) == 0)
            plain_ranks(trace->arena, plain_get(plain_item(table, i), "ranks"), &group->ranks);
    }
    if (strcmp(group->name, "0") == 0 && (!group->ranks.count || group->ranks.count >= trace->world_size)) {
        trace->world_size = MAX(trace->world_size, group->ranks.count);
        return TRACE_WORLD;
    }
    return recording_group(trace->recording,
                           (struct recorded_group){.name = arena_printf(trace->arena, "pg_%s", group->name),
                                                   .ranks = group->ranks,
                                                   .inferred = !group->ranks.count});
}

bool kineto_read(struct kineto_trace *trace, struct input *input, struct error *error)
{
    struct gatherer gatherer = {.trace = trace};
    trace->rank = NEW(trace->recording->arena, struct recorded_rank);
    trace->rank->path = input->path;
    const struct plain *root =
        json_stream_read(trace->arena, input, &(struct json_stream){"traceEvents", &gatherer, on_event}, error);
    if (!root)
        return false;
    const struct plain *job = plain_get(root, "distributedInfo");
    int64_t rank = plain_integer(plain_get(job, "rank"), -1), size = plain_integer(plain_get(job, "world_size"), 0);
    if (rank >= IMPORT_RANKS_MAX || size > IMPORT_RANKS_MAX)
        return FAIL(error, "%s: distributedInfo: the job has more than %d ranks, the limit", input->path,
                    IMPORT_RANKS_MAX);
    trace->rank->rank = (int32_t)MAX(rank, -1);
    trace->world_size = (int32_t)MAX(size, 0);
    trace->base_ns = plain_integer(plain_get(root, "baseTimeNanoseconds"), 0);
    trace->device = plain_text(plain_get(plain_item(plain_get(root, "deviceProperties"), 0), "name"), NULL);
    trace->thread_count = MAX(trace->thread_count, 1);

    int32_t *groups = NEW_ARRAY(trace->arena, int32_t, gatherer.groups.count);
    for (int32_t i = 0; i < gatherer.groups.count; i++)
        groups[i] = settle_group(trace, &gatherer.groups.items[i], plain_get(job, "pg_config"));
    VEC_EACH(event, &trace->events)
        if (event->call && event->call->group >= 0)
            event->call->group = groups[event->call->group];
    return true;
}

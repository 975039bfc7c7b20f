/* Reads `kind: collective`. */
#include "models/workload/collective.h"

#include "base/ranks.h"
#include "models/collective/algorithms/algorithm.h"
#include "scenarios/read/workload/workload.h"

struct dispatch_keys {
    struct dispatch routing;
    int32_t tokens, hidden, mode, phase;
};

#define DISPATCH(member) FIELD(struct dispatch_keys, member)

static const struct key dispatch_keys[] = {
    {"tokens", KEY_INTEGER, DISPATCH(tokens), "On each rank.", .required = true, .min = 1, .max = 1 << 24},
    {"hidden", KEY_INTEGER, DISPATCH(hidden), "The elements of a token.", .required = true, .min = 1, .max = 1 << 17},
    {"experts", KEY_INTEGER, DISPATCH(routing.experts), "On all the ranks together.", .required = true, .min = 1,
     .max = 1 << 20},
    {"top_k", KEY_INTEGER, DISPATCH(routing.top_k), "The experts of one token.", .required = true, .min = 1, .max = 64},
    {"expert_groups", KEY_INTEGER, DISPATCH(routing.expert_groups), "For node-limited routing; 1 by default.",
     .min = 1},
    {"top_groups", KEY_INTEGER, DISPATCH(routing.top_groups), "The groups that a token may reach; all by default.",
     .min = 1},
    {"mode", KEY_CHOICE, DISPATCH(mode), "Which of DeepEP's kernels; normal by default.",
     .choices = (const char *const[]){"normal", "low-latency", NULL}},
    {"phase", KEY_CHOICE, DISPATCH(phase), "To the experts, the default, or back.",
     .choices = (const char *const[]){"dispatch", "combine", NULL}},
    {0},
};
static const struct section dispatch_section = {.keys = dispatch_keys, .size = sizeof(struct dispatch_keys)};

struct collective_keys {
    struct collective_workload settings;
    const struct value *ranks, *sizes;
    int32_t root;
    struct dispatch_keys dispatch;
};

#define KEY(member) FIELD(struct collective_keys, member)
#define CALL(member) KEY(settings.call.member)
#define REDUCING .only = "all_reduce reduce_scatter reduce"

static const struct key collective_keys[] = {
    {"op", KEY_CHOICE, CALL(op), "The collective.", .required = true, .choices = call_op_names},
    {"size", KEY_BYTES, CALL(bytes), "One rank's whole buffer, as in nccl-tests.", .max = CALL_BYTES_MAX},
    {"sizes", KEY_VALUE, KEY(sizes), "Instead of `size`: for each rank, a list of what it sends to each rank.",
     .forms = FORM_LIST, .only = "all_to_all"},
    {"dispatch", KEY_SECTION, KEY(dispatch),
     "Instead of `size`: tokens that go to their experts, as DeepEP sends them.", .section = &dispatch_section,
     .only = "all_to_all"},
    {"algorithm", KEY_KIND, CALL(algorithm), "auto, the default, picks as the library would.", .kinds = algorithms},
    {"ranks", KEY_VALUE, KEY(ranks), "Those that take part, in the group's order; all by default.",
     .forms = FORM_RANKS},
    {"root", KEY_INTEGER, KEY(root), "A world rank; the first of `ranks` by default.", .only = "broadcast reduce"},
    {"chunks", KEY_INTEGER, CALL(chunks), "How many chunks to pipeline; by default the algorithm decides.", .min = 1,
     .max = 65536},
    {"dtype", KEY_CHOICE, CALL(dtype), "Pieces are cut between elements; bytes by default.", .choices = dtype_names},
    {"reduce", KEY_CHOICE, CALL(reduction), "sum by default.", .choices = reduction_names, REDUCING},
    {"factor", KEY_NUMBER, CALL(factor), "Of premul_sum; 1 by default.", .min = -1e9, .max = 1e9, REDUCING},
    {"verify", KEY_BOOL, KEY(settings.verify), "Real values travel in the messages, and the results are checked."},
    {0},
};
static const struct section collective_section = {.keys = collective_keys, .selector = "op"};

static bool read_members(struct reader *reader, const struct value *node, struct collective_keys *keys,
                         int32_t rank_count)
{
    int32_vec *ranks = &keys->settings.ranks;
    const struct value *at = keys->ranks;
    if (at && at->kind == VALUE_NUMBER)
        return FAIL_AT(reader, at,
                       "a bare number could be a count or one rank; write `chips: %s` for that many ranks, "
                       "or list them, as in `ranks: 0-7` or `ranks: [0, 8]`",
                       at->text ? at->text : "N");
    if (!read_ranks(reader, at, rank_count, ranks))
        return false;
    *ranks = at ? *ranks : ranks_all(reader->arena, rank_count);
    if (keys->settings.call.op == CALL_SEND_RECV) {
        if (ranks->count < 2)
            return FAIL_AT(reader, value_at(node, "ranks"), "send_recv needs two ranks: the first sends to the second");
        if (at && ranks->count > 2)
            reader_warn(reader, at, "only the first two take part in a send_recv");
        ranks->count = 2;
    }
    if (!value_get(node, "root"))
        return true;
    for (keys->settings.call.root = 0; keys->settings.call.root < ranks->count; keys->settings.call.root++)
        if (ranks->items[keys->settings.call.root] == keys->root)
            return true;
    return FAIL_AT(reader, value_at(node, "root"), "rank %d does not take part", keys->root);
}

static bool expect_row(struct reader *reader, const struct value *row, int32_t count)
{
    return expect_list(reader, row) &&
           (row->children.count == count ||
            FAIL_AT(reader, row, "needs one entry for each of the %d ranks, but has %d", count, row->children.count));
}

/* The call's size becomes the mean of what the ranks send. */
static bool read_matrix(struct reader *reader, const struct value *rows, int32_t count, struct call *call)
{
    if (!expect_row(reader, rows, count))
        return false;
    int64_vec matrix = {0};
    double total = 0;
    VEC_EACH(row, &rows->children) {
        if (!expect_row(reader, *row, count))
            return false;
        VEC_EACH(cell, &(*row)->children) {
            int64_t bytes = 0;
            if (!read_bytes(reader, *cell, &bytes))
                return false;
            if ((total += (double)bytes) > CALL_BYTES_MAX)
                return FAIL_AT(reader, *cell, "the sizes add up to more than %s", format_bytes(CALL_BYTES_MAX).text);
            VEC_PUSH(reader->arena, &matrix, bytes);
        }
    }
    call->matrix = matrix.items;
    call->bytes = (int64_t)(total / count);
    return true;
}

static bool read_dispatch(struct reader *reader, const struct value *node, struct collective_keys *keys)
{
    struct call *call = &keys->settings.call;
    struct dispatch *routing = &keys->dispatch.routing;
    const struct value *at = value_get(node, "dispatch");
    for (const char *const *key = (const char *const[]){"size", "sizes", "algorithm", "verify", NULL}; *key; key++)
        if (value_get(node, *key))
            return FAIL_AT(reader, value_get(node, *key), "does not go with `dispatch`");
    routing->expert_groups = MAX(routing->expert_groups, 1);
    routing->top_groups = routing->top_groups ? routing->top_groups : routing->expert_groups;
    if (routing->experts % keys->settings.ranks.count || routing->experts % routing->expert_groups)
        return FAIL_AT(reader, value_at(at, "experts"), "must be a multiple of the %d ranks, and of expert_groups",
                       keys->settings.ranks.count);
    if (routing->top_groups > routing->expert_groups)
        return FAIL_AT(reader, value_at(at, "top_groups"), "exceeds expert_groups, which is %d",
                       routing->expert_groups);
    int32_t reachable = routing->experts / routing->expert_groups * routing->top_groups;
    if (routing->top_k > reachable)
        return FAIL_AT(reader, value_at(at, "top_k"), "exceeds the %d experts that a token may reach", reachable);
    routing->kept = 1;
    routing->low_latency = keys->dispatch.mode;
    call->dispatch = routing;
    call->combine = keys->dispatch.phase;
    call->dtype = call->dtype == DTYPE_BYTES ? DTYPE_BF16 : call->dtype;
    call->bytes = token_bytes(call->dtype, keys->dispatch.hidden) * keys->dispatch.tokens * routing->top_k;
    return true;
}

static bool read_size(struct reader *reader, const struct value *node, struct collective_keys *keys)
{
    struct call *call = &keys->settings.call;
    const struct value *size = value_get(node, "size");
    if (value_get(node, "dispatch"))
        return read_dispatch(reader, node, keys);
    if (keys->sizes)
        return size ? FAIL_AT(reader, size, "give either 'size' or 'sizes', not both")
                    : read_matrix(reader, keys->sizes, keys->settings.ranks.count, call);
    if (call->op == CALL_BARRIER) {
        if (call->bytes > 0)
            reader_warn(reader, size, "a barrier carries no data, so its size is taken as 0");
        call->bytes = 0;
    } else if (!size) {
        return FAIL_AT(reader, node, "missing key 'size' (one rank's whole buffer, such as 1 GiB)");
    }
    return call->bytes % dtype_bytes(call->dtype) == 0 ||
           FAIL_AT(reader, size, "is not a whole number of %s elements", dtype_names[call->dtype]);
}

static bool check_choices(struct reader *reader, const struct value *node, const struct call *call)
{
    if (!call_check_algorithm(reader->arena, call, reader->error)) {
        reader_locate_error(reader, value_at(node, "algorithm"));
        return false;
    }
    if (value_get(node, "factor") && call->reduction != REDUCE_PREMUL_SUM)
        return FAIL_AT(reader, value_at(node, "factor"), "applies only with `reduce: premul_sum`");
    if (call->chunks && !(algorithm_at(call->algorithm)->chunked_ops >> call->op & 1))
        reader_warn(reader, value_at(node, "chunks"), "has no effect on %s by %s", call_op_names[call->op],
                    algorithms[call->algorithm]->name);
    return true;
}

static bool read_collective(struct reader *reader, const struct value *node, const struct experiment *experiment,
                            struct workload *workload)
{
    (void)experiment;
    struct collective_keys *keys = NEW(reader->arena, struct collective_keys);
    keys->settings.call.factor = 1;
    workload->settings = &keys->settings;
    return read_section(reader, node, &collective_section, keys) &&
           read_members(reader, node, keys, workload->rank_count) && read_size(reader, node, keys) &&
           check_choices(reader, node, &keys->settings.call);
}

const struct workload_kind collective_kind = {
    {"collective", "One collective, as nccl-tests runs it.", &collective_section},
    read_collective,
    collective_build,
    collective_summarize,
    .only_communicates = true};

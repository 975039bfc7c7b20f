/* A Chakra file is a header and then nodes, each a protobuf message after its length. */
#include "scenarios/import/chakra/chakra_graph.h"
#include "scenarios/import/json_stream.h"

#include <chakra.pb-c.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MESSAGE_BYTES_MAX = 64 << 20 };

enum node_type {
    NODE_INVALID,
    NODE_METADATA,
    NODE_LOAD,
    NODE_STORE,
    NODE_COMPUTE,
    NODE_SEND,
    NODE_RECV,
    NODE_COLLECTIVE
};

struct decoder {
    struct chakra_graph *graph;
    struct arena *arena; /* one message's */
    struct map streams;
};

static void *allocate(void *arena, size_t size)
{
    return arena_resize(arena, NULL, size, 1);
}

static void release(void *arena, void *memory)
{
    (void)arena;
    arena_free(memory);
}

static char *text_of(struct arena *arena, ProtobufCBinaryData bytes)
{
    char *text = arena_alloc(arena, bytes.len + 1, 1);
    return bytes.len ? memcpy(text, bytes.data, bytes.len) : text;
}

static const Chakra__Attribute *find_attribute(const Chakra__Node *node, const char *name)
{
    for (size_t i = 0; i < node->n_attributes; i++)
        if (node->attributes[i]->name.len == strlen(name) &&
            memcmp(node->attributes[i]->name.data, name, strlen(name)) == 0)
            return node->attributes[i];
    return NULL;
}

/* Of any type of number; -1 if it is absent, negative or beyond `max`. */
static double number_of(const Chakra__Node *node, const char *name, double max)
{
    const Chakra__Attribute *attribute = find_attribute(node, name);
    double number = -1;
    switch (attribute ? attribute->value_case : CHAKRA__ATTRIBUTE__VALUE__NOT_SET) {
    case CHAKRA__ATTRIBUTE__VALUE_AS_DOUBLE:
        number = attribute->as_double;
        break;
    case CHAKRA__ATTRIBUTE__VALUE_AS_FLOAT:
        number = attribute->as_float;
        break;
    case CHAKRA__ATTRIBUTE__VALUE_AS_BOOL:
        number = attribute->as_bool != 0;
        break;
    case CHAKRA__ATTRIBUTE__VALUE_AS_INT32:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SINT32:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SFIXED32:
        number = attribute->as_int32;
        break;
    case CHAKRA__ATTRIBUTE__VALUE_AS_UINT32:
    case CHAKRA__ATTRIBUTE__VALUE_AS_FIXED32:
        number = attribute->as_uint32;
        break;
    case CHAKRA__ATTRIBUTE__VALUE_AS_INT64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SINT64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_SFIXED64:
        number = (double)attribute->as_int64;
        break;
    case CHAKRA__ATTRIBUTE__VALUE_AS_UINT64:
    case CHAKRA__ATTRIBUTE__VALUE_AS_FIXED64:
        number = (double)attribute->as_uint64;
        break;
    default:
        break;
    }
    return number >= 0 && number <= max ? number : -1;
}

void chakra_add_group(struct recording *recording, struct map *groups, const char *name, const int32_vec *ranks)
{
    int32_t index = TRACE_WORLD;
    if (!ranks || ranks->count)
        index =
            recording_group(recording, (struct recorded_group){.name = arena_printf(recording->arena, "pg_%s", name),
                                                               .ranks = ranks ? *ranks : (int32_vec){0},
                                                               .inferred = !ranks});
    *map_slot(recording->arena, groups, hash_text(0, name)) = arena_copy(recording->arena, &index, 1, sizeof index);
}

/* A converted PyTorch trace lists its groups as JSON, inside the printed form of a Python list of one string. */
static void read_listed_groups(struct decoder *decoder, const Chakra__Node *node)
{
    if (!node->inputs || node->inputs->values.len < 4)
        return;
    struct input input = {
        .path = "", .data = (char *)node->inputs->values.data + 2, .size = node->inputs->values.len - 4};
    struct error ignored;
    const struct plain *list = json_stream_read(decoder->arena, &input, NULL, &ignored);
    for (int32_t i = 0; i < plain_count(list); i++) {
        const char *name = plain_name(decoder->arena, plain_get(plain_item(list, i), "pg_name"));
        int32_vec ranks;
        if (name && plain_ranks(decoder->arena, plain_get(plain_item(list, i), "ranks"), &ranks))
            chakra_add_group(decoder->graph->recording, decoder->graph->groups, name, &ranks);
    }
}

static int32_t group_of(struct decoder *decoder, const Chakra__Node *node)
{
    const Chakra__Attribute *attribute = find_attribute(node, "pg_name");
    const char *name = attribute && attribute->value_case == CHAKRA__ATTRIBUTE__VALUE_AS_TEXT
                           ? text_of(decoder->arena, attribute->as_text)
                           : arena_printf(decoder->arena, "%.0f", fmax(number_of(node, "pg_name", 1e15), 0));
    if (!*name || strcmp(name, "0") == 0)
        return TRACE_WORLD;
    if (!map_get(decoder->graph->groups, hash_text(0, name)))
        chakra_add_group(decoder->graph->recording, decoder->graph->groups, name, NULL);
    return *(int32_t *)map_get(decoder->graph->groups, hash_text(0, name));
}

static int32_t stream_named(struct decoder *decoder, const char *name)
{
    struct chakra_graph *graph = decoder->graph;
    void **slot = map_slot(graph->arena, &decoder->streams, hash_text(0, name));
    if (!*slot) {
        *slot = arena_copy(graph->arena, &graph->rank->streams.count, 1, sizeof(int32_t));
        VEC_PUSH(graph->recording->arena, &graph->rank->streams, arena_text(graph->recording->arena, name));
    }
    return *(int32_t *)*slot;
}

static void make_compute(struct decoder *decoder, const Chakra__Node *node, struct recorded_row *recorded)
{
    struct trace_row *row = &recorded->row;
    bool on_cpu = number_of(node, "is_cpu_op", 1) > 0;
    double stream = number_of(node, "stream", 1e15);
    row->action = on_cpu ? TRACE_CPU : TRACE_COMPUTE;
    row->stream = stream_named(decoder, on_cpu       ? "cpu"
                                        : stream < 0 ? "gpu"
                                                     : arena_printf(decoder->arena, "s%.0f", stream));
    row->time_ps = recorded->recorded_ps;
    if (!on_cpu && !row->time_ps) {
        row->flops = fmax(number_of(node, "num_ops", 1e20), 0);
        row->bytes = (int64_t)fmax(number_of(node, "tensor_size", RECORDING_BYTES_MAX), 0);
    }
}

static void make_collective(struct decoder *decoder, const Chakra__Node *node, struct recorded_row *recorded)
{
    /* Gathers and scatters have no model of their own. */
    static const int32_t ops[] = {
        CALL_ALL_REDUCE, CALL_REDUCE,         CALL_ALL_GATHER,     -1,          -1, CALL_BROADCAST,
        CALL_ALL_TO_ALL, CALL_REDUCE_SCATTER, CALL_REDUCE_SCATTER, CALL_BARRIER};
    struct recording *recording = decoder->graph->recording;
    struct trace_row *row = &recorded->row;
    int32_t type = (int32_t)number_of(node, "comm_type", 9), op = type < 0 ? -1 : ops[type];
    int32_t rank = decoder->graph->rank->rank;
    int64_t bytes = op == CALL_BARRIER ? 0 : (int64_t)number_of(node, "comm_size", RECORDING_BYTES_MAX);
    if ((type < 0 || bytes < 0) && number_of(node, "is_cpu_op", 1) > 0) {
        recording_flaw(recording, FLAW_HOST_CALL_NO_SIZE, "node %" PRIu64 ", %s, on rank %d", node->id, row->name,
                       rank);
        make_compute(decoder, node, recorded);
        return;
    }
    row->action = TRACE_COLLECTIVE;
    row->op = op < 0 ? CALL_BARRIER : (enum call_op)op;
    row->bytes = op < 0 ? -1 : bytes;
    row->group = group_of(decoder, node);
    row->stream = stream_named(decoder, recording->groups.items[row->group].name);
    recorded->bytes_per_member = op == CALL_ALL_GATHER;
    if (recording->groups.items[row->group].inferred)
        recording_flaw(recording, FLAW_NO_GROUP, "node %" PRIu64 ", %s, on rank %d", node->id, row->name, rank);
    const Chakra__Attribute *dimensions = find_attribute(node, "involved_dim");
    bool partial = false;
    if (dimensions && dimensions->value_case == CHAKRA__ATTRIBUTE__VALUE_AS_FLAGS && row->group == TRACE_WORLD)
        for (size_t i = 0; i < dimensions->as_flags->n_values; i++)
            partial |= !dimensions->as_flags->values[i];
    if (partial)
        recording_flaw(recording, FLAW_PARTIAL_DIMENSIONS, "node %" PRIu64 ", %s, on rank %d", node->id, row->name,
                       rank);
}

static void make_p2p(struct decoder *decoder, const Chakra__Node *node, struct recorded_row *recorded)
{
    struct recording *recording = decoder->graph->recording;
    struct trace_row *row = &recorded->row;
    bool sends = node->type == NODE_SEND;
    int32_t peer = (int32_t)number_of(node, sends ? "comm_dst" : "comm_src", IMPORT_RANKS_MAX - 1);
    if (peer < 0 || peer == decoder->graph->rank->rank) {
        recording_flaw(recording, FLAW_NO_PEER, "node %" PRIu64 ", %s, on rank %d", node->id, row->name,
                       decoder->graph->rank->rank);
        row->action = TRACE_CPU;
        row->time_ps = recorded->recorded_ps;
        row->stream = stream_named(decoder, "p2p");
        return;
    }
    double tag = number_of(node, "comm_tag", 1e15);
    row->action = sends ? TRACE_SEND : TRACE_RECV;
    row->op = CALL_SEND_RECV;
    row->peer = peer;
    row->bytes = (int64_t)number_of(node, "comm_size", RECORDING_BYTES_MAX);
    row->tag = tag > 0 ? recording_name(recording, arena_printf(decoder->arena, "%.0f", tag)) : NULL;
    row->stream = stream_named(decoder, arena_printf(decoder->arena, "%s%d%s%s", sends ? "to" : "from", peer,
                                                     row->tag ? "." : "", row->tag ? row->tag : ""));
}

static bool add_node(struct decoder *decoder, const Chakra__Node *node, struct error *error)
{
    struct chakra_graph *graph = decoder->graph;
    if (node->type < NODE_INVALID || node->type > NODE_COLLECTIVE)
        return FAIL(error, "node %" PRIu64 " has the unknown type %d", node->id, node->type);
    if (node->duration_us > RECORDING_PS_MAX / 1000000)
        return FAIL(error, "node %" PRIu64 " lasts more than a day, the limit", node->id);
    struct chakra_node added = {.id = node->id};
    added.recorded.recorded_ps = (int64_t)node->duration_us * 1000000;
    added.recorded.row.name = recording_name(graph->recording, text_of(decoder->arena, node->name));
    if (node->type == NODE_METADATA)
        read_listed_groups(decoder, node);
    if (node->type == NODE_COLLECTIVE)
        make_collective(decoder, node, &added.recorded);
    else if (node->type == NODE_SEND || node->type == NODE_RECV)
        make_p2p(decoder, node, &added.recorded);
    else
        make_compute(decoder, node, &added.recorded);
    for (size_t i = 0; i < node->n_data_dependencies; i++)
        VEC_PUSH(graph->arena, &added.data, node->data_dependencies[i]);
    for (size_t i = 0; i < node->n_control_dependencies; i++)
        VEC_PUSH(graph->arena, &added.control, node->control_dependencies[i]);
    VEC_PUSH(graph->arena, &graph->nodes, added);
    return true;
}

static bool decode(struct decoder *decoder, const uint8_t *bytes, size_t size, bool is_header, struct error *error)
{
    ProtobufCAllocator allocator = {allocate, release, decoder->arena};
    if (is_header)
        return chakra__header__unpack(&allocator, size, bytes) || FAIL(error, "this is not a Chakra trace");
    const Chakra__Node *node = chakra__node__unpack(&allocator, size, bytes);
    return node ? add_node(decoder, node, error) : FAIL(error, "it is damaged, or not a Chakra node");
}

/* `*size` is -1 at the end of the file. */
static bool read_length(struct input *input, int64_t *size, struct error *error)
{
    *size = 0;
    for (int32_t shift = 0; shift <= 28; shift += 7) {
        uint8_t byte;
        size_t count;
        if (!input_read(input, &byte, 1, &count, error))
            return false;
        if (count == 0) {
            *size = -1;
            return shift == 0 || FAIL(error, "%s: the file is cut short", input->path);
        }
        *size |= (int64_t)(byte & 0x7f) << shift;
        if (byte < 0x80 && *size <= MESSAGE_BYTES_MAX)
            return true;
    }
    return FAIL(error, "%s: a message is longer than 64 MiB, the limit: is this a Chakra trace?", input->path);
}

bool chakra_read(struct chakra_graph *graph, struct input *input, struct error *error)
{
    struct decoder decoder = {.graph = graph};
    for (int64_t index = 0, size;; index++) {
        if (!read_length(input, &size, error))
            return false;
        if (size < 0)
            return index > 0 || FAIL(error, "%s: the file is empty", input->path);
        decoder.arena = arena_create(graph->arena);
        uint8_t *bytes = arena_resize(decoder.arena, NULL, (size_t)size, 1);
        size_t count;
        if (!input_read(input, bytes, (size_t)size, &count, error))
            return false;
        if (count < (size_t)size)
            return FAIL(error, "%s: the file is cut short in message %" PRId64 ", or is not a Chakra trace",
                        input->path, index + 1);
        if (!decode(&decoder, bytes, count, index == 0, error)) {
            error_prefix(error, "%s: message %" PRId64 ": ", input->path, index + 1);
            return false;
        }
        arena_destroy(decoder.arena);
    }
}

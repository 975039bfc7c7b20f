/* Reads `kind: traffic`. */
#include "models/workload/traffic.h"
#include "scenarios/read/formats/table.h"
#include "scenarios/read/workload/workload.h"

static const struct key message_keys[] = {
    {"src", KEY_INTEGER, FIELD(struct traffic, from), "The rank that sends.", .required = true},
    {"dst", KEY_INTEGER, FIELD(struct traffic, to), "The rank that receives.", .required = true},
    {"size", KEY_BYTES, FIELD(struct traffic, bytes), "Of the message.", .required = true, .max = CALL_BYTES_MAX},
    {"start", KEY_TIME, FIELD(struct traffic, start_ps), "When it starts; 0 by default."},
    {"priority", KEY_INTEGER, FIELD(struct traffic, priority), "Its traffic class; 0, the lowest, by default.",
     .max = PRIORITY_MAX},
    {0},
};
static const struct section message_section = {.keys = message_keys};

struct traffic_keys {
    const struct value *messages;
    const struct file *file;
};

static const struct key traffic_keys[] = {
    {"messages", KEY_VALUE, FIELD(struct traffic_keys, messages), "A list of messages.", .forms = FORM_LIST,
     .section = &message_section},
    {"file", KEY_FILE, FIELD(struct traffic_keys, file), "A CSV file with the columns src, dst, size and start."},
    {0},
};
static const struct section traffic_section = {.keys = traffic_keys};

struct reading {
    struct traffic_workload *settings;
    int32_t rank_count;
};

static bool add_message(struct reader *reader, const struct value *node, const struct reading *reading,
                        struct traffic message)
{
    bool bad_source = message.from >= reading->rank_count;
    if (bad_source || message.to >= reading->rank_count)
        return FAIL_AT(reader, value_at(node, bad_source ? "src" : "dst"), "there is no rank %d: the ranks are 0 to %d",
                       bad_source ? message.from : message.to, reading->rank_count - 1);
    VEC_PUSH(reader->arena, &reading->settings->messages, message);
    return true;
}

static bool read_row(struct reader *reader, const struct value *row, void *context)
{
    struct traffic message = {0};
    return read_row_cells(reader, row, &message_section, &message) && add_message(reader, row, context, message);
}

static bool read_traffic(struct reader *reader, const struct value *node, const struct experiment *experiment,
                         struct workload *workload)
{
    (void)experiment;
    struct traffic_keys keys = {0};
    struct reading reading = {NEW(reader->arena, struct traffic_workload), workload->rank_count};
    workload->settings = reading.settings;
    if (!read_section(reader, node, &traffic_section, &keys))
        return false;
    if (keys.file && keys.messages)
        return FAIL_AT(reader, value_at(node, "file"), "give either 'messages' or 'file', not both");
    if (keys.file)
        return read_table(reader, keys.file, &message_section, read_row, &reading);
    if (!keys.messages || keys.messages->children.count == 0)
        return FAIL_AT(reader, value_at(node, "messages"),
                       "there are no messages; list them in 'messages', or name a CSV 'file'");
    VEC_EACH(item, &keys.messages->children) {
        struct traffic message = {0};
        if (!read_section(reader, *item, &message_section, &message) || !add_message(reader, *item, &reading, message))
            return false;
    }
    return true;
}

const struct workload_kind traffic_kind = {
    {"traffic", "Messages between ranks, each with its own start.", &traffic_section},
    read_traffic,
    traffic_build,
    traffic_summarize,
    .only_communicates = true};

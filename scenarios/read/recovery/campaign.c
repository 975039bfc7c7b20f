#include "scenarios/read/recovery/campaign.h"

#include "scenarios/read/recovery/failures.h"
#include "scenarios/read/recovery/outages.h"

#define DURATION_MAX_S 3.2e9 /* a century */

enum { REPLICAS_MAX = 100000, TRACE_NODES_MAX = 1 << 24 };

struct written_trace {
    const struct file *file;
    int32_t nodes;
    double length_s;
};

static const struct key trace_keys[] = {
    {"file", KEY_FILE, FIELD(struct written_trace, file), "CSV, or JSON as in the InfiniteHBD trace.",
     .required = true},
    {"nodes", KEY_INTEGER, FIELD(struct written_trace, nodes),
     "The nodes that were watched, with those that never failed.", .min = 1, .max = TRACE_NODES_MAX},
    {"length", KEY_TIME, FIELD(struct written_trace, length_s),
     "How long they were watched; by default until the last event.", .positive = true, .max = DURATION_MAX_S},
    {0},
};

struct written_campaign {
    struct campaign campaign;
    struct written_trace trace;
};

#define CAMPAIGN(member) FIELD(struct written_campaign, campaign.member)
static const struct key campaign_keys[] = {
    {"duration", KEY_TIME, CAMPAIGN(duration_s),
     "How long the workload is repeated; with a trace, by default its length.", .min = 1e-6, .max = DURATION_MAX_S},
    {"replicas", KEY_INTEGER, CAMPAIGN(repeats), "How many times, each with failures of its own; default 1.", .min = 1,
     .max = REPLICAS_MAX},
    {"failures", KEY_VALUE, NO_FIELD, "A list of the ways in which parts fail, or a preset such as llama3.",
     .forms = FORM_LIST | FORM_TEXT | FORM_MAP, .section = &failure_section, .presets = "failures"},
    {"trace", KEY_SECTION, FIELD(struct written_campaign, trace), "Recorded failures to replay.",
     .section = &(const struct section){.keys = trace_keys}},
    {"repair_crews", KEY_INTEGER, CAMPAIGN(repair_crews),
     "How many random failures can be under repair at once; by default all.", .min = 1, .max = 10000},
    {"simulations", KEY_INTEGER, CAMPAIGN(simulations),
     "How many degraded states are simulated before any borrows a speed; by default, from the step's size.",
     .max = 1000000},
    {"threads", KEY_INTEGER, CAMPAIGN(threads), "Default one for each core. The results do not depend on it.", .min = 1,
     .max = 1024},
    {0},
};

const struct section campaign_section = {.keys = campaign_keys};

static bool read_trace(struct reader *reader, const struct value *node, struct written_campaign *written)
{
    struct failure_trace *trace = &written->campaign.trace;
    if (!read_outages(reader, written->trace.file, trace))
        return false;
    if (!written->trace.nodes)
        reader_warn(reader, node, "has no `nodes`, so the %d that the trace names are taken to be all there were",
                    trace->node_count);
    else if (written->trace.nodes < trace->node_count)
        return FAIL_AT(reader, value_at(node, "nodes"), "is %d, but the trace names %d nodes", written->trace.nodes,
                       trace->node_count);
    if (written->trace.length_s && written->trace.length_s < trace->length_s)
        return FAIL_AT(reader, value_at(node, "length"), "the trace goes on until %s",
                       format_seconds(trace->length_s).text);
    trace->node_count = MAX(trace->node_count, written->trace.nodes);
    trace->length_s = MAX(trace->length_s, written->trace.length_s);
    trace->repeats = written->trace.length_s > 0;
    if (written->campaign.duration_s == 0)
        written->campaign.duration_s = trace->length_s;
    else if (!trace->repeats && written->campaign.duration_s > 1.1 * trace->length_s)
        reader_warn(reader, node,
                    "ends after %s, and no node fails in the rest of the campaign; give its `length`, after which it "
                    "is repeated",
                    format_seconds(trace->length_s).text);
    return true;
}

static void warn_of_late_faults(struct reader *reader, const struct value *at, const struct fault_list *faults,
                                double duration_s)
{
    VEC_EACH(fault, &faults->faults) {
        if (fault->at_s >= duration_s) {
            reader_warn(reader, at, "those from %s on come after the campaign's end", format_seconds(fault->at_s).text);
            return;
        }
    }
}

bool read_campaign(struct reader *reader, const struct value *root, struct experiment *experiment)
{
    const struct value *node = value_get(root, "campaign");
    if (!node)
        return true;
    struct written_campaign *written = NEW(reader->arena, struct written_campaign);
    struct campaign *campaign = &written->campaign;
    *campaign = (struct campaign){.repeats = 1, .simulations = -1};
    if (!read_section(reader, node, &campaign_section, written) ||
        !read_failures(reader, value_get(node, "failures"), experiment, campaign) ||
        (written->trace.file && !read_trace(reader, value_get(node, "trace"), written)))
        return false;
    if (campaign->duration_s < 1e-6)
        return FAIL_AT(reader, node, "missing key 'duration' (how long the workload is repeated)");
    if (!value_get(root, "recovery") && (campaign->failures.count || written->trace.file))
        reader_warn(reader, node, "there is no recovery.policy, so the first failure ends the job");
    experiment->campaign = campaign;
    if (experiment->faults)
        warn_of_late_faults(reader, value_get(root, "faults"), experiment->faults, campaign->duration_s);
    return true;
}

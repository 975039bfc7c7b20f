#include "scenarios/read/system/transport.h"

enum { DEFAULT_PAUSE_BYTES = 256 << 10, PAUSE_BYTES_MIN = 4 << 10 };

static const char *const kind_choices[] = {"fair", "lossless", NULL};

static const struct key transport_keys[] = {
    {"kind", KEY_CHOICE, FIELD(struct transport, kind),
     "fair stands for a well-tuned congestion control; lossless is PFC or credits, with none.", .required = true,
     .choices = kind_choices},
    {"pause", KEY_BYTES, FIELD(struct transport, pause_bytes),
     "The bytes held for one input port at which a switch stops its sender; 256 KiB by default.",
     .min = PAUSE_BYTES_MIN, .max = 1e11, .only = "lossless"},
    {"resume", KEY_BYTES, FIELD(struct transport, resume_bytes),
     "The bytes below which it restarts the sender; three quarters of `pause` by default.", .min = 1,
     .only = "lossless"},
    {0},
};
const struct section transport_section = {.keys = transport_keys, .selector = "kind"};

bool read_transport(struct reader *reader, const struct value *system, const struct value *tier,
                    struct transport *transport)
{
    const struct value *node = value_get(value_get(tier, "transport") ? tier : system, "transport");
    int32_t kind = TRANSPORT_FAIR;
    if (node && node->kind == VALUE_MAP) {
        if (!read_section(reader, node, &transport_section, transport))
            return false;
    } else if (read_choice(reader, node, kind_choices, &kind)) {
        transport->kind = (enum transport_kind)kind;
    } else {
        return false;
    }
    if (!transport->pause_bytes)
        transport->pause_bytes = DEFAULT_PAUSE_BYTES;
    if (!transport->resume_bytes)
        transport->resume_bytes = transport->pause_bytes - transport->pause_bytes / 4;
    return transport->resume_bytes <= transport->pause_bytes ||
           FAIL_AT(reader, value_at(node, "resume"), "must not be above `pause`, which is %s",
                   format_bytes((double)transport->pause_bytes).text);
}

/* How a tier's links deal with more traffic than they can carry. */
#pragma once

#include <stdint.h>

enum transport_kind {
    TRANSPORT_FAIR,     /* a well-tuned congestion control: flows share each link at max-min rates */
    TRANSPORT_LOSSLESS, /* PFC or credits, with senders at line rate */
};

struct transport {
    enum transport_kind kind;
    int64_t pause_bytes, resume_bytes; /* held for one input port, at which it stops and restarts its sender */
};

enum { PRIORITY_MAX = 7, VIRTUAL_CHANNELS_MAX = 16 };

/* What a network's parts cost and draw. */
#pragma once

#include "base/common.h"

/* A part that carries more or less than `bytes_per_s` is priced in proportion; with 0, each physical one counts once.
 */
struct price {
    double usd, watts;
    double bytes_per_s;
    int32_t radix; /* for a port: how many one switch has; 0 for any number */
};

struct price_list {
    const char *name;
    struct price copper_link, optical_link; /* the whole link, with both of its ends */
    struct price scale_up_port, scale_out_port;
    struct price nic;
    double chip_usd; /* 0 if unknown */
};

/* One kind of accelerator. */
#pragma once

#include "base/common.h"

struct chip {
    const char *name;
    double flops, fp8_flops; /* dense peak per second; fp8 is 0 where the chip has none */
    double memory_bytes, memory_bytes_per_s;
    double library_bytes; /* of the memory: what the runtime and the libraries take, outside a framework's allocator */
    double power_w;
    double scale_up_bytes_per_s; /* the most that its scale-up links carry together; 0 leaves that to the fabric */
};

static inline double chip_usable_bytes(const struct chip *chip)
{
    return MAX(chip->memory_bytes - chip->library_bytes, 1);
}

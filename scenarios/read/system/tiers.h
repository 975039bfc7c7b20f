/* Reads a system's `fabric`, and sizes its tiers for the chips that the scenario asks for. */
#pragma once

#include "models/fabric/fabric.h"
#include "scenarios/read/section.h"

extern const struct section tier_section;

/* What the keys beside `fabric` ask of it. Zeroes ask nothing. */
struct fabric_request {
    int32_t chips, domain;
    uint64_t nic_bytes_per_s;
    uint64_t scale_up_bytes_per_s_max; /* of the chip; it overrules a built-in preset, but not the user */
    bool from_preset;                  /* then `chips` defaults to one scale-up domain */
};

struct read_fabric {
    struct fabric *fabric;
    int32_t full_domain; /* chips in a scale-up domain before `domain` changed it */
    bool capped;         /* by `scale_up_bytes_per_s_max` */
};

/* `system` is the map that holds `fabric`, with any preset laid under it. */
bool read_fabric(struct reader *reader, const struct value *system, const struct fabric_request *request,
                 struct read_fabric *out);

/* A preset's list of tiers with `changes` laid on them: a list by position, or a map by number; the next number adds a
 * tier. A list whose tiers all have a `kind` replaces the preset's. Null on error. */
struct value *override_tiers(struct reader *reader, const struct value *tiers, const struct value *changes);

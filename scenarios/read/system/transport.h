/* Reads `transport`, of a system or of a tier. */
#pragma once

#include "models/fabric/transport.h"
#include "scenarios/read/section.h"

extern const struct section transport_section;

/* The tier's own, or else the system's, with every default filled in. */
bool read_transport(struct reader *reader, const struct value *system, const struct value *tier,
                    struct transport *transport);

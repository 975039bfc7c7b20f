/* Reads one rank's dump from PyTorch's flight recorder, pickle or JSON. */
#pragma once

#include "scenarios/import/hang/dump.h"
#include "scenarios/import/input.h"

enum { DUMP_BYTES_MAX = 1 << 30 };

/* Sets `*dump` to null if the input is well-formed but no dump. */
bool dump_read(struct dump_pool *pool, struct input *input, bool is_json, struct dump **dump, struct error *error);

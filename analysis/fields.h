/* A number of a JSON document, as its text for people shows it. One that is absent is 0. */
#pragma once

#include "base/format.h"
#include "base/value.h"

#include <math.h>

#define number_of(map, key) value_get_number(map, key, 0)
#define count_of(map, key) format_count(llround(fmin(number_of(map, key), 9e18)))
#define seconds_of(map, key) format_seconds(number_of(map, key))
#define bytes_of(map, key) format_si(number_of(map, key), "B")

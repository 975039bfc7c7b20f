/* The half of import_flight_recorder that needs no files. */
#pragma once

#include "scenarios/import/flight_recorder/dump_read.h"
#include "scenarios/import/import.h"

typedef VEC(struct dump *) dump_vec;

/* The dumps are of one pool, in any order. */
bool flight_recorder_diagnose(struct import *import, const dump_vec *dumps);

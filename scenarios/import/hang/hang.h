/* From what each rank did and where it stands to a `program` scenario. An importer blames nobody: it runs that
 * scenario, and reports what models/diagnosis makes of it. */
#pragma once

#include "scenarios/import/hang/dump_job.h"
#include "scenarios/import/import.h"

/* Writes the scenario, runs it, and fills in the report and the scenario's `expect`. */
bool hang_import(struct import *import, struct dump_job *job);

/* Sets the scenario's `system`, `workload` and `faults`: each rank makes the call that it waits in, and then those
 * that others wait for. */
void hang_write_program(struct import *import, const struct dump_job *job);

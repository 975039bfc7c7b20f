/* Writes a hang that was found in dumps as a `program` scenario. */
#pragma once

#include "scenarios/import/flight_recorder/dump_blame.h"
#include "scenarios/import/import.h"

/* It holds only the calls in which the faults show, with their real groups, sizes and timeouts, and expects the same
 * findings. With no findings it holds the job's last call, and expects it to complete. */
void dump_write_replay(struct import *import, const struct dump_job *job, const dump_finding_vec *findings);

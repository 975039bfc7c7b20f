/* gloo lists no sends or receives, but counts them: `op_id` jumps over each. */
#pragma once

#include "scenarios/import/hang/hang.h"

/* A rank that passes messages and looks idle may be waiting in one. Says so in the job, and in which one if the counts
 * show it. */
void gloo_find_messages(struct import *import, struct dump_job *job);

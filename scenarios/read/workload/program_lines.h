/* Reads the `ops` of a program. */
#pragma once

#include "models/workload/program.h"
#include "scenarios/read/section.h"

extern const struct section program_line_section;

/* The program has its groups already. */
bool read_program_lines(struct reader *reader, const struct value *ops, struct program *program);

/* Takes a command's arguments apart by its table of options. */
#pragma once

#include "cli/command.h"

/* Fills in the call from the arguments, of which the first is the command's name. With --help, which is then
 * given, nothing else is checked. */
bool arguments_parse(struct invocation *call, int count, char **arguments);

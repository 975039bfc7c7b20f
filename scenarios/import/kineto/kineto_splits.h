/* What an all-to-all sends to each member and receives from it, from the arguments that PyTorch gives its events. */
#pragma once

#include "scenarios/import/kineto/kineto_events.h"

/* Null if the arguments give none, as those of an even call do. */
const struct trace_splits *kineto_splits(struct kineto_trace *trace, const struct plain *args);

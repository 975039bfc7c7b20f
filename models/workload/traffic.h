/* A workload of bare messages, each with its own start. No library stands between them and the fabric. */
#pragma once

#include "models/workload/workload.h"

struct traffic_workload {
    VEC(struct traffic) messages;
};

workload_build traffic_build;
workload_summarize traffic_summarize;

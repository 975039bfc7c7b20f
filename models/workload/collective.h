/* A workload of one collective, as nccl-tests runs it. */
#pragma once

#include "models/workload/workload.h"

struct collective_workload {
    struct call call;
    int32_vec ranks; /* by member */
    bool verify;
};

workload_build collective_build;
workload_summarize collective_summarize;

/* Several jobs on one fabric. The run's rank r is chip r, and belongs to at most one job. */
#pragma once

#include "models/workload/runtime_settings.h"
#include "models/workload/workload.h"

/* The jobs are the workload's parts. Its settings are the `struct runtime_settings` for running each alone. */
workload_build jobs_build;
workload_summarize jobs_summarize;

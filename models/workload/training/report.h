/* The summary of a training or GRPO run. */
#pragma once

#include "models/workload/training/assembly.h"

/* Adds the fields that both kinds have. Those about time are left out unless the job completed. */
struct step_figures training_report(const struct assembly *assembly, const struct run_result *result,
                                    struct value *summary);

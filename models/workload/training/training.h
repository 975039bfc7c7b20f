/* The `training` workload: optimizer steps over sequences of one length. Its settings are a `struct training`. */
#pragma once

#include "models/workload/workload.h"

workload_build training_build;
workload_summarize training_summarize;
workload_resize training_resize;

/* What placement must know of a training job's groups. */
#pragma once

#include "models/workload/training/parallel/layout.h"
#include "models/workload/workload.h"

rank_groups_vec training_rank_groups(struct arena *arena, const struct layout *layout);

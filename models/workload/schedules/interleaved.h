/* What the schedules share whose chunks go round the stages, as Megatron's virtual pipeline stages do. */
#pragma once

#include "models/workload/schedules/schedule.h"

bool interleaved_check(const struct pipeline *pipeline, const char **key, struct error *error);
struct chunk_place interleaved_place(const struct pipeline *pipeline, int32_t stage, int32_t chunk);

/* The forward actions that 1F1B takes on the list's stage before it starts to alternate. */
int32_t interleaved_warm_up(const struct action_list *list);

/* After `warm_up` forward actions, forward and backward take turns. Any weight gradients come `lag` turns late. */
void interleaved_list(struct action_list *list, int32_t warm_up, int32_t lag);

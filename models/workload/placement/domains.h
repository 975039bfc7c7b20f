/* Placement on switched domains, such as servers and NVLink racks. */
#pragma once

#include "models/workload/workload.h"

/* Leaves chips of each domain idle, while the ascending `pool` has enough others, so that consecutive ranks on the
 * chips that remain make groups that are whole within a domain, or shared evenly among several. Earlier groups win. */
void keep_whole_groups(const struct fabric *fabric, const rank_groups_vec *groups, int32_t rank_count, int32_vec *pool);

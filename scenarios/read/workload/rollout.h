/* Reads `kind: rollout`, and the sections `rollout` and `framework`, which rest on presets of engines and frameworks.
 */
#pragma once

#include "models/workload/rl/settings.h"
#include "scenarios/read/workload/workload.h"

extern const struct section rollout_section, framework_section;

/* What a rollout is read for. */
struct rollout_use {
    const struct system *system;
    const struct transformer *model;
    int32_t rank_count; /* of the whole workload */
    int32_t tp;         /* `generation_tp`, or 0 */
    int32_t trainer_tp; /* a colocated engine's default tp is a multiple of it */
    bool trains;
    const struct value *framework; /* the workload's key, which may be null */
};

/* `at` may be null. The framework is read if the job trains. */
bool read_rollout(struct reader *reader, const struct value *at, const struct rollout_use *use, struct rollout *rollout,
                  struct rl_framework *framework);

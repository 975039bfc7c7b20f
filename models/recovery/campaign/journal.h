/* A repeat's rows of `events`. */
#pragma once

#include "models/recovery/campaign/repeat.h"

/* At the present time. The text is copied. */
void journal_note(struct repeat *repeat, const char *kind, const char *target, const char *format, ...)
    PRINTF_LIKE(4, 5);

void journal_begin(struct repeat *repeat, const struct incident *incident);
void journal_end(struct repeat *repeat, const struct incident *incident);

/* The target of a row about the whole job. */
const char *journal_job(const struct job_state *job);

/* What the outage's causes look like from outside: "corruption", "silent", "link-down", "warning" or "slow". */
const char *symptom_kind(const struct job_state *job);
/* The chips and the nodes of the job that they point to, ascending. */
int32_vec symptom_chips(struct arena *arena, const struct job_state *job);
int32_vec symptom_nodes(struct arena *arena, const struct job_state *job);

/* Notes an event whose target is what the outage's causes point to. */
void journal_symptom(struct job_state *job, const char *kind, const char *detail);

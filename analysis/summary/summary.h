/* A run's summary as text for people: the same document that --json prints, whether fresh or stored. */
#pragma once

#include "analysis/fields.h"

void summary_text(const struct value *summary, struct text *out);

/* Appends "  label   text\n", with the text in the column that all parts share. */
void summary_row(struct text *out, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

/* The parts, each in its own file. Each appends nothing if its fields are absent. */
void summary_collective(const struct value *summary, struct text *out);
void summary_traffic(const struct value *summary, struct text *out);
void summary_training(const struct value *summary, struct text *out);
void summary_trace(const struct value *summary, struct text *out);
void summary_rollout(const struct value *summary, struct text *out);
void summary_jobs(const struct value *summary, struct text *out);
void summary_facility(const struct value *summary, struct text *out);
void summary_campaign(const struct value *summary, struct text *out);
void summary_diagnosis(const struct value *summary, struct text *out);

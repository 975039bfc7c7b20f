/* The parts of a system that one kind of failure can strike. */
#pragma once

#include "models/recovery/settings.h"

struct component {
    int32_t id;      /* a chip, node, rack or CDU; a switch's node; or a link */
    int32_t chip;    /* the first that it holds or is attached to, which places it in fault domains; -1 if none */
    int32_t ordinal; /* among the parts with that chip */
    int32_t bundle;  /* how many such parts the fabric treats as one link or switch */
};

/* By chip, then ordinal. */
typedef VEC(struct component) part_vec;

part_vec parts_list(struct arena *arena, const struct system *system, const struct failure_class *class);

/* The index of the first part whose chip is at least `chip`. */
int32_t parts_from_chip(const part_vec *parts, int32_t chip);

/* Aims a copy of `model` at the part, which must outlive it. */
struct fault part_fault(const struct system *system, const struct fault *model, const struct component *part);

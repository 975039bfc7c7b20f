/* The parts of the benchmark. */
#pragma once

#include "tests/bench/measure.h"

#define SCENARIO(name) ("tests/bench/scenarios/" name ".yaml")

/* SimGrid's ring all-reduce, whose CPU time is the unit U. It runs once. */
struct cost bench_unit(struct bench *bench);

/* Against SimGrid, message for message. */
void bench_ring(struct bench *bench);
void bench_flows(struct bench *bench);

/* In U, or against podsim itself. */
void bench_steps(struct bench *bench);
void bench_lossless(struct bench *bench);
void bench_asymmetric(struct bench *bench);
void bench_layouts(struct bench *bench);
void bench_plan(struct bench *bench);
void bench_store(struct bench *bench);
void bench_scaling(struct bench *bench);
void bench_diagnosis(struct bench *bench);
void bench_campaign(struct bench *bench);
void bench_advice(struct bench *bench);
void bench_sweep(struct bench *bench);

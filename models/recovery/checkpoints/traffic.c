#include "models/recovery/checkpoints/traffic.h"

#include "base/map.h"

enum { PIECES = 8, STREAM = 48 }; /* no workload has so many streams */

struct burdened {
    const struct workload *workload;
    struct checkpoint_traffic traffic;
};

/* A call of a group, and no loose messages, so that ranks that did alike still do. */
static const struct block *burden(struct arena *arena, const struct block *own, int32_t slot,
                                  const struct checkpoint_traffic *traffic)
{
    struct block *piece = NEW(arena, struct block), *program = NEW(arena, struct block);
    struct call *call = NEW(arena, struct call);
    *call =
        (struct call){.op = CALL_ALL_GATHER, .dtype = DTYPE_BF16, .bytes = 4 * (int64_t)(traffic->bytes / PIECES / 2)};
    struct op op = {.kind = OP_COMPUTE,
                    .account = ACCOUNT_OTHER,
                    .async = true,
                    .stream = STREAM,
                    .time_ps = time_from_s(traffic->pause_s / PIECES)};
    if (op.time_ps > 0)
        VEC_PUSH(arena, &piece->ops, op);
    VEC_PUSH(arena, &piece->ops,
             (struct op){OP_COLLECTIVE, ACCOUNT_OTHER, .async = true, .unwatched = true, .stream = STREAM, .call = call,
                         .slot = slot});
    if (slot >= 0)
        VEC_PUSH(arena, &program->ops, (struct op){.kind = OP_REPEAT, .block = piece, .times = PIECES});
    if (own)
        VEC_PUSH(arena, &program->ops, (struct op){.kind = OP_REPEAT, .block = own, .times = 1});
    VEC_PUSH(arena, &program->ops, (struct op){.kind = OP_MARK});
    VEC_PUSH(arena, &program->ops, (struct op){.kind = OP_WAIT, .account = ACCOUNT_OTHER, .awaited = ALL_STREAMS});
    return program;
}

static bool build(struct arena *arena, const struct workload *workload, const struct build_context *context,
                  struct built_workload *built, struct error *error)
{
    const struct burdened *burdened = workload->settings;
    const struct checkpoint_traffic *traffic = &burdened->traffic;
    if (!burdened->workload->kind->build(arena, burdened->workload, context, built, error))
        return false;
    struct job *job = built->job;
    bool *sends = NEW_ARRAY(arena, bool, workload->rank_count);
    for (int32_t i = 0; i < traffic->count; i++) {
        int32_t half = traffic->count / 2, pair[] = {traffic->ranks[i], traffic->ranks[(i + half) % traffic->count]};
        if (traffic->alone && pair[0] < job->ranks.count)
            job->ranks.items[pair[0]].program = NULL;
        if (i >= half || MAX(pair[0], pair[1]) >= job->ranks.count || traffic->bytes == 0)
            continue;
        job_add_group(job, "checkpoint", pair, 2);
        sends[pair[0]] = sends[pair[1]] = true;
    }
    struct map programs = {0};
    VEC_EACH(rank, &job->ranks) {
        int32_t slot = sends[rank - job->ranks.items] ? rank->memberships.count - 1 : -1;
        void **known = map_slot(arena, &programs, hash_mix((uintptr_t)rank->program, (uint64_t)slot));
        rank->program = *known = *known ? *known : (void *)burden(arena, rank->program, slot, traffic);
    }
    job->verify = false;
    return true;
}

double checkpoint_traffic_run(const struct experiment *step, const int32_t *chip_of_rank,
                              struct checkpoint_traffic traffic, double *end_s, struct error *error)
{
    static const struct workload_kind kind = {.kind.name = "checkpoint", .build = build};
    struct arena *arena = arena_create(NULL);
    struct experiment experiment = *step;
    experiment.facility = NULL;
    experiment.workload.kind = &kind;
    experiment.workload.settings = &(struct burdened){&step->workload, traffic};
    struct trial trial = {0};
    bool ok =
        trial_run(arena, &experiment, &(struct trial_options){.chip_of_rank = chip_of_rank}, &trial, error) &&
        (trial.result->stop == STOP_COMPLETED ||
         FAIL(error, "recovery.checkpoint: beside its traffic the step does not complete; set `network: separate`"));
    for (int32_t rank = 0; ok && rank < trial.job->ranks.count; rank++) {
        const int64_vec *marks = &trial.result->ranks[rank]->marks_ps;
        end_s[rank] = time_to_s(marks->items[marks->count - 1]);
    }
    double time_s = ok ? time_to_s(trial.result->time_ps) : -1;
    arena_destroy(arena);
    return time_s;
}
